// A term that leaves a function is an expression of that function's indices. It may be copied several times on its way
// to a cotangent, and its axes may be reordered. So its costly parts are *hoisted*: each becomes an array over just the
// indices that it uses, and the term reads that. A product of two such reads is then a contraction.
#include "derivatives/hoisting.hpp"

#include "derivatives/activity.hpp"
#include "derivatives/inversion.hpp"
#include "derivatives/relax.hpp"

#include <algorithm>
#include <map>

namespace espalier::detail::derivatives {
namespace {

// Costs are in units of one read or one addition.
constexpr int cost_of_math = 8;
constexpr int cost_of_array_work = 1000;
constexpr int highest_inlined_cost = 5;
/// A fold of at most this many elements is computed again, like a formula.
constexpr std::int64_t longest_short_fold = 8;

bool is_short(Facts& facts, const Fields& extents) {
  std::int64_t length = 1;
  for (const Value& extent : extents)
    length =
        std::min(length * std::clamp<std::int64_t>(facts.number_if_valid(extent).value_or(INT32_MAX), 0, INT32_MAX),
                 longest_short_fold + 1);
  return length <= longest_short_fold;
}

bool is_short_fold(Facts& facts, const Node& fold) {
  return is_short(facts, fold.axis == every_axis ? facts.shape(fold.operands[0])
                                                 : Fields{facts.extent(fold.operands[0], fold.axis)});
}

class Hoister {
public:
  Hoister(ReversePass& inner, const OpenAxes& axes, ValueSet safe)
      : inner_(inner), context_(inner.context), axes_(axes), indices_(indices_of(axes)), safe_(std::move(safe)) {}

  /// Notes what to hoist from a term that does not yet have the function's axes.
  void survey(const Term& term) {
    own_indices_ = indices_of(term.axes);
    const auto is_in_target = [&](const Value& index) { return context_.dependencies.any_uses(term.target, {index}); };
    repeats_formulas_ = is_short(context_.facts, extents_of(term.axes)) && !std::ranges::all_of(indices_, is_in_target);
    guard_ = {};
    for (const Condition& condition : term.guard) {
      visit({condition.test}, true);
      guard_.push_back(condition);
    }
    visit(extents_of(term.axes), is_box(context_, term.axes));
    visit(tests_in(term.mask), false);
    // A term that adds nothing in any call is not read at all, so only conditions on the call are needed.
    const Guard reach = reach_of(context_, term);
    if (context_.dependencies.any_uses(tests_in(reach), indices_)) guard_ = guard_ + reach;
    visit(term.target + Fields{term.value}, true);
  }

  /// Notes a scalar whose sum over all calls is wanted.
  // A factor that is the same in all calls leaves the sum. It is often made from the function's own total, as in a
  // softmax, and the sum would have to wait for that.
  void add_summand(Value scalar) {
    std::optional<Scalar> factor;
    while (scalar.node().kind == Kind::apply && is_one_of(scalar.node().op, Op::negate, Op::multiply)) {
      const Fields operands = scalar.node().operands;
      const bool is_negation = operands.size() == 1;
      const std::size_t moving = is_negation || context_.uses(operands[0], indices_) ? 0 : 1;
      const Scalar fixed = is_negation ? Scalar(scalar).like(-1) : Scalar(operands[1 - moving]);
      if (context_.uses(fixed, indices_)) break;
      factor = factor ? *factor * fixed : fixed;
      scalar = operands[moving];
    }
    summands_.add(scalar);
    factors_.push_back(factor);
  }

