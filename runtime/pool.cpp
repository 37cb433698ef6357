#include "pool.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>
#include <sys/mman.h>

#include <cstdlib>

namespace espalier::detail {
namespace {

constexpr std::size_t cache_line = 64;
constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::size_t smallest_pooled = std::size_t{64} << 10;
constexpr std::size_t most_idle_blocks = 256;
constexpr std::size_t address_space = std::size_t{1} << 56;

std::size_t alignment_for(std::size_t bytes) { return bytes >= 2 * huge_page ? huge_page : cache_line; }

[[noreturn]] void refuse(std::int64_t count, std::size_t element_bytes) {
  throw MemoryError(fmt::format("cannot allocate an array of {} elements of {} bytes", count, element_bytes));
}

/// Never 0: an inactive lane may read the first element of an empty array.
std::size_t padded_bytes(std::int64_t count, std::size_t element_bytes) {
  const std::size_t bytes = checked_bytes(count, element_bytes);
  const std::size_t alignment = alignment_for(bytes);
  return std::max(alignment, (bytes + alignment - 1) / alignment * alignment);
}

void* fresh_memory(std::size_t bytes) {
  void* data = std::aligned_alloc(alignment_for(bytes), bytes);
  if (data != nullptr && alignment_for(bytes) == huge_page) madvise(data, bytes, MADV_HUGEPAGE);
  return data;
}

} // namespace

std::size_t checked_bytes(std::int64_t count, std::size_t element_bytes) {
  std::size_t bytes = 0;
  if (count < 0 || __builtin_mul_overflow(count, element_bytes, &bytes) || bytes > address_space)
    refuse(count, element_bytes);
  return bytes;
}

class Pool::Loan final : public Buffer::Owner {
public:
  Loan(std::shared_ptr<Pool> pool, Block block) : pool_(std::move(pool)), block_(block) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() override { pool_->give_back(block_); }

private:
  std::shared_ptr<Pool> pool_;
  Block block_;
};

Buffer Buffer::allocate(std::int64_t count, std::size_t element_bytes) {
  return std::make_shared<Pool>(0)->allocate(count, element_bytes);
}

Pool::~Pool() { shrink_to(0); }

Buffer Pool::allocate(std::int64_t count, std::size_t element_bytes) {
  const Block block = take(padded_bytes(count, element_bytes));
  if (block.data == nullptr) refuse(count, element_bytes);
  add_live(block.bytes);
  return {block.data, static_cast<std::size_t>(count) * element_bytes, new Loan(shared_from_this(), block)};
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
}

std::size_t Pool::idle_bytes() const {
  const std::scoped_lock lock(mutex_);
  return idle_bytes_;
}

Pool::Block Pool::take(std::size_t bytes) {
  if (bytes < smallest_pooled) return {fresh_memory(bytes), bytes};
  const std::scoped_lock lock(mutex_);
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
  remove_live(block.bytes);
  if (block.bytes >= smallest_pooled) {
    const std::scoped_lock lock(mutex_);
    if (block.bytes <= limit_) {
      idle_.push_back(block);
      idle_bytes_ += block.bytes;
      shrink_to(limit_);
      return;
    }
  }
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
