#include "derivatives/cotangents.hpp"

#include "derivatives/inversion.hpp"
#include "derivatives/prepare.hpp"

#include <algorithm>

namespace espalier::detail::derivatives {
namespace {

/// Where an element of a nested array is in its concatenation, and whether it exists.
std::pair<Fields, Scalar> place_in_concat(Context& context, const Value& nested, const Fields& indices) {
  const Fields outer_shape = context.facts.shape(nested);
  const Fields outer = indices.slice(0, outer_shape.size());
  const Fields row_shape = context.facts.shape(element_at(nested, outer, Bounds::lenient));
  const Fields inner = indices.slice(outer.size(), row_shape.size());
  const Scalar start =
      read_leniently({graph::offsets(nested, context.site)}, row_major_position(outer, outer_shape))[0];
  return {Fields{start + row_major_position(inner, row_shape)} + indices.from(outer.size() + inner.size()),
          is_inside(outer + inner, outer_shape + row_shape)};
}

/// Whether each axis of a term is an index of its target, apart from a shift.
bool adds_to_each_element_once(Context& context, const Term& term) {
  const Fields indices = indices_of(term.axes);
  const auto is_in_target = [&](const Value& axis) {
    return std::ranges::any_of(term.target, [&](Value index) {
      while (index.node().kind == Kind::apply && index.node().op == Op::add) {
        const Fields sides = index.node().operands;
        const std::size_t moving = context.uses(sides[0], indices) ? 0 : 1;
        if (context.uses(sides[1 - moving], indices)) return false;
        index = sides[moving];
      }
      return is_same(index, axis);
    });
  };
  return is_box(context, term.axes) && std::ranges::all_of(indices, is_in_target);
}

/// Adds a term within the scatter that made `base`, if that overwrites the same elements. A step that reads a row and
/// then replaces it has such an adjoint.
std::optional<Value> added_within(Context& context, const Value& base, const Term& term) {
  const Node& node = base.node();
  if (node.kind != Kind::scatter || node.bounds == Bounds::checked || node.outputs.size() != 1 || !term.guard.empty())
    return std::nullopt;
  const Fields space = node.operands.from(1);
  const auto may_match = [&](const Value& a, const Value& b) { return context.facts.match(a, b) != Match::unknown; };
  if (!std::ranges::equal(space, extents_of(term.axes), may_match)) return std::nullopt;
  Copier at_scatter = with_lenient_reads(context, indices_of(term.axes), node.variables);
  const Term own = copied(term, at_scatter);
  const Fields target = node.body.slice(1, own.target.size());
  const auto is_equal = [&](const Value& a, const Value& b) { return context.facts.match(a, b) == Match::exact; };
  if (!std::ranges::equal(target, own.target, is_equal)) return std::nullopt;
  const Value& destination = node.operands[0];
  const Scalar old = graph::cond(node.body[0], node.body.from(1 + target.size()),
                                 {element_at(destination, target, Bounds::lenient)}, {})[0];
  const Guard mask = Guard{{.test = is_inside(node.variables, extents_of(own.axes))}} + own.mask;
  const Fields update =
      Fields{is_inside(target, context.facts.shape(base))} + target + Fields{old + where(mask, own.value)};
  const auto update_at = [&](const Fields& at) { return context.substitution(node.variables, at)(update); };
  return graph::overwrite_part({destination}, space, update_at, context.site)[0];
}

/// Whether a term's target is read from an array, at places that change with its axes.
bool follows_data(Context& context, const Term& term) {
  const auto reads = [](const Value& part) { return part.node().kind == Kind::read && !part.is_array(); };
  const auto changes = [&](const Value& part) {
    return part.node().kind != Kind::extent && context.uses(part, indices_of(term.axes));
  };
  return std::ranges::any_of(post_order(term.target, changes), reads);
}

/// Whether a term with axes may read the state of a loop, of which `base` is a later version. Its values must then be
/// stored on their own, so that they can be computed before that state is overwritten.
bool reads_earlier_version(Context& context, const Value& base, const Term& term) {
  Value first = base;
  while (is_one_of(first.node().kind, Kind::scatter, Kind::cond))
    first = first.node().operands[first.node().kind == Kind::cond ? 1 : first.output()];
  const auto is_read_state = [&](const Node* variable) {
    return variable->kind == Kind::variable && !variable->is_parameter && variable->outputs[0].rank == base.rank() &&
           context.uses(term.value, {output_of(*variable, 0)});
  };
  return !term.axes.empty() && !is_same(first, base) &&
         std::ranges::any_of(context.dependencies.of(first), is_read_state);
}

/// Carries out a term on a flat array.
Value scattered(Context& context, const Value& base, Term term) {
  const bool is_injective = adds_to_each_element_once(context, term);
  if (const std::optional<Value> sum = is_injective ? added_within(context, base, term) : std::nullopt) return *sum;
  const bool is_repeatable = !term.axes.empty() && !follows_data(context, term);
  term.mask.push_back({.test = is_inside(term.target, context.facts.shape(base))});
  if (term.axes.empty()) term.mask = std::exchange(term.guard, {}) + term.mask;
  for (OpenAxis& axis : term.axes) axis.extent = where(term.guard, axis.extent);
  if (is_injective && reads_earlier_version(context, base, term)) {
    const Fields values =
        graph::materialize(tabulate(context, term.axes, {where(term.mask, term.value)}), context.site);
    term.value = element_at(values[0], indices_of(term.axes), Bounds::trusted);
  }
  // An overwriting scatter runs in vectors, and a loop of single ones is one kernel.
  if (is_injective) term.value = Scalar(element_at(base, term.target, Bounds::lenient)) + term.value;
  Fields update = Fields{truth_of(term.mask)} + term.target + Fields{term.value};
  if (!is_box(context, term.axes)) {
    for (std::size_t k = 1; k < update.size(); ++k) update[k] = where({{.test = update[0]}}, update[k]);
    Fields vectors = tabulate(context, term.axes, update);
    while (vectors[0].is_nested()) vectors = graph::concat(vectors, context.site);
    term.axes = axes_over(graph::shape(vectors[0]));
    update = graph::read(vectors, indices_of(term.axes), Bounds::trusted);
  }
  const Combiner add = addition();
  const auto update_at = [&](const Fields& at) { return context.substitution(indices_of(term.axes), at)(update); };
  if (is_injective) return graph::overwrite_part({base}, extents_of(term.axes), update_at, context.site)[0];
  Value sum = graph::scatter({base}, extents_of(term.axes), update_at, &add, context.site)[0];
  editable(sum.node()).repeatable = is_repeatable;
  return sum;
}

/// One term that has the sum of terms which cannot be inverted.
Term scattered_together(Context& context, const Value& array, Terms terms) {
  if (!array.is_nested()) {
    Value sum = zeros_like(context, array);
    for (const Term& term : terms) sum = scattered(context, sum, term);
    return whole_term(context, array, {.value = sum, .has_holes = true});
  }
  for (Term& term : terms) term = term_after_concat(context, array, term);
  const Value joined = graph::concat({array}, context.site)[0];
  return term_before_concat(context, array, cotangent_of(context, joined, terms));
}

/// Splits terms into what they add at `at`, and those that need a scatter.
std::pair<Terms, Terms> sorted_out(Context& context, const Terms& terms, const OpenAxes& at) {
  Terms pointwise;
  Terms stubborn;
  const auto invert = [&](const Term& term, Terms& into) {
    const std::optional<Terms> solved = inverted(context, term, at);
    if (solved) into.insert(into.end(), solved->begin(), solved->end());
    return solved.has_value();
  };
  for (const Term& term : terms) {
    const Term sums = reduced(context, term);
    if (invert(sums, pointwise)) continue;
    const Terms sides = without_choices(context, sums);
    Terms solved;
    if (sides.size() > 1 &&
        std::ranges::all_of(sides, [&](const Term& side) { return invert(reduced(context, side), solved); })) {
      pointwise.insert(pointwise.end(), solved.begin(), solved.end());
    } else {
      stubborn.push_back(sums);
    }
  }
  return {pointwise, stubborn};
}

/// Removes the whole terms that together cover every case, and gives the array that they add.
std::optional<Derivative> take_base(Context& context, Terms& terms) {
  for (auto first = terms.begin(); first != terms.end(); ++first) {
    if (!first->whole) continue;
    const auto second = std::ranges::find_if(
        first, terms.end(), [&](const Term& term) { return term.whole && are_opposite(first->guard, term.guard); });
    if (!first->guard.empty() && second == terms.end()) continue;
    Derivative base{.value = *first->whole, .has_holes = first->has_holes};
    if (second != terms.end()) {
      base = {.value = graph::cond(truth_of(first->guard), {base.value}, {*second->whole}, context.site)[0],
              .has_holes = base.has_holes || second->has_holes};
      terms.erase(second);
    }
    terms.erase(first);
    return base;
  }
  return std::nullopt;
}

/// Whether a term has fewer axes than its array, or is a window that moves with some variable.
bool reaches_part(Context& context, const Term& term) {
  const auto is_own = [&](const Node* variable) {
    return variable->kind != Kind::variable ||
           std::ranges::any_of(term.axes, [&](const OpenAxis& axis) { return &axis.index.node() == variable; });
  };
  const auto moves = [&](const Value& index) { return !std::ranges::all_of(context.dependencies.of(index), is_own); };
  return term.axes.size() < term.target.size() ||
         (term.axes.size() == term.target.size() && std::ranges::any_of(term.target, moves));
}

Derivative by_elements(Context& context, const Value& array, const OpenAxes& at, const Terms& pointwise) {
  const Derivative element = cotangent_of(context, graph::read({array}, indices_of(at), Bounds::trusted)[0], pointwise);
  return {.value = array_over(context, at, element.value), .has_holes = element.has_holes};
}

} // namespace

Terms terms_at(Context& context, const Value& array, const Terms& terms, const OpenAxes& at) {
  auto [pointwise, stubborn] = sorted_out(context, terms, at);
  if (stubborn.empty()) return pointwise;
  const Terms rest = inverted(context, scattered_together(context, array, stubborn), at).value();
  pointwise.insert(pointwise.end(), rest.begin(), rest.end());
  return pointwise;
}

// A term that reaches only a part of an array is added to a whole term in place, so that a step of a loop costs no more
// than it does in the function.
Derivative cotangent_of(Context& context, const Value& primal, const Terms& terms) {
  if (!primal.is_array()) return total(context, terms, primal.type());
  const OpenAxes at = axes_over(context.facts.shape(primal));
  Terms others = terms;
  std::optional<Derivative> base = take_base(context, others);
  if (base && others.empty()) return *base;
  if (primal.is_nested()) return by_elements(context, primal, at, terms_at(context, primal, terms, at));
  Terms sparse;
  Terms dense;
  Fields folds;
  for (const Term& term : others) {
    const Term sums = reduced(context, term);
    (base && reaches_part(context, sums) ? sparse : dense).push_back(sums);
    if (term.guard.empty() && sums.axes.size() < term.axes.size() && !sums.axes.empty())
      folds.add(sums.value.node().operands[0]);
  }
  auto [pointwise, stubborn] = sorted_out(context, dense, at);
  if (base && !pointwise.empty())
    pointwise.insert(pointwise.begin(),
                     term_of({.value = element_on(context, base->value, at), .has_holes = base->has_holes}));
  Derivative sum = base && pointwise.empty() ? *base : by_elements(context, primal, at, pointwise);
  sparse.insert(sparse.end(), stubborn.begin(), stubborn.end());
  for (const Term& term : sparse) sum.value = scattered(context, sum.value, term);
  // Folds that only some elements read would each wait for a test, and so could not share a pass.
  if (folds.size() > 1) sum.value = after(folds, {sum.value})[0];
  return sum;
}

Term term_after_concat(Context& context, const Value& nested, Term term) {
  const auto [target, exists] = place_in_concat(context, nested, term.target);
  term.target = target;
  term.mask.push_back({.test = exists});
  term.whole.reset();
  return term;
}

Term term_before_concat(Context& context, const Value& nested, const Derivative& cotangent) {
  const OpenAxes axes = all_axes_of(context, nested);
  const Fields place = place_in_concat(context, nested, indices_of(axes)).first;
  return {.axes = axes,
          .target = indices_of(axes),
          .value = element_at(cotangent.value, place, Bounds::lenient),
          .has_holes = cotangent.has_holes};
}

} // namespace espalier::detail::derivatives