  /// Makes the arrays. Gives the sums.
  Fields build() {
    std::map<std::vector<bool>, std::pair<Fields, Fields>> groups; // By the axes used: the values, and their elements.
    for (const Value& value : hoisted_) {
      const Guard guard = any_of(guards_.at(value));
      // The array would replace the value in every term, also in one that needs it where the guard does not hold.
      if (!guard.empty() && left_in_place_.contains(value)) continue;
      const Value element =
          guard.empty() ? value
                        : graph::cond(truth_of(guard), {value}, {empty_like(graph::signature_of(value))}, {})[0];
      std::vector<bool> used;
      for (const Value& index : indices_) used.push_back(context_.uses(element, {index}));
      groups[used].first.add(value);
      groups[used].second.add(element);
      if (!guard.empty()) may_be_empty_.insert(value);
    }
    const std::vector<bool> all(axes_.size(), true);
    if (!summands_.empty()) groups[all].second.append(summands_);
    Fields sums;
    for (const auto& [used, members] : groups) {
      OpenAxes axes;
      for (std::size_t k = 0; k < used.size(); ++k) {
        if (used[k]) axes.push_back(axes_[k]);
      }
      const Fields arrays = tabulate(context_, axes, members.second);
      for (std::size_t k = 0; k < members.first.size(); ++k)
        reads_.emplace(members.first[k], graph::read({arrays[k]}, indices_of(axes), Bounds::trusted)[0]);
      for (const Value& array : arrays.from(members.first.size())) {
        const Scalar sum = sum_along(array, every_axis, context_.site);
        const std::optional<Scalar>& factor = factors_[sums.size()];
        sums.add(factor ? where(reach_of(context_, {.axes = axes_, .value = {}}), *factor * sum) : sum);
      }
    }
    return sums;
  }

  /// Puts reads of the arrays in place of what has been hoisted.
  Copier replacer() {
    Copier copy = context_.substitution(indices_, indices_);
    copy.before = [this](const Value& value) {
      return reads_.contains(value) ? std::optional(reads_.at(value)) : std::nullopt;
    };
    copy.after = [this](const Node& original, const Fields& made) {
      if (is_one_of(original.kind, Kind::read, Kind::row) && !may_be_empty_.empty())
        editable(made[0].node()).bounds = Bounds::lenient;
      return made;
    };
    return copy;
  }

private:
  struct Use {
    Value value;
    bool is_exact; ///< Whether the term computes the value wherever `guard_` holds.
    int factors;   ///< How many products around it have stayed in the term.
  };

  int cost(const Value& root) {
    const auto is_new = [&](const Value& value) {
      return !costs_.contains(&value.node()) && context_.uses(value, indices_);
    };
    for (const Value& each : post_order({root}, is_new)) {
      const Node& node = each.node();
      int total = own_cost(node);
      for (const Value& part : node.operands + node.body)
        total += costs_.contains(&part.node()) ? costs_.at(&part.node()) : 0;
      costs_.emplace(&node, std::min(total, cost_of_array_work));
    }
    return costs_.contains(&root.node()) ? costs_.at(&root.node()) : 0;
  }

  int own_cost(const Node& node) {
    switch (node.kind) {
    case Kind::apply:
      if (!is_floating(node.operands[node.operands.size() - 1].type())) return 0;
      return is_math(node.op) || is_one_of(node.op, Op::divide, Op::sqrt) ? cost_of_math : 1;
    case Kind::read: return 1;
    case Kind::fold: return is_short_fold(context_.facts, node) ? cost_of_math : cost_of_array_work;
    default:
      return is_array_operation(node.kind) && !is_one_of(node.kind, Kind::generate, Kind::row, Kind::nest)
                 ? cost_of_array_work
                 : 0;
    }
  }

  /// Whether a costly value stays in the term, although its operands may not.
  bool stays(const Use& use) {
    const Node& node = use.value.node();
    const auto is_costly = [&](const Value& operand) { return cost(operand) > highest_inlined_cost; };
    if (use.value.rank() == 0 || (node.kind == Kind::apply && is_integer(use.value.type()))) return true;
    // An array over all calls that is only summed may be far larger than anything that the primal program stores.
    const auto is_used = [&](const Value& index) { return context_.uses(use.value, {index}); };
    if (repeats_formulas_ && cost(use.value) < cost_of_array_work && std::ranges::all_of(indices_, is_used))
      return true;
    return node.kind == Kind::apply && is_one_of(node.op, Op::multiply, Op::negate) && use.factors < 2 &&
           std::ranges::count_if(node.operands, is_costly) == 1;
  }

