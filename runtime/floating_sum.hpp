// Sums of floating numbers that the runtime keeps for scatters.
#pragma once

#include "plan.hpp"

#include <cmath>

namespace espalier::detail {

/// Whether a scatter adds floating numbers to this output. No other operator has -0 as its identity.
inline bool is_floating_sum(const step::Output& output) {
  return output.size == step::Output::Size::source && is_floating(output.type) &&
         output.identity == (output.type == Type::f32 ? to_bits(-0.F) : to_bits(-0.));
}

/// How many `double`s hold a sum at twice the precision of its type: a total, and for `double` its rounding errors.
constexpr int wide_parts(Type type) { return type == Type::f32 ? 1 : 2; }

/// A sum at about twice the precision of a `double`.
struct WideSum {
  double total = -0.;
  double errors = 0;

  void add(double value) {
    const double sum = total + value;
    errors += value - (sum - total);
    total = sum;
  }

  /// Adds the sum to one element of an array of `float` or `double`.
  void add_to(Type type, void* array, std::int64_t position) const {
    const auto onto = [&](double old) {
      return errors != 0 && std::isfinite(errors) ? old + total + errors : old + total;
    };
    if (type == Type::f32) {
      float& element = static_cast<float*>(array)[position];
      element = static_cast<float>(onto(element));
    } else {
      double& element = static_cast<double*>(array)[position];
      element = onto(element);
    }
  }
};

} // namespace espalier::detail
