// The large blocks of memory that a pool keeps for reuse, and how it gets them from the system.
#pragma once

#include <cstddef>
#include <vector>

namespace espalier::detail {

inline constexpr std::size_t cache_line = 64;
inline constexpr std::size_t huge_page = std::size_t{2} << 20;

/// Blocks of at least two huge pages consist of whole ones.
constexpr std::size_t alignment_for(std::size_t bytes) { return bytes >= 2 * huge_page ? huge_page : cache_line; }

struct Block {
  void* data = nullptr;
  std::size_t bytes = 0;
};

/// A program whose arrays all differ in size should touch little more memory than it holds at once. So blocks of huge
/// pages are mapped directly, and can be cut and joined.
class IdleBlocks {
public:
  /// Keeps at most `limit` bytes. If that is 0, all blocks come from `malloc`, which reuses them in its own way.
  explicit IdleBlocks(std::size_t limit) : limit_(limit), maps_pages_(limit > 0) {}

  /// `bytes` must be a multiple of its alignment. The block has no `data` if the system has no memory.
  Block take(std::size_t bytes);
  void give_back(Block block);
  /// Frees all blocks, and keeps none from now on.
  void close();
  [[nodiscard]] bool is_closed() const { return limit_ == 0; }

private:
  struct Idle : Block {
    bool is_mapped = false;
  };

  [[nodiscard]] bool is_mapped(std::size_t bytes) const { return maps_pages_ && alignment_for(bytes) == huge_page; }
  Block cut(std::vector<Idle>::iterator from, std::size_t bytes);
  void join_neighbors();
  [[nodiscard]] void* fresh(std::size_t bytes) const;
  void shrink_to(std::size_t bytes);

  std::vector<Idle> idle_; ///< Oldest first.
  std::size_t idle_bytes_ = 0;
  std::size_t limit_;
  bool maps_pages_;
};

} // namespace espalier::detail
