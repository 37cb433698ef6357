// The rules of folds and scans. An active one is a sum of one field, a first extreme, or else has any operator, one
// axis and no initial value.
#include "derivatives/hoisting.hpp"
#include "derivatives/relax.hpp"
#include "derivatives/rules.hpp"

#include <algorithm>

namespace espalier::detail::derivatives {
namespace {

bool is_sum(const Node& node) { return node.outputs.size() == 1 && primitive_operator(node, 0) == Op::add; }
bool is_first_extreme(const Node& node) { return node.op != Op::add; }

/// Of the axes of a fold's operand, those that its result has.
OpenAxes kept_axes(const Node& fold, OpenAxes axes) {
  if (fold.axis == every_axis) return {};
  axes.erase(axes.begin() + fold.axis);
  return axes;
}

void link_fold(const Node& node, Links& links) {
  for (std::size_t k = 0; k < node.operands.size(); ++k)
    links.add(node.operands[k], output_of(node, k % node.outputs.size()));
  link_operator(node, links);
}

// dy is the tangent at the position that won.
void forward_extreme(ForwardPass& pass, const Node& node) {
  Context& context = pass.context;
  const Value& array = node.operands[0];
  const OpenAxes at = axes_over(context.facts.shape(output_of(node, 1)));
  const Scalar position = element_on(context, output_of(node, 1), at);
  Fields indices = node.axis == every_axis ? unraveled(position, context.facts.shape(array)) : indices_of(at);
  if (node.axis != every_axis) insert(indices, static_cast<std::size_t>(node.axis), {position});
  Value tangent = element_at(pass.of(array).value, indices, Bounds::lenient);
  if (node.operands.size() > 2)
    tangent = select(position.equals(node.operands[3]), pass.of(node.operands[2]).value, tangent);
  pass.set(output_of(node, 0),
           {.value = node.outputs[0].rank < 0 ? tangent : array_over(context, at, tangent), .has_holes = true});
}

// An associative operator is still one on pairs of a value and its tangent. It may no longer commute, because a tie
// gives the tangent of the first.
void forward_fold(ForwardPass& pass, const Node& node) {
  if (is_first_extreme(node)) return forward_extreme(pass, node);
  const std::size_t fields = node.outputs.size();
  const std::vector<std::size_t> active = pass.active_among(outputs_of(node));
  const Fields arrays = pass.of(node.operands, active);
  const Fields init = node.operands.size() > fields ? pass.of(node.operands.from(fields), active) : Fields{};
  if (is_sum(node)) {
    const Value sum = node.kind == Kind::fold
                          ? graph::fold(arrays, init, addition(), node.axis, node.site)[0]
                          : graph::scan(arrays, init, addition(), node.axis, node.from_right, node.site)[0];
    return pass.set(output_of(node, 0), {.value = sum, .has_holes = true}); // It may have no terms.
  }
  widen_operator(pass, node, active);
  editable(node).operands = node.operands.slice(0, fields) + arrays + node.operands.from(fields) + init;
  editable(node).commutative = false;
  for (const std::size_t k : active) pass.add_output(node, k, true);
}

// Each element of a sum gets y'. Each element of a prefix sum gets the sum of y' from its own position on.
void reverse_sum(ReversePass& pass, const Node& node, const Terms& terms) {
  Context& context = pass.context;
  const Value& array = node.operands[0];
  Derivative cotangent = cotangent_of(context, output_of(node, 0), terms);
  const Fields init = node.operands.from(1);
  if (!init.empty() && context.is_active(init[0]))
    pass.add(init[0], term_of({.value = sum_along(cotangent.value, every_axis, context.site),
                               .has_holes = cotangent.has_holes}));
  if (node.kind == Kind::scan) {
    const Fields zero = init.empty() ? Fields{} : Fields{zero_of(array.type())};
    return pass.add_whole(
        array, {.value = graph::scan({cotangent.value}, zero, addition(), node.axis, !node.from_right, context.site)[0],
                .has_holes = cotangent.has_holes || !init.empty()});
  }
  const OpenAxes axes = axes_over(context.facts.shape(array));
  pass.add(array, {.axes = axes,
                   .target = indices_of(axes),
                   .value = element_on(context, cotangent.value, kept_axes(node, axes)),
                   .has_holes = cotangent.has_holes});
}

// The element that won gets y'. A comparison at each element costs no more than the fold, and needs no scatter.
void reverse_extreme(ReversePass& pass, const Node& node, const Terms& terms) {
  Context& context = pass.context;
  const Derivative cotangent = cotangent_of(context, output_of(node, 0), terms);
  const auto if_won = [&](const OpenAxes& axes, const OpenAxes& kept, const Scalar& position, const Fields& target) {
    return Term{.axes = axes,
                .mask = {{.test = position.equals(element_on(context, output_of(node, 1), kept))}},
                .target = target,
                .value = element_on(context, cotangent.value, kept),
                .has_holes = cotangent.has_holes};
  };
  const OpenAxes axes = axes_over(context.facts.shape(node.operands[0]));
  const OpenAxes kept = kept_axes(node, axes);
  const Scalar position = node.axis == every_axis ? row_major_position(indices_of(axes), extents_of(axes))
                                                  : Scalar(axes[static_cast<std::size_t>(node.axis)].index);
  pass.add(node.operands[0], if_won(axes, kept, position, indices_of(axes)));
  if (node.operands.size() > 2) pass.add(node.operands[2], if_won(kept, kept, node.operands[3], {}));
}

/// With any operator, the prefixes are p[i] = p[i - 1] * a[i]. Once their cotangents g are known, each of those
/// applications is differentiated by itself, as in a map. This follows Futhark (Schenck et al., SC 2022).
class OperatorAdjoint {
public:
  OperatorAdjoint(ReversePass& pass, const Node& node)
      : pass_(pass), context_(pass.context), node_(node), fields_(node.outputs.size()), axis_(std::max(node.axis, 0)),
        axes_(axes_over(context_.facts.shape(node.operands[0]))), along_(axes_[static_cast<std::size_t>(axis_)]),
        prefixes_(node.kind == Kind::scan ? outputs_of(node) : scanned(false)) {
    for (std::size_t k = 0; k < fields_; ++k) {
      if (context_.is_active(output_of(node, k))) active_.push_back(k);
    }
  }

