#include "launch.hpp"

#include "controls.hpp"

// The public fiber class would unwind a failed kernel's stack, which generated code does not allow.
#include <boost/context/detail/fcontext.hpp>
#include <fmt/format.h>
#include <sys/mman.h>

#include <array>
#include <numeric>
#include <random>
#include <set>
#include <utility>

namespace simulator {
namespace {

namespace context = boost::context::detail;

constexpr int warp_size = 32;
constexpr int most_threads = 1024;
constexpr std::size_t resident_blocks = 3;
constexpr std::size_t stack_bytes = (std::size_t{512} << 10) + 320; // The odd part spreads the stacks over the cache.
constexpr std::uint64_t longest_turn = 2000;
constexpr std::uint64_t pauses_in_a_deadlock = 1000000;

struct Block;

struct Thread {
  Block* block = nullptr;
  int number = 0;
  context::fcontext_t resume = nullptr;
  std::uint64_t accesses = 0;
};

/// Where threads wait for each other.
struct Meeting {
  std::uint32_t site = 0;
  std::vector<Thread*> waiting;
};

struct Warp {
  Meeting meeting;
  /// No lane can be more than one shuffle ahead of another.
  std::array<std::array<std::uint32_t, warp_size>, 2> values{};
  std::size_t round = 0;
};

struct Block {
  std::uint32_t number = 0;
  std::size_t living = 0;
  std::vector<Thread> threads;
  std::vector<Thread*> ready;
  std::vector<Warp> warps;
  Meeting barrier;
  SharedMemory shared;
};

class Grid;
Grid* running = nullptr;

class Grid {
public:
  Grid(const Kernel& kernel, const std::uint64_t* parameters, std::uint32_t blocks, int threads, std::uint64_t seed)
      : kernel_(kernel), parameters_(parameters), blocks_(blocks), threads_(static_cast<std::size_t>(threads)),
        random_(static_cast<std::uint32_t>(seed)), first_(pick(blocks)), stride_(1 + pick(blocks)) {
    while (std::gcd(stride_, blocks_) != 1) ++stride_;
  }

  std::optional<std::string> run() {
    running = this;
    while (!problem_) {
      std::vector<Block*> busy;
      for (Block& block : resident_) {
        if (block.living == 0 && started_ < blocks_) start(block);
        if (block.living > 0) busy.push_back(&block);
      }
      if (busy.empty()) break;
      take_turn(*busy[pick(busy.size())]);
    }
    return problem_;
  }

  [[nodiscard]] Thread& thread() const { return *current_; }
  [[nodiscard]] std::uint64_t number() const { return number_; }
  std::uint64_t pick(std::uint64_t choices) { return (random_() * choices) >> 31U; }
  void note_progress() { pauses_ = 0; }
  void count_sector(Address address) {
    const std::array<std::uint64_t, 4> use{current_->block->number,
                                           static_cast<std::uint64_t>(current_->number / warp_size),
                                           current_->accesses++, address / 32};
    if (sectors_.insert(use).second) ++controls().sectors;
  }

  /// Never returns: the thread is abandoned.
  void fail(const std::string& problem) {
    problem_ = fmt::format("{}, in thread {} of block {}", problem, current_->number, current_->block->number);
    suspend();
  }

  void yield() {
    current_->block->ready.push_back(current_);
    suspend();
  }

  void pause() {
    if (++pauses_ > pauses_in_a_deadlock) fail("deadlock: threads wait for something that none of them will do");
    yield();
  }

