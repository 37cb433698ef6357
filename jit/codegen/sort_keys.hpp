// The order of floating keys, in generated code. runtime/sort_keys.hpp defines it.
#pragma once

#include "codegen/builder.hpp"

namespace espalier::detail::codegen {

/// Takes the bits of a floating number, as an unsigned integer, and gives the integer that sorts as the number does.
inline Lanes floating_word(Builder& builder, Lanes bits) {
  const Lanes sign = builder.constant(bits.type, Bits{1} << (width_of(bits.type) - 1));
  const Lanes number = builder.reinterpret(bits, bits.type == Type::u32 ? Type::f32 : Type::f64);
  const Lanes word =
      builder.select(builder.less(bits, sign), builder.plus(bits, sign), builder.apply(Op::negate, bits));
  return builder.select(builder.equal(number, number), word,
                        builder.apply(Op::bit_not, builder.constant(bits.type, 0)));
}

} // namespace espalier::detail::codegen
