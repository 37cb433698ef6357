// Applies functions to whole arrays, element by element. The operators of one C++ statement become one node.
#include "derived/broadcast.hpp"

#include <algorithm>
#include <span>

namespace espalier::detail {
namespace {

// The most operators in one node. Merging a temporary into the next operator copies its operands, so without a limit `x
// = std::move(x) + y` in a loop would take quadratic time.
constexpr Bits largest_expression = 128;

bool is_temporary_expression(const Fields& array) {
  const Node& node = array[0].node();
  return node.from_operator && node.references == array.size() && node.bits < largest_expression &&
         std::ranges::all_of(array, [&](const Value& field) { return &field.node() == &node; });
}

/// Whether the arrays among the operands differ in their ranks, or have axes that stretch.
bool needs_broadcast(Operands operands) {
  const Value* first = nullptr;
  for (const Fields* operand : operands) {
    const Value& array = (*operand)[0];
    if (!array.is_array()) continue;
    if (first == nullptr) first = &array;
    if (array.rank() != first->rank() || array.node().stretching != 0) return true;
  }
  return false;
}

/// Calls `function` on the operands' elements, and makes one `zip_with` of the result if any operand is an array.
template <class Function>
Fields zip_operands(std::span<const Fields* const> operands, Site site, const Function& function) {
  auto made = graph::node(Kind::zip_with, {}, site);
  made->from_operator = true;
  made->bits = 1;
  std::vector<Fields> elements;
  for (const Fields* operand : operands) {
    Fields& element = elements.emplace_back();
    if (!(*operand)[0].is_array()) {
      element = *operand;
    } else if (is_temporary_expression(*operand) && std::ranges::count(operands, operand) == 1) {
      const Node& inner = (*operand)[0].node();
      made->operands.append(inner.operands);
      made->variables.append(inner.variables);
      made->bits += inner.bits;
      made->joined_by.push_back(site);
      made->joined_by.insert(made->joined_by.end(), inner.joined_by.begin() + 1, inner.joined_by.end());
      for (const Value& field : *operand) element.add(inner.body[field.output()]);
    } else {
      made->operands.append(*operand);
      made->joined_by.resize(made->operands.size(), site);
      for (const Value& field : *operand) element.add(graph::variable({.type = field.type()}));
      made->variables.append(element);
    }
  }
  if (made->operands.empty()) return function(elements);
  made->axis = made->operands[0].rank();
  made->stretching = made->operands[0].node().stretching;
  made->body = function(elements);
  for (const Value& field : made->body) made->outputs.push_back({.type = field.type(), .rank = made->axis});
  return graph::finish(std::move(made));
}

template <class Function> Fields over_elements(Operands operands, Site site, const Function& function) {
  if (!needs_broadcast(operands)) return zip_operands(operands, site, function);
  const auto zipped = [&](const std::vector<Fields>& stretched) {
    std::vector<const Fields*> addresses;
    for (const Fields& operand : stretched) addresses.push_back(&operand);
    return zip_operands(addresses, site, function);
  };
  return derived::broadcast(operands, zipped, site);
}

/// The extents that `array` has if it does not fail. They are taken from its operands, so that using them does not
/// force the array to be computed.
Fields nominal_shape(Value array) {
  while (true) {
    const Node& node = array.node();
    const bool flat = node.kind == Kind::zip_with && node.axis == array.rank() && node.operands[0].rank() == node.axis;
    if (node.kind == Kind::generate && std::cmp_equal(node.operands.size(), array.rank()))
      return with_each(node.operands, [](const Scalar& extent) { return extent.max(0); });
    if (flat || node.kind == Kind::scan || node.kind == Kind::scatter || node.kind == Kind::materialize) {
      array = node.operands[0];
    } else if (node.kind == Kind::check) {
      array = node.operands[1];
    } else {
      return graph::shape(array);
    }
  }
}

/// The array of the shape of `model` that has `value` everywhere.
Fields filled_like(const Value& model, const Fields& value, Site site) {
  BroadcastShape shape = graph::broadcast_shape(model);
  for (std::size_t axis = 0; const Value& extent : nominal_shape(model)) shape[axis++].extent = extent;
  return graph::generate_as(shape, Bounds::checked, [&](const Fields&) { return value; }, site);
}

} // namespace

Fields convert_each_to(Domain domain, const Fields& array, Site site) {
  if (domain.form == Domain::Form::tuple || array[0].type() == domain.type) return array;
  return graph::zip_with(
      array, array[0].rank(), [&](const Fields& element) { return convert_to(domain, element); }, site);
}

namespace derived {

Fields apply(Builtin function, Domain domain, Operands operands, Site site) {
  const Value& first = (**operands.begin())[0];
  const Fields& last = **std::prev(operands.end());
  if (!first.is_array() && last[0].is_array()) {
    if (function.composite == Composite::logical_and) return choose(first, last, {Scalar(first).like(false)}, site);
    if (function.composite == Composite::logical_or) return choose(first, {Scalar(first).like(true)}, last, site);
  }
  return over_elements(operands, site, [&](const std::vector<Fields>& elements) {
    return apply_to_scalars(function, domain, elements, site);
  });
}

Fields bit_cast(const Fields& operand, Type type, Site site) {
  return over_elements({&operand}, site, [&](const std::vector<Fields>& elements) {
    return Fields{graph::bit_cast(elements[0][0], type)};
  });
}

Fields choose(const Value& condition, const Fields& if_true, const Fields& if_false, Site site) {
  if (condition.is_array()) {
    const Fields mask{condition};
    return over_elements({&mask, &if_true, &if_false}, site, [&](const std::vector<Fields>& elements) {
      return graph::cond(elements[0][0], elements[1], elements[2], site);
    });
  }
  if (if_true[0].is_array() == if_false[0].is_array()) return graph::cond(condition, if_true, if_false, site);
  if (if_true[0].is_array()) return graph::cond(condition, if_true, filled_like(if_true[0], if_false, site), site);
  return graph::cond(condition, filled_like(if_false[0], if_true, site), if_false, site);
}

Fields imap(const Fields& array, Tracer function, Site site) {
  return graph::generate_as(
      graph::broadcast_shape(array[0]), Bounds::checked,
      [&](const Fields& at) { return function(at + graph::read(array, at, Bounds::trusted, site)); }, site);
}

} // namespace derived
} // namespace espalier::detail
