#include "derivatives/forward.hpp"

#include "derivatives/rules.hpp"

namespace espalier::detail::derivatives {

void ForwardPass::run(const Fields& results) {
  const std::vector<Value> nodes = nodes_between(context.dependencies, context.sources, results);
  // An element's tangent has holes if its array's has. The state of a loop or a fold may start without a tangent.
  ValueMap<Value> arrays;
  for (const Value& each : nodes) {
    const Node& node = each.node();
    for (std::size_t k = 0; node.kind == Kind::zip_with && k < node.variables.size(); ++k)
      arrays.emplace(node.variables[k], node.operands[k]);
  }
  for (const Value& each : nodes) {
    const Node& node = each.node();
    if (active_among(outputs_of(node)).empty()) continue;
    context.work_on(node);
    if (node.kind == Kind::variable) {
      set(each,
          {.value = variables_like({each})[0], .has_holes = !arrays.contains(each) || of(arrays.at(each)).has_holes});
    } else {
      rule_of(node).forward(*this, node);
    }
  }
}

Derivative ForwardPass::of(const Value& primal) {
  const auto found = tangents_.find(primal);
  return found != tangents_.end() ? found->second : Derivative{.value = zeros_like(context, primal), .has_holes = true};
}

std::vector<std::size_t> ForwardPass::active_among(const Fields& values) const {
  std::vector<std::size_t> positions;
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (context.is_active(values[k])) positions.push_back(k);
  }
  return positions;
}

Fields ForwardPass::of(const Fields& values, const std::vector<std::size_t>& positions) {
  Fields tangents;
  for (const std::size_t k : positions) tangents.add(of(values[k]).value);
  return tangents;
}

void ForwardPass::add_output(const Node& node, std::size_t k, bool has_holes, std::optional<std::size_t> place) {
  std::vector<Signature>& outputs = editable(node).outputs;
  const std::size_t added = place.value_or(outputs.size());
  outputs.insert(outputs.begin() + static_cast<std::ptrdiff_t>(added), Signature(outputs[k]));
  set(output_of(node, k), {.value = output_of(node, added), .has_holes = has_holes});
}

void insert(Fields& values, std::size_t place, const Fields& more) {
  values = values.slice(0, place) + more + values.from(place);
}

} // namespace espalier::detail::derivatives
