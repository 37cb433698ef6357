#include "optimize/nesting/sequence_loops.hpp"

#include "ir/rewrite.hpp"
#include "ir/schedule.hpp"
#include "optimize/passes.hpp"
#include "optimize/updates.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

/// A sweep over more than one axis will run by wavefronts.
bool is_sequential(const Program& program, const Loop& inner) {
  const Instruction& first = program[inner.state[0]];
  return inner.indices.empty() && !(first.marks.sweeps && first.rank > 1);
}

bool only_touches_elements(const Program& program, const Loop& loop) {
  bool only = true;
  visit(program, join({loop.test}, loop.next), [&](Id id) {
    if (!only || !program.uses_any(id, loop.state)) return false;
    const Code code = program[id].code;
    only = code <= Code::get || (code == Code::sequence && is_sequential(program, loop_of(program[id]))) ||
           is_update(program[id]);
    return only;
  });
  return only;
}

/// Reads an updated array without needing the update to happen, which it may not if it is on one side of a `cond`.
Id read_through_updates(Builder& builder, const Instruction& read, const Ids& state) {
  const Ids indices(read.operands.begin() + 2, read.operands.end());
  std::vector<Operation> updates;
  Id array = read.operands[0];
  while (builder[array].code == Code::get && is_update(builder[builder[array].operands[0]]) &&
         builder.program().uses_any(array, state)) {
    array = updates.emplace_back(operation_of(builder[builder[array].operands[0]])).destination[0];
  }
  Id value = builder.read(array, indices, read.operands[1]);
  for (auto update = updates.rbegin(); update != updates.rend(); ++update) {
    value = builder.select(builder.both(update->keep, builder.all_equal(update->target, indices)), update->elements[0],
                           value);
  }
  return value;
}

Loop as_sequence(Builder builder, const Loop& loop) {
  const Program& program = builder.program();
  Loop sequence = loop;
  sequence.code = Code::sequence;
  Rewriter rewriter(
      program, [&](Id id) { return program.uses_any(id, loop.state) ? Verdict{} : Verdict::replace(id); },
      [&](Id old, Instruction instruction) {
        if (std::ranges::find(loop.state, old) != loop.state.end()) instruction.marks.host = false;
        // An update in a loop that a `cond` chooses has that choice as its guard, but the loop heeds it already.
        if (instruction.code == Code::scatter && program.varies(instruction.operands[0]))
          instruction.operands[0] = Program::yes;
        const bool reads_state =
            instruction.code == Code::read && program.uses_any(program[old].operands[0], loop.state);
        return reads_state ? read_through_updates(builder, instruction, sequence.state)
                           : builder.add(std::move(instruction));
      });
  sequence.state = rewriter(loop.state);
  sequence.test = rewriter(loop.test);
  sequence.next = rewriter(loop.next);
  return sequence;
}

/// Follows an array back through what wrote to it, and counts those writes.
Id before_writes(const Program& program, Id array, const Ids& state, std::size_t& writes) {
  while (program[array].code == Code::get && program.uses_any(array, state)) {
    const Instruction& writer = program[program[array].operands[0]];
    array = writer.code == Code::scatter ? operation_of(writer).destination[0]
                                         : loop_of(writer).init[program[array].number];
    ++writes;
  }
  return array;
}

/// Whether each array of the state can live in one buffer, which every write changes directly.
bool runs_in_place(const Program& program, const Loop& loop) {
  const auto is_outside = [&](Id id) {
    return !program.uses_any(id, loop.state) || program[id].code == Code::variable;
  };
  const auto written = [&](Id id) { return written_in_sequence(program, id); };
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
  const Schedule step = schedule(program, loop.next, is_outside, written);
  return step.in_place && count_writes(step.order) == writes_to_state &&
         count_writes(schedule(program, {loop.test}, is_outside, written).order) == 0;
}

} // namespace

std::optional<Loop> in_one_kernel(Builder builder, const Loop& loop) {
  const Loop sequence = as_sequence(builder, loop);
  return runs_in_place(builder.program(), sequence) ? std::optional(sequence) : std::nullopt;
}

void sequence_loops(Program& program) {
  Builder builder(program);
  const auto after = [&](Id, Instruction instruction) {
    if (instruction.code == Code::loop && only_touches_elements(program, loop_of(instruction))) {
      if (const std::optional<Loop> sequence = in_one_kernel(builder, loop_of(instruction)))
        return builder.add(*sequence);
    }
    return builder.add(std::move(instruction));
  };
  rewrite_work(program, after);
}

} // namespace espalier::detail::ir
