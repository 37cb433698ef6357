#include "derivatives/terms.hpp"

#include <algorithm>
#include <map>

namespace espalier::detail::derivatives {

namespace {

/// The sum of terms whose axes and targets are equal.
Term sum_of_alike(Context& context, Terms terms) {
  std::vector<Term*> all;
  for (Term& term : terms) all.push_back(&term);
  Term sum{.guard = factor_guards(all), .axes = terms[0].axes, .target = terms[0].target, .value = {}};
  for (Term& term : terms) {
    Copier rename = context.substitution(indices_of(term.axes), indices_of(sum.axes));
    term = copied(term, rename);
    term.axes = {};
  }
  const Derivative value = total(context, terms, terms[0].value.type());
  sum.value = value.value;
  sum.has_holes = value.has_holes;
  return sum;
}

} // namespace

// The result is zero at every hole. But it is differentiated as if it were zero only in place of NaN. Otherwise a
// second derivative would be zero wherever a first one happens to be.
Scalar keeping_holes(const Scalar& product, const Scalar& is_hole) {
  return graph::differentiated_as(select(is_hole, product.like(0), product),
                                  {select(product.is_nan() & is_hole, product.like(0), product)});
}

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

std::vector<Addressed> merged(Context& context, const std::vector<Addressed>& terms) {
  std::vector<std::pair<Value, Terms>> groups;
  ValueMap<std::map<std::vector<int>, std::size_t>> places;
  Fields common_indices;
  for (const auto& [primal, term] : terms) {
    const Fields indices = indices_of(term.axes);
    const auto is_in_target = [&](const Value& index) { return context.dependencies.any_uses(term.target, {index}); };
    std::size_t place = groups.size();
    if (is_box(context, term.axes) && std::ranges::all_of(indices, is_in_target)) {
      while (common_indices.size() < indices.size()) common_indices.add(graph::variable({.type = Type::i64}));
      std::vector<int> elements;
      for (const Value& each : context.substitution(indices, common_indices)(extents_of(term.axes) + term.target))
        elements.push_back(context.facts.identity(each));
      place = places[primal].try_emplace(elements, place).first->second;
    }
    if (place == groups.size()) groups.emplace_back(primal, Terms{});
    groups[place].second.push_back(term);
  }
  std::vector<Addressed> joined;
  for (const auto& [primal, group] : groups)
    joined.push_back({.primal = primal, .term = group.size() == 1 ? group[0] : sum_of_alike(context, group)});
  return joined;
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
