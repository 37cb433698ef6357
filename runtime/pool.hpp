// Allocates the memory for arrays and for launches. Writing to fresh pages costs several times as much as writing to
// reused ones, and `malloc` takes as long as a small kernel, so freed blocks return to a bounded pool.
#pragma once

#include "idle_blocks.hpp"

#include <espalier/detail/buffer.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <vector>

namespace espalier::detail {

/// The size of an array. Raises `MemoryError` if no memory could hold it.
std::size_t checked_bytes(std::int64_t count, std::size_t element_bytes);

/// A vector for the use of one launch. It takes a `Pool*` as its allocator.
template <class T> using Pooled = std::pmr::vector<T>;

/// A pool lives in a `shared_ptr`, because results outlive the engine that made them.
class Pool final : public std::enable_shared_from_this<Pool>, public std::pmr::memory_resource {
public:
  static constexpr std::size_t default_limit = std::size_t{1} << 30;

  /// Keeps at most `limit` bytes of large idle blocks, and unless that is 0, some small ones of each size.
  explicit Pool(std::size_t limit = default_limit) : idle_(limit) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() override;

  /// Uninitialized memory, aligned to 64 bytes, which is poisoned if `ESPALIER_VERIFY` is set. Raises `MemoryError`.
  Buffer allocate(std::int64_t count, std::size_t element_bytes);
  /// Frees the idle blocks, and keeps none from now on.
  void close();

  /// These let memory that is held elsewhere, such as on a GPU, count toward `peak_bytes`.
  void add_live(std::size_t bytes);
  void remove_live(std::size_t bytes) { live_ -= bytes; }

  [[nodiscard]] std::size_t peak_bytes() const { return peak_; }

private:
  /// An idle small block. Those of one size form a stack, and `height` counts the blocks from this one down.
  struct Spare {
    Spare* below;
    int height;
  };
  class Loan;

  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* data, std::size_t bytes, std::size_t alignment) override;
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  Block take(std::size_t bytes);
  void give_back(Block block);

  std::mutex mutex_;
  IdleBlocks idle_;
  std::array<Spare*, 36> spares_{}; ///< The top of the stack for each size.

  std::atomic<std::size_t> live_ = 0;
  std::atomic<std::size_t> peak_ = 0;
};

} // namespace espalier::detail
