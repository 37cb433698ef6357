#include "codegen/cpu/shared_rows.hpp"

#include "codegen/cpu/lane_span.hpp"
#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::codegen {
namespace {

constexpr std::int64_t costliest_unrolled_rows = 4096;
constexpr std::int64_t cost_of_lane_access = 2;

/// The costs of the work for one subarray, in instructions.
struct SubarrayCosts {
  std::int64_t shared = 0;       ///< Of what uses none of its axes.
  std::int64_t of_row = 0;       ///< Of what uses some, but not the last.
  std::int64_t of_place = 0;     ///< Of what uses the last.
  std::int64_t accesses = 0;     ///< The number of loads and stores that use the last.
  bool depends_on_order = false; ///< The order of the places decides which of them fails first, or prints first.
};

SubarrayCosts costs_of(const ir::Kernel& kernel, const ir::Ids& work, const ir::Ids& own) {
  const ir::Program& program = kernel.program;
  SubarrayCosts costs{.accesses = std::ssize(kernel.members)};
  ir::visit(program, work, [&](ir::Id id) {
    if (!program.varies(id) || program[id].is<ir::Index>()) return false;
    const bool is_of_place = program.uses(id, own.back());
    if (is_of_place && program[id].code == ir::Code::load) ++costs.accesses;
    if (const auto raise = program[id].match<ir::Raise>())
      costs.depends_on_order |= raise->only_prints || program.uses_any(raise->flag, own);
    // Index arithmetic is mostly folded into addresses.
    if (program[id].type != Type::i64 || ir::cost_of(program, id) > 1)
      (is_of_place                 ? costs.of_place
       : program.uses_any(id, own) ? costs.of_row
                                   : costs.shared) += ir::cost_of(program, id);
    return true;
  });
  return costs;
}

void visit_places(Emitter& emitter, std::span<const SpannedAxis> axes, const ir::Ids& work, bool unrolls,
                  const std::function<void()>& body) {
  if (axes.empty()) {
    body();
    return;
  }
  ir::Ids later;
  for (const SpannedAxis& axis : axes) later.push_back(axis.index);
  // Unlike `hoist`, this makes checks too, since every row has an element.
  const ir::Program& program = emitter.frame().program();
  for (const ir::Id id : ir::invariants(program, work, later)) {
    if (program.varies(id) && program[id].rank == ir::no_rank && !ir::is_work(program[id].code)) emitter(id);
  }
  Builder& builder = emitter.builder();
  const auto at = [&](Lanes index) {
    const Emitter::Scope scope(emitter);
    emitter.bind(axes[0].index, index);
    visit_places(emitter, axes.subspan(1), work, unrolls, body);
  };
  for (std::int64_t index = 0; unrolls && index < axes[0].extent; ++index) at(builder.integer(index));
  if (!unrolls) builder.for_range(builder.integer(0), builder.integer(axes[0].extent), 1, at);
}

} // namespace

bool walk_by_whole_rows(Emitter& emitter, const ir::Ids& indices, const LaneRange& positions, const ir::Ids& work,
                        const std::function<void()>& body) {
  const ir::Kernel& kernel = emitter.frame().kernel();
  const std::int64_t lanes = emitter.lanes();
  const LaneSpan span{.axes = constant_last_axes(kernel.program, indices, largest_subarray)};
  if (span.axes.empty()) return false;
  const ir::Ids outer(indices.begin(), indices.end() - std::ssize(span.axes));
  const SubarrayCosts costs = costs_of(kernel, work, {indices.begin() + std::ssize(outer), indices.end()});
  const std::int64_t size = span.size();
  const std::int64_t rows = size / span.axes.back().extent;
  // These count lanes, so a scalar instruction counts as a whole vector.
  const std::int64_t along = std::min(size, rows * lanes) * (costs.shared + costs.of_row);
  const std::int64_t across =
      costs.shared + (rows * costs.of_row) + (size * costs.accesses * lanes * cost_of_lane_access);
  if (along <= across || costs.depends_on_order || constant_size(kernel.program, std::span(outer).last(1), 2 * lanes))
    return false;

  const bool unrolls = (rows * costs.of_row) + (size * costs.of_place) <= costliest_unrolled_rows;
  for_each_subarray_row(emitter, outer, size, positions, [&](const Row& row) {
    emitter.describe_loop({.stores_whole_vectors = false});
    walk_row(emitter, {}, row, {}, [&](const Stride&) { visit_places(emitter, span.axes, work, unrolls, body); });
  });
  return true;
}

} // namespace espalier::detail::codegen
