// Runs a contraction on the CPU. Each task takes a box of rows and columns, and packs its own operands, so tasks never
// wait for each other. How rows and columns are cut changes no result, and so may follow the number of threads. How the
// summed axes are cut follows from the extents alone.
#include "contraction_shape.hpp"
#include "cpu/contraction_words.hpp"
#include "cpu/failure_log.hpp"
#include "cpu/launch.hpp"
#include "kernel_code.hpp"
#include "threads.hpp"

#include <algorithm>

namespace espalier::detail {
namespace {

namespace word = cpu::contraction;

// Packing costs about as much as 16 multiplications of each element, so a task's sides should be some hundreds.
constexpr std::int64_t most_task_rows = 528, most_task_columns = 1024;
// With few columns there is little to pack again, and it is better for the packed rows to stay in the cache.
constexpr std::int64_t few_columns = 64, most_rows_for_few_columns = 96;
// With few rows, the time goes into reading the other side, which is faster in a few long lines than in many short
// ones.
constexpr std::int64_t few_rows = 24, summed_block_for_few_rows = 32;
constexpr std::int64_t packed_columns_bytes = 192 << 10; // They stay in the second-level cache.
constexpr std::int64_t fewest_products_per_task = std::int64_t{1} << 18;

std::int64_t round_up(std::int64_t value, std::int64_t unit) { return divide_up(value, unit) * unit; }

/// The length of equal pieces that cover `length`, are multiples of `unit`, and are no longer than `most` needs.
std::int64_t even_piece(std::int64_t length, std::int64_t most, std::int64_t unit) {
  return round_up(divide_up(length, divide_up(length, most)), unit);
}

/// How a launch is cut into tasks, and each task into blocks.
struct ContractionCuts {
  ContractionCuts(const ContractionTraits& traits, const ContractionShape& whole, const cpu::Geometry& geometry,
                  int threads)
      : shape(whole), summed_tasks(geometry.blocks) {
    constexpr std::int64_t row_unit = ContractionTraits::row_unit;
    constexpr std::int64_t column_unit = ContractionTraits::column_unit;
    const bool has_few_columns = shape.columns.size() <= few_columns;
    rows = even_piece(shape.rows.size(), has_few_columns ? most_rows_for_few_columns : most_task_rows, row_unit);
    columns = even_piece(shape.columns.size(), most_task_columns, column_unit);
    const auto products = [&] { return rows * columns * geometry.block; };
    const std::int64_t wanted = threads == 1 ? 1 : threads * std::int64_t{traits.is_masked ? 8 : 2};
    while (tasks() < wanted && products() >= 4 * fewest_products_per_task &&
           (rows > row_unit || columns > column_unit)) {
      // A few rows are best taken together, because each task reads all of its columns.
      if (columns > column_unit && (columns > rows || rows <= few_rows)) {
        columns = round_up(divide_up(columns, 2), column_unit);
      } else {
        rows = round_up(divide_up(rows, 2), row_unit);
      }
    }
    batches = divide_up(fewest_products_per_task, products());
    const bool streams = shape.rows.size() <= few_rows && !has_few_columns;
    summed_block = even_piece(geometry.block, streams ? summed_block_for_few_rows : word::longest_summed_block, 16);
    const std::int64_t column_bytes = summed_block * traits.element_bytes * std::max(traits.column_operands, 1);
    column_block = even_piece(columns, std::max(packed_columns_bytes / column_bytes, column_unit), column_unit);
  }

  [[nodiscard]] std::int64_t tasks() const {
    return divide_up(shape.batch.size(), batches) * divide_up(shape.rows.size(), rows) *
           divide_up(shape.columns.size(), columns) * summed_tasks;
  }

