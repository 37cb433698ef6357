// The remote transpose. Each rank transposes its own rows, sends every other rank that rank's columns, and joins the
// pieces that it receives.
#include "ranks/all_to_all.hpp"

namespace espalier::detail::ranks {
namespace {

/// An array seen as a matrix, each of whose entries is a subarray of `subarray` elements.
struct MatrixShape {
  std::int64_t rows, columns, subarray;
};

/// Writes the transpose of some columns. It works on square tiles, which stay in the cache.
void transpose_columns(const Context& context, const Buffer& to, const Buffer& from, MatrixShape shape, Range columns,
                       int size) {
  constexpr std::int64_t side = 32;
  with_word(size, [&]<class T>(T) {
    const auto* const in = reinterpret_cast<const T*>(from.data());
    auto* const out = reinterpret_cast<T*>(to.data());
    const std::int64_t length = static_cast<std::int64_t>(from.bytes()) / size;
    const std::int64_t across = divide_up(columns.size(), side);
    for_each_task(
        usable_threads(context.threads), divide_up(shape.rows, 16 * side) * across, [&](int, std::int64_t task) {
          const Range strip =
              Range{columns.begin + (task % across * side), columns.begin + (task % across * side) + side}.within(
                  columns);
          const std::int64_t top = task / across * 16 * side;
          for (std::int64_t first = top; first < std::min(top + (16 * side), shape.rows); first += side) {
            for (std::int64_t column = strip.begin; column < strip.end; ++column) {
              T* place = out + ((((column - columns.begin) * shape.rows) + first) * shape.subarray);
              for (std::int64_t row = first; row < std::min(first + side, shape.rows); ++row) {
                const std::int64_t at = ((row * shape.columns) + column) * shape.subarray;
                for (std::int64_t k = at; k < at + shape.subarray; ++k) *place++ = k < length ? in[k] : 0;
              }
            }
          }
        });
  });
}

} // namespace

void remote_transpose(const AllToAll& job) {
  const Context& context = job.context;
  const int me = context.group.rank();
  const int size = job.element_bytes(0);
  const MatrixShape shape{.rows = job.call.integer(0), .columns = job.call.integer(1), .subarray = job.call.integer(2)};
  const Cuts columns = Cuts::even(shape.columns, context.group.size());
  const Cuts cuts = columns.times(shape.rows * shape.subarray);
  const Layout& layout = job.division.layout(0);
  if (!layout) {
    const Buffer result = context.pool.allocate(cuts[me].size(), to_bits(size));
    transpose_columns(context, result, job.input(0), shape, columns[me], size);
    job.give(0, cuts, result);
    return;
  }
  const Cuts rows = layout->in_rows(shape.rows, shape.columns * shape.subarray * size);
  Buffer blocks = context.pool.allocate(rows[me].size() * shape.columns * shape.subarray, to_bits(size));
  transpose_columns(context, blocks, job.part(0, rows.times(shape.columns * shape.subarray)),
                    {.rows = rows[me].size(), .columns = shape.columns, .subarray = shape.subarray}, {0, shape.columns},
                    size);
  std::vector<std::int64_t> counts;
  for (int rank = 0; rank < columns.ranks(); ++rank)
    counts.push_back(columns[rank].size() * rows[me].size() * shape.subarray);
  const Shuffle shuffle(context, counts);
  blocks = shuffle.forth(blocks, size);
  const Buffer result = context.pool.allocate(cuts[me].size(), to_bits(size));
  const std::int64_t subarray_bytes = shape.subarray * size;
  for_each_task(usable_threads(context.threads), rows.ranks(), [&](int, std::int64_t task) {
    const Range sent = rows[static_cast<int>(task)];
    const std::byte* from = blocks.data() + (shuffle.senders()[static_cast<int>(task)].begin * size);
    for (std::int64_t column = 0; column < columns[me].size(); ++column, from += sent.size() * subarray_bytes)
      std::copy_n(from, sent.size() * subarray_bytes,
                  result.data() + (((column * shape.rows) + sent.begin) * subarray_bytes));
  });
  job.give(0, cuts, result);
}

} // namespace espalier::detail::ranks
