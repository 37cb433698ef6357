#include "derivatives/relax.hpp"

namespace espalier::detail::derivatives {

Relaxer::Relaxer(Dependencies& dependencies, Facts& facts, const Fields& variables, const Fields& values)
    : dependencies_(dependencies), facts_(facts), copier_(dependencies, variables, values) {
  for (std::size_t k = 0; k < variables.size(); ++k) origins_.emplace(values[k], variables[k]);
  copier_.after = [this](const Node& original, const Fields& copy) {
    Fields outputs = relaxed(copy);
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      if (outputs[k].is_array()) facts_.note(outputs[k]);
      origins_.emplace(outputs[k], output_of(original, k));
    }
    return outputs;
  };
}

std::optional<Value> Relaxer::origin(const Value& copy) const {
  const auto found = origins_.find(copy);
  return found == origins_.end() ? std::nullopt : std::optional(found->second);
}

Fields Relaxer::relaxed(const Fields& copy) {
  const Node& node = copy[0].node();
  switch (node.kind) {
  case Kind::read:
  case Kind::row:
    if (node.bounds == Bounds::checked) editable(node).bounds = Bounds::lenient;
    return copy;
  case Kind::check: return node.error == ErrorClass::none ? Fields{node.operands[1]} : copy;
  case Kind::extent: return {facts_.extent(node.operands[0], node.axis)};
  case Kind::zip_with: return as_generate(node);
  default: return copy;
  }
}

Fields Relaxer::as_generate(const Node& zip_with) {
  BroadcastShape shape;
  for (int axis = 0; axis < zip_with.axis; ++axis) {
    Value extent = facts_.extent(zip_with.operands[0], axis);
    for (const Value& operand : zip_with.operands.from(1)) extent = facts_.agreed(extent, facts_.extent(operand, axis));
    shape.push_back({.extent = extent});
  }
  const auto element = [&](const Fields& at) {
    const Fields elements = graph::read(zip_with.operands, at, Bounds::trusted);
    return Relaxer(dependencies_, facts_, zip_with.variables, elements)(zip_with.body);
  };
  return graph::generate_as(shape, Bounds::trusted, element, zip_with.site);
}

} // namespace espalier::detail::derivatives
