#include "codegen/cpu/lane_span.hpp"

#include "codegen/interior.hpp"
#include "codegen/kernel_parts.hpp"
#include "kernel_space.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace espalier::detail::codegen {
namespace {

// Each vector of a step is a copy of the body with a pattern of its own. These limits bound the size of that code.

constexpr std::int64_t costliest_step = 1024;
constexpr std::int64_t most_vectors_in_step = 16;

/// Binds the spanned indices, and the one that counts subarrays, for a vector that starts `offset` positions after the
/// start of the subarray `first`.
void bind_spanned(Emitter& emitter, const LaneSpan& span, ir::Id counter, Lanes first, std::int64_t offset) {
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
  for (const SpannedAxis& axis : span.axes | std::views::reverse) {
    bind(axis.index, builder.integer(0), builder.apply(Op::modulo, rest, builder.integer(axis.extent)));
    rest = builder.apply(Op::divide, rest, builder.integer(axis.extent));
  }
  bind(counter, first, rest);
}

/// The span for a kernel without an interior. A step takes the least common multiple of the subarray's size and the
/// lanes, so that no lane is idle, unless its code would be too long.
std::optional<LaneSpan> masked_span(const Emitter& emitter, const ir::Ids& indices, std::int64_t cost) {
  const ir::Kernel& kernel = emitter.frame().kernel();
  const std::int64_t lanes = emitter.lanes();
  const std::int64_t most_vectors = std::clamp<std::int64_t>(costliest_step / cost, 1, most_vectors_in_step);
  LaneSpan span{.axes = constant_last_axes(kernel.program, indices, std::min(largest_subarray, most_vectors * lanes))};
  if (span.axes.empty() || lanes == 1) return std::nullopt;
  const std::int64_t filling = std::lcm(span.size(), lanes) / lanes;
  // One long axis that would leave a vector partly idle does better in `walk`, whose last vector overlaps.
  if (filling > most_vectors && span.axes.size() == 1 && span.size() > lanes && only_stores(kernel))
    return std::nullopt;
  span.vectors = filling <= most_vectors ? filling : divide_up(span.size(), lanes);
  return span;
}

} // namespace

std::vector<SpannedAxis> constant_last_axes(const ir::Program& program, std::span<const ir::Id> indices,
                                            std::int64_t limit) {
  std::vector<SpannedAxis> axes;
  for (std::size_t count = 1; count < indices.size() && constant_size(program, indices.last(count), limit); ++count) {
    const std::span<const ir::Id> axis = indices.last(count).first(1);
    axes.insert(axes.begin(), {.index = axis[0], .extent = constant_size(program, axis, limit).value()});
  }
  return axes;
}

void for_each_subarray_row(Emitter& emitter, const ir::Ids& outer, std::int64_t size, const LaneRange& positions,
                           const std::function<void(const Row&)>& body) {
  Builder& builder = emitter.builder();
  const auto subarray_from = [&](Lanes position) {
    return builder.apply(Op::divide, builder.plus(position, size - 1), builder.integer(size));
  };
  const Emitter::Scope whole(emitter);
  for_each_row(emitter, outer, subarray_from(positions.begin), subarray_from(positions.end), body);
}

std::int64_t LaneSpan::size() const {
  std::int64_t product = 1;
  for (const SpannedAxis& axis : axes) product *= axis.extent;
  return product;
}

void walk_lane_span(Emitter& emitter, const LaneSpan& span, const Row& subarrays,
                    const std::function<void(const Stride&)>& body) {
  Builder& builder = emitter.builder();
  const std::int64_t lanes = emitter.lanes();
  const std::int64_t size = span.size();
  // Emits the vectors for `positions` positions from the subarray `first` on. Only `leftover` of them may exist.
  const auto step = [&](Lanes first, std::int64_t positions, std::optional<Lanes> leftover) {
    const Lanes start = builder.times(builder.plus(subarrays.position, first), builder.integer(size));
    for (std::int64_t offset = 0; offset < positions; offset += lanes) {
      // The indices of idle lanes go on counting, so that loads which are contiguous stay so.
      const Lanes offsets = builder.plus(builder.lane_numbers(emitter.lanes()), offset);
      const Emitter::Scope scope(emitter, builder.less(offsets, leftover.value_or(builder.integer(positions))));
      bind_spanned(emitter, span, subarrays.index, builder.plus(subarrays.first, first), offset);
      body({.position = builder.plus(start, offset), .leftover = leftover});
    }
  };
  const std::int64_t room = span.vectors * lanes;
  const std::int64_t per_step = room / size;
  const bool overlaps = span.rest == LaneSpan::Rest::overlapping;
  emitter.describe_loop({.stores_whole_vectors = !overlaps && room % size == 0});
  if (overlaps) {
    // The last step moves back, so that it ends within the row.
    const Lanes last = builder.plus(builder.plus(subarrays.first, subarrays.length), -divide_up(room, size));
    builder.for_range(subarrays.first, builder.plus(last, per_step), per_step, [&](Lanes index) {
      step(builder.minus(builder.apply(Op::min, index, last), subarrays.first), room, std::nullopt);
    });
    return;
  }
  const Lanes whole =
      builder.minus(subarrays.length, builder.apply(Op::modulo, subarrays.length, builder.integer(per_step)));
  builder.for_range(builder.integer(0), whole, per_step,
                    [&](Lanes first) { step(first, per_step * size, std::nullopt); });
  if (per_step == 1) return;
  const std::int64_t per_vector = std::max<std::int64_t>(lanes / size, 1);
  const auto masked_step = [&](Lanes first) {
    const Lanes left = builder.apply(Op::min, builder.minus(subarrays.length, first), builder.integer(per_vector));
    step(first, per_vector * size, builder.times(left, builder.integer(size)));
  };
  if (span.vectors == 1) {
    builder.when(builder.less(whole, subarrays.length), [&] { masked_step(whole); });
  } else {
    builder.for_range(whole, subarrays.length, per_vector, masked_step);
  }
}

