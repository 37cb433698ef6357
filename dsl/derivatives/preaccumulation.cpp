// A loop on scalars that has m active inputs carries m tangents of its state, which at its end are its Jacobian.
// Reverse mode then treats it like a primitive operation. This is preaccumulation (Griewank and Walther, "Evaluating
// Derivatives"). It needs no memory, so inside a `map` the loop still runs in the lanes of vectors.
#include "derivatives/preaccumulation.hpp"

#include "derivatives/prepare.hpp"
#include "derivatives/rules.hpp"
#include "derivatives/tape.hpp"

#include <algorithm>

namespace espalier::detail::derivatives {
namespace {

constexpr std::size_t most_loop_inputs = 8;
constexpr std::size_t most_carried_tangents = 32;

/// The active values that a loop's step captures. It gives no list if the step has an active array, or a user's rule,
/// whose two modes need not agree.
std::optional<Fields> captured_scalars(Context& context, const Node& loop) {
  ValueSet inside(loop.variables.begin(), loop.variables.end());
  Fields parts = loop.variables + loop.body.from(1);
  for (const Value& each : nodes_between(context.dependencies, loop.variables, loop.body.from(1))) {
    const Node& node = each.node();
    if (is_behind_user_rule(node)) return std::nullopt;
    for (const Value& output : outputs_of(node)) inside.insert(output);
    parts.append(node.operands + node.body + node.stand_in);
  }
  Fields captured;
  for (const Value& part : parts) {
    if (!context.is_active(part)) continue;
    if (part.is_array()) return std::nullopt;
    if (inside.insert(part).second) captured.add(part);
  }
  return captured;
}

/// The tangents of the next values of some fields, by one input. The other inputs stay fixed, even if they are made
/// from that one.
Fields next_tangents(Context& context, const Node& loop, const std::vector<std::size_t>& fields, const Fields& inputs,
                     const Value& input, const Fields& tangents) {
  const Fields varied = fields_at(loop.variables, fields) + Fields{input};
  const Traced step(varied, [&](const Fields& given) {
    return silently(context, varied + inputs, given + inputs)(fields_at(loop.body.from(1), fields));
  });
  Context own(loop.site);
  const Fields next = prepared(own, step, varied);
  ForwardPass pass(own);
  for (std::size_t k = 0; const Value& tangent : tangents + Fields{Scalar(input).like(1)})
    pass.set(own.sources[k++], {.value = tangent, .has_holes = true});
  pass.run(next);
  return with_each(next, [&](const Value& value) { return pass.of(value).value; });
}

} // namespace

bool reverse_by_tangents(ReversePass& pass, const Node& loop, const std::vector<Terms>& terms) {
  Context& context = pass.context;
  std::optional<Fields> inputs = captured_scalars(context, loop);
  if (!inputs) return false;
  std::vector<std::size_t> fields;
  for (std::size_t k = 0; k < terms.size(); ++k) {
    if (!context.is_active(loop.variables[k])) continue;
    fields.push_back(k);
    const auto is_first_value = [&](const Value& input) { return is_same(input, loop.operands[k]); };
    if (context.is_active(loop.operands[k]) && std::ranges::none_of(*inputs, is_first_value))
      inputs->add(loop.operands[k]);
  }
  if (inputs->size() > most_loop_inputs || inputs->size() * fields.size() > most_carried_tangents) return false;

  // The reverse of an input must not run, and fail, where the loop has never computed that input.
  const auto may_be_unused = [&](const Value& input) {
    return pass.can_fail(input) &&
           std::ranges::none_of(loop.operands, [&](const Value& first) { return is_same(first, input); });
  };
  const ReversePass step(context, &pass, loop.variables, loop.body.from(1), loop.body.from(1));
  const auto is_conditional = [&](const Value& input) { return may_be_unused(input) && !step.is_certain(input); };
  if (std::ranges::any_of(*inputs, is_conditional)) return false;
  Guard has_stepped;
  if (std::ranges::any_of(*inputs, may_be_unused)) {
    const auto holds = [](const Fields&) { return Fields{truth_constant(true)}; };
    has_stepped = {{.test = add_state(loop, {truth_constant(false)}, holds)[0]}};
  }

  for (const Value& input : *inputs) {
    const Fields first = with_each(fields_at(loop.operands, fields),
                                   [&](const Scalar& value) { return value.like(is_same(value, input) ? 1 : 0); });
    const Fields partials = add_state(
        loop, first, [&](const Fields& now) { return next_tangents(context, loop, fields, *inputs, input, now); });
    for (std::size_t k = 0; k < fields.size(); ++k) {
      if (terms[fields[k]].empty()) continue;
      const Scalar partial = partials[k];
      const Scalar cotangent = total(context, terms[fields[k]], partial.type()).value;
      const Scalar product = keeping_holes(cotangent * partial, cotangent.equals(0) | partial.equals(0));
      pass.add(input, {.guard = may_be_unused(input) ? has_stepped : Guard{},
                       .value = product.as(input.type()),
                       .has_holes = true});
    }
  }
  return true;
}

} // namespace espalier::detail::derivatives
