#include "optimize/updates.hpp"

#include "ir/rewrite.hpp"

namespace espalier::detail::ir {

bool is_update(const Instruction& instruction) {
  if (instruction.code != Code::scatter) return false;
  const Operation scatter = operation_of(instruction);
  return scatter.indices.empty() && scatter.destination.size() == 1 && scatter.combined.empty();
}

Id updated(Builder builder, Id array, const Ids& target, Id value, Id keep, Id guard, Marks marks) {
  const Operation update{.code = Code::scatter,
                         .marks = marks,
                         .guard = guard,
                         .keep = keep,
                         .elements = {value},
                         .destination = {array},
                         .target = target};
  return builder.array_result(builder.add(update), 0, builder[array].type, builder.program().shape(array));
}

Operation scatter_only_if(Builder builder, Id condition, Operation scatter) {
  if (scatter.indices.empty()) {
    scatter.keep = builder.both(scatter.keep, condition);
    return scatter;
  }
  Ids extents = builder.program().extents(scatter.indices);
  extents[0] = builder.select(condition, extents[0], builder.integer(0));
  const Ids indices = builder.indices(extents);
  scatter = substitution(builder, scatter.indices, indices).body_of(scatter);
  scatter.indices = indices;
  return scatter;
}

Ids as_updates(Builder builder, const Operation& scatter, Marks marks) {
  Ids values = scatter.elements;
  if (!scatter.combined.empty()) {
    Ids old;
    for (const Id array : scatter.destination) old.push_back(builder.read(array, scatter.target, scatter.keep));
    values =
        substitution(builder, join(scatter.left, scatter.right), join(old, values), scatter.keep)(scatter.combined);
  }
  Ids arrays;
  for (const Id array : scatter.destination)
    arrays.push_back(
        updated(builder, array, scatter.target, values[arrays.size()], scatter.keep, scatter.guard, marks));
  return arrays;
}

} // namespace espalier::detail::ir
