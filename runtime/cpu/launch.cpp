#include "cpu/launch.hpp"

#include "cpu/failure_log.hpp"
#include "cpu/private_copies.hpp"
#include "kernel_code.hpp"
#include "team.hpp"

#include <algorithm>

namespace espalier::detail {
namespace {

constexpr std::int64_t largest_private_copy = std::int64_t{1} << 22;
constexpr double most_short_claims = 128;
constexpr std::int64_t most_claims = 64, work_per_claim = std::int64_t{1} << 15;

std::int64_t column_bytes(std::int64_t elements) { return divide_up(elements + scratch_padding, 8) * 64; }

double positions_in(const KernelTraits& traits, const cpu::Geometry& geometry) {
  const auto rows = static_cast<double>(geometry.rows());
  const auto length = static_cast<double>(std::max<std::int64_t>(geometry.length(), 1) * geometry.area);
  return traits.is<form::SegmentedFold>() ? rows + length : rows * length;
}

/// What the threads of one launch share.
struct LaunchState {
  explicit LaunchState(Pool& pool) : carry(&pool) {}

  alignas(64) std::atomic<std::int64_t> published = 0; ///< How many tasks have published their prefix.
  /// The first block that is known to settle the result of a fold. Later ones need not run.
  alignas(64) std::atomic<std::int64_t> deciding_block = std::numeric_limits<std::int64_t>::max();
  FailureLog failures;
  Pooled<Bits> carry; ///< The latest prefix of the scans and filters.
};

struct alignas(64) Worker : RunningTask {
  LaunchState* launch = nullptr;
  Bits* frame = nullptr;
  Buffer memory;
  int spent_shares = 0;                   ///< How many shares of the tasks it has found empty, starting with its own.
  alignas(64) std::int64_t unclaimed = 0; ///< The next task of this worker's share. Accessed atomically.
  std::int64_t share_end = 0;
  bool has_begun = false; ///< It is at work on its own share, and so will finish that. Accessed atomically.
};

class Launcher {
public:
  Launcher(const KernelCall& call, const cpu::Geometry& geometry, Pool& pool, int requested_threads,
           std::optional<int> fixed_shares = {})
      : state_(pool), call_(call), traits_(call.kernel.traits), code_(call, geometry.schedule), geometry_(geometry),
        pool_(pool), tiles_(divide_up(geometry_.rows(), geometry_.tile)), others_(&pool), private_copies_(&pool),
        locks_(&pool), chained_(traits_.scans() && geometry_.blocks > 1),
        shares_partials_(traits_.folds() && (geometry_.blocks > 1 || call.keeps_totals())) {
    if (shares_partials_ && runs<cpu::Along>() && call.partial_results == nullptr)
      deciding_value_ = traits_.folds().deciding_value;
    if (repays_threads(traits_, geometry_)) {
      threads_ =
          static_cast<int>(std::min<std::int64_t>(fixed_shares.value_or(usable_threads(requested_threads)), tasks()));
      if (fixed_shares) threads_for_shares_ = usable_threads(requested_threads);
    }
    // Each claim of tasks costs an atomic operation, so a small launch makes few. A loop's work is unknown, so it makes
    // many.
    if (threads_ == 1 || traits_.loops || traits_.is<form::KernelLoop>()) return;
    const double claims =
        positions_in(traits_, geometry_) * static_cast<double>(traits_.cost) / threads_ / work_per_claim;
    is_short_ = claims <= most_short_claims && !traits_.math && !is_segmented();
    claims_per_thread_ = is_short_ ? 4 : static_cast<std::int64_t>(std::clamp<double>(claims, 8, most_claims));
  }

