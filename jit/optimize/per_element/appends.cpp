#include "optimize/per_element/appends.hpp"

#include "ir/rewrite.hpp"
#include "optimize/updates.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

constexpr int deepest_choice = 8;

/// An element is the array's own at each index below `kept`, and is `rest` at the others.
struct Beginning {
  Id kept = 0, rest = 0;
};

Beginning beginning_of(Builder builder, Id element, Id index, Id array, int depth) {
  const Program& program = builder.program();
  const auto read = program[element].match<Read>();
  if (read && read->array == array && read->indices == Ids{index})
    return {.kept = program.shape(array)[0], .rest = builder.constant(program[element].type, 0)};
  const Beginning none{.kept = builder.integer(0), .rest = element};
  const std::optional<Select> choice = program[element].select();
  if (!choice || depth == 0) return none;
  const Beginning first = beginning_of(builder, choice->if_true, index, array, depth - 1);
  if (!program.uses(choice->condition, index)) {
    const Beginning second = beginning_of(builder, choice->if_false, index, array, depth - 1);
    return {.kept = builder.select(choice->condition, first.kept, second.kept),
            .rest = builder.select(choice->condition, first.rest, second.rest)};
  }
  const std::optional<Binary> test = program[choice->condition].binary(Op::less);
  if (!test || test->left != index || program.uses(test->right, index)) return none;
  return {.kept = builder.lesser(first.kept, test->right),
          .rest = builder.select(choice->condition, first.rest, choice->if_false)};
}

} // namespace

std::optional<Append> as_append(Builder builder, const Operation& map, Id state) {
  const Program& program = builder.program();
  if (map.indices.size() != 1 || program.may_raise(map.elements[0]) || program.prints_itself(map.elements[0]))
    return std::nullopt;
  const Id index = map.indices[0];
  Id array = state;
  visit(program, map.elements, [&](Id id) {
    const auto read = program[id].match<Read>();
    if (read && read->indices == map.indices && first_version(program, read->array) == state) array = read->array;
    return program.uses(id, index);
  });
  const Beginning beginning = beginning_of(builder, map.elements[0], index, array, deepest_choice);
  bool reads_array = beginning.rest == map.elements[0];
  visit(program, {beginning.rest}, [&](Id id) {
    if (!program.uses(id, index)) return false;
    reads_array = reads_array || std::ranges::count(program[id].operands, array) > 0;
    return !reads_array;
  });
  if (reads_array) return std::nullopt;
  const Id size = program.extent_of(index);
  Append append{.array = array, .kept = builder.at_least(builder.lesser(beginning.kept, size), 0), .rest = map};
  append.rest.indices = builder.indices({builder.minus(size, append.kept)});
  append.rest.output_position = builder.plus(append.kept, append.rest.indices[0]);
  append.rest.elements = {substitution(builder, {index}, {*append.rest.output_position})(beginning.rest)};
  return append;
}

} // namespace espalier::detail::ir
