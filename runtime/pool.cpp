#include "pool.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace espalier::detail {
namespace {

constexpr std::size_t largest_small = std::size_t{64} << 10;
#ifdef ESPALIER_SANITIZED
constexpr int most_spares = 0; // Reuse would hide a use after free.
#else
constexpr int most_spares = 64;
#endif

constexpr std::size_t address_space = std::size_t{1} << 56;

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
  idle_.close();
  for (Spare*& top : spares_) {
    while (top != nullptr) std::free(std::exchange(top, top->below));
  }
}

Block Pool::take(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (bytes > largest_small) return idle_.take(bytes);
  Spare*& top = spares_[size_number(bytes)];
  return {top != nullptr ? std::exchange(top, top->below) : std::aligned_alloc(cache_line, bytes), bytes};
}

void Pool::give_back(Block block) {
  const std::scoped_lock lock(mutex_);
  if (block.bytes > largest_small) return idle_.give_back(block);
  Spare*& top = spares_[size_number(block.bytes)];
  if (const int height = top != nullptr ? top->height + 1 : 1; height <= most_spares && !idle_.is_closed()) {
    top = ::new (block.data) Spare{.below = top, .height = height};
  } else {
    std::free(block.data);
  }
}

} // namespace espalier::detail
