#include "random/rules/notation.hpp"

#include <algorithm>

namespace random_programs {

bool Production::is_constant() const {
  return std::ranges::all_of(holes, [](const Hole& hole) { return hole.role == Role::number; });
}

bool Production::is_operation() const {
  const bool is_operator = type == &type_of<Operator> || type == &type_of<Commuting>;
  return !is_constant() && !is_operator && !text.starts_with("std::tuple{");
}

const Grammar& grammar() {
  static const Grammar whole = [] {
    Rules rules;
    add_scalar_rules(rules);
    add_array_rules(rules);
    add_row_rules(rules);
    add_tuple_rules(rules);
    add_control_rules(rules);
    add_dense_rules(rules);
    add_tree_rules(rules);
    add_derivative_rules(rules);
    Grammar made{.productions = std::move(rules.productions), .types = {}, .inputs = {}, .results = {}};
    for (const Production& each : made.productions) {
      if (std::ranges::count(made.types, each.type) == 0) made.types.push_back(each.type);
    }
    made.inputs = {{"n", &type_of<Int>},  {"u", &type_of<Vec>},  {"v", &type_of<Vec>}, {"m", &type_of<Mat>},
                   {"r", &type_of<Rows>}, {"s", &type_of<Rows>}, {"p", &type_of<Dots>}};
    for_each_result_type([&]<class T>(std::type_identity<T>, std::size_t weight) {
      made.results.insert(made.results.end(), weight, &type_of<T>);
    });
    return made;
  }();
  return whole;
}

} // namespace random_programs
