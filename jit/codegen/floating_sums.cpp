#include "codegen/floating_sums.hpp"

#include "floating_sum.hpp"

#include <limits>

namespace espalier::detail::codegen {
namespace {

/// The rounding error of `total + value`, which is exact if `total` is the larger. Otherwise it is off by no more than
/// a rounding error of `value` itself.
Lanes error_of_smaller(Builder& builder, Lanes total, Lanes value) {
  return builder.minus(value, builder.minus(builder.plus(total, value), total));
}

Lanes floating_constant(Builder& builder, Type type, double value) {
  return builder.constant(type, type == Type::f32 ? to_bits(static_cast<float>(value)) : to_bits(value));
}

} // namespace

// This is Knuth's two-sum.
Lanes rounding_error(Builder& builder, Lanes a, Lanes b) {
  const Lanes sum = builder.plus(a, b);
  const Lanes from_b = builder.minus(sum, a);
  const Lanes error = builder.plus(builder.minus(a, builder.minus(sum, from_b)), builder.minus(b, from_b));
  return builder.select(builder.less(builder.apply(Op::abs, error), builder.apply(Op::abs, sum)), error,
                        floating_constant(builder, a.type, -0.));
}

void add_to_wide_cell(Builder& builder, Pointer cells, Lanes at, Lanes value, const AddToElement& add) {
  if (wide_parts(value.type) == 1) {
    add(cells, at, builder.convert(value, Type::f64));
    return;
  }
  const Lanes first = builder.plus(at, at);
  const Lanes error = error_of_smaller(builder, add(cells, first, value), value);
  add(cells, builder.plus(first, 1), error);
}

// Scaling the error up, and not the value down, makes no subnormal numbers, which are slow.
RoundingError error_of_update(Builder& builder, Lanes total, Lanes value) {
  const double epsilon =
      value.type == Type::f32 ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
  const Lanes gain = floating_constant(builder, value.type, 2 / (epsilon * longest_plain_sum));
  const Lanes error = error_of_smaller(builder, total, value);
  const Lanes size = builder.apply(Op::abs, error);
  return {.size = error,
          .matters = builder.both(builder.less(builder.apply(Op::abs, value), builder.times(size, gain)),
                                  builder.less(size, floating_constant(builder, value.type, HUGE_VAL)))};
}

} // namespace espalier::detail::codegen
