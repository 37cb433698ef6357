// C++ operators on scalars and whole arrays. They take their operands by value, so `auto` is always safe.
#pragma once

#include <espalier/detail/builtin.hpp>

#include <iosfwd>
#include <utility>

namespace espalier {
namespace detail {

template <class A, class B>
concept OperandPair = (Expression<A> || Expression<B>) && Operand<A> && Operand<B>;

} // namespace detail

#define ESPALIER_BINARY(symbol, function, takes, gives)                                                                \
  template <class A, class B>                                                                                          \
    requires detail::OperandPair<A, B>                                                                                 \
  auto operator symbol(A a, B b) {                                                                                     \
    return detail::apply_builtin<detail::Takes::takes, detail::Gives::gives>(detail::function,                         \
                                                                             {"operator" #symbol, {}}, a, b);          \
  }

ESPALIER_BINARY(+, Op::add, number, same)
ESPALIER_BINARY(-, Op::subtract, number, same)
ESPALIER_BINARY(*, Op::multiply, number, same)
ESPALIER_BINARY(/, Op::divide, number, same)
ESPALIER_BINARY(%, Op::modulo, integer, same)
ESPALIER_BINARY(&, Op::bit_and, bits, same)
ESPALIER_BINARY(|, Op::bit_or, bits, same)
ESPALIER_BINARY(^, Op::bit_xor, bits, same)
ESPALIER_BINARY(&&, Composite::logical_and, boolean, same)
ESPALIER_BINARY(||, Composite::logical_or, boolean, same)
ESPALIER_BINARY(==, Op::equal, anything, boolean)
ESPALIER_BINARY(!=, Op::not_equal, anything, boolean)
ESPALIER_BINARY(<, Op::less, ordered, boolean)
ESPALIER_BINARY(<=, Op::less_equal, ordered, boolean)
ESPALIER_BINARY(>, Composite::greater, ordered, boolean)
ESPALIER_BINARY(>=, Composite::greater_equal, ordered, boolean)
#undef ESPALIER_BINARY

template <class A, class B>
  requires detail::OperandPair<A, B>
auto operator<<(A a, B places) {
  return detail::apply_counted<detail::Takes::integer>(detail::Op::shift_left, {"operator<<", {}}, a, places);
}

template <class A, class B>
  requires detail::OperandPair<A, B>
auto operator>>(A a, B places) {
  return detail::apply_counted<detail::Takes::integer>(detail::Op::shift_right, {"operator>>", {}}, a, places);
}

template <detail::Expression A> std::ostream& operator<<(std::ostream& out, const A& /*expression*/) {
  static_assert(detail::never<A>, "espalier: an expression is not yet computed; write std::cout << es::run(e), or "
                                  "inside a function, es::print(x)");
  return out;
}

template <detail::Expression A> auto operator-(A a) {
  return detail::apply_builtin<detail::Takes::number, detail::Gives::same>(detail::Op::negate, {"operator-", {}}, a);
}

template <detail::Expression A> auto operator~(A a) {
  return detail::apply_builtin<detail::Takes::bits, detail::Gives::same>(detail::Op::bit_not, {"operator~", {}}, a);
}

template <detail::Expression A> auto operator!(A a) {
  return detail::apply_builtin<detail::Takes::boolean, detail::Gives::same>(detail::Op::bit_not, {"operator!", {}}, a);
}

template <detail::Expression A> A operator+(A a) { return a; }

// These give the variable a new expression; no array changes.
template <class T> Exp<T>& operator++(Exp<T>& a) { return a = a + 1; }
template <class T> Exp<T>& operator--(Exp<T>& a) { return a = a - 1; }
template <class T> Exp<T> operator++(Exp<T>& a, int) { return std::exchange(a, a + 1); }
template <class T> Exp<T> operator--(Exp<T>& a, int) { return std::exchange(a, a - 1); }
template <detail::Expression A, detail::Operand B> A& operator+=(A& a, B b) { return a = a + std::move(b); }
template <detail::Expression A, detail::Operand B> A& operator-=(A& a, B b) { return a = a - std::move(b); }
template <detail::Expression A, detail::Operand B> A& operator*=(A& a, B b) { return a = a * std::move(b); }
template <detail::Expression A, detail::Operand B> A& operator/=(A& a, B b) { return a = a / std::move(b); }
template <detail::Expression A, detail::Operand B> A& operator%=(A& a, B b) { return a = a % std::move(b); }
template <detail::Expression A, detail::Operand B> A& operator&=(A& a, B b) { return a = a & std::move(b); }
template <detail::Expression A, detail::Operand B> A& operator|=(A& a, B b) { return a = a | std::move(b); }
template <detail::Expression A, detail::Operand B> A& operator^=(A& a, B b) { return a = a ^ std::move(b); }
template <detail::Expression A, detail::Operand B> A& operator<<=(A& a, B b) { return a = a << std::move(b); }
template <detail::Expression A, detail::Operand B> A& operator>>=(A& a, B b) { return a = a >> std::move(b); }

} // namespace espalier
