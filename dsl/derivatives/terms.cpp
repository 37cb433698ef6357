#include "derivatives/terms.hpp"

#include <algorithm>

namespace espalier::detail::derivatives {

Term whole_term(Context& context, const Value& primal, const Derivative& cotangent) {
  if (!primal.is_array()) return term_of(cotangent);
  const OpenAxes axes = all_axes_of(context, primal);
  return {.axes = axes,
          .target = indices_of(axes),
          .value = element_on(context, cotangent.value, axes),
          .has_holes = cotangent.has_holes,
          .whole = cotangent.value};
}

Fields parts_of(const Term& term) {
  return tests_in(term.guard) + extents_of(term.axes) + tests_in(term.mask) + term.target + Fields{term.value};
}

Term with_parts(Term term, const Fields& parts) {
  std::size_t next = 0;
  for (Condition& condition : term.guard) condition.test = parts[next++];
  for (OpenAxis& axis : term.axes) axis.extent = parts[next++];
  for (Condition& condition : term.mask) condition.test = parts[next++];
  term.target = parts.slice(next, term.target.size());
  term.value = parts[parts.size() - 1];
  term.whole.reset();
  return term;
}

Guard factor_guards(const std::vector<Term*>& terms) {
  std::vector<Guard> guards;
  for (const Term* term : terms) guards.push_back(term->guard);
  const auto common = static_cast<std::ptrdiff_t>(common_length(guards));
  for (Term* term : terms) term->guard.erase(term->guard.begin(), term->guard.begin() + common);
  return any_of(std::move(guards));
}

Guard reach_of(Context& context, const Term& term) {
  if (term.whole) return {};
  if (!is_box(context, term.axes) || context.dependencies.any_uses(tests_in(term.mask), indices_of(term.axes)))
    return {{.test = sum_over(context, term.axes, truth_of(term.mask))}};
  Guard reach;
  for (const OpenAxis& axis : term.axes) {
    if (context.facts.number(axis.extent).value_or(0) <= 0) reach.push_back({.test = Scalar(axis.extent) > 0});
  }
  return reach + term.mask;
}

// One summed axis keeps its place among the others, as it does in `matmul`.
Term reduced(Context& context, const Term& term) {
  OpenAxes kept;
  OpenAxes summed;
  int summed_axis = 0;
  for (std::size_t k = term.axes.size(); k-- > 0;) {
    const bool is_kept = context.dependencies.any_uses(term.target + extents_of(kept), {term.axes[k].index});
    (is_kept ? kept : summed).insert((is_kept ? kept : summed).begin(), term.axes[k]);
    if (!is_kept) summed_axis = static_cast<int>(k);
  }
  if (summed.empty() || !is_box(context, kept)) return term;
  const Value summand = where(term.mask, term.value);
  const Value sums = summed.size() == 1 && is_box(context, term.axes)
                         ? sum_along(tabulate(context, term.axes, {summand})[0], summed_axis, context.site)
                         : tabulate(context, kept, {sum_over(context, summed, summand)})[0];
  return {.guard = term.guard,
          .axes = kept,
          .target = term.target,
          .value = element_at(sums, indices_of(kept), Bounds::trusted),
          .has_holes = term.has_holes || !term.mask.empty()};
}

Derivative total(Context& context, const Terms& terms, Type type) {
  std::optional<Scalar> sum;
  for (const Term& term : terms) {
    const Scalar more = where(term.guard, sum_over(context, term.axes, where(term.mask, term.value)));
    sum = sum ? *sum + more : more;
  }
  const auto is_everywhere = [](const Term& term) {
    return !term.has_holes && term.guard.empty() && term.mask.empty();
  };
  return {.value = sum.value_or(zero_of(type)), .has_holes = std::ranges::none_of(terms, is_everywhere)};
}

} // namespace espalier::detail::derivatives
