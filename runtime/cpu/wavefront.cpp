// Runs a sweep on the CPU, as a pipelined wavefront. A task is a strip of a few rows of a matrix, or one index of axis
// 0 in a higher rank, and it follows the task before it along axis 1. Each point depends on its predecessor in its row,
// so a core interleaves the rows of a strip to hide that latency.
#include "cpu/failure_log.hpp"
#include "cpu/launch.hpp"
#include "kernel_code.hpp"
#include "team.hpp"

#include <algorithm>

namespace espalier::detail {
namespace {

constexpr std::int64_t rows_per_strip = 8;
constexpr std::int64_t waves_per_call = 256;
// With this skew the rows of a strip use different sets of the cache, whatever their length.
constexpr std::int64_t skew_of_long_rows = 16;

class WavefrontLaunch {
public:
  WavefrontLaunch(const KernelCall& call, Pool& pool, int requested_threads)
      : call_(call), rank_(call.extents.size()), width_(call.extents.back()),
        skew_(call.integer(SweepWords::skew(rank_ - 2))), lead_(call.integer(SweepWords{rank_}.lead())), done_(&pool) {
    if (width_ >= 128 * skew_of_long_rows) skew_ = std::max(skew_, skew_of_long_rows);
    rows_ = skew_ * rows_per_strip > width_ ? 1 : rows_per_strip;
    call.frame[frame::first_argument + SweepWords::skew(rank_ - 2)] = to_bits(skew_);
    tasks_ = rank_ == 2 ? divide_up(call.extents[0], rows_) : call.extents[0];
    const std::int64_t points = space_of(call.kernel.traits, call.extents).length;
    lines_per_task_ = points / width_ / call.extents[0];
    // Each thread must stay this far behind the one before it, which limits how many can work at once.
    const std::int64_t gap = lead_ + (rank_ == 2 ? waves_per_call + (skew_ * rows_) : rank_ == 3 ? rows_ : 1);
    if (points * call.kernel.traits.cost >= smallest_parallel_work)
      threads_ =
          static_cast<int>(std::clamp<std::int64_t>(call.extents[1] / gap, 1, usable_threads(requested_threads)));
    done_.resize(threads_ > 1 ? static_cast<std::size_t>(tasks_) : 0);
  }

  void run(const cpu::Schedule& schedule) {
    const CodeInUse code(call_, schedule);
    waves_ = code.body();
    Pooled<Pooled<Bits>> frames(done_.get_allocator());
    while (std::ssize(frames) < threads_) frames.emplace_back(call_.frame.begin(), call_.frame.end());
    for_each_task(threads_, tasks_, [&](int thread, std::int64_t number) {
      RunningTask task{.log = &log_, .task = number};
      Bits* frame = frames[static_cast<std::size_t>(thread)].data();
      frame[frame::worker] = address_of(&task);
      rank_ == 2 ? run_strip(task, frame) : run_slab(task, frame);
    });
    log_.throw_if_failed();
  }

private:
  /// How many indices of axis 1 a task has finished.
  struct alignas(64) TaskProgress {
    mutable std::int64_t end = 0; ///< Accessed atomically.
  };

  /// Waits until the task may work up to `end` on axis 1. Gives false if it must stop instead.
  [[nodiscard]] bool await(const RunningTask& task, std::int64_t end) const {
    if (threads_ > 1 && task.task > 0) {
      const TaskProgress& earlier = done_[to_bits(task.task - 1)];
      const std::int64_t needed = std::min(end + lead_, call_.extents[1]);
      wait_until(
          [&] { return std::atomic_ref(earlier.end).load(std::memory_order_acquire) >= needed || task.must_stop(); });
    }
    return !task.must_stop();
  }

  void announce(const RunningTask& task, std::int64_t end) {
    if (threads_ > 1 && !task.must_stop())
      std::atomic_ref(done_[to_bits(task.task)].end).store(end, std::memory_order_release);
  }

  void run_strip(const RunningTask& task, Bits* frame) {
    const std::int64_t first = task.task * rows_;
    const std::int64_t rows = std::min(rows_, call_.extents[0] - first);
    const std::int64_t lag = skew_ * (rows - 1);
    for (std::int64_t wave = 0; wave < width_ + lag; wave += waves_per_call) {
      const std::int64_t end = std::min(wave + waves_per_call, width_ + lag);
      if (!await(task, end)) return;
      waves_(frame, {.rows = {first, first + rows}, .inner = {wave, end}});
      announce(task, end - lag);
    }
  }

  void run_slab(const RunningTask& task, Bits* frame) {
    const std::int64_t height = call_.extents[rank_ - 2];
    const std::int64_t lines_per_index = lines_per_task_ / call_.extents[1];
    for (std::int64_t line = 0; line < lines_per_task_;) {
      const std::int64_t rows = std::min(rows_, height - (line % height));
      const std::int64_t first = (task.task * lines_per_task_) + line;
      line += rows;
      if (!await(task, divide_up(line, lines_per_index))) return;
      waves_(frame, {.rows = {first, first + rows}, .inner = {0, width_ + (skew_ * (rows - 1))}});
      announce(task, line / lines_per_index);
    }
  }

  FailureLog log_;
  const KernelCall& call_;
  std::size_t rank_;
  KernelFunction waves_;
  std::int64_t width_, skew_, lead_;
  std::int64_t rows_ = 1, tasks_ = 0, lines_per_task_ = 0;
  Pooled<TaskProgress> done_;
  int threads_ = 1;
};

} // namespace

void run_wavefront(const KernelCall& call, const cpu::Schedule& schedule, Pool& pool, int requested_threads) {
  if (call.integer(SweepWords::runs) == 0 || std::ranges::count(call.extents, 0) > 0) return;
  WavefrontLaunch(call, pool, requested_threads).run(schedule);
}

} // namespace espalier::detail
