#include "optimize/compensate_sums.hpp"

#include "ir/operators.hpp"

#include <cmath>

namespace espalier::detail::ir {

FieldNumbers floating_sums(const Program& program, const Operation& operation) {
  FieldNumbers sums;
  for (std::size_t field = 0; field < operation.elements.size(); ++field) {
    if (adds_floats_plainly(program, operation, field)) sums.push_back(field);
  }
  return sums;
}

// The error of each addition comes from Knuth's two-sum.
Operation with_error_fields(Builder builder, Operation operation, const FieldNumbers& sums) {
  const Id zero = builder.constant(Type::f64, 0);
  Combiner combiner = operation.combiner();
  for (const std::size_t field : sums) {
    const Id total = combiner.left[field];
    const Id term = combiner.right[field];
    const Id sum = combiner.combined[field];
    const Id from_term = builder.minus(sum, total);
    const Id error = builder.plus(builder.minus(total, builder.minus(sum, from_term)), builder.minus(term, from_term));
    const Ids errors = builder.variables({zero, zero});
    operation.elements.push_back(zero);
    combiner.left.push_back(errors[0]);
    combiner.right.push_back(errors[1]);
    combiner.combined.push_back(builder.plus(errors[0], builder.cast(error, Type::f64)));
  }
  operation.set_combiner(std::move(combiner));
  return operation;
}

// The errors are added only if they are finite and not 0. Those of an infinite sum are NaN, and adding 0 would change a
// sum of -0.
Id compensated(Builder builder, Id sum, Id errors) {
  const Id size = builder.apply(Op::abs, {errors});
  const Id counts = builder.both(builder.less(builder.constant(Type::f64, 0), size),
                                 builder.less(size, builder.constant(Type::f64, to_bits(HUGE_VAL))));
  return builder.select(counts, builder.cast(builder.plus(builder.cast(sum, Type::f64), errors), builder[sum].type),
                        sum);
}

} // namespace espalier::detail::ir
