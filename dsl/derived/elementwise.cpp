// Applies functions to whole arrays, element by element. The operators of one C++ statement become one node.
#include "derived/scalar.hpp"

#include <algorithm>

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

/// Calls `function` on the operands' elements, and makes one `zip_with` of the result if any operand is an array.
template <class Function> Fields over_elements(Operands operands, Site site, const Function& function) {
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
      for (const Value& field : *operand) element.add(inner.body[field.output()]);
    } else {
      made->operands.append(*operand);
      for (const Value& field : *operand) element.add(graph::variable({.type = field.type()}));
      made->variables.append(element);
    }
  }
  if (made->operands.empty()) return function(elements);
  made->axis = made->operands[0].rank();
  for (const Value& array : made->operands) {
    if (array.rank() == made->axis) continue;
    // Dynamic ranks can differ. The failure is deferred to the run, when its message can name both shapes.
    const Fields both[] = {graph::shape(made->operands[0]), graph::shape(array)};
    const std::size_t longer = both[0].size() < both[1].size() ? 1 : 0;
    const Fields shape = graph::same_shape(both[longer], both[1 - longer], site);
    Fields zeros;
    for (const Value& field : function(elements)) zeros.add(graph::constant(field.type(), 0));
    return derived::fill(shape, zeros, site);
  }
  made->body = function(elements);
  for (const Value& field : made->body) made->outputs.push_back({.type = field.type(), .rank = made->axis});
  return graph::finish(std::move(made));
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
  if (if_true[0].is_array())
    return graph::cond(condition, if_true, fill(nominal_shape(if_true[0]), if_false, site), site);
  return graph::cond(condition, fill(nominal_shape(if_false[0]), if_true, site), if_false, site);
}

Fields imap(const Fields& array, Tracer function, Site site) {
  return graph::generate(
      graph::shape(array[0]),
      [&](const Fields& at) { return function(at + graph::read(array, at, Bounds::trusted, site)); }, site);
}

Fields at_rank(const Fields& result, int rank, Site site) {
  if (result[0].rank() == rank) return result;
  Fields shape;
  for (int axis = 0; axis < rank; ++axis) shape.add(axis == 0 ? Scalar(size(result[0])) : index_constant(1));
  return graph::reshape(result, shape, site);
}

} // namespace derived
} // namespace espalier::detail
