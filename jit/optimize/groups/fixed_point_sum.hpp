// Adds floating numbers as integers, so that atomic updates give the same bits in any order. This is the idea of
// reproducible summation (Demmel and Nguyen, 2013).
//
// A first pass finds the largest *magnitude* of each sum's terms. A second scales each term by that, cuts it into
// *limbs* that leave room for all the carries, and adds those. What lies below the last limb is dropped, and is far
// less than the rounding error of a plain sum.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

class FixedPointSum {
public:
  /// For at most `count` terms of this type.
  FixedPointSum(Builder builder, Type type, Id count);

  [[nodiscard]] int limbs() const { return type_ == Type::f32 ? 2 : 3; }

  /// A `uint64_t` that orders terms by their magnitude. Only -0 has 0.
  Id magnitude(Id term);
  /// An `int32_t` that is 0 for a finite term. Those of all terms are joined by `|`.
  Id infinities(Id term);
  /// The `int64_t` that a term adds to one limb.
  Id limb(Id term, Id largest, Id number);
  Id total(Id largest, Id infinities, const Ids& limbs);

private:
  Id real(double value) { return builder_.constant(Type::f64, to_bits(value)); }
  /// The `double` that has this exponent field, and no fraction.
  Id power_of_two(Id biased_exponent);
  /// The exponent field of the largest term, within the range where its inverse is a normal number too.
  Id exponent_of(Id largest);

  Builder builder_;
  Type type_;
  Id limb_bits_;
};

} // namespace espalier::detail::ir
