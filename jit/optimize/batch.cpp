#include "optimize/batch.hpp"

#include <algorithm>

namespace espalier::detail::ir {

std::optional<Ids> batch_of(const Program& program, Id id) {
  Ids batch;
  for (const Id variable : program.free_variables(id)) {
    if (program[variable].marks.host) continue;
    if (program[variable].code != Code::index || program.varies(program[variable].operands[0])) return std::nullopt;
    batch.push_back(variable);
  }
  std::ranges::sort(batch, {}, [&](Id index) { return program[index].number; });
  return batch;
}

Id at_batch(Builder& builder, Id array, const Ids& batch, bool is_scalar) {
  const Ids shape = builder.program().shape(array);
  const Ids inner = builder.indices({shape.begin() + std::ssize(batch), shape.end()});
  const Id element = builder.read(array, join(batch, inner));
  return is_scalar ? element : builder.generate(inner, element, Program::yes, {.view = true});
}

Id over_batch(Builder& builder, Id value, const Ids& batch, Id guard) {
  const Ids inner = builder.indices(builder.program().shape(value));
  return builder.generate(join(batch, inner), builder[value].rank == no_rank ? value : builder.read(value, inner),
                          guard);
}

} // namespace espalier::detail::ir
