#include "gpu/library_kernels.hpp"

#include "gpu/library_words.hpp"
#include "gpu/memory.hpp"
#include "kernel_code.hpp"
#include "kernel_space.hpp"

#include <algorithm>
#include <utility>

namespace espalier::detail::gpu {
namespace {

constexpr std::int64_t widest_grid = 1024;
constexpr std::int64_t widest_unsummed_grid = 128;

using Kind = LibraryStep::Kind;

/// Where the steps of a library kernel go.
class StepQueue {
public:
  StepQueue() = default;
  StepQueue(const StepQueue&) = delete;
  StepQueue& operator=(const StepQueue&) = delete;
  virtual ~StepQueue() = default;

  virtual Buffer allocate(std::int64_t count, int bytes) = 0;
  virtual void clear(Bits address, std::size_t bytes) = 0;
  virtual void launch(const LibraryStep& step, std::int64_t grid, std::span<Bits> words) = 0;
  /// Waits for the steps so far, and reads an `int64_t` that they have written.
  virtual std::int64_t read_integer(Bits address) = 0;
};

class DeviceQueue final : public StepQueue {
public:
  DeviceQueue(KernelCode& code, const Device& device, Pool& ledger) : code_(code), device_(device), ledger_(ledger) {}

  Buffer allocate(std::int64_t count, int bytes) override {
    return gpu::allocate(device_, ledger_, count, to_bits(bytes));
  }
  void clear(Bits address, std::size_t bytes) override { device_.clear(address, bytes); }
  void launch(const LibraryStep& step, std::int64_t grid, std::span<Bits> words) override {
    device_.launch(code_.choose({.schedule = step, .device = &device_}).entries.body, grid, block_threads, words);
  }
  std::int64_t read_integer(Bits address) override {
    std::int64_t value = 0;
    device_.download(&value, address, sizeof value);
    return value;
  }

private:
  KernelCode& code_;
  const Device& device_;
  Pool& ledger_;
};

/// Notes the distinct steps, and runs nothing.
struct RecordingQueue final : StepQueue {
  Buffer allocate(std::int64_t /*count*/, int /*bytes*/) override { return {}; }
  void clear(Bits /*address*/, std::size_t /*bytes*/) override {}
  void launch(const LibraryStep& step, std::int64_t /*grid*/, std::span<Bits> /*words*/) override {
    if (std::ranges::count(steps, step) == 0) steps.push_back(step);
  }
  std::int64_t read_integer(Bits /*address*/) override { return 0; }

  std::vector<LibraryStep> steps;
};

class LibraryKernel {
public:
  LibraryKernel(StepQueue& queue, std::int64_t keys) : queue_(queue) {
    const std::int64_t tile = std::int64_t{block_threads} * sort_items;
    const std::int64_t count = std::max<std::int64_t>(keys, 1);
    const std::int64_t span = divide_up(count, widest_grid * tile) * tile;
    grid_ = divide_up(count, span);
    words_[library::count] = to_bits(keys);
    words_[library::span] = to_bits(span);
    words_[library::grid] = to_bits(grid_);
    words_[library::counts] = temporary(grid_ * block_threads, 8);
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

    words_[library::offsets] = sort.offsets;
    words_[library::rows] = to_bits(sort.rows);
    words_[library::to] = sort.traits.positions ? columns[1].now : 0;
    words_[library::to + 1] = row_bits > 0 ? columns.back().now : 0;
    if (sort.traits.positions || row_bits > 0) launch({.kind = Kind::label, .column_bytes = {row_bytes}}, grid_);

    if (sums_counts()) words_[library::totals] = temporary(block_threads, 8);
    words_[library::mix] = sort.traits.bias();
    for (int pass = 0; pass < key_passes; ++pass) sort_by_digit(columns, pass);
    words_[library::mix] = 0;
    std::swap(columns.front(), columns.back());
    for (int pass = 0; pass < passes - key_passes; ++pass) sort_by_digit(columns, pass);
  }

  void nearest(const NearestCall& call) {
    const int key = size_of(call.traits.type);
    words_[library::from] = call.keys;
    words_[library::pyramid] = temporary(call.start_of_level(call.levels), key);
    words_[library::key_count] = to_bits(call.count);
    words_[library::mix] = call.traits.bias();
    words_[library::from_right] = to_bits(call.traits.from_right);
    words_[library::or_equal] = to_bits(call.traits.or_equal);
    const auto launch_over = [&](const LibraryStep& step, std::int64_t count) {
      const std::int64_t span = divide_up(count, widest_grid * block_threads) * block_threads;
      words_[library::count] = to_bits(count);
      words_[library::span] = to_bits(span);
      launch(step, divide_up(count, span));
    };
    for (int level = 1; level < call.levels; ++level) {
      words_[library::level] = to_bits(level - 1);
      words_[library::level_start] = to_bits(call.start_of_level(level - 1));
      words_[library::to] = words_[library::pyramid] + to_bits(call.start_of_level(level) * key);
      launch_over({.kind = Kind::minima, .column_bytes = {key}}, call.size_of_level(level));
    }
    words_[library::to] = call.positions;
    launch_over({.kind = Kind::search, .column_bytes = {key, call.traits.payload_bytes}}, call.count);
  }