  void run() {
    prepare();
    distribute(tasks(), [this](Worker& worker, std::int64_t task) { run_task(worker, task); });
    if (shares_partials_ && is_segmented()) {
      distribute(geometry_.blocks,
                 [this](Worker& worker, std::int64_t block) { run_segmented_block(code_.finish(), worker, block); });
    } else if (shares_partials_) {
      call_.frame[frame::blocks] = to_bits(std::min(geometry_.blocks - 1, state_.deciding_block.load()) + 1);
      distribute(tiles_, [this](Worker& worker, std::int64_t tile) {
        worker.frame[frame::partials_origin] = to_bits(-geometry_.box.rows.begin);
        code_.finish()(worker.frame, geometry_.task(tile, 0));
      });
    }
    merge_private_copies();
    if (call_.partial_results == nullptr) return;
    call_.partial_results->partials = partials_;
    call_.partial_results->carry.assign(state_.carry.begin(), state_.carry.end());
  }

private:
  [[nodiscard]] std::int64_t tasks() const { return tiles_ * geometry_.blocks; }
  [[nodiscard]] bool is_segmented() const { return traits_.is<form::SegmentedFold>(); }
  template <class Skeleton> [[nodiscard]] bool runs() const {
    return std::holds_alternative<Skeleton>(geometry_.schedule.skeleton);
  }
  [[nodiscard]] int scratch_columns() const {
    return runs<cpu::Transpose>() ? traits_.as<form::Fused>().transposed->count : traits_.scans().scratch_columns;
  }
  [[nodiscard]] std::int64_t scratch_elements() const {
    if (runs<cpu::Transpose>()) return cpu::transpose_tile::scratch_elements;
    return runs<cpu::Along>() ? std::min(geometry_.block, geometry_.length()) : 0;
  }
  Worker& worker(int thread) { return thread == 0 ? caller_ : others_[static_cast<std::size_t>(thread) - 1]; }

  void prepare() {
    const std::span<Bits> frame = call_.frame;
    std::int64_t partials = 2 * geometry_.blocks;
    if (!is_segmented()) partials = shares_partials_ ? geometry_.rows() * geometry_.blocks : geometry_.tile;
    frame[frame::partials_stride] = to_bits(column_bytes(partials));
    frame[frame::block_stride] = to_bits(is_segmented() ? geometry_.block : geometry_.rows());
    frame[frame::blocks] = to_bits(geometry_.blocks);
    frame[frame::scratch_stride] = to_bits(column_bytes(scratch_elements()));
    if (shares_partials_) {
      partials_ = pool_.allocate(traits_.partial_columns(), frame[frame::partials_stride]);
      frame[frame::partials] = address_of(partials_.data());
    }
    if (traits_.is<form::Fused>() && traits_.as<form::Fused>().locks && threads_ > 1) {
      locks_.resize(lock_count);
      frame[frame::locks] = address_of(locks_.data());
    }
    if (const Scans scans = traits_.scans()) state_.carry.resize(to_bits(scans.scratch_columns) * 2);
    others_.resize(static_cast<std::size_t>(threads_) - 1);
    for (Worker& other : others_) equip(other, frame.size_bytes());
    equip(caller_, 0);
    for (std::size_t k = 0; k < call_.launch.outputs.size() && threads_ > 1; ++k) prepare_scatter_destination(k);
  }

  /// Gives a worker its columns and, if `frame_bytes` is not 0, a frame of its own.
  void equip(Worker& worker, std::size_t frame_bytes) {
    const std::span<Bits> frame = call_.frame;
    const Bits scratch = to_bits(scratch_columns()) * frame[frame::scratch_stride];
    const Bits partials = shares_partials_ ? 0 : to_bits(traits_.partial_columns()) * frame[frame::partials_stride];
    if (const Bits bytes = scratch + partials + frame_bytes; bytes != 0) {
      worker.memory = pool_.allocate(from_bits<std::int64_t>(bytes), 1);
    }
    worker.launch = &state_;
    worker.log = &state_.failures;
    worker.frame = frame.data();
    if (frame_bytes != 0) {
      worker.frame = reinterpret_cast<Bits*>(worker.memory.data() + scratch + partials);
      std::ranges::copy(frame, worker.frame);
    }
    worker.frame[frame::worker] = address_of(static_cast<RunningTask*>(&worker));
    worker.frame[frame::scratch] = address_of(worker.memory.data());
    if (!shares_partials_) worker.frame[frame::partials] = worker.frame[frame::scratch] + scratch;
  }

  /// Lets several threads scatter: into private copies of a small destination, and otherwise atomically.
  void prepare_scatter_destination(std::size_t k) {
    const step::Output& output = call_.launch.outputs[k];
    if (output.size != step::Output::Size::source) return;
    const std::int64_t count = call_.output_counts[k];
    if (!output.merge || count > largest_private_copy || count * threads_ * 4 > geometry_.rows() * geometry_.length()) {
      for (int thread = 0; thread < threads_; ++thread) worker(thread).frame[call_.flag_word(k)] = 1;
      return;
    }
    for (Worker& other : others_) {
      const Buffer& copy = private_copies_.emplace_back(k, pool_.allocate(count, to_bits(size_of(output.type)))).second;
      fill_elements(output.type, copy.data(), count, output.identity);
      other.frame[call_.output_word(k)] = address_of(copy.data());
    }
  }

