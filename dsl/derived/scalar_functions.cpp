// Applies a built-in function to scalars. It converts them to the function's domain, does comparisons itself, and
// dispatches the rest to the real or the complex functions.
#include "derived/scalar.hpp"

namespace espalier::detail {
namespace {

/// Compares two tuples in lexicographic order.
Scalar compare(Op op, const Fields& a, const Fields& b) {
  const std::size_t last = a.size() - 1;
  Scalar result = Scalar(a[last]).apply(op, b[last]);
  for (std::size_t k = last; k-- > 0;) {
    result = select(Scalar(a[k]).equals(b[k]), result,
                    op == Op::equal || op == Op::not_equal ? result.like(op == Op::not_equal) : Scalar(a[k]) < b[k]);
  }
  return result;
}

} // namespace

Fields convert_to(Domain domain, const Fields& scalar) {
  if (domain.form == Domain::Form::tuple) return scalar;
  Fields converted;
  for (const Value& field : scalar) converted.add(graph::convert(field, domain.type));
  if (domain.form == Domain::Form::complex && scalar.size() == 1) converted.add(graph::constant(domain.type, 0));
  return converted;
}

Fields apply_to_scalars(Builtin function, Domain domain, std::vector<Fields> operands, Site site) {
  if (domain.form == Domain::Form::complex && !is_predicate(function.op)) {
    for (Fields& operand : operands)
      operand = with_each(operand, [&](const Scalar& part) { return part.as(domain.type); });
    return apply_to_complex(function, operands);
  }
  for (std::size_t k = 0; k < operands.size(); ++k) {
    if (k == 0 || !function.takes_count()) operands[k] = convert_to(domain, operands[k]);
  }
  if (function.composite == Composite::identity) return operands[0];
  if (function.composite == Composite::greater) return {compare(Op::less, operands[1], operands[0])};
  if (function.composite == Composite::greater_equal) return {compare(Op::less_equal, operands[1], operands[0])};
  if (is_predicate(function.op)) return {compare(function.op, operands[0], operands[1])};
  if (domain.form == Domain::Form::tuple) {
    const std::size_t first = function.op == Op::min ? 1 : 0;
    return select_fields(compare(Op::less, operands[first], operands[1 - first]), operands[1], operands[0]);
  }
  Fields reals;
  for (const Fields& operand : operands) reals.append(operand);
  return apply_to_reals(function, reals, site);
}

} // namespace espalier::detail
