#include "optimize/batch.hpp"

#include "ir/rewrite.hpp"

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

bool changes_shape(const Program& program, const Loop& loop) {
  return std::ranges::any_of(loop.state, [&](Id field) {
    return std::ranges::any_of(program.shape(field), [&](Id extent) { return program.uses_any(extent, loop.state); });
  });
}

std::optional<SharedPart> shared_part(Builder builder, const Loop& inner) {
  Program& program = builder.program();
  Ids kept = inner.state;
  const auto is_shared = [&](Id id) {
    return std::ranges::all_of(program.free_variables(id), [&](Id variable) {
      return program[variable].marks.host || std::ranges::count(kept, variable) > 0;
    });
  };
  for (std::size_t before = 0; std::exchange(before, kept.size()) != kept.size();) {
    for (std::size_t k = 0; k < inner.state.size(); ++k) {
      if (program[inner.state[k]].rank != no_rank || !is_shared(inner.init[k]) || !is_shared(inner.next[k]))
        std::erase(kept, inner.state[k]);
    }
  }
  SharedPart part{.loop = {.guard = inner.guard, .enter = program.varies(inner.enter) ? inner.guard : inner.enter},
                  .fields = {}};
  Ids own_faults;
  const Bits numbers = program.new_region();
  for (std::size_t k = 0; k < inner.state.size(); ++k) {
    Instruction variable = program[inner.state[k]];
    if (!std::ranges::all_of(variable.operands, is_shared)) return std::nullopt;
    if (std::ranges::count(kept, inner.state[k]) == 0) {
      if (variable.marks.finds_fault && variable.type == Type::boolean) own_faults.push_back(inner.state[k]);
      continue;
    }
    variable.marks.host = true;
    variable.number = numbers + k;
    part.fields.push_back(k);
    part.loop.state.push_back(builder.add(variable));
    part.loop.init.push_back(inner.init[k]);
    part.loop.next.push_back(inner.next[k]);
  }
  // An element that has failed may go on with the others.
  const Id test = substitution(builder, own_faults, Ids(own_faults.size(), Program::no))(inner.test);
  if (!is_shared(test)) return std::nullopt;
  Rewriter on_host = substitution(builder, kept, part.loop.state);
  part.loop.test = on_host(test);
  part.loop.next = on_host(part.loop.next);
  return part;
}

} // namespace espalier::detail::ir