void walk_spanning(Emitter& emitter, const ir::Ids& indices, Lanes begin, Lanes end, const ir::Ids& work,
                   std::int64_t cost, const std::function<void(const Stride&)>& body) {
  Builder& builder = emitter.builder();
  const ir::Interior& interior = emitter.frame().kernel().interiors[0];
  const std::optional<LaneSpan> span = interior ? stencil_span(emitter, interior) : masked_span(emitter, indices, cost);
  if (!span) {
    walk(emitter, indices, begin, end, work, body);
    return;
  }
  const auto first_spanned = indices.end() - std::ssize(span->axes);
  const Lanes size = builder.integer(span->size());
  for_each_subarray_row(emitter, {indices.begin(), first_spanned}, span->size(), {begin, end}, [&](const Row& row) {
    if (!interior) {
      emitter.hoist(work, {first_spanned - 1, indices.end()});
      walk_lane_span(emitter, *span, row, body);
      return;
    }
    walk_stencil_span(emitter, *span, interior, row, work, body, [&](Lanes at) {
      const Lanes start = builder.times(builder.plus(row.position, builder.minus(at, row.first)), size);
      walk_row(emitter, interior, {indices.back(), builder.integer(0), size, start}, work, body);
    });
  });
}

std::optional<LaneSpan> stencil_span(const Emitter& emitter, const ir::Interior& interior) {
  const ir::Kernel& kernel = emitter.frame().kernel();
  // A kernel's branches are found in the ordinary forms of its interior, and do not apply to `whole_rows`.
  if (interior.whole_rows.empty() || !may_repeat_stores(kernel) || !kernel.branches.choices.empty())
    return std::nullopt;
  // A row of more than two vectors has enough interior to be walked on its own.
  const std::int64_t longest = std::min<std::int64_t>(longest_short_row, std::int64_t{2} * emitter.lanes());
  const std::optional<std::int64_t> length = constant_size(kernel.program, std::span(kernel.indices).last(1), longest);
  if (!length) return std::nullopt;
  return LaneSpan{.axes = {{.index = kernel.indices.back(), .extent = *length}},
                  .vectors = divide_up(*length, emitter.lanes()),
                  .rest = LaneSpan::Rest::overlapping};
}

void walk_stencil_span(Emitter& emitter, const LaneSpan& span, const ir::Interior& interior, const Row& rows,
                       const ir::Ids& work, const std::function<void(const Stride&)>& body,
                       const std::function<void(Lanes)>& edge_row) {
  Builder& builder = emitter.builder();
  const std::size_t axis = interior.begin.size() - 2;
  const Lanes end = builder.plus(rows.first, rows.length);
  const Lanes from = builder.apply(Op::max, emitter(interior.begin[axis]), rows.first);
  const Lanes to = builder.apply(Op::max, builder.apply(Op::min, emitter(interior.end[axis]), end), builder.integer(0));
  // A step covers `room` positions, which may end inside a row, so the last step must start that many rows earlier.
  const std::int64_t room = span.vectors * emitter.lanes();
  const Lanes last_step = builder.plus(to, -divide_up(room, span.size()));
  const Lanes has_run =
      builder.both(is_in_interior(emitter, interior, axis), builder.apply(Op::less_equal, from, last_step));
  const auto run = [&] {
    const Emitter::Scope whole(emitter);
    emitter.enter(interior.whole_rows);
    emitter.hoist(work, {rows.index, span.axes[0].index});
    const Lanes position = builder.plus(rows.position, builder.minus(from, rows.first));
    walk_lane_span(emitter, span, {rows.index, from, builder.minus(to, from), position}, body);
  };
  const Variable next = builder.variable(rows.first);
  builder.loop([&] { return builder.less(builder.get(next), end); },
               [&] {
                 const Lanes at = builder.get(next);
                 const Lanes is_run = builder.both(has_run, builder.equal(at, from));
                 builder.set(next,
                             builder.select(is_run, builder.plus(last_step, room / span.size()), builder.plus(at, 1)));
                 builder.when(is_run, run, [&] {
                   const Emitter::Scope scope(emitter);
                   emitter.bind(rows.index, at);
                   edge_row(at);
                 });
               });
}

} // namespace espalier::detail::codegen
