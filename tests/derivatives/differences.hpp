// Compares derivatives with central differences.
#pragma once

#include "support/configurations.hpp"

using Doubles = std::vector<double>;
using Real = es::Exp<double>;
using Reals = es::Vector<double>;
using RealFunction = std::function<Reals(const Reals&)>;

/// Repeatable numbers from 0.5 to 1.5, no two of which are close.
Doubles distinct_reals(int count, unsigned seed = 1);

/// Checks `jvp` and `vjp` of `f` at `x` on every engine, and a second derivative on the interpreter. The differences
/// are taken on the interpreter.
void check_at(const Doubles& x, const RealFunction& f, Here here = Here::current());

/// The same at 12 numbers, for a function that gives a scalar, an array or rows.
template <class F> void check_derivative(F f, Here here = Here::current()) {
  const auto as_vector = [&](const Reals& x) -> Reals {
    const auto y = f(x);
    if constexpr (es::detail::is_exp<std::remove_const_t<decltype(y)>>) {
      return es::fill(1, y);
    } else if constexpr (es::detail::is_array<typename decltype(y)::value_type>) {
      return es::concat(y);
    } else {
      return es::flatten(y);
    }
  };
  check_at(distinct_reals(12), as_vector, here);
}

inline es::Matrix<double> three_by_four(const Reals& x) { return es::reshape(x, {3, 4}); }
inline es::Vector<Reals> ragged(const Reals& x) { return es::unconcat(x, es::use({3, 0, 1, 6, 2})); }
inline constexpr auto squared = [](const auto& x) { return x * x; };
inline Real dot_of(const Reals& a, const Reals& b) { return es::sum(a * b); }
