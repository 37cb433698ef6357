#include "optimize/updates.hpp"

#include "ir/rewrite.hpp"

namespace espalier::detail::ir {

bool is_update(const Instruction& instruction) {
  if (instruction.code != Code::scatter) return false;
  const Operation scatter = instruction.as<Operation>();
  return scatter.indices.empty() && scatter.elements.size() == 1 && scatter.combiner().combined.empty();
}

Id updated(Builder builder, Id array, const Ids& target, Id value, Id keep, Id guard, bool in_place) {
  return scatter_results(builder, {.guard = guard,
                                   .keep = keep,
                                   .elements = {value},
                                   .kind = Scatter{.destination = {array}, .target = target, .in_place = in_place}})[0];
}

Ids scatter_results(Builder builder, const Operation& scatter) {
  const Id whole = builder.add(scatter);
  Ids arrays;
  for (const Id array : arrays_of(scatter))
    arrays.push_back(builder.array_result(whole, arrays.size(), builder[array].type, builder.program().shape(array)));
  return arrays;
}

Id before_write(const Program& program, Id array) {
  const auto result = program[array].as<Result>();
  const Instruction& writer = program[result.source];
  return (writer.is<Loop>() ? writer.as<Loop>().init : arrays_of(writer.as<Operation>()))[result.number];
}

Id first_version(const Program& program, Id array) {
  while (program.source_of(array, Code::scatter) || program.source_of(array, Code::host_loop))
    array = before_write(program, array);
  return array;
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

Ids as_updates(Builder builder, const Operation& scatter, bool in_place) {
  const Ids destination = arrays_of(scatter);
  const Ids target = positions_of(scatter);
  const Combiner& combiner = scatter.combiner();
  Ids values = scatter.elements;
  if (!combiner.combined.empty()) {
    Ids old;
    for (const Id array : destination) old.push_back(builder.read(array, target, scatter.keep));
    values =
        substitution(builder, join(combiner.left, combiner.right), join(old, values), scatter.keep)(combiner.combined);
  }
  Ids arrays;
  for (const Id array : destination)
    arrays.push_back(updated(builder, array, target, values[arrays.size()], scatter.keep, scatter.guard, in_place));
  return arrays;
}

} // namespace espalier::detail::ir
