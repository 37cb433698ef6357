// How productions are written. This one makes a vector of two vectors, is chosen with the weight 3, and is as long as
// both together:
//
//   rules.add<Vec, Vec, Vec>(3, CODE(es::concat(a, b)), {.size = EXTENTS(a[0] + b[0])});
//
// The code is both run and printed, so a printed program is the one that ran. It must name its operands `a` to `d`, and
// use those names for nothing else. A leaf falls back on the first production of its type that can be made of plain
// variables.
#pragma once

#include "random/types.hpp"

#include <algorithm>

namespace random_programs {

/// A C++ `int` in a range.
template <int Low, int High> struct Number {};
/// A side of a condition.
template <class T> struct Side {};
/// A function that is called for each element or row of `Traits::over`.
template <class Signature> struct Each {};
/// A function that is called once, on a value that is an element, a row or the whole of `Traits::over`.
template <class Signature> struct Once {};
/// A function of a loop's state, which starts as the operand `a`. The loop takes at most three steps.
template <class Signature> struct Step {};

template <class T> struct Operand {
  static Hole hole() { return {.role = Role::value, .type = &type_of<T>}; }
  static const T& from(const std::any& value) { return *std::any_cast<T>(&value); }
};

template <class T> struct Operand<Side<T>> : Operand<T> {
  static Hole hole() { return {.role = Role::side, .type = &type_of<T>}; }
};

template <int Low, int High> struct Operand<Number<Low, High>> {
  static Hole hole() { return {.role = Role::number, .low = Low, .high = High}; }
  static int from(const std::any& value) { return std::any_cast<int>(value); }
};

template <class R, class... P> struct TypedFunction {
  const Function* function;
  R operator()(const P&... arguments) const { return std::any_cast<R>((*function)({std::any(arguments)...})); }
};

template <Role Kind, class R, class... P> struct FunctionOperand {
  static Hole hole() { return {.role = Kind, .type = &type_of<R>, .parameters = {&type_of<P>...}}; }
  static TypedFunction<R, P...> from(const std::any& value) { return {std::any_cast<Function>(&value)}; }
};
template <class R, class... P> struct Operand<Each<R(P...)>> : FunctionOperand<Role::each, R, P...> {};
template <class R, class... P> struct Operand<Once<R(P...)>> : FunctionOperand<Role::once, R, P...> {};
template <class R, class... P> struct Operand<Step<R(P...)>> : FunctionOperand<Role::step, R, P...> {};

template <class Result, class Code, class... Holes> std::any build_production(const Values& operands) {
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    const Result result = Code{}(Operand<Holes>::from(operands[K])...);
    return std::any(result);
  }(std::index_sequence_for<Holes...>{});
}

struct Rules {
  template <class Result, class... Holes, class Code>
  void add(int weight, const char* text, Code /*code*/, const Traits& traits = {}) {
    productions.push_back({&type_of<Result>,
                           {Operand<Holes>::hole()...},
                           weight,
                           text,
                           &build_production<Result, Code, Holes...>,
                           traits});
  }

  std::vector<Production> productions;
};

void add_scalar_rules(Rules& rules);
void add_array_rules(Rules& rules);
void add_row_rules(Rules& rules);
void add_tuple_rules(Rules& rules);
void add_control_rules(Rules& rules);
void add_dense_rules(Rules& rules);
void add_tree_rules(Rules& rules);
void add_derivative_rules(Rules& rules);

} // namespace random_programs

#define CODE(...)                                                                                                      \
  #__VA_ARGS__, []<class First = int, class Second = int, class Third = int, class Fourth = int>(                      \
                    [[maybe_unused]] const First& a = 0, [[maybe_unused]] const Second& b = 0,                         \
                    [[maybe_unused]] const Third& c = 0, [[maybe_unused]] const Fourth& d = 0) { return __VA_ARGS__; }

#define EXTENTS(...)                                                                                                   \
  []([[maybe_unused]] const Extents& a, [[maybe_unused]] const Extents& b, [[maybe_unused]] const Extents& c,          \
     [[maybe_unused]] const Extents& d) { return Extents{__VA_ARGS__}; }
