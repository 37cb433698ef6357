#include "ir/rows.hpp"

#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

/// Where either guard is false, any value will do.
bool read_alike(const Program& program, Id a, Id b) {
  const Ids& x = program[a].operands;
  const Ids& y = program[b].operands;
  return a == b || (program[a].code == Code::read && program[b].code == Code::read && x.size() == 3 && y.size() == 3 &&
                    x[0] == y[0] && x[2] == y[2]);
}

/// `p`, if the sum is `start + (p - start)`.
std::optional<Id> cancelled(const Program& program, Id start, Id rest) {
  const bool cancels = is(program[rest], Op::subtract) && read_alike(program, start, program[rest].operands[1]);
  return cancels ? std::optional(program[rest].operands[0]) : std::nullopt;
}

/// Whether an operation in an element function runs along arrays from outside, and none of the element's own. Then
/// its work is the product of two sizes.
bool walks_only_outer_arrays(const Program& program, Id operation) {
  if (!program.varies(operation)) return false;
  bool outer = false;
  bool own = false;
  const auto note = [&](Id array, bool is_walked, bool differs) {
    if (!program.varies(array) && is_walked) (differs ? own : outer) = true;
  };
  for (const Id array : operation_of(program[operation]).destination) note(array, true, false);
  int budget = 200; // Each of a long chain of operations asks.
  visit(program, {operation}, [&](Id id) {
    if (budget == 0 || !program.varies(id)) return false;
    --budget;
    if (program[id].code != Code::read) return true;
    Ids variables;
    for (const Id at : std::span(program[id].operands).subspan(2))
      variables = join(std::move(variables), program.free_variables(at));
    std::erase_if(variables, [&](Id variable) { return program[variable].marks.host; });
    const auto is_around = [&](Id variable) { return program.uses(operation, variable); };
    note(program[id].operands[0], !std::ranges::all_of(variables, is_around),
         std::ranges::any_of(variables, is_around));
    return true;
  });
  return outer && !own;
}

/// `first`, and those terms of the conjunction `condition` that use no variable which `user` lacks.
Id with_terms_for(Builder& builder, Id first, Id condition, Id user) {
  const Program& program = builder.program();
  visit(program, {condition}, [&](Id part) {
    if (!program.uses_all(user, program.free_variables(part))) return is(program[part], Op::bit_and);
    first = builder.both(first, part);
    return false;
  });
  return first;
}

} // namespace

Id row_length(Builder& builder, Id offsets, Id row, Id total) {
  const Id start = builder.read(offsets, {row});
  const Id end = builder.read(offsets, {builder.plus(row, builder.integer(1))});
  return builder.add(
      {.code = Code::length, .type = Type::i64, .marks = {.non_negative = true}, .operands = {start, end, total}});
}

Id place_in(Builder& builder, Id offsets, Id row, Id index) {
  return builder.add({.code = Code::place, .type = Type::i64, .operands = {builder.read(offsets, {row}), index}});
}

Id row_at(Builder& builder, Id offsets, Id rows, Id position) {
  return builder.add({.code = Code::segment, .type = Type::i64, .operands = {offsets, Program::yes, rows, position}});
}

std::optional<Id> simplify_rows(const Program& program, const Instruction& instruction) {
  const Ids& operands = instruction.operands;
  if (instruction.code == Code::place) return cancelled(program, operands[0], operands[1]);
  if (instruction.code == Code::segment) {
    if (program[operands[3]].code != Code::place) return std::nullopt;
    const Instruction& start = program[program[operands[3]].operands[0]];
    const bool is_own = start.code == Code::read && start.operands[0] == operands[0];
    return is_own ? std::optional(start.operands[2]) : std::nullopt;
  }
  if (instruction.type != Type::i64) return std::nullopt;
  if (is(instruction, Op::subtract) && program[operands[0]].code == Code::place) {
    const Ids& place = program[operands[0]].operands;
    if (read_alike(program, place[0], operands[1])) return place[1];
  }
  // The same for rows of one length, whose start is a multiple of a quotient.
  for (std::size_t k = 0; k < 2 && is(instruction, Op::add); ++k) {
    const Instruction& start = program[operands[k]];
    const auto unravels = [&](Id factor) { return program[factor].marks.unravels; };
    if (!is(start, Op::multiply) || std::ranges::none_of(start.operands, unravels)) continue;
    if (const std::optional<Id> position = cancelled(program, operands[k], operands[1 - k])) return position;
  }
  return std::nullopt;
}

Loop search_for_row(Builder& builder, const Instruction& segment, const std::function<Id(Id)>& offset) {
  const Id one = builder.integer(1);
  Loop search{.code = Code::sequence,
              .guard = Program::yes,
              .enter = segment.operands[1],
              .init = {builder.integer(0), segment.operands[2]}};
  search.state = builder.variables(search.init);
  const Id half = builder.apply(Op::shift_right, {search.state[1], one});
  const Id middle = builder.plus(search.state[0], half);
  search.test = builder.less(one, search.state[1]);
  search.next = {builder.select(builder.less(segment.operands[3], offset(middle)), search.state[0], middle),
                 builder.minus(search.state[1], half)};
  return search;
}

bool is_uneven(const Program& program, const Operation& operation) {
  if (program.varies(operation.needed)) return true;
  const Ids extents = join(program.extents(operation.indices),
                           operation.destination.empty() ? Ids{} : program.shape(operation.destination[0]));
  return std::ranges::any_of(extents, [&](Id extent) { return program.varies(extent); });
}

Operation needed_if(Builder& builder, Operation operation, Id condition) {
  Program& program = builder.program();
  if (condition == Program::yes || operation.marks.view) return operation;
  // The mask of an element that does not need its filter may be any value, and another one in each kernel. The filter
  // and its count must still agree, since the counts of all elements before a row say where that row begins.
  if (operation.keep != Program::yes && (operation.code == Code::filter || operation.code == Code::fold))
    operation.keep = with_terms_for(builder, operation.keep, condition, operation.keep);
  const Id id = program.intern(encode(operation));
  if (!is_uneven(program, operation) && !walks_only_outer_arrays(program, id)) return operation;
  operation.needed = with_terms_for(builder, operation.needed, condition, id);
  return operation;
}

} // namespace espalier::detail::ir
