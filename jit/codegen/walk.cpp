#include "codegen/walk.hpp"

#include "codegen/interior.hpp"

namespace espalier::detail::codegen {
namespace {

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

/// Whether `row` and the next `count` rows are whole, lie before `end` and have the same alignment.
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
  if (has_rows) {
    // In a tiled pipeline, the next tile continues this part of the row, so the whole row counts.
    const Lanes extent = emitter.extent_of(row.index);
    emitter.describe_row(kernel.traits.is<form::TiledPipeline>() ? extent : row.length, extent,
                         static_cast<bool>(interior));
  }
  if (interior) {
    walk_row_by_region(emitter, interior, row, work, body);
    return;
  }
  const bool overlaps = has_rows && lanes > 1 && builder.target().tuning.overlaps_last_vector && only_stores(kernel) &&
                        is_repeatable(kernel);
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
        // Without `opaque`, LLVM would hoist each load to that of the vector before, and then run out of registers.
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

} // namespace espalier::detail::codegen