  void run(const std::vector<Terms>& terms) {
    Fields given;
    for (const std::size_t k : active_) {
      const Value cotangent = cotangent_of(context_, output_of(node_, k), terms[k]).value;
      given.add(element_on(context_, cotangent, node_.kind == Kind::scan ? axes_ : kept_axes(node_, axes_)));
    }
    const Fields g = node_.kind == Kind::scan ? of_scan(given) : of_fold(given);
    const Guard follows{{.test = has_neighbor(-1)}};
    ReversePass inner(context_, &pass_, node_.variables, node_.body, {});
    for (std::size_t k = 0; k < g.size(); ++k) {
      const Value own = element_on(context_, g[k], axes_);
      inner.add(node_.body[active_[k]], {.guard = follows, .value = own, .has_holes = true});
      pass_.add(node_.operands[active_[k]], {.axes = axes_,
                                             .mask = {{.test = follows[0].test, .holds = false}},
                                             .target = indices_of(axes_),
                                             .value = own,
                                             .has_holes = true});
    }
    inner.run();
    for (std::size_t k = 0; k < fields_; ++k) {
      inner.take(earlier(k));
      pass_to_element(inner, later(k), node_.operands[k], indices_of(axes_));
    }
    leave_function(
        inner, pass_,
        {.axes = axes_, .variables = node_.variables, .arguments = in_order(at(prefixes_, -1), at(node_.operands, 0))});
  }

private:
  [[nodiscard]] const Value& earlier(std::size_t k) const {
    return node_.variables[k + (node_.from_right ? fields_ : 0)];
  }
  [[nodiscard]] const Value& later(std::size_t k) const {
    return node_.variables[k + (node_.from_right ? 0 : fields_)];
  }
  [[nodiscard]] Fields in_order(const Fields& first, const Fields& second) const {
    return node_.from_right ? second + first : first + second;
  }
  [[nodiscard]] Scalar moved(int steps) const { return Scalar(along_.index) + (node_.from_right ? -steps : steps); }
  [[nodiscard]] Scalar has_neighbor(int steps) const { return moved(steps).apply(Op::inside, along_.extent); }

  /// The elements that come some steps later in the direction of the scan.
  [[nodiscard]] Fields at(const Fields& arrays, int steps) const {
    Fields indices = indices_of(axes_);
    if (steps != 0) indices[static_cast<std::size_t>(axis_)] = moved(steps);
    return graph::read(arrays, indices, Bounds::lenient);
  }

  Fields scanned(bool from_right) {
    const auto combine = [&](const Fields& both) {
      return Relaxer(context_.dependencies, context_.facts, node_.variables, both)(node_.body);
    };
    return graph::scan(node_.operands, {}, {.function = combine, .commutative = node_.commutative}, axis_, from_right,
                       context_.site);
  }

