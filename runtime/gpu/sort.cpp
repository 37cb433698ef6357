#include "gpu/sort.hpp"

#include "gpu/library_words.hpp"
#include "kernel_space.hpp"

#include <algorithm>
#include <utility>

namespace espalier::detail::gpu {
namespace {

/// From this many keys on, large tiles fill the GPU, and it pays to wait for the counts and to skip needless passes.
constexpr std::int64_t many_keys = std::int64_t{1} << 19;
/// From this many on, a position and the status of a look-back record need more than 32 bits.
constexpr std::int64_t most_narrow_keys = std::int64_t{1} << 30;

using Kind = LibraryStep::Kind;

class RadixSort {
public:
  RadixSort(StepQueue& queue, const SortCall& call)
      : queue_(queue), call_(call), span_(span_of_thread_block(call.count)), grid_(divide_up(call.count, span_)),
        row_bits_(static_cast<int>(std::bit_width(to_bits(call.rows - 1)))), row_bytes_(row_bits_ > 32 ? 8 : 4),
        key_bytes_(size_of(call.traits.type)), is_wide_(call.count >= most_narrow_keys), items_(items_per_thread()),
        tiles_(divide_up(call.count, std::int64_t{items_} * block_threads)) {
    words_[library::count] = to_bits(call.count);
    words_[library::span] = to_bits(span_);
    const std::int64_t tally_words = std::int64_t{tally_stride} * (key_bytes_ + row_bytes_);
    const std::int64_t words = tally_words + (tiles_ * block_threads / (is_wide_ ? 1 : 2));
    tallies_ = queue_.temporary(words, 8);
    queue_.clear(tallies_, 8 * to_bits(words));
    words_[library::records] = tallies_ + (8 * to_bits(tally_words));
  }

  void run() {
    const Bits rows = row_bits_ > 0 ? label_rows() : 0;
    count_digits(/*of_rows=*/false, call_.keys);
    if (row_bits_ > 0) count_digits(/*of_rows=*/true, rows);
    const std::vector<Pass> passes = needed_passes();
    const auto column = [&](int bytes, Bits input, Bits output) {
      const Bits spare = passes.size() > 1 ? queue_.temporary(call_.count, bytes) : 0;
      const bool is_even = passes.size() % 2 == 0;
      return Column{.bytes = bytes, .now = input, .next = is_even ? spare : output, .later = is_even ? output : spare};
    };
    std::vector columns{column(key_bytes_, call_.keys, call_.sorted_keys)};
    if (call_.traits.payload_bytes != 0)
      columns.push_back(column(call_.traits.payload_bytes, call_.payload, call_.sorted_payload));
    if (row_bits_ > 0)
      columns.push_back(
          {.bytes = row_bytes_, .now = rows, .next = queue_.temporary(call_.count, row_bytes_), .later = rows});
    for (const Pass& pass : passes) {
      if (pass.of_rows) std::swap(columns.front(), columns.back());
      move(columns, pass);
      if (pass.of_rows) std::swap(columns.front(), columns.back());
    }
  }

private:
  /// A column alternates between two arrays, in such an order that the last pass writes the output.
  struct Column {
    int bytes;
    Bits now, next, later;
  };
  struct Pass {
    bool of_rows;
    int digit;
  };

  /// A tile's widest column must fit in shared memory, and a key that carries something keeps its slot in a register.
  [[nodiscard]] int items_per_thread() const {
    if (call_.count < many_keys) return 4;
    return key_bytes_ == 4 && call_.traits.payload_bytes == 0 && row_bits_ == 0 ? 32 : 16;
  }

  [[nodiscard]] std::size_t tally_of(Pass pass) const {
    return to_bits(tally_stride) * to_bits(pass.digit + (pass.of_rows ? key_bytes_ : 0));
  }

  /// Describes the column that a step takes its digits from.
  LibraryStep by_digits_of(Kind kind, Pass pass) {
    words_[library::mix] = pass.of_rows ? 0 : call_.traits.bias();
    words_[library::shift] = to_bits(pass.digit * digit_bits);
    words_[library::totals] = tallies_ + (8 * tally_of(pass));
    return {.kind = kind,
            .column_bytes = {pass.of_rows ? row_bytes_ : key_bytes_},
            .has_floating_keys = !pass.of_rows && is_floating(call_.traits.type)};
  }

  Bits label_rows() {
    words_[library::offsets] = call_.offsets;
    words_[library::rows] = to_bits(call_.rows);
    words_[library::to] = queue_.temporary(call_.count, row_bytes_);
    queue_.launch({.kind = Kind::label, .column_bytes = {row_bytes_}}, grid_, words_);
    return words_[library::to];
  }

  void count_digits(bool of_rows, Bits column) {
    words_[library::from] = column;
    queue_.launch(by_digits_of(Kind::count_digits, {.of_rows = of_rows, .digit = 0}), grid_, words_);
  }

  /// A digit that all keys share needs no pass. One pass must stay, to write the output.
  std::vector<Pass> needed_passes() {
    std::vector<std::int64_t> tallies(to_bits(tally_stride) * to_bits(key_bytes_));
    if (call_.count >= many_keys) queue_.read(tallies, tallies_);
    std::vector<Pass> passes;
    for (int digit = 0; digit * digit_bits < std::min(call_.bits, 8 * key_bytes_); ++digit) {
      const Pass pass{.of_rows = false, .digit = digit};
      if (std::ranges::count(std::span(tallies).subspan(tally_of(pass), block_threads), call_.count) == 0)
        passes.push_back(pass);
    }
    for (int digit = 0; digit * digit_bits < row_bits_; ++digit) passes.push_back({.of_rows = true, .digit = digit});
    if (passes.empty()) passes.push_back({.of_rows = false, .digit = 0});
    return passes;
  }

  /// Sorts all columns stably by one digit of the first.
  void move(std::vector<Column>& columns, Pass pass) {
    LibraryStep step = by_digits_of(Kind::move, pass);
    step.items = items_;
    step.is_wide = is_wide_;
    for (std::size_t k = 0; Column & column : columns) {
      step.column_bytes.at(k) = column.bytes;
      words_.at(library::from + k) = std::exchange(column.now, column.next);
      words_.at(library::to + k++) = column.next;
      std::swap(column.next, column.later);
    }
    queue_.launch(step, tiles_, words_);
    ++words_[library::passes_done];
  }

  StepQueue& queue_;
  const SortCall& call_;
  std::int64_t span_, grid_; ///< For the steps that do not take tiles.
  int row_bits_, row_bytes_, key_bytes_;
  bool is_wide_;
  int items_;
  std::int64_t tiles_;
  Bits tallies_ = 0;
  std::array<Bits, library::words> words_{};
};

} // namespace

void sort_on_gpu(StepQueue& queue, const SortCall& call) { RadixSort(queue, call).run(); }

} // namespace espalier::detail::gpu
