// Runs a tiled pipeline on the CPU, a tile at a time. The first step of a loop reads the grid itself and the last step
// writes it, with no copy in between, so that their arithmetic overlaps the wait for memory.
#include "cpu/failure_log.hpp"
#include "cpu/launch.hpp"
#include "kernel_code.hpp"
#include "threads.hpp"
#include "tile_shape.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace espalier::detail {
namespace {

constexpr std::int64_t padded_row = 64;
static_assert(padded_row > longest_short_row, "kernels assume that whole rows follow each other without a gap");

/// What all tiles of a launch share.
struct TileLayout {
  TileLayout(const KernelCall& launched, Pool& pool, int threads)
      : call(launched), traits(launched.kernel.traits.as<form::TiledPipeline>().tiles), rank(launched.extents.size()),
        words{.rank = rank, .buffers = traits.buffers.size()}, tile(rank, &pool), grid_strides(rank, &pool),
        strides(rank, &pool), starts(1, 0, &pool), covered(call.extents.begin(), call.extents.end(), &pool),
        first_row(call.range.first_axis.begin) {
    covered[0] = call.range.first_axis.size();
    choose_cpu_tile(tile, traits, covered, threads);
    if (traits.is_cyclic(0) && covered[0] < call.extents[0])
      tile[0] = std::min(tile[0], call.extents[0] - traits.widest(0).width());
    std::int64_t in_grid = 1;
    for (std::size_t axis = rank; axis-- > 0;) {
      std::int64_t length = std::min(tile[axis] + traits.widest(axis).width(), call.extents[axis]);
      // Padding gives all rows the same alignment within a cache line, and puts them in different sets of the cache.
      if (axis + 1 == rank && length >= padded_row) length = (divide_up(length, padded_row) | 1) * padded_row;
      strides[axis] = std::exchange(points, points * length);
      grid_strides[axis] = std::exchange(in_grid, in_grid * call.extents[axis]);
      tiles *= count(axis);
    }
    // The buffers are staggered, because a load waits for an earlier store to the same offset in another page (4K
    // aliasing).
    for (const Type type : traits.buffers)
      starts.push_back(starts.back() + (divide_up(points * size_of(type), 4096) * 4096) + 1088);
  }

  [[nodiscard]] std::int64_t count(std::size_t axis) const {
    return std::max<std::int64_t>(divide_up(covered[axis], tile[axis]), 1);
  }

  const KernelCall& call;
  const TileTraits& traits;
  std::size_t rank;
  TileWords words;
  Pooled<std::int64_t> tile, grid_strides, strides;
  Pooled<std::int64_t> starts;  ///< Where each buffer starts in a thread's memory, and where the last ends.
  Pooled<std::int64_t> covered; ///< The extents of the launch's range.
  std::int64_t first_row;
  std::int64_t points = 1; ///< The elements of one buffer.
  std::int64_t tiles = 1;
};

class TileWorker {
public:
  TileWorker(const TileLayout& layout, KernelFunction stage, FailureLog& log, Pool& pool)
      : layout_(layout), call_(layout.call), traits_(layout.traits), stage_(stage), task_{.log = &log},
        memory_(pool.allocate(layout.starts.back(), 1)), frame_(call_.frame.begin(), call_.frame.end(), &pool),
        words_(layout.words.size(), &pool), axes_(layout.rank, &pool), places_(traits_.buffers.size(), &pool),
        is_whole_grid_(traits_.buffers.size(), false, &pool) {}

  void run(std::int64_t tile) {
    frame_[frame::worker] = address_of(&task_);
    frame_[frame::scratch] = address_of(words_.data());
    frame_[frame::partials_origin] = to_bits(task_.task = tile);
    locate(tile);
    std::iota(places_.begin(), places_.end(), 0);
    const auto steps = traits_.state.empty() ? 1 : call_.integer(0);
    for (std::int64_t step = 0; step < steps; ++step) {
      place_buffers(step, step + 1 == steps);
      for (std::size_t stage = 0; stage < traits_.stages.size(); ++stage) {
        const auto history = std::ranges::find(traits_.state, std::optional(stage), &TiledState::copying_stage);
        if (history != traits_.state.end() && step > 0 && step + 1 < steps) {
          std::swap(places_[history->copied_buffer], places_[history->new_buffer]);
        } else {
          run_stage(stage, steps - 1 - step, 0);
        }
        task_.task += layout_.tiles; // A failure in an earlier stage comes first, whatever its tile.
      }
      for (const TiledState& field : traits_.state) std::swap(places_[field.old_buffer], places_[field.new_buffer]);
    }
    for (std::size_t k = 0; k < traits_.state.size(); ++k) {
      if (traits_.state[k].is_reread) copy_out(k, 0, 0, 0);
    }
    finish_streaming();
  }

private:
  struct Span {
    std::int64_t begin = 0, end = 0; ///< The tile's indices on this axis.
    std::int64_t origin = 0;         ///< The index of its buffers' first element.
    bool is_clipped = true;          ///< Margins end at the grid's edges, and do not wrap around.
  };

  void locate(std::int64_t tile) {
    for (std::size_t axis = layout_.rank; axis-- > 0;) {
      const std::int64_t count = layout_.count(axis);
      Span& span = axes_[axis];
      const std::int64_t first = axis == 0 ? layout_.first_row : 0;
      span.begin = first + (tile % count * layout_.tile[axis]);
      span.end = std::min(span.begin + layout_.tile[axis], first + layout_.covered[axis]);
      span.is_clipped = !traits_.is_cyclic(axis) || span.end - span.begin == call_.extents[axis];
      span.origin = span.begin - traits_.widest(axis).before;
      if (span.is_clipped) span.origin = std::max<std::int64_t>(span.origin, 0);
      tile /= count;
    }
  }

