// Arithmetic syntax for the derived operations. A C++ number in such an expression becomes a constant, which is part of
// the program's structure. Unlike a user's literal, it gets no slot and cannot vary between runs.
#pragma once

#include "node.hpp"

#include <espalier/detail/derived.hpp>

namespace espalier::detail {

class Scalar {
public:
  Scalar(Value value) : value_(std::move(value)) {}
  operator const Value&() const { return value_; }
  [[nodiscard]] Type type() const { return value_.type(); }

  /// Makes a constant of this scalar's type.
  template <class T> [[nodiscard]] Scalar like(T number) const {
    return graph::constant(type(), with_type(type(), [&]<class U>(U) { return to_bits(static_cast<U>(number)); }));
  }
  [[nodiscard]] Scalar like(const Scalar& other) const { return other; }
  [[nodiscard]] Scalar like(const Value& other) const { return other; }
  [[nodiscard]] Scalar as(Type type) const { return graph::convert(value_, type); }
  [[nodiscard]] Scalar bits_as(Type type) const { return graph::bit_cast(value_, type); }

  [[nodiscard]] Scalar apply(Op op) const { return graph::apply(op, {value_}); }
  template <class T> [[nodiscard]] Scalar apply(Op op, const T& other, Site site = {}) const {
    return graph::apply(op, {value_, like(other)}, site);
  }

  Scalar operator-() const { return apply(Op::negate); }
  Scalar operator~() const { return apply(Op::bit_not); }
  Scalar operator+(const auto& other) const { return apply(Op::add, other); }
  Scalar operator-(const auto& other) const { return apply(Op::subtract, other); }
  Scalar operator*(const auto& other) const { return apply(Op::multiply, other); }
  Scalar operator/(const auto& other) const { return apply(Op::divide, other); }
  Scalar operator&(const auto& other) const { return apply(Op::bit_and, other); }
  Scalar operator|(const auto& other) const { return apply(Op::bit_or, other); }
  Scalar operator^(const auto& other) const { return apply(Op::bit_xor, other); }
  Scalar operator<<(const auto& other) const { return apply(Op::shift_left, other); }
  Scalar operator>>(const auto& other) const { return apply(Op::shift_right, other); }
  Scalar operator<(const auto& other) const { return apply(Op::less, other); }
  Scalar operator>(const auto& other) const { return like(other) < *this; }
  [[nodiscard]] Scalar equals(const auto& other) const { return apply(Op::equal, other); }
  [[nodiscard]] Scalar min(const auto& other) const { return apply(Op::min, other); }
  [[nodiscard]] Scalar max(const auto& other) const { return apply(Op::max, other); }
  [[nodiscard]] Scalar is_nan() const { return apply(Op::not_equal, *this); }

private:
  Value value_;
};

inline Scalar index_constant(std::int64_t value) { return graph::constant(Type::i64, to_bits(value)); }
inline Scalar truth_constant(bool value) { return graph::constant(Type::boolean, to_bits(value)); }

/// Unlike `cond`, this evaluates both sides and keeps their failures, so the optimizer need not track which side a
/// failure came from.
inline Scalar select(const Scalar& condition, const Scalar& if_true, const Scalar& if_false) {
  return graph::apply(Op::select, {condition, if_true, if_false});
}

inline Fields select_fields(const Scalar& condition, const Fields& if_true, const Fields& if_false) {
  Fields chosen;
  for (std::size_t k = 0; k < if_true.size(); ++k) chosen.add(select(condition, if_true[k], if_false[k]));
  return chosen;
}

/// Applies `function` to each field.
template <class Function> Fields with_each(const Fields& fields, const Function& function) {
  Fields results;
  for (const Value& field : fields) results.add(function(field));
  return results;
}

inline Fields widened_indices(const Fields& integers) {
  return with_each(integers, [](const Scalar& integer) { return integer.as(Type::i64); });
}

inline Scalar row_major_position(const Fields& indices, const Fields& shape) {
  Scalar position = index_constant(0);
  for (std::size_t axis = 0; axis < indices.size(); ++axis) position = (position * shape[axis]) + indices[axis];
  return position;
}

/// The indices at a row-major position.
inline Fields unraveled(Scalar position, const Fields& shape) {
  Fields indices = shape;
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    const Scalar extent = Scalar(shape[axis]).max(1);
    indices[axis] = position.apply(Op::modulo, extent);
    position = position / extent;
  }
  if (!shape.empty()) indices[0] = position;
  return indices;
}

inline Fields read_leniently(const Fields& vector, const Value& position) {
  return graph::read(vector, {position}, Bounds::lenient);
}

/// The operator `+` on elements that are one integer.
inline Combiner integer_addition() {
  static constexpr auto add = [](const Fields& both) { return Fields{Scalar(both[0]) + both[1]}; };
  return {.function = add, .commutative = true};
}

/// The fields of a real or complex scalar, in the domain's type.
Fields convert_to(Domain domain, const Fields& scalar);
/// Converts each element of an array likewise.
Fields convert_each_to(Domain domain, const Fields& array, Site site);
/// Applies a function to scalars.
Fields apply_to_scalars(Builtin function, Domain domain, std::vector<Fields> operands, Site site);
Fields apply_to_reals(Builtin function, const Fields& operands, Site site);
/// A complex operand has two fields, and a real operand has one.
Fields apply_to_complex(Builtin function, const std::vector<Fields>& operands);

} // namespace espalier::detail