  /// Returns when `size` threads have come. The last calls `on_complete`.
  template <class Action>
  void meet(Meeting& meeting, std::size_t size, std::uint32_t site, const char* kind, const Action& on_complete) {
    if (!meeting.waiting.empty() && meeting.site != site)
      fail(fmt::format("divergent {}: threads wait at different ones", kind));
    meeting.site = site;
    meeting.waiting.push_back(current_);
    if (meeting.waiting.size() == size) {
      on_complete();
      std::vector<Thread*>& ready = current_->block->ready;
      ready.insert(ready.end(), meeting.waiting.begin(), meeting.waiting.end());
      meeting.waiting.clear();
      note_progress();
    }
    suspend();
  }

private:
  static std::byte* stack_top(std::size_t fiber) {
    static auto* const stacks =
        static_cast<std::byte*>(mmap(nullptr, resident_blocks * most_threads * stack_bytes, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    return stacks + ((fiber + 1) * stack_bytes);
  }

  static void thread_main(context::transfer_t from) {
    Grid& grid = *running;
    grid.scheduler_ = from.fctx;
    grid.kernel_.entry(grid.parameters_);
    --grid.current_->block->living;
    grid.note_progress();
    grid.suspend();
  }

  void suspend() { scheduler_ = context::jump_fcontext(scheduler_, nullptr).fctx; }

  // Blocks start in no particular order, which is all that a GPU promises.
  void start(Block& block) {
    block.number = static_cast<std::uint32_t>((first_ + (started_++ * stride_)) % blocks_);
    block.living = threads_;
    block.threads.resize(threads_);
    block.warps.resize(threads_ / warp_size);
    block.shared.reset(kernel_.shared);
    const auto first_fiber = static_cast<std::size_t>(&block - resident_.data()) * threads_;
    for (std::size_t k = 0; k < threads_; ++k) {
      block.threads[k] = {.block = &block,
                          .number = static_cast<int>(k),
                          .resume = context::make_fcontext(stack_top(first_fiber + k), stack_bytes, thread_main)};
      block.ready.push_back(&block.threads[k]);
    }
  }

  void take_turn(Block& block) {
    for (std::uint64_t left = 1 + pick(longest_turn); left > 0 && block.living > 0 && !problem_; --left) {
      if (block.ready.empty()) {
        problem_ = fmt::format("divergent {}: some threads of block {} never reach it",
                               block.barrier.waiting.empty() ? "shuffle" : "barrier", block.number);
        return;
      }
      current_ = std::exchange(block.ready[pick(block.ready.size())], block.ready.back());
      block.ready.pop_back();
      Thread& thread = *current_;
      thread.resume = context::jump_fcontext(thread.resume, nullptr).fctx;
    }
  }

  static inline std::uint64_t launches = 0;

  const Kernel& kernel_;
  const std::uint64_t* parameters_;
  std::uint64_t blocks_;
  std::size_t threads_;
  std::minstd_rand random_;
  std::uint64_t first_, stride_;
  std::uint64_t started_ = 0, pauses_ = 0, number_ = ++launches;
  std::array<Block, resident_blocks> resident_;
  std::set<std::array<std::uint64_t, 4>> sectors_;
  Thread* current_ = nullptr;
  context::fcontext_t scheduler_ = nullptr;
  std::optional<std::string> problem_;
};

bool writes(Access access) {
  return access == Access::write || access == Access::relaxed_write || access == Access::atomic;
}

void check_place(const std::byte* place, Address address, std::uint32_t size, std::uint32_t alignment, Access access,
                 const char* space) {
  if (place != nullptr && address % alignment == 0) return;
  running->fail(fmt::format("a {} of {} bytes at {:#x} is {} {} memory", writes(access) ? "write" : "read", size,
                            address, place == nullptr ? "outside" : "misaligned in", space));
}

/// What each thread of the warp gives.
const std::array<std::uint32_t, warp_size>& exchange(bool is_whole_warp, std::uint32_t value, std::uint32_t site) {
  if (!is_whole_warp) running->fail("a shuffle of part of a warp is not simulated");
  const auto thread = static_cast<std::size_t>(running->thread().number);
  Warp& warp = running->thread().block->warps[thread / warp_size];
  auto& values = warp.values.at(warp.round % 2);
  values.at(thread % warp_size) = value;
  running->meet(warp.meeting, warp_size, site, "shuffle", [&] { ++warp.round; });
  return values;
}

/// Another thread may come between any two accesses, and most often does beside those that communicate.
void maybe_yield(Access access) {
  if (writes(access)) running->note_progress();
  if (access != Access::read_only && running->pick(synchronizes(access) ? 4 : 64) == 0) running->yield();
}

} // namespace

std::optional<std::string> launch(const Kernel& kernel, const std::vector<std::uint64_t>& parameters,
                                  std::uint32_t blocks, int threads, std::uint64_t seed) {
  return Grid(kernel, parameters.data(), blocks, threads, seed).run();
}

namespace hook {

std::uint32_t thread_number() { return static_cast<std::uint32_t>(running->thread().number); }
std::uint32_t block_number() { return running->thread().block->number; }
void pause() { running->pause(); }
void fail(const std::string& problem) { running->fail(problem); }

void barrier(std::uint32_t site) {
  Block& block = *running->thread().block;
  running->meet(block.barrier, block.threads.size(), site, "barrier", [&] { block.shared.pass_barrier(); });
}

std::uint32_t shuffle(std::uint32_t mask, std::uint32_t value, std::uint32_t lane, std::uint32_t clamp,
                      std::uint32_t site) {
  return exchange(mask == UINT32_MAX && clamp == warp_size - 1, value, site).at(lane % warp_size);
}

std::uint32_t ballot(std::uint32_t mask, std::uint32_t holds, std::uint32_t site) {
  std::uint32_t votes = 0;
  for (std::uint32_t lane = 0; const std::uint32_t vote : exchange(mask == UINT32_MAX, holds, site))
    votes |= vote << lane++;
  return votes;
}

std::uint32_t match(std::uint32_t value, std::uint32_t site) {
  std::uint32_t alike = 0;
  for (std::uint32_t lane = 0; const std::uint32_t other : exchange(/*is_whole_warp=*/true, value, site))
    alike |= (other == value ? 1U : 0U) << lane++;
  return alike;
}

std::uint32_t earlier_lanes() { return (1U << (thread_number() % warp_size)) - 1; }

std::byte* global_access(Address address, std::uint32_t size, std::uint32_t alignment, std::uint32_t access) {
  const auto kind = static_cast<Access>(access);
  std::byte* place = memory().translate(address, size);
  check_place(place, address, size, alignment, kind, "global");
  Memory::Allocation& allocation = *memory().find(address, size);
  if (kind == Access::atomic) ++controls().global_atomics;
  if (!synchronizes(kind)) controls().global_bytes += size;
  if (controls().counts_sectors) running->count_sector(address);
  if (writes(kind)) allocation.written_in = running->number();
  if (kind == Access::read_only) allocation.cached_in = running->number();
  if (allocation.written_in == running->number() && allocation.cached_in == running->number())
    running->fail("memory that is read as constant is written too");
  maybe_yield(kind);
  return place;
}

std::byte* shared_access(Address address, std::uint32_t size, std::uint32_t alignment, std::uint32_t access) {
  const auto kind = static_cast<Access>(access);
  SharedMemory& shared = running->thread().block->shared;
  std::byte* place = shared.translate(address, size);
  check_place(place, address, size, alignment, kind, "shared");
  if (!shared.is_ordered(address, size, kind, running->thread().number))
    running->fail("a race in shared memory: no barrier parts this access from another thread's");
  if (synchronizes(kind)) maybe_yield(kind);
  return place;
}

} // namespace hook
} // namespace simulator
