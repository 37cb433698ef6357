// Where array memory comes from. Writing to fresh pages costs several times as much as writing to reused ones, so
// large blocks return to a bounded pool.
#pragma once

#include <espalier/buffer.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

namespace espalier::detail {

/// The size of an array. Raises `MemoryError` if no memory could hold it.
std::size_t checked_bytes(std::int64_t count, std::size_t element_bytes);

/// Lives in a `shared_ptr`, because results outlive the engine that made them.
class Pool : public std::enable_shared_from_this<Pool> {
public:
  static constexpr std::size_t default_limit = std::size_t{1} << 30;

  /// Keeps at most `limit` bytes of idle blocks.
  explicit Pool(std::size_t limit = default_limit) : limit_(limit) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  /// Uninitialized memory, aligned to 64 bytes. Raises `MemoryError`.
  Buffer allocate(std::int64_t count, std::size_t element_bytes);
  /// Frees the idle blocks, and keeps none from now on.
  void close();

  /// Count memory that is held elsewhere, too.
  void add_live(std::size_t bytes);
  void remove_live(std::size_t bytes) { live_ -= bytes; }

  [[nodiscard]] std::size_t peak_bytes() const { return peak_; }
  [[nodiscard]] std::size_t live_bytes() const { return live_; }
  [[nodiscard]] std::size_t idle_bytes() const;

private:
  struct Block {
    void* data = nullptr;
    std::size_t bytes = 0;
  };
  class Loan;

  Block take(std::size_t bytes);
  void give_back(Block block);
  void shrink_to(std::size_t bytes);

  mutable std::mutex mutex_;
  std::vector<Block> idle_; ///< Oldest first.
  std::size_t idle_bytes_ = 0;
  std::size_t limit_;
  std::atomic<std::size_t> live_ = 0;
  std::atomic<std::size_t> peak_ = 0;
};

} // namespace espalier::detail
