#include "codegen/cpu/short_rows.hpp"

#include "codegen/interior.hpp"
#include "codegen/kernel_parts.hpp"
#include "kernel_space.hpp"

#include <algorithm>

namespace espalier::detail::codegen {

std::optional<std::int64_t> short_row_length(const Emitter& emitter, const ir::Interior& interior) {
  const ir::Kernel& kernel = emitter.frame().kernel();
  // Branches are chosen for the other forms.
  if (interior.whole_rows.empty() || !may_repeat_stores(kernel) || !kernel.branches.choices.empty())
    return std::nullopt;
  return constant_size(kernel.program, std::span(kernel.indices).last(1),
                       std::min<std::int64_t>(longest_short_row, std::int64_t{2} * emitter.lanes()));
}

// Each step starts at a row. It fills its vectors, so it may reach into a row that the next step does again.
void walk_short_rows(Emitter& emitter, const ir::Interior& interior, const Row& rows, const ir::Ids& work,
                     const std::function<void(const Stride&)>& body, const std::function<void(Lanes)>& one_row) {
  Builder& builder = emitter.builder();
  const ir::Ids& indices = emitter.frame().kernel().indices;
  const std::size_t axis = indices.size() - 2;
  const std::int64_t length = short_row_length(emitter, interior).value();
  const std::int64_t points = divide_up(length, emitter.lanes()) * emitter.lanes();
  const std::int64_t step = points / length;
  const Lanes end = builder.plus(rows.first, rows.length);
  const Lanes from = builder.apply(Op::max, emitter(interior.begin[axis]), rows.first);
  const Lanes to = builder.apply(Op::max, builder.apply(Op::min, emitter(interior.end[axis]), end), builder.integer(0));
  const Lanes last = builder.plus(to, -divide_up(points, length));
  const Lanes has_run =
      builder.both(is_in_interior(emitter, interior, axis), builder.apply(Op::less_equal, from, last));
  const auto run = [&] {
    const Emitter::Scope whole(emitter);
    emitter.enter(interior.whole_rows);
    emitter.hoist(work, {rows.index, indices.back()});
    emitter.stream_only_if(builder.boolean(false));
    builder.for_range(from, builder.plus(last, step), step, [&](Lanes at) {
      const Lanes first = builder.apply(Op::min, at, last);
      const Lanes start =
          builder.times(builder.plus(rows.position, builder.minus(first, rows.first)), builder.integer(length));
      for (std::int64_t offset = 0; offset < points; offset += emitter.lanes()) {
        const Emitter::Scope scope(emitter);
        bind_cells(emitter, rows.index, first, std::span(indices).last(1), offset);
        body({.position = builder.plus(start, offset), .leftover = std::nullopt});
      }
    });
  };
  const Variable next = builder.variable(rows.first);
  builder.loop([&] { return builder.less(builder.get(next), end); },
               [&] {
                 const Lanes at = builder.get(next);
                 const Lanes is_run = builder.both(has_run, builder.equal(at, from));
                 builder.set(next, builder.select(is_run, builder.plus(last, step), builder.plus(at, 1)));
                 builder.when(is_run, run, [&] {
                   const Emitter::Scope scope(emitter);
                   emitter.bind(rows.index, at);
                   one_row(at);
                 });
               });
}

void walk_by_short_rows(Emitter& emitter, Lanes begin, Lanes end, const ir::Ids& work,
                        const std::function<void(const Stride&)>& body) {
  Builder& builder = emitter.builder();
  const ir::Ids& indices = emitter.frame().kernel().indices;
  const ir::Interior& interior = emitter.frame().kernel().interiors[0];
  const std::int64_t length = short_row_length(emitter, interior).value();
  for_each_row_of_cells(emitter, {indices.begin(), indices.end() - 1}, length, begin, end, [&](const Row& rows) {
    walk_short_rows(emitter, interior, rows, work, body, [&](Lanes at) {
      const Lanes cell = builder.plus(rows.position, builder.minus(at, rows.first));
      const Lanes size = builder.integer(length);
      walk_row(emitter, interior, {indices.back(), builder.integer(0), size, builder.times(cell, size)}, work, body);
    });
  });
}

} // namespace espalier::detail::codegen
