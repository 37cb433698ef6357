#include "optimize/groups/fixed_point_sum.hpp"

#include <limits>
#include <ranges>

namespace espalier::detail::ir {
namespace {

constexpr std::int64_t exponent_bias = 1023, fraction_bits = 52;
constexpr Bits positive_infinity = 1, negative_infinity = 2; // A NaN counts as both.

} // namespace

// A scaled term is below 4, so its first limb takes two bits more than the others, and the sign takes another.
FixedPointSum::FixedPointSum(Builder builder, Type type, Id count)
    : builder_(builder), type_(type),
      limb_bits_(builder.plus(builder.apply(Op::leading_zeros, {builder.at_least(count, 1)}), builder.integer(-3))) {}

Id FixedPointSum::power_of_two(Id biased_exponent) {
  return builder_.cast(builder_.apply(Op::shift_left, {biased_exponent, builder_.integer(fraction_bits)}), Type::f64,
                       Op::bit_cast);
}

Id FixedPointSum::exponent_of(Id largest) {
  const Id field = builder_.apply(Op::shift_right, {largest, builder_.constant(Type::u64, fraction_bits + 1)});
  return builder_.lesser(builder_.at_least(builder_.cast(field, Type::i64), 1),
                         builder_.integer((2 * exponent_bias) - 1));
}

Id FixedPointSum::magnitude(Id term) {
  const Id bits = builder_.cast(builder_.cast(term, Type::f64), Type::u64, Op::bit_cast);
  const Id is_positive = builder_.apply(Op::shift_right, {builder_.negation(bits), builder_.constant(Type::u64, 63)});
  return builder_.either(builder_.plus(bits, bits), is_positive);
}

Id FixedPointSum::infinities(Id term) {
  const Id wide = builder_.cast(term, Type::f64);
  const auto unless = [&](Id holds, Bits flag) {
    return builder_.select(holds, builder_.constant(Type::i32, 0), builder_.constant(Type::i32, flag));
  };
  constexpr double infinity = std::numeric_limits<double>::infinity();
  return builder_.either(unless(builder_.less(wide, real(infinity)), positive_infinity),
                         unless(builder_.less(real(-infinity), wide), negative_infinity));
}

Id FixedPointSum::limb(Id term, Id largest, Id number) {
  const Id radix = power_of_two(builder_.plus(limb_bits_, builder_.integer(exponent_bias)));
  Id rest = builder_.times(builder_.cast(term, Type::f64),
                           power_of_two(builder_.minus(builder_.integer(2 * exponent_bias), exponent_of(largest))));
  Id chosen = real(0);
  for (int k = 0; k < limbs(); ++k) {
    const Id shifted = builder_.times(rest, radix);
    const Id whole = builder_.apply(Op::trunc, {shifted});
    chosen = builder_.select(builder_.equal(number, builder_.integer(k)), whole, chosen);
    rest = builder_.minus(shifted, whole);
  }
  return builder_.cast(chosen, Type::i64);
}

Id FixedPointSum::total(Id largest, Id infinities, const Ids& limbs) {
  const Id inverse_radix = power_of_two(builder_.minus(builder_.integer(exponent_bias), limb_bits_));
  Id sum = real(0);
  for (const Id each : limbs | std::views::reverse)
    sum = builder_.times(builder_.plus(sum, builder_.cast(each, Type::f64)), inverse_radix);
  sum = builder_.times(sum, power_of_two(exponent_of(largest)));
  sum = builder_.select(builder_.cast(largest, Type::boolean), sum, real(-0.));
  using Limits = std::numeric_limits<double>;
  for (const auto& [flags, value] : {std::pair(positive_infinity, Limits::infinity()),
                                     {negative_infinity, -Limits::infinity()},
                                     {positive_infinity | negative_infinity, Limits::quiet_NaN()}})
    sum = builder_.select(builder_.equal(infinities, builder_.constant(Type::i32, flags)), real(value), sum);
  return builder_.cast(sum, type_);
}

} // namespace espalier::detail::ir