  void dictionary_encode(const DictionaryEncodeCall& call) {
    const int bits = static_cast<int>(std::bit_width(to_bits(call.count))) + 1;
    const Bits table = temporary(std::int64_t{1} << bits, 8);
    queue_.clear(table, std::size_t{8} << bits);
    words_[library::totals] = call.distinct_count;
    words_[library::shift] = to_bits(64 - bits);
    words_[library::mix] = hash_seed();
    words_[library::from] = call.keys;
    words_[library::from + 1] = table;
    words_[library::from + 2] = temporary(call.count, 8);
    launch({.kind = Kind::insert, .column_bytes = {size_of(call.type)}}, grid_);
    launch({.kind = Kind::count_leaders}, grid_);
    launch({.kind = Kind::sum_counts}, 1);

    const std::int64_t distinct = queue_.read_integer(call.distinct_count);
    require_encodable(distinct);
    call.firsts = queue_.allocate(distinct, 8);
    words_[library::to] = call.codes;
    words_[library::to + 1] = call.firsts.address();
    launch({.kind = Kind::encode_leaders}, grid_);
    launch({.kind = Kind::encode_rest}, grid_);
  }

private:
  /// A column alternates between two arrays, in such an order that the last pass writes the output.
  struct Column {
    int bytes;
    Bits now, next, later;
  };

  Bits temporary(std::int64_t count, int bytes) {
    return memory_.emplace_back(queue_.allocate(count, bytes)).address();
  }

  /// In a narrow grid, each thread block of `move` sums the counts before it itself, which saves a launch.
  [[nodiscard]] bool sums_counts() const { return grid_ > widest_unsummed_grid; }

  void launch(const LibraryStep& step, std::int64_t grid) { queue_.launch(step, grid, words_); }

  /// Sorts all columns stably by one digit of the first.
  void sort_by_digit(std::vector<Column>& columns, int digit) {
    LibraryStep move{.kind = Kind::move};
    words_[library::shift] = to_bits(digit * digit_bits);
    for (std::size_t k = 0; Column & column : columns) {
      move.column_bytes.at(k) = column.bytes;
      words_.at(library::from + k) = std::exchange(column.now, column.next);
      words_.at(library::to + k++) = column.next;
      std::swap(column.next, column.later);
    }
    launch({.kind = Kind::count_digits, .column_bytes = {columns[0].bytes}}, grid_);
    if (sums_counts()) launch({.kind = Kind::sum_counts}, block_threads);
    launch(move, grid_);
  }

  StepQueue& queue_;
  std::int64_t grid_;
  std::array<Bits, library::words> words_{};
  std::vector<Buffer> memory_;
};

} // namespace

void run_library_kernel(const KernelCall& call, const Device& device, Pool& ledger) {
  DeviceQueue queue(*call.kernel.code, device, ledger);
  const std::int64_t keys = call.extents[0];
  if (call.kernel.traits.is<form::DictionaryEncode>()) {
    LibraryKernel(queue, keys).dictionary_encode(DictionaryEncodeCall::of(call));
  } else if (keys > 0 && call.kernel.traits.is<form::Nearest>()) {
    LibraryKernel(queue, keys).nearest(NearestCall(call));
  } else if (keys > 0) {
    LibraryKernel(queue, keys).sort(SortCall::of(call));
  }
}

std::vector<LibraryStep> dry_run(const KernelTraits& traits) {
  constexpr std::int64_t keys = std::int64_t{1} << 24;
  RecordingQueue queue;
  LibraryKernel kernel(queue, keys);
  if (const auto* encode = traits.find<form::DictionaryEncode>()) {
    Buffer firsts;
    kernel.dictionary_encode({.type = encode->type, .count = keys, .firsts = firsts});
  } else if (const auto* nearest = traits.find<form::Nearest>()) {
    kernel.nearest(NearestCall(*nearest, keys));
  } else {
    kernel.sort({.traits = traits.as<form::Sort>(), .count = keys, .rows = sorts_each_row(traits) ? 2 : 1});
  }
  return std::move(queue.steps);
}

} // namespace espalier::detail::gpu
