#include "optimize/loops/loop_control.hpp"

#include "ir/polynomial.hpp"
#include "ir/rewrite.hpp"
#include "optimize/loops/kernel_loops.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

/// Whether the flag is false at every step, as for an index that the counter's own limit keeps inside its array.
bool is_never_set(Builder builder, const Loop& loop, Id steps, Id flag) {
  const Id step = builder.indices({steps})[0];
  Ids values = loop.state;
  for (std::size_t field = 0; field < values.size(); ++field)
    values[field] = counter_after(builder, loop, field, step).value_or(values[field]);
  return substitution(builder, loop.state, values)(flag) == Program::no;
}

/// The results if the loop surely takes all of its steps, and only counts them.
std::optional<LoopControl> without_kernel(Builder builder, const Loop& loop, const Count& count, const Ids& wide,
                                          const std::vector<Raise>& checks) {
  const Program& program = builder.program();
  const Id steps = builder.at_least(count.limit, 0);
  const std::size_t flag = fault_flag_of(program, loop);
  const bool has_faults = flag < loop.state.size();
  if (count.other_tests != (has_faults ? Ids{builder.negation(loop.state[flag])} : Ids{}) ||
      (has_faults && !is_never_set(builder, loop, steps, loop.next[flag])) ||
      !std::ranges::all_of(checks, [&](const Raise& check) { return is_never_set(builder, loop, steps, check.flag); }))
    return std::nullopt;
  LoopControl control{.steps = builder.select(loop.enter, steps, builder.integer(0)), .results = loop.init};
  for (std::size_t field = 0; field < flag; ++field) {
    const Id variable = loop.state[field];
    if (std::ranges::count(wide, variable) > 0 || loop.next[field] == variable) continue;
    const std::optional<Id> last = counter_after(builder, loop, field, control.steps);
    if (!last) return std::nullopt;
    control.results[field] = *last;
  }
  return control;
}

} // namespace

std::size_t fault_flag_of(const Program& program, const Loop& loop) {
  const auto is_fault = [&](Id field) { return has_role(program[field], VariableRole::fault); };
  return to_bits(std::ranges::find_if(loop.state, is_fault) - loop.state.begin());
}

std::optional<Count> unit_count_of(const Program& program, const Loop& loop) {
  std::optional<Count> count = loop.in_kernel ? std::nullopt : count_of(program, loop);
  return count && program.constant_value(increment_of(program, loop, count->field).value()) == Bits{1} ? count
                                                                                                       : std::nullopt;
}

std::optional<Id> counter_after(Builder builder, const Loop& loop, std::size_t field, Id steps) {
  const Program& program = builder.program();
  const Id counter = loop.state[field];
  if (program[counter].type != Type::i64 || program[counter].rank != no_rank || program.may_raise(loop.next[field]))
    return std::nullopt;
  const Id increment = normalize(builder, builder.minus(loop.next[field], counter));
  if (program.uses_any(increment, loop.state)) return std::nullopt;
  return builder.plus(loop.init[field], builder.times(steps, increment));
}

std::optional<LoopControl> control_of(Builder builder, const Loop& loop, const Count& count, const Ids& wide,
                                      const std::vector<Raise>& checks) {
  if (std::optional<LoopControl> control = without_kernel(builder, loop, count, wide, checks)) return control;
  const Program& program = builder.program();
  Loop narrow = loop;
  for (Raise check : checks) {
    check.value = narrow.next[count.field];
    narrow.next[count.field] = builder.add(Type::i64, check);
  }
  for (const Id variable : wide) {
    const std::size_t field = position_in(loop.state, variable);
    narrow.init[field] = narrow.next[field] = Program::no;
    narrow.state[field] = builder.add(Type::boolean, Variable{.number = program.number_of(variable), .is_host = true});
  }
  const bool needs_wide =
      std::ranges::any_of(join({narrow.test}, narrow.next), [&](Id id) { return program.uses_any(id, wide); });
  const std::optional<Loop> kernel_loop =
      !needs_wide && only_touches_elements(program, narrow) ? as_kernel_loop(builder, narrow) : std::nullopt;
  if (!kernel_loop) return std::nullopt;
  const Id whole = builder.add(*kernel_loop);
  LoopControl control{.steps = builder.count_result(whole, count.field), .results = {}};
  for (const Id field : narrow.state) {
    const std::size_t number = control.results.size();
    control.results.push_back(program[field].rank == no_rank
                                  ? builder.scalar_result(whole, number, program[field].type)
                                  : builder.array_result(whole, number, program[field].type, program.shape(field)));
  }
  return control;
}

void replace_loops(Program& program, const std::function<std::optional<Ids>(const Loop&)>& results_of) {
  Builder builder(program);
  std::unordered_map<Id, std::optional<Ids>> known;
  rewrite_work(program, [&](Id, Instruction instruction) {
    const auto result = instruction.match<Result>();
    if (!result || program[result->source].code != Code::host_loop) return builder.add(std::move(instruction));
    const Program::Attribution attribution(program, program.origin_of(result->source));
    const auto [place, added] = known.try_emplace(result->source);
    if (added) place->second = results_of(program[result->source].as<Loop>());
    return place->second ? (*place->second)[result->number] : builder.add(std::move(instruction));
  });
}

} // namespace espalier::detail::ir
