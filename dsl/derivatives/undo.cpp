#include "derivatives/undo.hpp"

#include "derivatives/relax.hpp"

#include <algorithm>

namespace espalier::detail::derivatives {
namespace {

/// The mask of one update of a scatter, and then its target.
Fields place_of(Context& context, const Node& scatter, const Fields& at) {
  Relaxer relaxed(context.dependencies, context.facts, scatter.variables.slice(0, at.size()), at);
  return relaxed(scatter.body.slice(0, ScatterParts(scatter).first_value));
}

/// Whether an extent has a limit that is a number in the program.
bool is_bounded(const Value& extent, int depth = 8) {
  const Node& node = extent.node();
  const auto bounded = [&](const Value& part) { return is_bounded(part, depth - 1); };
  if (is_one_of(node.kind, Kind::constant, Kind::literal)) return true;
  if (depth == 0 || (node.kind != Kind::apply && node.kind != Kind::check)) return false;
  if (node.kind == Kind::check) return bounded(node.operands[1]);
  if (node.op == Op::min) return std::ranges::any_of(node.operands, bounded);
  return std::ranges::all_of(node.operands.from(node.op == Op::select ? 1 : 0), bounded);
}

/// Whether a scatter has fewer axes than its array, a bounded extent, or places that follow data or a variable. Any
/// other writes one window in all steps, which is likely to be most of the array.
bool updates_part(const Node& scatter) {
  const Fields space = scatter.operands.from(scatter.outputs.size());
  const auto is_own = [&](const Value& part) {
    return std::ranges::any_of(scatter.variables, [&](const Value& variable) { return is_same(variable, part); });
  };
  const auto moves = [&](const Value& part) {
    return !part.is_array() && is_one_of(part.node().kind, Kind::variable, Kind::read) && !part.node().is_parameter &&
           !is_own(part);
  };
  const Fields target = scatter.body.slice(1, ScatterParts(scatter).first_value - 1);
  return std::cmp_less(space.size(), scatter.outputs[0].rank) ||
         std::ranges::any_of(space, [](const Value& extent) { return is_bounded(extent); }) ||
         std::ranges::any_of(post_order(space + target, [](const Value& part) { return !part.is_array(); }), moves);
}

class UndoBuilder {
public:
  explicit UndoBuilder(Context& context) : context_(context) {}

  std::optional<Undo> build(const Value& first, const Value& last) {
    add_version(last, last);
    for (Value later = last; !is_same(later, first); later = undo_.versions.back().array) {
      const Value earlier = previous(later);
      const std::optional<Value> restored = undone(later, earlier, earlier, {}, undo_.versions.back().variable);
      if (!restored) return std::nullopt;
      add_version(earlier, *restored);
    }
    return undo_;
  }

private:
  void add_version(const Value& array, const Value& restored) {
    undo_.versions.push_back({.array = array, .variable = variables_like({array})[0], .restored = restored});
  }

  /// The latest version that comes before this one on every path.
  Value previous(const Value& version) {
    const Node& node = version.node();
    if (const auto loop = context_.undone_loops.find(version); loop != context_.undone_loops.end())
      return loop->second.initial;
    if (node.kind != Kind::cond) return node.operands[node.kind == Kind::check ? 1 : version.output()];
    if (const auto known = forks_.find(version); known != forks_.end()) return known->second;
    ValueSet before_first{node.operands[1]};
    for (Value each = node.operands[1]; each.node().kind != Kind::variable;) before_first.insert(each = previous(each));
    Value fork = node.operands[2];
    while (!before_first.contains(fork)) fork = previous(fork);
    return forks_.emplace(version, fork).first->second;
  }

