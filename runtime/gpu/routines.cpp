#include "gpu/routines.hpp"

#include "gpu/memory.hpp"
#include "gpu/routine_words.hpp"
#include "kernel_code.hpp"
#include "kernel_space.hpp"

#include <algorithm>
#include <utility>

namespace espalier::detail::gpu {
namespace {

constexpr std::int64_t widest_grid = 1024;
constexpr std::int64_t widest_unsummed_grid = 128;

class Routine {
public:
  Routine(const KernelCall& call, const Device& device, Pool& ledger) : call_(call), device_(device), ledger_(ledger) {
    const std::int64_t tile = std::int64_t{block_threads} * sort_items;
    const std::int64_t count = std::max<std::int64_t>(call.extents[0], 1);
    const std::int64_t span = divide_up(count, widest_grid * tile) * tile;
    grid_ = divide_up(count, span);
    words_[routine::count] = to_bits(call.extents[0]);
    words_[routine::span] = to_bits(span);
    words_[routine::grid] = to_bits(grid_);
    words_[routine::counts] = temporary(grid_ * block_threads, 8);
  }

  void sort(const SortCall& sort) {
    const int row_bits = static_cast<int>(std::bit_width(to_bits(sort.rows - 1)));
    const auto key_passes = static_cast<int>(
        std::max<std::int64_t>(divide_up(std::min(sort.bits, width_of(sort.traits.type)), digit_bits), 1));
    const int passes = key_passes + static_cast<int>(divide_up(row_bits, digit_bits));
    const auto column = [&](int bytes, Bits input, Bits output) {
      const Bits spare = temporary(sort.count, bytes);
      return Column{.bytes = bytes,
                    .now = input != 0        ? input
                           : passes % 2 == 0 ? output
                                             : spare,
                    .next = passes % 2 == 0 ? spare : output,
                    .later = passes % 2 == 0 ? output : spare};
    };
    std::vector columns{column(size_of(sort.traits.type), sort.keys, sort.sorted_keys)};
    if (sort.traits.payload_bytes != 0)
      columns.push_back(column(sort.traits.payload_bytes, sort.payload, sort.sorted_payload));
    const int row_bytes = row_bits > 32 ? 8 : 4;
    if (row_bits > 0) columns.push_back(column(row_bytes, 0, temporary(sort.count, row_bytes)));

    words_[routine::offsets] = sort.offsets;
    words_[routine::rows] = to_bits(sort.rows);
    words_[routine::to] = sort.traits.positions ? columns[1].now : 0;
    words_[routine::to + 1] = row_bits > 0 ? columns.back().now : 0;
    if (sort.traits.positions || row_bits > 0)
      launch({.strategy = Strategy::label, .column_bytes = {row_bytes}}, grid_);

    if (grid_ > widest_unsummed_grid) words_[routine::totals] = temporary(block_threads, 8);
    words_[routine::mix] = sort.traits.bias();
    for (int pass = 0; pass < key_passes; ++pass) deal(columns, pass);
    words_[routine::mix] = 0;
    std::swap(columns.front(), columns.back());
    for (int pass = 0; pass < passes - key_passes; ++pass) deal(columns, pass);
  }

  void nearest(const NearestCall& call) {
    const int key = size_of(call.traits.type);
    words_[routine::from] = call.keys;
    words_[routine::pyramid] = temporary(call.start_of_level(call.levels), key);
    words_[routine::key_count] = to_bits(call.count);
    words_[routine::mix] = call.traits.bias();
    words_[routine::from_right] = to_bits(call.traits.from_right);
    words_[routine::or_equal] = to_bits(call.traits.or_equal);
    const auto launch_over = [&](const Variant& step, std::int64_t count) {
      const std::int64_t span = divide_up(count, widest_grid * block_threads) * block_threads;
      words_[routine::count] = to_bits(count);
      words_[routine::span] = to_bits(span);
      launch(step, divide_up(count, span));
    };
    for (int level = 1; level < call.levels; ++level) {
      words_[routine::level] = to_bits(level - 1);
      words_[routine::level_start] = to_bits(call.start_of_level(level - 1));
      words_[routine::to] = words_[routine::pyramid] + to_bits(call.start_of_level(level) * key);
      launch_over({.strategy = Strategy::minima, .column_bytes = {key}}, call.size_of_level(level));
    }
    words_[routine::to] = call.positions;
    launch_over({.strategy = Strategy::search, .column_bytes = {key, call.traits.payload_bytes}}, call.count);
  }