  void merge_private_copies() {
    for (const auto& [k, copy] : private_copies_) {
      const step::Output& output = call_.launch.outputs[k];
      auto* destination = std::bit_cast<std::byte*>(call_.frame[call_.output_word(k)]);
      merge_elements(*output.merge, output.type, destination, copy.data(), call_.output_counts[k]);
    }
  }

  /// Each thread starts on a share of its own, so that a repeated launch finds its data in that core's cache, and then
  /// helps with the others. Chained tasks form a single share, so that a block waits only for blocks that are running.
  template <class Run> void distribute(std::int64_t count, const Run& run) {
    const int threads = static_cast<int>(std::min<std::int64_t>(threads_, count));
    if (threads == 1) {
      for (caller_.task = 0; caller_.task < count && !caller_.must_stop(); ++caller_.task) run(caller_, caller_.task);
      state_.failures.throw_if_failed();
      return;
    }
    if (threads_for_shares_ > 0) {
      distribute_in_shares(count, threads, run);
      return;
    }
    const int shares = chained_ ? 1 : threads;
    const std::int64_t claim = chained_ ? 1 : divide_up(count, claims_per_thread_ * threads);
    for (int share = 0; share < shares; ++share) {
      worker(share).unclaimed = share * divide_up(count, shares);
      worker(share).share_end = std::min(count, (share + 1) * divide_up(count, shares));
    }
    for (int thread = 0; thread < threads; ++thread) {
      worker(thread).spent_shares = 0;
      worker(thread).has_begun = false;
    }
    const auto run_next_claim = [&](int thread) {
      for (Worker& me = worker(thread); me.spent_shares < shares; ++me.spent_shares) {
        Worker& owner = worker((thread + me.spent_shares) % shares);
        // Taking over the end of a short share moves its data to this core and back, which costs more than waiting.
        if (is_short_ && me.spent_shares > 0 && std::atomic_ref(owner.has_begun).load(std::memory_order_relaxed) &&
            owner.share_end - std::atomic_ref(owner.unclaimed).load(std::memory_order_relaxed) < 2 * claim)
          continue;
        if (me.spent_shares == 0) std::atomic_ref(me.has_begun).store(true, std::memory_order_relaxed);
        const std::int64_t first = std::atomic_ref(owner.unclaimed).fetch_add(claim, std::memory_order_relaxed);
        const std::int64_t end = std::min(first + claim, owner.share_end);
        for (me.task = first; me.task < end && !me.must_stop(); ++me.task) run(me, me.task);
        if (me.task == first + claim) return true;
      }
      finish_streaming();
      return false;
    };
    share_job(threads, run_next_claim);
    state_.failures.throw_if_failed();
  }

  template <class Run> void distribute_in_shares(std::int64_t count, int shares, const Run& run) {
    for_each_task(std::min(threads_for_shares_, shares), shares, [&](int, std::int64_t share) {
      Worker& me = worker(static_cast<int>(share));
      const Range tasks = Range{0, count}.piece(share, divide_up(count, shares));
      for (me.task = tasks.begin; me.task < tasks.end && !me.must_stop(); ++me.task) run(me, me.task);
      finish_streaming();
    });
    state_.failures.throw_if_failed();
  }

  /// A segmented fold finds the rows of a block itself, by a search in the offsets.
  void run_segmented_block(KernelFunction function, Worker& worker, std::int64_t block) const {
    worker.frame[frame::block_number] = to_bits(block);
    function(worker.frame, geometry_.box);
  }

