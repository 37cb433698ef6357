// The rules of the nodes that only choose or move elements. Each is linear, so forward mode applies it to the tangents.
#include "derivatives/rules.hpp"

#include <algorithm>

namespace espalier::detail::derivatives {
namespace {

void link_first_operand(const Node& node, Links& links) { links.add(node.operands[0], output_of(node, 0)); }

void forward_first_operand(ForwardPass& pass, const Node& node) {
  const Derivative operand = pass.of(node.operands[0]);
  const Value tangent = graph::finish(node_like(node, Fields{operand.value} + node.operands.from(1)))[0];
  pass.set(output_of(node, 0), {.value = tangent, .has_holes = operand.has_holes});
}

// y = a[i], so a'[i] += y'.
void reverse_read(ReversePass& pass, const Node& node, const std::vector<Terms>& terms) {
  Term term = term_of(total(pass.context, terms[0], node.outputs[0].type));
  term.target = node.operands.from(1);
  pass.add(node.operands[0], std::move(term));
}

// a' is y' in the shape of `a`.
void reverse_reshape(ReversePass& pass, const Node& node, const std::vector<Terms>& terms) {
  Context& context = pass.context;
  Derivative cotangent = cotangent_of(context, output_of(node, 0), terms[0]);
  cotangent.value = graph::reshape({cotangent.value}, context.facts.shape(node.operands[0]), context.site)[0];
  pass.add_whole(node.operands[0], cotangent);
}

// a'[i][j] = y'[offsets[i] + j].
void reverse_concat(ReversePass& pass, const Node& node, const std::vector<Terms>& terms) {
  const Derivative cotangent = cotangent_of(pass.context, output_of(node, 0), terms[0]);
  pass.add(node.operands[0], term_before_concat(pass.context, node.operands[0], cotangent));
}

void link_cond(const Node& node, Links& links) {
  for (const Value& side : node.operands.from(1)) links.add(side, output_of(node, 0));
}

void forward_cond(ForwardPass& pass, const Node& node) {
  const Derivative if_true = pass.of(node.operands[1]);
  const Derivative if_false = pass.of(node.operands[2]);
  pass.set(output_of(node, 0), {.value = graph::cond(node.operands[0], {if_true.value}, {if_false.value}, node.site)[0],
                                .has_holes = if_true.has_holes || if_false.has_holes});
}

// Each side gets y' under a guard. Where that does not hold, none of the side's derivative is computed.
void reverse_cond(ReversePass& pass, const Node& node, const std::vector<Terms>& terms) {
  // Both sides get every term, so without a limit their number could double at each `cond`.
  constexpr std::size_t most_shared_terms = 4;
  const Value result = output_of(node, 0);
  const bool are_few = result.is_array() && terms[0].size() <= most_shared_terms;
  const Terms shared =
      are_few ? terms[0] : Terms{whole_term(pass.context, result, cotangent_of(pass.context, result, terms[0]))};
  for (const bool holds : {true, false}) {
    for (Term term : shared) {
      term.guard.push_back({.test = node.operands[0], .holds = holds});
      pass.add(node.operands[holds ? 1 : 2], std::move(term));
    }
  }
}

const Value& differentiated_part(const Node& check) {
  return check.stand_in.empty() ? check.operands[1] : check.stand_in[0];
}

// The value behind a user's rule is linked too, so that `prepared` can tell if it has a derivative that the rule lacks.
void link_check(const Node& node, Links& links) {
  links.add(differentiated_part(node), output_of(node, 0));
  if (is_behind_user_rule(node)) links.add(node.operands[1], output_of(node, 0));
}

void forward_check(ForwardPass& pass, const Node& node) {
  pass.set(output_of(node, 0), pass.of(differentiated_part(node)));
}

/// The vectors of a filter, a split or a group are its last operands.
Fields vectors_of(const Node& node) { return node.operands.from(node.operands.size() - node.outputs.size()); }

void link_vectors(const Node& node, Links& links) {
  for (std::size_t k = 0; const Value& vector : vectors_of(node)) links.add(vector, output_of(node, k++));
}

void forward_vectors(ForwardPass& pass, const Node& node) {
  const Fields vectors = vectors_of(node);
  for (const std::size_t k : pass.active_among(outputs_of(node))) {
    const Derivative tangent = pass.of(vectors[k]);
    editable(node).operands.add(tangent.value);
    pass.add_output(node, k, tangent.has_holes);
  }
}

// a'[i] = y'[the number of kept elements before i], if element i is kept.
void reverse_filter(ReversePass& pass, const Node& node, const std::vector<Terms>& terms) {
  Context& context = pass.context;
  const Value& mask = node.operands[0];
  const Value places = graph::scan(convert_each_to({.type = Type::i64}, {mask}, context.site), {index_constant(0)},
                                   integer_addition(), 0, false, context.site)[0];
  for (std::size_t k = 0; k < terms.size(); ++k) {
    if (terms[k].empty()) continue;
    const OpenAxes at = axes_over(context.facts.shape(node.operands[k + 1]));
    const Value kept =
        read_leniently({cotangent_of(context, output_of(node, k), terms[k]).value}, element_on(context, places, at))[0];
    pass.add(node.operands[k + 1], {.axes = at,
                                    .target = indices_of(at),
                                    .value = select(element_on(context, mask, at), kept, zero_of(kept.type())),
                                    .has_holes = true});
  }
}

// The rows of y' lie end to end in a', from the first offset on.
void reverse_split(ReversePass& pass, const Node& node, const std::vector<Terms>& terms) {
  Context& context = pass.context;
  for (std::size_t k = 0; k < terms.size(); ++k) {
    if (terms[k].empty()) continue;
    Derivative joined = cotangent_of(context, output_of(node, k), terms[k]);
    joined.value = graph::concat({joined.value}, context.site)[0];
    Term term = whole_term(context, node.bounds == Bounds::checked ? joined.value : node.operands[k + 1], joined);
    term.whole.reset();
    if (node.bounds == Bounds::checked)
      term.target[0] = Scalar(term.target[0]) + read_leniently({node.operands[0]}, index_constant(0))[0];
    pass.add(node.operands[k + 1], std::move(term));
  }
}

// a'[i] = y'[the group of i][the rank of i in it]. The ranks take a sort, but the adjoint of a sum does not use them.
void reverse_group(ReversePass& pass, const Node& node, const std::vector<Terms>& terms) {
  Context& context = pass.context;
  const Site site = context.site;
  const Value& numbers = node.operands[1];
  const OpenAxes at = axes_over(context.facts.shape(numbers));
  const Value members =
      graph::group(derived::iota(extents_of(at), Type::i64, site), numbers, node.operands[0], site)[0];
  const Value places =
      derived::scatter(derived::fill(extents_of(at), {index_constant(0)}, site), graph::concat({members}, site)[0],
                       derived::iota(extents_of(at), Type::i64, site), {}, nullptr, site)[0];
  const Scalar group = Scalar(element_on(context, numbers, at)).as(Type::i64);
  const Scalar rank =
      Scalar(element_on(context, places, at)) - read_leniently({graph::offsets(members, site)}, group)[0];
  for (std::size_t k = 0; k < terms.size(); ++k) {
    if (terms[k].empty()) continue;
    const Derivative rows = cotangent_of(context, output_of(node, k), terms[k]);
    const Value element = element_behind_generates(context, rows.value, {group, rank});
    pass.add(node.operands[k + 2],
             {.axes = at, .target = indices_of(at), .value = element, .has_holes = rows.has_holes});
  }
}

} // namespace

// The terms of a check, a row and the like go to their operands at once. See `passes_terms_on`.
const Rule check_rule{link_check, forward_check, nullptr};
const Rule read_rule{link_first_operand, forward_first_operand, reverse_read};
const Rule reshape_rule{link_first_operand, forward_first_operand, reverse_reshape};
const Rule concat_rule{link_first_operand, forward_first_operand, reverse_concat};
const Rule cond_rule{link_cond, forward_cond, reverse_cond};
const Rule filter_rule{link_vectors, forward_vectors, reverse_filter};
const Rule split_rule{link_vectors, forward_vectors, reverse_split};
const Rule group_rule{link_vectors, forward_vectors, reverse_group};

} // namespace espalier::detail::derivatives
