// Infers the types of a small language of integers, reals and booleans, and finds the first type error.
#include <espalier/tree_attributes.hpp>
#include <espalier/tree_columns.hpp>

#include <iostream>

namespace es = espalier;
namespace tree = es::tree;

constexpr int integer = 0, real = 1, boolean = 2, wrong = 3;

/// Each node is a character: `+`, `<`, `?` for a condition, or a literal, which is `i`, `r` or `b`.
tree::Nodes types_of(const tree::Tree<std::uint8_t>& program) {
  return tree::bottom_up<int>(program, [&](const tree::Node& node, const tree::Nodes& operands) {
    const auto is = [&](char kind) { return program.column<0>()[node] == kind; };
    // An integer converts to a real, so the common type of numbers is their maximum.
    const auto common = [](const tree::Nodes& types) {
      const auto widest = es::fold(types, integer, es::max);
      return es::cond(widest <= real || es::all(types == boolean), widest, wrong);
    };
    const auto numeric = es::cond(common(operands) <= real, common(operands), wrong);
    const auto chosen = es::cond(operands[0] == boolean, common(es::drop(operands, 1)), wrong);
    const auto literal = es::cond(is('i'), integer, es::cond(is('r'), real, boolean));
    return es::cond(is('+'), numeric,
                    es::cond(is('<'), es::cond(numeric == wrong, wrong, boolean), es::cond(is('?'), chosen, literal)));
  });
}

int main() {
  // Two programs: `i < r ? i : i + r` and `i + (i < b)`.
  const tree::Tree programs(es::use({0, 1, 2, 2, 1, 1, 2, 2, 0, 1, 1, 2, 2}), es::use(std::string("?<iri+ir+i<ib")));
  const tree::Nodes types = types_of(programs);
  const auto has_wrong_operand = es::map(
      programs.children, [&](const tree::Nodes& operands) { return es::any(es::gather(types, operands) == wrong); });
  const auto [of_roots, first_error] =
      es::run(es::compact(types, programs.depth == 0), es::find(types == wrong && !has_wrong_operand));

  constexpr std::array names{"integer", "real", "boolean", "ill-typed"};
  for (const int type : of_roots) std::cout << names.at(static_cast<std::size_t>(type)) << '\n';
  std::cout << "The first error is at node " << first_error << ".\n";
}