  void run_task(Worker& worker, std::int64_t task) {
    if (is_segmented()) {
      run_segmented_block(code_.body(), worker, task);
      return;
    }
    // Where rows are interleaved in memory, neighboring tasks take the same block of different rows.
    const bool by_block = !chained_ && ends_outer(traits_);
    const std::int64_t block = by_block ? task / tiles_ : task % geometry_.blocks;
    if (block > state_.deciding_block.load(std::memory_order_relaxed)) return;
    const Box box = geometry_.task(by_block ? task % tiles_ : task / geometry_.blocks, block);
    worker.frame[frame::partials_origin] =
        to_bits(shares_partials_ ? (block * geometry_.rows()) - geometry_.box.rows.begin : -box.rows.begin);
    code_.body()(worker.frame, box);
    if (code_.finish() && !shares_partials_ && !worker.must_stop()) code_.finish()(worker.frame, box);
    if (deciding_value_ && (partials_.data()[block] != std::byte{0}) == *deciding_value_) note_deciding(block);
  }

  void note_deciding(std::int64_t block) {
    for (std::int64_t known = state_.deciding_block;
         block < known && !state_.deciding_block.compare_exchange_weak(known, block);) {}
  }

  LaunchState state_;
  Worker caller_;
  const KernelCall& call_;
  const KernelTraits& traits_;
  CodeInUse code_;
  const cpu::Geometry& geometry_;
  Pool& pool_;
  std::int64_t tiles_;
  Pooled<Worker> others_;
  Pooled<std::pair<std::size_t, Buffer>> private_copies_; ///< Each with the number of its output.
  Buffer partials_;
  Pooled<std::uint8_t> locks_;
  std::optional<bool> deciding_value_;
  int threads_ = 1;
  int threads_for_shares_ =
      0; ///< If the shares are fixed, `threads_` counts those, and this the threads that take them.
  std::int64_t claims_per_thread_ = most_claims;
  bool is_short_ = false; ///< Each thread has only some tens of microseconds of work.
  bool chained_;          ///< Each block waits for the prefix of the block before it.
  bool shares_partials_;  ///< Partial results outlive their task, so they cannot be in a thread's own memory.
};

} // namespace

// Most instructions of a cheap kernel are index arithmetic, which takes no time. Its few positions also fit the cache
// of one core, from which a second thread would have to fetch them. The blocks of a scan also hand their prefix from
// core to core, and what they write is rarely read by the core that wrote it, so a scan must be costlier to gain.
bool repays_threads(const KernelTraits& traits, const cpu::Geometry& geometry) {
  constexpr double fewest_cheap_positions = 1 << 14;
  const std::int64_t highest_cheap_cost = traits.scans() && geometry.blocks > 1 ? 255 : 31;
  const double positions = positions_in(traits, geometry);
  if (traits.is<form::KernelLoop>()) return true;
  return positions * static_cast<double>(traits.cost) >= smallest_parallel_work &&
         (traits.cost > highest_cheap_cost || positions >= fewest_cheap_positions);
}

void run_kernel(const KernelCall& call, const cpu::Geometry& geometry, Pool& pool, int requested_threads) {
  if (geometry.rows() == 0 || (geometry.length() == 0 && !call.kernel.traits.folds())) return;
  Launcher(call, geometry, pool, requested_threads).run();
}

void run_kernel_in_shares(const KernelCall& call, const cpu::Geometry& geometry, Pool& pool, int requested_threads,
                          int shares) {
  Launcher(call, geometry, pool, requested_threads, shares).run();
}

void espalier_raise(void* worker, const Bits* words, std::int64_t count) {
  const RunningTask& me = *static_cast<RunningTask*>(worker);
  me.log->record(me.task, std::span(words, to_bits(count)));
}

void espalier_give_up(void* worker) {
  const RunningTask& me = *static_cast<RunningTask*>(worker);
  me.log->record(me.task, std::make_exception_ptr(OutOfSteps()));
}

Bits* espalier_wait_for_prefix(void* worker) {
  const Worker& me = static_cast<Worker&>(*static_cast<RunningTask*>(worker));
  if (me.frame[frame::blocks] == 1) return me.launch->carry.data();
  const auto has_prefix = [&] { return me.launch->published.load(std::memory_order_acquire) == me.task; };
  wait_until([&] { return has_prefix() || me.must_stop(); });
  return has_prefix() ? me.launch->carry.data() : nullptr;
}

void espalier_publish_prefix(void* worker) {
  const Worker& me = static_cast<Worker&>(*static_cast<RunningTask*>(worker));
  me.launch->published.store(me.task + 1, std::memory_order_release);
}

} // namespace espalier::detail