  ContractionShape shape;
  std::int64_t summed_tasks;
  std::int64_t batches = 1, rows = 0, columns = 0; ///< What one task takes.
  std::int64_t summed_block = 0, column_block = 0;
};

class ContractionWorker {
public:
  ContractionWorker(const KernelCall& call, const ContractionCuts& cuts, const cpu::Geometry& geometry, FailureLog& log,
                    Pool& pool)
      : cuts_(cuts), geometry_(geometry), task_{.log = &log}, frame_(call.frame.begin(), call.frame.end(), &pool) {
    const ContractionTraits traits = call.kernel.traits.contraction().value();
    const std::int64_t staged_line =
        std::max({cuts.rows, cuts.column_block, cuts.summed_block}) + word::most_staged_lines + 16;
    const std::int64_t totals_line = cuts.column_block + 16;
    const std::int64_t kept_rows = geometry.block > cuts.summed_block ? cuts.rows : 0;
    const std::int64_t total_rows =
        std::max(kept_rows * divide_up(cuts.columns, cuts.column_block), ContractionTraits::row_unit);
    set(word::summed_block, cuts.summed_block);
    set(word::column_block, cuts.column_block);
    set(word::staged_line, staged_line);
    set(word::totals_line, totals_line);
    set(word::kept_rows, kept_rows);
    std::int64_t bytes = 0;
    const auto reserve = [&](word::Word buffer, int parts, std::int64_t elements) {
      const std::int64_t part_bytes = round_up(elements * traits.element_bytes, 64);
      set(buffer, std::exchange(bytes, bytes + (parts * part_bytes)));
      set(buffer + 1, part_bytes);
    };
    reserve(word::packed_rows, traits.row_operands, cuts.rows * word::packed_row);
    reserve(word::packed_columns, traits.column_operands, cuts.column_block * cuts.summed_block);
    reserve(word::staged, std::max(traits.row_operands, traits.column_operands), word::most_staged_lines * staged_line);
    reserve(word::totals, traits.totals, total_rows * totals_line);
    memory_ = pool.allocate(bytes, 1);
    for (const word::Word buffer : {word::packed_rows, word::packed_columns, word::staged, word::totals})
      words_.at(buffer) += address_of(memory_.data());
  }

  void run(KernelFunction body, std::int64_t task) {
    if (!start(task)) return;
    const auto take = [&](Range whole, std::int64_t length) {
      const std::int64_t count = divide_up(whole.size(), length);
      return whole.piece(std::exchange(task, task / count) % count, length);
    };
    const Range summed = take(cuts_.shape.summed, geometry_.block);
    const Range columns = take(cuts_.shape.columns, cuts_.columns);
    const Range rows = take(cuts_.shape.rows, cuts_.rows);
    const Range batch = take(cuts_.shape.batch, cuts_.batches);
    set(word::first_batch, batch.begin);
    set(word::end_batch, batch.end);
    set(word::first_column, columns.begin);
    set(word::end_column, columns.end);
    frame_[frame::partials_origin] =
        to_bits((summed.begin / geometry_.block * geometry_.rows()) - geometry_.box.rows.begin);
    body(frame_.data(), {.rows = rows, .inner = summed});
    finish_streaming();
  }

  /// Combines the partial results of one tile of the geometry.
  void finish(KernelFunction function, std::int64_t tile) {
    frame_[frame::partials_origin] = to_bits(-geometry_.box.rows.begin);
    if (start(tile)) function(frame_.data(), geometry_.task(tile, 0));
  }

private:
  void set(int number, std::int64_t value) { words_.at(to_bits(number)) = to_bits(value); }

  bool start(std::int64_t task) {
    task_.task = task;
    frame_[frame::worker] = address_of(&task_);
    frame_[frame::scratch] = address_of(words_.data());
    return !task_.must_stop();
  }

  const ContractionCuts& cuts_;
  const cpu::Geometry& geometry_;
  alignas(64) RunningTask task_;
  Pooled<Bits> frame_;
  std::array<Bits, word::word_count> words_{};
  Buffer memory_;
};

} // namespace

void run_contraction(const KernelCall& call, const cpu::Geometry& geometry, Pool& pool, int requested_threads) {
  const KernelTraits& traits = call.kernel.traits;
  const int usable = usable_threads(requested_threads);
  const ContractionCuts cuts(traits.contraction().value(), contraction_shape(traits, call.extents, call.range).value(),
                             geometry, usable);
  const CodeInUse code(call, geometry.schedule);
  Buffer partials;
  if (code.finish()) {
    call.frame[frame::partials_stride] = sizeof(Bits) * to_bits((geometry.rows() * geometry.blocks) + scratch_padding);
    call.frame[frame::block_stride] = to_bits(geometry.rows());
    call.frame[frame::blocks] = to_bits(geometry.blocks);
    partials = pool.allocate(traits.partial_columns(), call.frame[frame::partials_stride]);
    call.frame[frame::partials] = address_of(partials.data());
  }
  FailureLog log;
  const auto threads = static_cast<int>(std::min<std::int64_t>(usable, cuts.tasks()));
  Pooled<ContractionWorker> workers(&pool);
  workers.reserve(to_bits(threads));
  while (std::ssize(workers) < threads) workers.emplace_back(call, cuts, geometry, log, pool);
  for_each_task(threads, cuts.tasks(),
                [&](int thread, std::int64_t task) { workers[to_bits(thread)].run(code.body(), task); });
  log.throw_if_failed();
  if (!code.finish()) return;
  for_each_task(threads, divide_up(geometry.rows(), geometry.tile),
                [&](int thread, std::int64_t tile) { workers[to_bits(thread)].finish(code.finish(), tile); });
  log.throw_if_failed();
}

} // namespace espalier::detail