  void visit(const Fields& roots, bool is_exact) {
    std::vector<Use> waiting;
    for (const Value& root : roots) waiting.push_back({.value = root, .is_exact = is_exact, .factors = 0});
    Fields bound = own_indices_;
    std::array<ValueSet, 2> seen;
    while (!waiting.empty()) {
      const Use use = waiting.back();
      waiting.pop_back();
      const Node& node = use.value.node();
      if (!seen.at(use.is_exact ? 1 : 0).insert(use.value).second || cost(use.value) <= highest_inlined_cost) continue;
      const bool is_inner = context_.uses(use.value, bound);
      if (!is_inner && !stays(use) && try_to_hoist(use)) continue;
      left_in_place_.insert(use.value);
      bound.append(node.variables);
      for (std::size_t k = 0; const Value& part : node.operands + node.body) {
        const bool is_strict = k < (node.kind == Kind::cond ? 1 : node.operands.size());
        waiting.push_back(
            {.value = part, .is_exact = use.is_exact && is_strict, .factors = is_inner ? 2 : use.factors + 1});
        ++k;
      }
    }
  }

  bool try_to_hoist(const Use& use) {
    const bool can_fail = !safe_.contains(use.value) && inner_.can_fail(use.value);
    if (can_fail && !use.is_exact) return false;
    if (!guards_.contains(use.value)) hoisted_.add(use.value);
    guards_[use.value].push_back(can_fail ? guard_ : Guard{});
    return true;
  }

