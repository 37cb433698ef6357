// Programs that are both timed on a GPU and, in the tests, judged by their assembled code.
#pragma once

#include <espalier/espalier.hpp>
#include <espalier/tree_rules.hpp>

namespace gpu_programs {

namespace es = espalier;
using Floats = es::Vector<float>;
using Grid = es::Matrix<float>;
using Ints = es::Vector<std::int32_t>;

inline Grid jacobi(const Grid& first) {
  return es::iterate(32, first, [](const Grid& grid) {
    return es::stencil(grid, es::boundary::clamp,
                       [](auto at) { return 0.25F * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1)); });
  });
}

inline Grid product(const Grid& a, const Grid& b) { return es::matmul(a, b); }

inline Grid jacobi_gradient(const Grid& first) {
  return es::grad(first, [](const Grid& grid) { return es::sum(es::pow(jacobi(grid), 2)); });
}

/// This is the transpose of `a` times `b`.
inline Grid product_gradient(const Grid& a, const Grid& b) {
  return std::get<1>(es::vjp(b, b, [&](const Grid& right) { return product(a, right); }));
}

/// The largest fall from an earlier peak, in each ragged row.
inline Floats drawdowns(const Floats& values, const es::Vector<std::int64_t>& offsets) {
  return es::map(es::from_offsets(values, offsets),
                 [](const Floats& row) { return es::fold(es::scan(row, es::max) - row, 0.F, es::max); });
}

/// Folds the constants of a forest whose trees are all `(+ a (+ b c))`.
inline es::Vector<std::int64_t> folded_sums(const Ints& values) {
  namespace tree = es::tree;
  tree::Symbols symbols;
  const auto rules = tree::read_rules({"folding", "(=> (+ ?a ?b) (?= (+ ?a ?b)))"}, symbols);
  const Ints place = es::iota<std::int32_t>(values.size() / 5 * 5) % 5;
  const auto is_sum = place == 0 || place == 2;
  const tree::Tree given((place + 1) / 2, es::cond(is_sum, symbols.intern("+"), tree::integer_label),
                         es::cast<std::int64_t>(es::cond(is_sum, 0, es::take(values, place.size()))));
  return tree::rewrite(given, rules).column<1>();
}

inline Grid column_scan(const Grid& grid) { return es::scan(grid, std::plus{}, es::Axis{0}); }

inline Floats largest_at(const Ints& places, const Floats& values) {
  return es::scatter(es::fill(1 << 20, 0.F), places, values, es::max);
}

inline Floats sums_by_key(const Ints& keys, const Floats& values) {
  return es::key(keys, values, [](auto, const Floats& group) { return es::sum(group); });
}

} // namespace gpu_programs
