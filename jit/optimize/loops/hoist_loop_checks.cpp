// Takes the checks that depend only on a loop's counters out of a loop of maps, such as that of a source term
// `wave[t]`. A small loop makes them all beforehand, and tells the main one how many steps to take. That one then has
// nothing to test between its steps, and so can be tiled in time.
#include "ir/rewrite.hpp"
#include "optimize/loops/loop_control.hpp"
#include "optimize/passes.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

/// Whether the step is made of maps, and keeps the shapes of its arrays.
bool has_only_maps(const Program& program, const Loop& loop) {
  const auto is_extent = [&](Id field) { return has_role(program[field], VariableRole::extent); };
  bool only = std::ranges::none_of(loop.state, is_extent);
  visit(program, loop.next, [&](Id id) {
    if (!program.uses_any(id, loop.state)) return false;
    only = only && (is_scalar_code(program[id].code) || program[id].is<Generate>());
    return only;
  });
  return only;
}

std::optional<Ids> with_checks_hoisted(Builder builder, const Loop& loop) {
  const Program& program = builder.program();
  const std::size_t flag = fault_flag_of(program, loop);
  const std::optional<Count> count = unit_count_of(program, loop);
  if (!count || flag == loop.state.size() || !program.uses_any(loop.next[flag], loop.state) ||
      !has_only_maps(program, loop))
    return std::nullopt;
  Ids arrays = loop.state;
  std::erase_if(arrays, [&](Id field) { return program[field].rank == no_rank; });
  std::optional<LoopControl> control = arrays.empty() ? std::nullopt : control_of(builder, loop, *count, arrays, {});
  if (!control) return std::nullopt;
  Loop plain = loop;
  plain.test = builder.less(loop.state[count->field], control->steps);
  for (Ids* fields : {&plain.init, &plain.state, &plain.next}) fields->resize(flag);
  const Id whole = builder.add(plain);
  for (const Id array : arrays) {
    const std::size_t field = position_in(loop.state, array);
    control->results[field] = builder.array_result(whole, field, program[array].type, program.shape(array));
  }
  return control->results;
}

} // namespace

void hoist_loop_checks(Program& program) {
  replace_loops(program, [&](const Loop& loop) { return with_checks_hoisted(Builder(program), loop); });
}

} // namespace espalier::detail::ir