  [[nodiscard]] std::byte* memory_of(std::size_t buffer) const {
    return memory_.data() + layout_.starts[places_[buffer]];
  }

  void place(std::size_t buffer, Bits address, bool is_whole_grid, Bits streams = 0) {
    is_whole_grid_[buffer] = is_whole_grid;
    words_[layout_.words.address(buffer)] = address;
    words_[layout_.words.streams(buffer)] = streams;
    for (std::size_t axis = 0; axis < layout_.rank; ++axis)
      words_[layout_.words.stride(buffer, axis)] =
          to_bits((is_whole_grid ? layout_.grid_strides : layout_.strides)[axis]);
  }

  void place_buffers(std::int64_t step, bool is_last) {
    words_[TileWords::step] = to_bits(step);
    for (std::size_t buffer = 0; buffer < places_.size(); ++buffer) place(buffer, address_of(memory_of(buffer)), false);
    for (std::size_t k = 0; const TiledState& field : traits_.state) {
      if (step == 0) place(field.old_buffer, frame_[call_.input_word(k)], true);
      if (is_last && !field.is_reread)
        place(field.new_buffer, frame_[call_.output_word(k)], true, frame_[call_.flag_word(k)]);
      ++k;
    }
  }

  /// Runs a stage on the tile and its margin. On a cyclic axis the margin may wrap around, which makes several boxes.
  void run_stage(std::size_t stage, std::int64_t steps_left, std::size_t axis) {
    if (axis == layout_.rank) {
      const auto number = static_cast<std::int64_t>(stage);
      if (!task_.must_stop()) stage_(frame_.data(), {.rows = {number, number + 1}});
      return;
    }
    const Span& span = axes_[axis];
    const Margin& overlap = traits_.stages[stage][axis];
    const std::int64_t extent = call_.extents[axis];
    const std::int64_t begin = span.begin - overlap.before - (steps_left * traits_.growth[axis].before);
    const std::int64_t end =
        span.begin == span.end ? begin : span.end + overlap.after + (steps_left * traits_.growth[axis].after);
    for (const int wraps : {1, 0, -1}) {
      const std::int64_t shift = wraps * extent;
      const std::int64_t first = std::max<std::int64_t>(begin + shift, 0);
      const std::int64_t last = std::min(end + shift, extent);
      if (wraps != 0 && (first >= last || span.is_clipped)) continue;
      words_[layout_.words.begin(axis)] = to_bits(first);
      words_[layout_.words.end(axis)] = to_bits(last);
      for (std::size_t buffer = 0; buffer < places_.size(); ++buffer)
        words_[layout_.words.origin(buffer, axis)] = is_whole_grid_[buffer] ? 0 : to_bits(span.origin + shift);
      run_stage(stage, steps_left, axis + 1);
    }
  }

  void copy_out(std::size_t field, std::size_t axis, std::int64_t to, std::int64_t from) const {
    const Span& span = axes_[axis];
    if (axis + 1 < layout_.rank) {
      for (std::int64_t index = span.begin; index < span.end; ++index)
        copy_out(field, axis + 1, to + (index * layout_.grid_strides[axis]),
                 from + ((index - span.origin) * layout_.strides[axis]));
      return;
    }
    const std::size_t buffer = traits_.state[field].old_buffer;
    const int size = size_of(traits_.buffers[buffer]);
    espalier_copy(std::bit_cast<std::byte*>(frame_[call_.output_word(field)]) + ((to + span.begin) * size),
                  memory_of(buffer) + ((from + span.begin - span.origin) * size), (span.end - span.begin) * size,
                  frame_[call_.flag_word(field)]);
  }

  const TileLayout& layout_;
  const KernelCall& call_;
  const TileTraits& traits_;
  KernelFunction stage_;
  alignas(64) RunningTask task_;
  Buffer memory_;
  Pooled<Bits> frame_, words_;
  Pooled<Span> axes_;
  Pooled<std::size_t> places_; ///< Which part of the memory each buffer has now. A loop's state alternates between two.
  Pooled<bool> is_whole_grid_;
};

} // namespace

void run_tiled_pipeline(const KernelCall& call, const cpu::Schedule& schedule, Pool& pool, int requested_threads) {
  const KernelTraits& traits = call.kernel.traits;
  if (std::ranges::count(call.extents, 0) > 0 && !traits.folds()) return;
  const int usable = usable_threads(requested_threads);
  const TileLayout layout(call, pool, usable);
  const CodeInUse code(call, schedule);
  // Each tile is one block of the folds.
  const std::int64_t column_bytes = std::int64_t{8} * layout.tiles;
  const Buffer partials = pool.allocate(traits.partial_columns(), to_bits(column_bytes));
  call.frame[frame::partials] = address_of(partials.data());
  call.frame[frame::partials_stride] = to_bits(column_bytes);
  call.frame[frame::blocks] = to_bits(layout.tiles);
  call.frame[frame::block_stride] = 1;
  FailureLog log;
  Pooled<TileWorker> workers(&pool);
  while (std::ssize(workers) < std::min<std::int64_t>(usable, layout.tiles))
    workers.emplace_back(layout, code.body(), log, pool);
  for_each_task_by_shares(usable, layout.tiles,
                          [&](int thread, std::int64_t tile) { workers[static_cast<std::size_t>(thread)].run(tile); });
  log.throw_if_failed(layout.tiles);
  if (!traits.folds()) return;
  RunningTask task{.log = &log};
  call.frame[frame::worker] = address_of(&task);
  call.frame[frame::partials_origin] = 0;
  if (call.partial_results != nullptr) call.partial_results->partials = partials;
  code.finish()(call.frame.data(), {.rows = {0, 1}});
  log.throw_if_failed();
}

} // namespace espalier::detail
