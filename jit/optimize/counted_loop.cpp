#include "optimize/counted_loop.hpp"

#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::ir {

std::optional<Id> increment_of(const Program& program, const Loop& loop, std::size_t field) {
  const Instruction& next = program[loop.next[field]];
  if (!is(next, Op::add) || !is_integer(next.type) || std::ranges::count(next.operands, loop.state[field]) != 1)
    return std::nullopt;
  return next.operands[next.operands[0] == loop.state[field] ? 1 : 0];
}

std::optional<Count> count_of(const Program& program, const Loop& loop) {
  Ids tests;
  visit(program, {loop.test}, [&](Id id) {
    if (!is(program[id], Op::bit_and)) tests.push_back(id);
    return is(program[id], Op::bit_and);
  });
  for (const Id test : tests) {
    const Instruction& less = program[test];
    if (!is(less, Op::less) || program[less.operands[0]].type != Type::i64 ||
        program.uses_any(less.operands[1], loop.state))
      continue;
    const auto field = to_bits(std::ranges::find(loop.state, less.operands[0]) - loop.state.begin());
    if (field == loop.state.size() || program.constant_value(loop.init[field]) != Bits{0} ||
        !increment_of(program, loop, field))
      continue;
    Count count{.field = field, .limit = less.operands[1], .other_tests = tests};
    std::erase(count.other_tests, test);
    return count;
  }
  return std::nullopt;
}

} // namespace espalier::detail::ir
