#include "idle_blocks.hpp"

#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <ranges>
#include <utility>

namespace espalier::detail {
namespace {

constexpr std::size_t most_idle_blocks = 256;

std::byte* end_of(Block block) { return static_cast<std::byte*>(block.data) + block.bytes; }

// The system places each mapping just below the last. Keeping the top of it therefore makes the blocks neighbors.
void* map_pages(std::size_t bytes) {
  void* const mapped = mmap(nullptr, bytes + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const std::size_t above = std::bit_cast<std::uintptr_t>(mapped) % huge_page;
  std::byte* const start = static_cast<std::byte*>(mapped) + (huge_page - above);
  munmap(mapped, huge_page - above);
  if (above > 0) munmap(start + bytes, above);
  return start;
}

/// Whether a block is over eight times the machine's memory and swap. A system that is set to overcommit would grant
/// it, and kill the process while it is filled. The factor allows for memory that is added later, and for the part of a
/// filter's result that is never written.
bool is_hopeless(std::size_t bytes) {
  constexpr std::size_t room = 8;
  struct sysinfo system{};
  return bytes > (std::size_t{1} << 30) && sysinfo(&system) == 0 &&
         bytes / room / system.mem_unit > system.totalram + system.totalswap;
}

} // namespace

void* IdleBlocks::fresh(std::size_t bytes) const {
  if (is_hopeless(bytes)) return nullptr;
  void* const data = is_mapped(bytes) ? map_pages(bytes) : std::aligned_alloc(alignment_for(bytes), bytes);
  if (data != nullptr && alignment_for(bytes) == huge_page) madvise(data, bytes, MADV_HUGEPAGE);
  return data;
}

Block IdleBlocks::cut(std::vector<Idle>::iterator from, std::size_t bytes) {
  const Block block{from->data, from->is_mapped ? bytes : from->bytes};
  idle_bytes_ -= block.bytes;
  from->data = end_of(block);
  from->bytes -= block.bytes;
  if (from->bytes == 0) idle_.erase(from);
  return block;
}

void IdleBlocks::join_neighbors() {
  for (Idle& lower : idle_) {
    const auto follows = [&](const Idle& upper) {
      return upper.is_mapped && upper.bytes > 0 && upper.data == end_of(lower);
    };
    while (lower.is_mapped && lower.bytes > 0) {
      const auto upper = std::ranges::find_if(idle_, follows);
      if (upper == idle_.end()) break;
      lower.bytes += std::exchange(upper->bytes, 0);
    }
  }
  std::erase_if(idle_, [](const Idle& block) { return block.bytes == 0; });
}

Block IdleBlocks::take(std::size_t bytes) {
  const auto holds = [&](const Idle& block) { return block.is_mapped == is_mapped(bytes) && block.bytes >= bytes; };
  // The newest block is the likeliest to be in cache.
  const auto newest = std::ranges::find_if(idle_ | std::views::reverse, [&](const Idle& block) {
    return holds(block) && block.bytes <= bytes + (bytes / 16);
  });
  if (newest.base() != idle_.begin()) return cut(std::prev(newest.base()), bytes);
  if (is_mapped(bytes)) {
    join_neighbors();
    const auto tightest =
        std::ranges::min_element(idle_, {}, [&](const Idle& block) { return holds(block) ? block.bytes : SIZE_MAX; });
    if (tightest != idle_.end() && holds(*tightest)) return cut(tightest, bytes);
  }
  if (void* data = fresh(bytes)) return {data, bytes};
  shrink_to(0);
  return {fresh(bytes), bytes};
}

void IdleBlocks::give_back(Block block) {
  const bool is_too_large = block.bytes > limit_;
  idle_.insert(is_too_large ? idle_.begin() : idle_.end(), {block, is_mapped(block.bytes)});
  idle_bytes_ += block.bytes;
  shrink_to(limit_);
}

void IdleBlocks::close() { shrink_to(limit_ = 0); }

void IdleBlocks::shrink_to(std::size_t bytes) {
  while (idle_bytes_ > bytes || idle_.size() > most_idle_blocks) {
    const Idle oldest = idle_.front();
    // The rest of a mapped block may still serve.
    const std::size_t excess = idle_.size() > most_idle_blocks ? oldest.bytes : idle_bytes_ - bytes;
    const Block freed = cut(idle_.begin(), std::min(oldest.bytes, (excess + huge_page - 1) / huge_page * huge_page));
    if (oldest.is_mapped) {
      munmap(freed.data, freed.bytes);
    } else {
      std::free(freed.data);
    }
  }
}

} // namespace espalier::detail
