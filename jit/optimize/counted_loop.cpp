#include "optimize/counted_loop.hpp"

#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::ir {

std::optional<Id> increment_of(const Program& program, const Loop& loop, std::size_t field) {
  const Id counter = loop.state[field];
  const std::optional<Binary> sum = program[loop.next[field]].binary(Op::add);
  if (!sum || !is_integer(program[counter].type) || (sum->left == counter) == (sum->right == counter))
    return std::nullopt;
  return sum->left == counter ? sum->right : sum->left;
}

std::optional<Count> count_of(const Program& program, const Loop& loop) {
  Ids tests;
  visit(program, {loop.test}, [&](Id id) {
    if (!program[id].is(Op::bit_and)) tests.push_back(id);
    return program[id].is(Op::bit_and);
  });
  for (const Id test : tests) {
    const std::optional<Binary> less = program[test].binary(Op::less);
    if (!less || program[less->left].type != Type::i64 || program.uses_any(less->right, loop.state)) continue;
    const auto field = to_bits(std::ranges::find(loop.state, less->left) - loop.state.begin());
    if (field == loop.state.size() || program.constant_value(loop.init[field]) != Bits{0} ||
        !increment_of(program, loop, field))
      continue;
    Count count{.field = field, .limit = less->right, .other_tests = tests};
    std::erase(count.other_tests, test);
    return count;
  }
  return std::nullopt;
}

} // namespace espalier::detail::ir