  /// The cotangent of the earlier operand, where the later one is the next element of `arrays`.
  Fields pulled_to_prefix(const Fields& arrays, const std::vector<std::optional<Value>>& seeds) {
    ReversePass inner(context_, &pass_, node_.variables, node_.body, {});
    for (std::size_t k = 0; k < seeds.size(); ++k) {
      if (seeds[k]) inner.add(node_.body[active_[k]], {.value = *seeds[k], .has_holes = true});
    }
    inner.run();
    Fields cotangents;
    for (const std::size_t k : active_)
      cotangents.add(total(context_, inner.take(earlier(k)), node_.outputs[k].type).value);
    return Relaxer(context_.dependencies, context_.facts, node_.variables,
                   in_order(at(prefixes_, 0), at(arrays, 1)))(cotangents);
  }

  // y = p[i] * s[i + 1], where s are the suffixes.
  Fields of_fold(const Fields& given) {
    const Fields pulled = pulled_to_prefix(scanned(true), {given.begin(), given.end()});
    return tabulate(context_, axes_, graph::cond(has_neighbor(1), pulled, given, {}));
  }

  // g[i] = y'[i] + M[i] g[i + 1], where M[i] is the transposed Jacobian of p[i + 1] by p[i]. That is a scan of affine
  // maps in the other direction.
  Fields of_scan(const Fields& given) {
    const std::size_t m = given.size();
    Fields maps = given; // The offsets, and then each column of M.
    for (std::size_t column = 0; column < m; ++column) {
      std::vector<std::optional<Value>> unit(m);
      unit[column] = Scalar(given[column]).like(1);
      for (const Value& entry : pulled_to_prefix(node_.operands, unit))
        maps.add(where({{.test = has_neighbor(1)}}, entry));
    }
    const auto compose = [&](const Fields& both) {
      const Fields outer = both.slice(node_.from_right ? maps.size() : 0, maps.size());
      const Fields inner = both.slice(node_.from_right ? 0 : maps.size(), maps.size());
      Fields composed;
      for (std::size_t k = 0; k < maps.size(); ++k) {
        std::optional<Scalar> sum = k < m ? std::optional<Scalar>(outer[k]) : std::nullopt;
        for (std::size_t j = 0; j < m; ++j) {
          const Scalar factor = outer[m + (j * m) + (k % m)];
          const Scalar other = Scalar(inner[(k / m * m) + j]).as(factor.type());
          const Scalar product = keeping_holes(factor * other, factor.equals(0) | other.equals(0));
          sum = sum ? *sum + product : product;
        }
        composed.add(*sum);
      }
      return composed;
    };
    return graph::scan(tabulate(context_, axes_, maps), {}, {.function = compose}, axis_, !node_.from_right,
                       context_.site)
        .slice(0, m);
  }

  ReversePass& pass_;
  Context& context_;
  const Node& node_;
  std::size_t fields_;
  int axis_;
  OpenAxes axes_;
  OpenAxis along_;
  Fields prefixes_;
  std::vector<std::size_t> active_;
};

void reverse_fold(ReversePass& pass, const Node& node, const std::vector<Terms>& terms) {
  if (is_first_extreme(node)) return reverse_extreme(pass, node, terms[0]);
  if (is_sum(node)) return reverse_sum(pass, node, terms[0]);
  OperatorAdjoint(pass, node).run(terms);
}

} // namespace

void link_operator(const Node& node, Links& links) {
  const std::size_t fields = node.outputs.size();
  for (std::size_t k = 0; k < fields; ++k) {
    links.add(node.body[node.body.size() - fields + k], output_of(node, k));
    for (const std::size_t side : {1U, 2U})
      links.tie(node.variables[node.variables.size() - (side * fields) + k], output_of(node, k));
  }
}

void widen_operator(ForwardPass& pass, const Node& node, const std::vector<std::size_t>& positions) {
  const std::size_t fields = node.outputs.size();
  const std::size_t right = node.variables.size() - fields;
  const Fields left_tangents = pass.of(node.variables.from(right - fields), positions);
  editable(node).variables.append(pass.of(node.variables.from(right), positions));
  insert(editable(node).variables, right, left_tangents);
  editable(node).body.append(pass.of(node.body.from(node.body.size() - fields), positions));
}

std::optional<Op> primitive_operator(const Node& node, std::size_t k) {
  const std::size_t fields = node.outputs.size();
  const Node& result = node.body[node.body.size() - fields + k].node();
  const Fields own{node.variables[node.variables.size() - (2 * fields) + k],
                   node.variables[node.variables.size() - fields + k]};
  if (result.kind != Kind::apply || !std::ranges::is_permutation(result.operands, own, is_same)) return std::nullopt;
  return result.op;
}

const Rule fold_rule{link_fold, forward_fold, reverse_fold};

} // namespace espalier::detail::derivatives
