// The value of a fold or scan in generated code, which has several fields, and operations on all of them at once.
#pragma once

#include "codegen/builder.hpp"

namespace espalier::detail::codegen {

/// The fields of a partial result, and then its "not empty" flag if it has one.
using Total = std::vector<Lanes>;

inline Total select(Builder& builder, Lanes condition, const Total& a, const Total& b) {
  Total chosen;
  for (std::size_t k = 0; k < a.size(); ++k) chosen.push_back(builder.select(condition, a[k], b[k]));
  return chosen;
}

inline Total lane_of(Builder& builder, Total total, int number) {
  for (Lanes& field : total) field = builder.lane(field, builder.integer(number));
  return total;
}

inline std::vector<Variable> variables_for(Builder& builder, const Total& first, int lanes = 1) {
  std::vector<Variable> made;
  for (const Lanes field : first) made.push_back(builder.variable(field, lanes));
  return made;
}

inline Total get(Builder& builder, const std::vector<Variable>& variables) {
  Total total;
  for (const Variable& variable : variables) total.push_back(builder.get(variable));
  return total;
}

inline void set(Builder& builder, const std::vector<Variable>& variables, const Total& total) {
  for (std::size_t k = 0; k < total.size(); ++k) builder.set(variables[k], total[k]);
}

} // namespace espalier::detail::codegen
