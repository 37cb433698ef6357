#include "codegen/walk.hpp"

#include "codegen/interior.hpp"

namespace espalier::detail::codegen {
namespace {

constexpr std::int64_t shortest_streamed_row = 500;

std::vector<Lanes> unravel(Emitter& emitter, const ir::Ids& indices, Lanes position) {
  Builder& builder = emitter.builder();
  std::vector<Lanes> values(indices.size(), position);
  for (std::size_t axis = indices.size(); axis-- > 1;) {
    const Lanes extent = emitter.extent_of(indices[axis]);
    values[axis - 1] = builder.apply(Op::divide, values[axis], extent);
    values[axis] = builder.minus(values[axis], builder.times(values[axis - 1], extent));
  }
  return values;
}

/// Whether few of the cache lines that a row writes, or none, are shared with an edge or with a masked vector.
Lanes has_whole_lines(Emitter& emitter, const Row& row, bool has_edges) {
  Builder& builder = emitter.builder();
  const Lanes extent = emitter.extent_of(row.index);
  // A tile's part of a row goes on in its neighbor.
  const bool is_tiled = emitter.frame().kernel().traits.form == Form::stages;
  const Lanes is_long = builder.less(builder.integer(shortest_streamed_row), is_tiled ? extent : row.length);
  const Lanes is_even =
      builder.equal(builder.apply(Op::bit_and, extent, builder.integer(emitter.lanes() - 1)), builder.integer(0));
  return has_edges ? is_long : builder.apply(Op::bit_or, is_long, is_even);
}

/// Whether `row` and `count` more before `end` are whole, and aligned alike, which streaming stores need.
Lanes has_rows_alike(Emitter& emitter, const Row& row, std::int64_t count, Lanes end) {
  Builder& builder = emitter.builder();
  const Lanes extent = emitter.extent_of(row.index);
  const Lanes odd = builder.apply(Op::bit_and, extent, builder.integer(emitter.lanes() - 1));
  const Lanes last = builder.plus(row.position, builder.times(extent, builder.integer(count + 1)));
  return builder.both(builder.equal(builder.apply(Op::bit_or, row.first, odd), builder.integer(0)),
                      builder.apply(Op::less_equal, last, end));
}

} // namespace

void walk_row(Emitter& emitter, const ir::Interior& interior, const Row& row, const ir::Ids& work,
              const std::function<void(const Stride&)>& body) {
  emitter.hoist(work, {row.index});
  Builder& builder = emitter.builder();
  const ir::Kernel& kernel = emitter.frame().kernel();
  const int lanes = emitter.lanes();
  const Emitter::Scope whole_row(emitter);
  Lanes leftover = builder.apply(Op::bit_and, row.length, builder.integer(lanes - 1));
  const bool has_rows = kernel.indices.size() > 1 && !builder.target().is_gpu();
  if (has_rows) emitter.stream_only_if(has_whole_lines(emitter, row, static_cast<bool>(interior)));
  if (interior) {
    walk_row_by_region(emitter, interior, row, work, body);
    return;
  }
  // Where masks are slow, the last vector overlaps the one before it instead.
  const bool overlaps =
      has_rows && lanes > 1 && !builder.target().avx512 && only_stores(kernel) && is_repeatable(kernel);
  if (overlaps)
    leftover = builder.select(builder.less(row.length, builder.integer(lanes)), leftover, builder.integer(0));
  const Lanes whole = builder.minus(row.length, leftover);
  const auto visit = [&](Lanes k) {
    const Emitter::Scope scope(emitter);
    if (overlaps) k = builder.apply(Op::min, k, builder.plus(whole, -lanes));
    emitter.bind_consecutive(row.index, builder.plus(row.first, k));
    body({.position = builder.plus(row.position, k), .leftover = std::nullopt});
  };
  Lanes done = builder.integer(0);
  if (const std::int64_t step = std::int64_t{row.unrolled} * lanes; row.unrolled > 1) {
    done = builder.apply(Op::bit_and, whole, builder.integer(-step));
    builder.for_range(builder.integer(0), done, step, [&](Lanes k) {
      for (std::int64_t offset = 0; offset < step; offset += lanes) {
        const Emitter::Scope scope(emitter);
        offset == 0 ? emitter.prefetch_for(row.unrolled) : emitter.stop_prefetching();
        // LLVM would move a load up to that of its neighbor, and then run out of registers.
        visit(offset == 0 ? k : builder.opaque(builder.plus(k, offset)));
      }
    });
    emitter.stop_prefetching();
  }
  builder.for_range(done, whole, lanes, visit);
  if (lanes == 1) return;
  builder.when(builder.less(builder.integer(0), leftover), [&] {
    const Lanes active =
        builder.less(builder.convert(builder.lane_numbers(lanes), Type::i32), builder.convert(leftover, Type::i32));
    const Emitter::Scope scope(emitter, active);
    emitter.bind_consecutive(row.index, builder.plus(row.first, whole));
    body({.position = builder.plus(row.position, whole), .leftover = leftover});
  });
}

void bind_position(Emitter& emitter, const ir::Ids& indices, Lanes position) {
  const std::vector<Lanes> values = unravel(emitter, indices, position);
  for (std::size_t axis = 0; axis < indices.size(); ++axis) emitter.bind(indices[axis], values[axis]);
}

void for_each_row(Emitter& emitter, const ir::Ids& indices, Lanes begin, Lanes end,
                  const std::function<void(const Row&)>& body) {
  Builder& builder = emitter.builder();
  if (indices.size() == 1) {
    builder.when(builder.less(begin, end), [&] {
      const Emitter::Scope row(emitter);
      body({indices[0], begin, builder.minus(end, begin), begin});
    });
    return;
  }
  // The indices are counted up like an odometer, so that only the start needs a division.
  std::vector<Variable> counters;
  for (const Lanes value : unravel(emitter, indices, begin)) counters.push_back(builder.variable(value));
  const Variable position = builder.variable(begin);
  builder.loop([&] { return builder.less(builder.get(position), end); },
               [&] {
                 const Emitter::Scope row(emitter);
                 for (std::size_t axis = 0; axis + 1 < indices.size(); ++axis)
                   emitter.bind(indices[axis], builder.get(counters[axis]));
                 const Lanes at = builder.get(position);
                 const Lanes first = builder.get(counters.back());
                 const Lanes length = builder.apply(Op::min, builder.minus(emitter.extent_of(indices.back()), first),
                                                    builder.minus(end, at));
                 body({indices.back(), first, length, at});
                 builder.set(position, builder.plus(at, length));
                 builder.set(counters.back(), builder.integer(0));
                 Lanes carry = builder.boolean(true);
                 for (std::size_t axis = indices.size() - 1; axis-- > 0;) {
                   const Lanes next = builder.plus(builder.get(counters[axis]), builder.convert(carry, Type::i64));
                   carry = axis == 0 ? builder.boolean(false) : builder.equal(next, emitter.extent_of(indices[axis]));
                   builder.set(counters[axis], builder.select(carry, builder.integer(0), next));
                 }
               });
}

void walk(Emitter& emitter, const ir::Ids& indices, Lanes begin, Lanes end, const ir::Ids& work,
          const std::function<void(const Stride&)>& body, int unrolled) {
  const Emitter::Scope whole(emitter);
  if (indices.empty()) {
    body({.position = begin, .leftover = std::nullopt});
    return;
  }
  Builder& builder = emitter.builder();
  const ir::Interior& interior = emitter.frame().kernel().interiors[0];
  const Variable done = builder.variable(builder.integer(0));
  for_each_row(emitter, indices, begin, end, [&](Row row) {
    if (!interior.rows_below.empty())
      row.group = {.is_possible = has_rows_alike(emitter, row, std::ssize(interior.rows_below), end), .done = done};
    row.unrolled = unrolled;
    walk_row(emitter, interior, row, work, body);
  });
}

void for_each_row_of_cells(Emitter& emitter, const ir::Ids& outer, std::int64_t size, Lanes begin, Lanes end,
                           const std::function<void(const Row&)>& body) {
  Builder& builder = emitter.builder();
  const auto cell_from = [&](Lanes position) {
    return builder.apply(Op::divide, builder.plus(position, size - 1), builder.integer(size));
  };
  const Emitter::Scope whole(emitter);
  for_each_row(emitter, outer, cell_from(begin), cell_from(end), body);
}

void bind_cells(Emitter& emitter, ir::Id outer, Lanes first, std::span<const ir::Id> indices, std::int64_t offset) {
  Builder& builder = emitter.builder();
  const auto bind = [&](ir::Id index, Lanes origin, Lanes offsets) {
    const Lanes lowest = builder.lane(offsets, builder.integer(0));
    if (Builder::known(offsets)) {
      emitter.bind(index, builder.plus(origin, lowest));
    } else {
      emitter.bind_pattern(index, builder.plus(origin, lowest), builder.minus(offsets, lowest));
    }
  };
  Lanes rest = builder.plus(builder.lane_numbers(emitter.lanes()), offset);
  for (std::size_t axis = indices.size(); axis-- > 0;) {
    const Lanes extent = emitter.extent_of(indices[axis]);
    bind(indices[axis], builder.integer(0), builder.apply(Op::modulo, rest, extent));
    rest = builder.apply(Op::divide, rest, extent);
  }
  bind(outer, first, rest);
}

} // namespace espalier::detail::codegen