  ReversePass& inner_;
  Context& context_;
  OpenAxes axes_;
  Fields indices_;
  ValueSet safe_; ///< The copies of values that every call computes.
  std::unordered_map<const Node*, int> costs_;
  Fields hoisted_, summands_;
  std::vector<std::optional<Scalar>> factors_; ///< Of each summand.
  ValueMap<std::vector<Guard>> guards_;
  ValueMap<Value> reads_;
  ValueSet may_be_empty_;
  ValueSet left_in_place_; ///< The costly values that some term has not asked to hoist.
  // These are for the term that is being surveyed.
  Fields own_indices_;
  Guard guard_;
  bool repeats_formulas_ = false;
};

/// Gives `keeper` an output for a value of its function.
Value kept_by(const Node& keeper, const Value& value) {
  const auto* const place =
      std::ranges::find_if(keeper.body, [&](const Value& result) { return is_same(result, value); });
  if (place != keeper.body.end()) return output_of(keeper, static_cast<std::size_t>(place - keeper.body.begin()));
  const int rank = keeper.outputs[0].outer_rank();
  editable(keeper).body.add(value);
  editable(keeper).outputs.push_back({.type = value.type(),
                                      .rank = rank + std::max(value.rank(), 0),
                                      .nesting = value.rank() > 0 ? (value.nesting() | 1U) << rank : 0});
  return output_of(keeper, keeper.outputs.size() - 1);
}

/// Expresses terms in the indices of the calls. Gives the copies of the values that every call computes.
ValueSet rename(ReversePass& inner, const Calls& calls, std::vector<Addressed>& terms) {
  Context& context = inner.context;
  const Fields indices = indices_of(calls.axes);
  Relaxer relaxed(context.dependencies, context.facts, calls.variables, calls.arguments);
  for (Addressed& each : terms) each.term = copied(each.term, relaxed);
  const auto is_certain = [&](const Value& copy) {
    return relaxed.origin(copy) && inner.is_certain(*relaxed.origin(copy));
  };
  ValueSet safe;
  Copier reuse = context.substitution(indices, indices);
  reuse.before = [&](const Value& copy) -> std::optional<Value> {
    if (calls.keeper == nullptr || !is_certain(copy) || !is_worth_keeping(context, *relaxed.origin(copy)))
      return std::nullopt;
    return graph::read({kept_by(*calls.keeper, *relaxed.origin(copy))}, indices, Bounds::trusted)[0];
  };
  reuse.after = [&](const Node& original, const Fields& made) {
    if (is_certain(output_of(original, 0))) safe.insert(made.begin(), made.end());
    return made;
  };
  for (Addressed& each : terms) each.term = copied(each.term, reuse);
  return safe;
}

} // namespace

bool is_worth_keeping(Context& context, const Value& value) {
  const Node& node = value.node();
  if (value.rank() == 0 || value.rank() > largest_rank / 2) return false;
  if (node.kind == Kind::fold) return !is_short_fold(context.facts, node);
  if (node.kind == Kind::loop) return !value.is_array();
  if (!is_one_of(node.kind, Kind::generate, Kind::zip_with)) return false;
  const auto is_costly = [&](const Value& part) {
    return part.node().kind == Kind::loop
               ? !node.body[value.output()].is_array()
               : part.node().kind == Kind::fold && !is_short_fold(context.facts, part.node());
  };
  return std::ranges::any_of(nodes_between(context.dependencies, node.variables, {node.body[value.output()]}),
                             is_costly);
}

void pass_to_element(ReversePass& inner, const Value& variable, const Value& array, const Fields& indices) {
  for (Term term : inner.take(variable)) {
    term.target = indices + term.target;
    term.whole.reset();
    inner.add(array, std::move(term));
  }
}

void leave_function(ReversePass& inner, ReversePass& outer, const Calls& calls) {
  Context& context = inner.context;
  const Fields indices = indices_of(calls.axes);
  std::vector<Addressed> terms = merged(context, inner.leftovers());
  Hoister hoister(inner, calls.axes, rename(inner, calls, terms));
  const auto pin_of = [&](const Term& term) {
    const std::optional<Pin> pin = pin_in(context, term.guard, calls.axes, term.target + extents_of(term.axes));
    return pin && !outer.can_fail(pin->value) ? pin : std::nullopt;
  };
  const auto is_one_sum = [&](const Term& term) {
    return !indices.empty() && term.axes.empty() && !context.dependencies.any_uses(term.target, indices) &&
           !pin_of(term);
  };
  for (const auto& [primal, term] : terms) {
    is_one_sum(term) ? hoister.add_summand(where(term.guard + term.mask, term.value)) : hoister.survey(term);
  }
  const Fields sums = hoister.build();
  Copier replace = hoister.replacer();
  for (std::size_t next_sum = 0; const auto& [primal, term] : terms) {
    Term left = is_one_sum(term) ? term : copied(term, replace);
    const auto any_can_fail = [&](const Fields& values) {
      return std::ranges::any_of(values, [&](const Value& each) { return outer.can_fail(each); });
    };
    // The extents and the target will be computed ahead of the mask, and even if there is no call.
    const bool is_risky = any_can_fail(extents_of(left.axes));
    for (OpenAxis& axis : left.axes) axis.extent = is_risky ? where(left.guard, axis.extent) : Scalar(axis.extent);
    left.mask = std::exchange(left.guard, {}) + left.mask;
    left.axes = calls.axes + left.axes;
    if (is_risky || any_can_fail(left.target) || (is_one_sum(term) && outer.can_fail(primal)))
      left.guard = reach_of(context, {.axes = calls.axes, .value = {}}) + reach_of(context, left);
    if (is_one_sum(term))
      left = {.guard = left.guard,
              .target = term.target,
              .value = sums[next_sum++],
              .has_holes = term.has_holes || !left.mask.empty()};
    const std::optional<Pin> pin = pin_of(term);
    outer.add(primal, pin ? pinned(context, left, *pin) : left);
  }
}

} // namespace espalier::detail::derivatives
