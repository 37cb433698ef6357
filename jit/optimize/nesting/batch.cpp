#include "optimize/nesting/batch.hpp"

#include <algorithm>

namespace espalier::detail::ir {

std::optional<Ids> batch_of(const Program& program, Id id) {
  Ids batch;
  for (const Id variable : program.free_variables(id)) {
    if (program.is_host(variable)) continue;
    if (program[variable].code != Code::index) return std::nullopt;
    batch.push_back(variable);
  }
  // A substitution can make an extent depend on an index that is newer than its own.
  const auto place = [&](Id index) {
    Bits newest = 0;
    for (const Id used : program.free_variables(index))
      newest = std::max(newest, program.is_host(used) ? 0 : program.number_of(used));
    return std::tuple(newest, program.free_variables(index).size(), program.number_of(index));
  };
  std::ranges::sort(batch, {}, place);
  return batch;
}

Batch::Batch(Builder builder, const Ids& indices, Id guard)
    : builder_(builder), guard_(guard), indices_(indices), axes_(indices), values_(indices), position_(indices) {
  const Program& program = builder.program();
  if (std::ranges::none_of(program.extents(indices), [&](Id extent) { return program.varies(extent); })) return;
  const Space space = Spaces(builder, guard).over(indices);
  axes_ = {space.index};
  values_ = space.values;
  position_ = {space.position};
}

Id Batch::on_axes(Id scalar) { return value_at(builder_, scalar, indices_, values_); }

Id Batch::collect(Id value) {
  const Ids inner = builder_.indices(builder_.program().shape(value));
  const Id element = builder_[value].rank == no_rank ? value : builder_.read(value, inner);
  if (axes_ == indices_) return builder_.generate(join(axes_, inner), element, guard_);
  const Ids own = builder_.indices(builder_.program().shape(value));
  return builder_.generate(join(axes_, own), value_at(builder_, element, join(indices_, inner), join(values_, own)),
                           guard_);
}

Id Batch::part_of(Id array, bool is_scalar) {
  const Ids shape = builder_.program().shape(array);
  const Ids inner = builder_.indices({shape.begin() + std::ssize(axes_), shape.end()});
  const Id element = builder_.read(array, join(position_, inner));
  return is_scalar ? element : builder_.view(inner, element);
}

} // namespace espalier::detail::ir