  /// Takes the updates from `earlier` to `later` out of `array`, where the guard holds. All old elements are read from
  /// `base`, the last version that the step is sure to compute, so their order does not matter.
  std::optional<Value> undone(const Value& later, const Value& earlier, const Value& base, const Guard& guard,
                              const Value& array) {
    std::optional<Value> result = array;
    for (Value version = later; result && !is_same(version, earlier); version = previous(version)) {
      const Node& node = version.node();
      if (node.kind == Kind::scatter) result = written_back(node, base, guard, *result);
      if (node.kind == Kind::loop) {
        const auto loop = context_.undone_loops.find(version);
        if (!guard.empty() || loop == context_.undone_loops.end()) return std::nullopt;
        result = loop->second.restored;
      }
      for (std::size_t side = 1; result && node.kind == Kind::cond && side <= 2; ++side) {
        const Guard chosen = guard + Guard{{.test = node.operands[0], .holds = side == 1}};
        result = undone(node.operands[side], previous(version), base, chosen, *result);
      }
    }
    return result;
  }

  Value written_back(const Node& scatter, const Value& base, const Guard& guard, const Value& array) {
    const OpenAxes axes = axes_over(space_of(context_, scatter));

    undo_.writes_rows |= !axes.empty();
    const Fields place = place_of(context_, scatter, indices_of(axes));
    const Value element = where({{.test = place[0]}}, element_at(base, place.from(1), Bounds::lenient));
    const auto guarded = [&](const Value& chosen, const Value& otherwise) {
      return guard.empty() ? chosen : graph::cond(truth_of(guard), {chosen}, {otherwise}, context_.site)[0];
    };
    const Value all = axes.empty() ? element : array_over(context_, axes, element);
    const Value old = guarded(all, empty_like(graph::signature_of(all)));
    const Value saved =
        undo_.overwritten.emplace_back(Record{.variable = variables_like({old})[0], .value = old}).variable;
    const auto old_at = [&](const Fields& at) { return element_at(saved, at, Bounds::lenient); };
    if (axes.empty()) return rewritten(context_, scatter, guard, array, old_at, /*may_repeat=*/false);
    return guarded(rewritten(context_, scatter, {}, array, old_at, /*may_repeat=*/scatter.bounds == Bounds::checked),
                   array);
  }

  Context& context_;
  Undo undo_;
  ValueMap<Value> forks_; ///< The last version that the two sides of a `cond` share.
};

} // namespace

bool is_updated_version(const Value& first, const Value& last, ValueSet& versions) {
  for (std::vector<Value> waiting{last}; !waiting.empty();) {
    const Value next = waiting.back();
    waiting.pop_back();
    if (is_same(next, first) || !versions.insert(next).second) continue;
    const Node& node = next.node();
    const std::size_t k = next.output();
    if (node.kind == Kind::cond) {
      waiting.insert(waiting.end(), {node.operands[1], node.operands[2]});
    } else if (node.kind == Kind::check) {
      waiting.push_back(node.operands[1]);
    } else if ((node.kind == Kind::scatter && updates_part(node)) ||
               (node.kind == Kind::loop && !node.sweeps &&
                is_updated_version(node.variables[k], node.body[k + 1], versions))) {
      waiting.push_back(node.operands[k]);
    } else {
      return false;
    }
  }
  return true;
}

std::optional<Undo> undo_of(Context& context, const Value& first, const Value& last) {
  return UndoBuilder(context).build(first, last);
}

Fields space_of(Context& context, const Node& scatter) {
  return with_each(scatter.operands.from(scatter.outputs.size()),
                   [&](const Scalar& extent) { return context.facts.is_nonnegative(extent) ? extent : extent.max(0); });
}

Value rewritten(Context& context, const Node& scatter, const Guard& guard, const Value& array,
                const std::function<Value(const Fields&)>& element_of, bool may_repeat) {
  const auto update = [&](const Fields& at) {
    const Fields place = place_of(context, scatter, at);
    Guard mask = guard + Guard{{.test = place[0]}};
    for (std::size_t axis = 1; const Value& extent : context.facts.shape(array))
      mask.push_back({.test = Scalar(place[axis++]).apply(Op::inside, extent)});
    return Fields{truth_of(mask)} + place.from(1) + Fields{element_of(at)};
  };
  const Fields space = space_of(context, scatter);
  return may_repeat ? graph::scatter({array}, space, update, nullptr, context.site)[0]
                    : graph::overwrite_part({array}, space, update, context.site)[0];
}

} // namespace espalier::detail::derivatives
