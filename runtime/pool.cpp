#include "pool.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>
#include <sys/mman.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace espalier::detail {
namespace {

constexpr std::size_t cache_line = 64;
constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::size_t largest_small = std::size_t{64} << 10;
#ifdef ESPALIER_SANITIZED
constexpr int most_spares = 0; // Reuse would hide a use after free.
#else
constexpr int most_spares = 64;
#endif
constexpr std::size_t most_idle_blocks = 256;
constexpr std::size_t address_space = std::size_t{1} << 56;

std::size_t alignment_for(std::size_t bytes) { return bytes >= 2 * huge_page ? huge_page : cache_line; }

[[noreturn]] void refuse(std::int64_t count, std::size_t element_bytes) {
  throw MemoryError(fmt::format("cannot allocate an array of {} elements of {} bytes", count, element_bytes));
}

/// Small blocks come in four sizes for each doubling.
std::size_t size_step(std::size_t bytes) { return std::max(cache_line, std::bit_ceil(bytes) / 8); }
std::size_t size_number(std::size_t bytes) {
  const std::size_t step = size_step(bytes);
  return (4 * static_cast<std::size_t>(std::countr_zero(step / cache_line))) + (bytes / step) - 1;
}

/// The size is never 0, because a masked-off lane may read the first element of an empty array.
std::size_t padded_bytes(std::size_t bytes) {
  const std::size_t step = bytes <= largest_small ? size_step(bytes) : alignment_for(bytes);
  return std::max(step, (bytes + step - 1) & ~(step - 1));
}

void* fresh_memory(std::size_t bytes) {
  void* data = std::aligned_alloc(alignment_for(bytes), bytes);
  if (data != nullptr && alignment_for(bytes) == huge_page) madvise(data, bytes, MADV_HUGEPAGE);
  return data;
}

/// Fresh pages hold zeros, and a reused block often holds the right answer of the last run. Both would hide a read of
/// memory that nothing has written, so under `ESPALIER_VERIFY` every block is handed out full of one unlikely byte.
void poison(void* data, std::size_t bytes) {
  static const bool is_wanted = std::getenv("ESPALIER_VERIFY") != nullptr;
  // A filter reserves room that it may never touch, and writing to all of a huge block would commit its pages.
  constexpr std::size_t most_poisoned = std::size_t{64} << 20;
  if (is_wanted) std::memset(data, 0xA5, std::min(bytes, most_poisoned));
}

} // namespace

std::size_t checked_bytes(std::int64_t count, std::size_t element_bytes) {
  std::size_t bytes = 0;
  if (count < 0 || __builtin_mul_overflow(count, element_bytes, &bytes) || bytes > address_space)
    refuse(count, element_bytes);
  return bytes;
}

/// The owner of a block that is in use. It lies in the last cache line of a small block, or else in a line of its own.
class Pool::Loan final : public Buffer::Owner {
public:
  Loan(std::shared_ptr<Pool> pool, Block block) : pool_(std::move(pool)), block_(block) {}

  void operator delete(Loan* loan, std::destroying_delete_t /*tag*/) {
    const std::shared_ptr<Pool> pool = std::move(loan->pool_);
    const Block block = loan->block_;
    loan->~Loan();
    pool->remove_live(block.bytes);
    if (block.bytes > largest_small) pool->give_back({loan, cache_line});
    pool->give_back(block);
  }

private:
  std::shared_ptr<Pool> pool_;
  Block block_;
};

Buffer Buffer::allocate(std::int64_t count, std::size_t element_bytes) {
  return std::make_shared<Pool>(0)->allocate(count, element_bytes);
}

Pool::~Pool() { close(); }

Buffer Pool::allocate(std::int64_t count, std::size_t element_bytes) {
  static_assert(sizeof(Loan) <= cache_line);
  const std::size_t bytes = checked_bytes(count, element_bytes);
  const Block block = take(padded_bytes(std::max<std::size_t>(bytes, 1) + (bytes <= largest_small ? cache_line : 0)));
  if (block.data == nullptr) refuse(count, element_bytes);
  void* const line = block.bytes > largest_small ? take(cache_line).data
                                                 : static_cast<std::byte*>(block.data) + block.bytes - cache_line;
  if (line == nullptr) {
    give_back(block);
    refuse(count, element_bytes);
  }
  poison(block.data, block.bytes);
  add_live(block.bytes);
  return {block.data, bytes, ::new (line) Loan(shared_from_this(), block)};
}

void* Pool::do_allocate(std::size_t bytes, std::size_t /*alignment*/) {
  void* const data = take(padded_bytes(bytes)).data;
  if (data == nullptr) throw MemoryError(fmt::format("cannot allocate {} bytes for a kernel to work in", bytes));
  poison(data, bytes);
  return data;
}

void Pool::do_deallocate(void* data, std::size_t bytes, std::size_t /*alignment*/) {
  give_back({data, padded_bytes(bytes)});
}

void Pool::add_live(std::size_t bytes) {
  const std::size_t live = live_ += bytes;
  std::size_t peak = peak_;
  while (live > peak && !peak_.compare_exchange_weak(peak, live)) {}
}

void Pool::close() {
  const std::scoped_lock lock(mutex_);
  limit_ = 0;
  shrink_to(0);
  for (Spare*& top : spares_) {
    while (top != nullptr) std::free(std::exchange(top, top->below));
  }
}

Pool::Block Pool::take(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (bytes <= largest_small) {
    Spare*& top = spares_[size_number(bytes)];
    return {top != nullptr ? std::exchange(top, top->below) : fresh_memory(bytes), bytes};
  }
  // The newest block is the likeliest to be in cache.
  for (std::size_t k = idle_.size(); k-- > 0;) {
    const Block block = idle_[k];
    if (block.bytes < bytes || block.bytes > bytes + (bytes / 16)) continue;
    idle_.erase(idle_.begin() + static_cast<std::ptrdiff_t>(k));
    idle_bytes_ -= block.bytes;
    return block;
  }
  if (void* data = fresh_memory(bytes)) return {data, bytes};
  shrink_to(0);
  return {fresh_memory(bytes), bytes};
}

void Pool::give_back(Block block) {
  std::unique_lock lock(mutex_);
  if (block.bytes <= largest_small) {
    Spare*& top = spares_[size_number(block.bytes)];
    if (const int height = top != nullptr ? top->height + 1 : 1; height <= most_spares && limit_ > 0) {
      top = ::new (block.data) Spare{.below = top, .height = height};
      return;
    }
  } else if (block.bytes <= limit_) {
    idle_.push_back(block);
    idle_bytes_ += block.bytes;
    shrink_to(limit_);
    return;
  }
  lock.unlock();
  std::free(block.data);
}

void Pool::shrink_to(std::size_t bytes) {
  while (idle_bytes_ > bytes || idle_.size() > most_idle_blocks) {
    idle_bytes_ -= idle_.front().bytes;
    std::free(idle_.front().data);
    idle_.erase(idle_.begin());
  }
}

} // namespace espalier::detail