  void classify(const ClassifyCall& call) {
    const int bits = static_cast<int>(std::bit_width(to_bits(call.count))) + 1;
    const Bits table = temporary(std::int64_t{1} << bits, 8);
    device_.clear(table, std::size_t{8} << bits);
    words_[routine::totals] = call.classes;
    words_[routine::shift] = to_bits(64 - bits);
    words_[routine::mix] = hash_seed();
    words_[routine::from] = call.keys;
    words_[routine::from + 1] = table;
    words_[routine::from + 2] = temporary(call.count, 8);
    launch({.strategy = Strategy::insert, .column_bytes = {size_of(call.type)}}, grid_);
    launch({.strategy = Strategy::count_leaders}, grid_);
    launch({.strategy = Strategy::sum_counts}, 1);

    std::int64_t classes = 0;
    device_.download(&classes, call.classes, sizeof classes);
    require_numberable(classes);
    call.firsts = allocate(device_, ledger_, classes, 8);
    words_[routine::to] = call.numbers;
    words_[routine::to + 1] = call.firsts.address();
    launch({.strategy = Strategy::number_leaders}, grid_);
    launch({.strategy = Strategy::number_rest}, grid_);
  }

private:
  /// It goes back and forth between two arrays, so as to end in the output.
  struct Column {
    int bytes;
    Bits now, next, later;
  };

  Bits temporary(std::int64_t count, int bytes) {
    return memory_.emplace_back(allocate(device_, ledger_, count, to_bits(bytes))).address();
  }

  void launch(const Variant& step, std::int64_t grid) {
    device_.launch(call_.kernel.code->choose({.variant = step, .device = &device_}).entries.body, grid, block_threads,
                   words_);
  }

  /// By one digit of the first column.
  void deal(std::vector<Column>& columns, int digit) {
    Variant move{.strategy = Strategy::move};
    words_[routine::shift] = to_bits(digit * digit_bits);
    for (std::size_t k = 0; Column & column : columns) {
      move.column_bytes.at(k) = column.bytes;
      words_.at(routine::from + k) = std::exchange(column.now, column.next);
      words_.at(routine::to + k++) = column.next;
      std::swap(column.next, column.later);
    }
    launch({.strategy = Strategy::count_digits, .column_bytes = {columns[0].bytes}}, grid_);
    if (words_[routine::totals] != 0) launch({.strategy = Strategy::sum_counts}, block_threads);
    launch(move, grid_);
  }

  const KernelCall& call_;
  const Device& device_;
  Pool& ledger_;
  std::int64_t grid_;
  std::array<Bits, routine::words> words_{};
  std::vector<Buffer> memory_;
};

} // namespace

void run_routine(const KernelCall& call, const Device& device, Pool& ledger) {
  if (call.kernel.traits.form == Form::classify) {
    Routine(call, device, ledger).classify(ClassifyCall::of(call));
  } else if (call.extents[0] > 0 && call.kernel.traits.form == Form::nearest) {
    Routine(call, device, ledger).nearest(NearestCall(call));
  } else if (call.extents[0] > 0) {
    Routine(call, device, ledger).sort(SortCall(call));
  }
}

std::vector<Variant> steps_of(const KernelTraits& traits) {
  const int key = size_of(traits.keys.type);
  if (traits.form == Form::nearest) {
    return {{.strategy = Strategy::minima, .column_bytes = {key}},
            {.strategy = Strategy::search, .column_bytes = {key, traits.keys.payload_bytes}}};
  }
  if (traits.form == Form::classify) {
    return {{.strategy = Strategy::insert, .column_bytes = {key}},
            {.strategy = Strategy::count_leaders},
            {.strategy = Strategy::sum_counts},
            {.strategy = Strategy::number_leaders},
            {.strategy = Strategy::number_rest}};
  }
  Variant move{.strategy = Strategy::move, .column_bytes = {key, traits.keys.payload_bytes}};
  if (traits.keys.per_row) move.column_bytes.at(traits.keys.payload_bytes == 0 ? 1 : 2) = 4;
  std::vector<Variant> steps{
      {.strategy = Strategy::count_digits, .column_bytes = {key}}, {.strategy = Strategy::sum_counts}, move};
  if (traits.keys.per_row || traits.keys.positions)
    steps.insert(steps.begin(), {.strategy = Strategy::label, .column_bytes = {4}});
  return steps;
}

} // namespace espalier::detail::gpu
