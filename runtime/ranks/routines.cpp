// Gathers, scatters and transposes between ranks. See `Form`.
#include "ranks/routine.hpp"

namespace espalier::detail::ranks {
namespace {

Deal deal_to_owners(const Context& context, std::span<const std::int64_t> positions, const Cuts& owners) {
  Buffer receivers = context.pool.allocate(std::ssize(positions), sizeof(std::int64_t));
  std::ranges::transform(
      positions, span_of<std::int64_t>(receivers, std::ssize(positions)).begin(), [&](std::int64_t position) {
        return position >= 0 && position < owners.total() ? owners.owner_of(position) : Deal::nowhere;
      });
  return {context, std::move(receivers), std::ssize(positions)};
}

void fetch(const Routine& routine) {
  const Context& context = routine.context;
  const int size = routine.element_bytes(1);
  const Cuts cuts = routine.division.elements_of(0);
  const Buffer wanted = routine.part(0, cuts);
  const std::span positions = span_of<const std::int64_t>(wanted, cuts[context.group.rank()].size());
  const Buffer& array = routine.input(1);
  // A field of a struct ends before its last row does.
  const std::int64_t length = std::min(routine.division.length_of(1), static_cast<std::int64_t>(array.bytes()) / size);
  const Layout& layout = routine.division.layout(1);
  if (!layout) {
    routine.give(0, cuts, gathered(context, array, size, positions, {0, length}));
    return;
  }
  const Cuts owners = layout->in_rows(length, size);
  const Deal deal = deal_to_owners(context, positions, owners);
  const Buffer asked = deal.forth(wanted, sizeof(std::int64_t));
  const Buffer answers = gathered(context, own_part(array), size, span_of<const std::int64_t>(asked, deal.received()),
                                  owners[context.group.rank()]);
  routine.give(0, cuts, deal.back(answers, size));
}

void route(const Routine& routine) {
  const Context& context = routine.context;
  const std::size_t fields = routine.call.launch.inputs.size() - 1;
  const Cuts cuts = routine.division.elements_of(0);
  const Buffer targets = routine.part(0, cuts);
  const Deal deal = deal_to_owners(context, span_of<const std::int64_t>(targets, cuts[context.group.rank()].size()),
                                   routine.division.elements_of(fields));
  const Cuts arrived = context.group.cuts_for(deal.received());
  for (std::size_t k = 0; k < fields; ++k)
    routine.give(k, arrived, deal.forth(k == 0 ? targets : routine.part(k, cuts), routine.element_bytes(k)));
  routine.give_count(fields, arrived.total());
}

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

void turn(const Routine& routine) {
  const Context& context = routine.context;
  const int me = context.group.rank();
  const int size = routine.element_bytes(0);
  const Cells shape{.rows = routine.scalar(0), .columns = routine.scalar(1), .cell = routine.scalar(2)};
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

} // namespace

void Routine::give(std::size_t output, const Cuts& elements, Buffer own) const {
  const step::Output& wanted = call.launch.outputs[output];
  call.buffers[wanted.buffer] =
      split_buffer(context.group, elements.times(detail::size_of(wanted.type)), std::move(own));
}

void Routine::give_count(std::size_t output, std::int64_t count) const {
  const Buffer& cell = call.buffers[call.launch.outputs[output].buffer] = context.pool.allocate(1, sizeof count);
  span_of<std::int64_t>(cell, 1)[0] = count;
}

void run_routine(const Context& context, const KernelCall& call, const Division& division) {
  const Routine routine{.context = context, .call = call, .division = division};
  switch (call.kernel.traits.form) {
  case Form::sort: sample_sort(routine); break;
  case Form::classify: classify_by_hash(routine); break;
  case Form::fetch: fetch(routine); break;
  case Form::route: route(routine); break;
  default: turn(routine);
  }
}

} // namespace espalier::detail::ranks
