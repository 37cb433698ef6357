// Transposes between ranks. Each turns its own rows, sends every other its columns, and joins what it gets.
#include "ranks/routine.hpp"

namespace espalier::detail::ranks {
namespace {

/// An array as a matrix of cells.
struct Cells {
  std::int64_t rows, columns, cell;
};

/// Writes the transpose of some columns. It goes by squares, which stay in the cache.
void transpose_cells(const Context& context, const Buffer& to, const Buffer& from, Cells shape, Range columns,
                     int size) {
  constexpr std::int64_t side = 32;
  with_word(size, [&]<class T>(T) {
    const auto* const in = reinterpret_cast<const T*>(from.data());
    auto* const out = reinterpret_cast<T*>(to.data());
    const std::int64_t length = static_cast<std::int64_t>(from.bytes()) / size;
    const std::int64_t across = divide_up(columns.size(), side);
    for_each_task(
        usable_threads(context.threads), divide_up(shape.rows, 16 * side) * across, [&](int, std::int64_t task) {
          const Range band =
              Range{columns.begin + (task % across * side), columns.begin + (task % across * side) + side}.within(
                  columns);
          const std::int64_t top = task / across * 16 * side;
          for (std::int64_t first = top; first < std::min(top + (16 * side), shape.rows); first += side) {
            for (std::int64_t column = band.begin; column < band.end; ++column) {
              T* place = out + ((((column - columns.begin) * shape.rows) + first) * shape.cell);
              for (std::int64_t row = first; row < std::min(first + side, shape.rows); ++row) {
                const std::int64_t at = ((row * shape.columns) + column) * shape.cell;
                for (std::int64_t k = at; k < at + shape.cell; ++k) *place++ = k < length ? in[k] : 0;
              }
            }
          }
        });
  });
}

} // namespace

void turn(const Routine& routine) {
  const Context& context = routine.context;
  const int me = context.group.rank();
  const int size = routine.element_bytes(0);
  const Cells shape{
      .rows = routine.call.integer(0), .columns = routine.call.integer(1), .cell = routine.call.integer(2)};
  const Cuts columns = Cuts::even(shape.columns, context.group.size());
  const Cuts cuts = columns.times(shape.rows * shape.cell);
  const Layout& layout = routine.division.layout(0);
  if (!layout) {
    const Buffer result = context.pool.allocate(cuts[me].size(), to_bits(size));
    transpose_cells(context, result, routine.input(0), shape, columns[me], size);
    routine.give(0, cuts, result);
    return;
  }
  const Cuts rows = layout->in_rows(shape.rows, shape.columns * shape.cell * size);
  Buffer blocks = context.pool.allocate(rows[me].size() * shape.columns * shape.cell, to_bits(size));
  transpose_cells(context, blocks, routine.part(0, rows.times(shape.columns * shape.cell)),
                  {.rows = rows[me].size(), .columns = shape.columns, .cell = shape.cell}, {0, shape.columns}, size);
  std::vector<std::int64_t> counts;
  for (int rank = 0; rank < columns.ranks(); ++rank)
    counts.push_back(columns[rank].size() * rows[me].size() * shape.cell);
  const Shuffle shuffle(context, counts);
  blocks = shuffle.forth(blocks, size);
  const Buffer result = context.pool.allocate(cuts[me].size(), to_bits(size));
  const std::int64_t cell_bytes = shape.cell * size;
  for_each_task(usable_threads(context.threads), rows.ranks(), [&](int, std::int64_t task) {
    const Range sent = rows[static_cast<int>(task)];
    const std::byte* from = blocks.data() + (shuffle.senders()[static_cast<int>(task)].begin * size);
    for (std::int64_t column = 0; column < columns[me].size(); ++column, from += sent.size() * cell_bytes)
      std::copy_n(from, sent.size() * cell_bytes, result.data() + (((column * shape.rows) + sent.begin) * cell_bytes));
  });
  routine.give(0, cuts, result);
}

} // namespace espalier::detail::ranks
