#include "optimize/loops/kernel_loops.hpp"

#include "ir/order.hpp"
#include "ir/rewrite.hpp"
#include "optimize/passes.hpp"
#include "optimize/updates.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

/// A sweep over more than one axis does not count as sequential, because it will run by wavefronts.
bool is_sequential(const Program& program, const Loop& inner) {
  const Instruction& first = program[inner.state[0]];
  return !(has_role(first, VariableRole::swept_grid) && first.rank > 1);
}

/// Forwards updated values to a read, so that it does not depend on the updates being made. They may not be, if they
/// are on one side of a `cond`.
Id read_through_updates(Builder& builder, const Read& read, const Ids& state) {
  const Program& program = builder.program();
  std::vector<Operation> updates;
  Id array = read.array;
  while (program.source_of(array) && is_update(program[*program.source_of(array)]) && program.uses_any(array, state)) {
    updates.push_back(program[*program.source_of(array)].as<Operation>());
    array = before_write(program, array);
  }
  Id value = builder.read(array, read.indices, read.guard);
  for (auto update = updates.rbegin(); update != updates.rend(); ++update) {
    value = builder.select(builder.both(update->keep, builder.all_equal(positions_of(*update), read.indices)),
                           update->elements[0], value);
  }
  return value;
}

Loop with_kernel_state(Builder builder, const Loop& loop) {
  const Program& program = builder.program();
  Loop kernel_loop = loop;
  kernel_loop.in_kernel = true;
  Rewriter rewriter(
      program, [&](Id id) { return program.uses_any(id, loop.state) ? Verdict{} : Verdict::replace(id); },
      [&](Id old, Instruction instruction) {
        if (std::ranges::find(loop.state, old) != loop.state.end())
          instruction = instruction.with(&Variable::is_host, false);
        // Work on one side of a `cond` in the step has that choice as its guard. Inside a kernel it needs none, because
        // an update's mask and an inner loop's `enter` hold the choice too.
        if (instruction.is<Scatter>() && program.varies(guard_of(instruction)))
          instruction = instruction.with(&Operation::guard, Program::yes);
        if (instruction.is<Loop>() && program.varies(guard_of(instruction)))
          instruction = instruction.with(&Loop::guard, Program::yes);
        const bool reads_state =
            instruction.code == Code::read && program.uses_any(program[old].as<Read>().array, loop.state);
        return reads_state ? read_through_updates(builder, instruction.as<Read>(), kernel_loop.state)
                           : builder.add(std::move(instruction));
      });
  kernel_loop.state = rewriter(loop.state);
  kernel_loop.test = rewriter(loop.test);
  kernel_loop.next = rewriter(loop.next);
  return kernel_loop;
}

/// Follows an array back through the scatters and loops that wrote to it, and adds their number to `writes`.
Id before_writes(const Program& program, Id array, const Ids& state, std::size_t& writes) {
  while (program[array].code == Code::result && program.uses_any(array, state)) {
    array = before_write(program, array);
    ++writes;
  }
  return array;
}

/// Whether each array of the state can live in one buffer, which every write changes directly.
bool runs_in_place(const Program& program, const Loop& loop) {
  const auto is_outside = [&](Id id) {
    return !program.uses_any(id, loop.state) || program[id].code == Code::variable;
  };
  const auto written = [&](Id id) { return written_in_kernel_loop(program, id); };
  const auto count_writes = [&](const Ids& order) {
    std::size_t writes = 0;
    for (const Id id : order) writes += written(id).size();
    return writes;
  };
  std::size_t writes_to_state = 0;
  for (std::size_t k = 0; k < loop.state.size(); ++k) {
    if (program[loop.state[k]].rank != no_rank &&
        before_writes(program, loop.next[k], loop.state, writes_to_state) != loop.state[k])
      return false;
  }
  const Ordering step = order_instructions(program, loop.next, is_outside, written);
  return step.in_place && count_writes(step.order) == writes_to_state &&
         count_writes(order_instructions(program, {loop.test}, is_outside, written).order) == 0;
}

} // namespace

bool only_touches_elements(const Program& program, const Loop& loop) {
  bool only = true;
  visit(program, join({loop.test}, loop.next), [&](Id id) {
    if (!only || !program.uses_any(id, loop.state)) return false;
    const Code code = program[id].code;
    only = is_scalar_code(code) || code == Code::result ||
           (code == Code::kernel_loop && is_sequential(program, program[id].as<Loop>())) || is_update(program[id]);
    return only;
  });
  return only;
}

std::optional<Loop> as_kernel_loop(Builder builder, const Loop& loop) {
  const Loop kernel_loop = with_kernel_state(builder, loop);
  return runs_in_place(builder.program(), kernel_loop) ? std::optional(kernel_loop) : std::nullopt;
}

void make_kernel_loops(Program& program) {
  Builder builder(program);
  const auto after = [&](Id, Instruction instruction) {
    if (instruction.code == Code::host_loop && only_touches_elements(program, instruction.as<Loop>())) {
      if (const std::optional<Loop> kernel_loop = as_kernel_loop(builder, instruction.as<Loop>()))
        return builder.add(*kernel_loop);
    }
    return builder.add(std::move(instruction));
  };
  rewrite_work(program, after);
}

} // namespace espalier::detail::ir
