// The rules of a loop.
#include "derivatives/hoisting.hpp"
#include "derivatives/preaccumulation.hpp"
#include "derivatives/rules.hpp"
#include "derivatives/tape.hpp"

#include <algorithm>

namespace espalier::detail::derivatives {
namespace {

void link_loop(const Node& node, Links& links) {
  for (std::size_t k = 0; k < node.variables.size(); ++k) {
    links.add(node.operands[k], node.variables[k]);
    links.add(node.body[k + 1], node.variables[k]);
    links.tie(node.variables[k], output_of(node, k));
  }
}

// The tangents are more state. Those of a sweep are more fields of its grid.
void forward_loop(ForwardPass& pass, const Node& node) {
  const std::vector<std::size_t> active = pass.active_among(node.variables);
  const std::size_t place = node.sweeps
                                ? static_cast<std::size_t>(std::ranges::count_if(node.operands, &Value::is_array))
                                : node.operands.size();
  insert(editable(node).body, place + 1, pass.of(node.body.from(1), active));
  insert(editable(node).operands, place, pass.of(node.operands, active));
  insert(editable(node).variables, place, pass.of(node.variables, active));
  for (std::size_t added = 0; const std::size_t k : active) pass.add_output(node, k, true, place + added++);
}

/// The state of the backward loop. Besides the cotangents of the primal state, it collects the terms of whatever the
/// step has captured.
class BackwardState {
public:
  BackwardState(ReversePass& pass, const Node& loop, Replay& replay, Value count, const Fields& carried)
      : pass_(pass), context_(pass.context), loop_(loop), step_(replay.step), count_(std::move(count)),
        state_(replay.variables() + carried) {}

  Value add_field(const Value& initial, const std::function<Value(const Value&)>& next_of) {
    first.add(initial);
    variables.append(variables_like({initial}));
    next_.add(next_of(variables[variables.size() - 1]));
    return variables[variables.size() - 1];
  }

  /// Replaces each term of one step by the term that it makes over all steps, in terms of `variables`.
  void collect(std::vector<Addressed>& terms) {
    std::vector<Fields> rooms;
    for (const auto& [primal, term] : terms)
      rooms.push_back(is_logged(primal, term) ? extents_of(term.axes) : Fields{});
    rooms = shared_shapes(context_.facts, rooms,
                          [&](std::size_t a, std::size_t b) { return is_same(terms[a].primal, terms[b].primal); });
    for (std::size_t k = 0; auto& [primal, term] : terms) term = collected(primal, term, rooms[k++]);
  }

  [[nodiscard]] Fields next() const {
    Fields all = next_;
    for (std::size_t k = 0; const Value& log : written_together(context_, logs_, step_)) all[log_fields_[k++]] = log;
    return all;
  }

  Fields first, variables;

private:
  bool changes(const Fields& values) { return context_.dependencies.any_uses(values, state_ + Fields{step_}); }
  bool can_fail(const Fields& values) {
    return std::ranges::any_of(values, [&](const Value& each) { return pass_.can_fail(each); });
  }
  bool has_fixed_box(const Term& term) {
    return is_box(context_, term.axes) && !changes(extents_of(term.axes)) && !can_fail(extents_of(term.axes));
  }

  /// Whether an index is made from the step's number by sums and products.
  bool advances(const Value& index) {
    const auto is_plain = [&](const Value& each) {
      const Node& node = each.node();
      return is_same(each, step_) ||
             (node.kind == Kind::apply && is_one_of(node.op, Op::add, Op::subtract, Op::multiply));
    };
    return std::ranges::all_of(post_order({index}, [&](const Value& each) { return changes({each}); }), is_plain);
  }

  // A log of rows that the steps may come back to could be far larger than their array. But if the loop is inside a
  // function that has captured that array, each call would need a whole array of its own to add to.
  bool is_logged(const Value& primal, const Term& term) {
    if (!has_fixed_box(term) || !changes(term.target) || std::cmp_greater_equal(term.axes.size(), primal.rank()))
      return false;
    const auto is_bounded = [&](const Value& index) { return advances(index); };
    return term.axes.empty() || std::ranges::all_of(term.target, is_bounded) ||
           context_.dependencies.of(primal).size() < context_.dependencies.of(output_of(loop_, 0)).size();
  }

  Term collected(const Value& primal, const Term& term, const Fields& room) {
    Term all = is_logged(primal, term)                        ? logged(term, room)
               : has_fixed_box(term) && !changes(term.target) ? summed(term)
                                                              : scattered(primal, term);
    if (can_fail(Fields{primal} + term.target)) {
      const Scalar is_reached = truth_of(term.guard + reach_of(context_, term));
      all.guard = {
          {.test = add_field(truth_constant(false), [&](const Scalar& so_far) { return so_far | is_reached; })}};
    }
    return all;
  }

  /// For a term with the same target in all steps.
  Term summed(const Term& term) {
    const Value sums =
        add_field(tabulate(context_, term.axes, {zero_of(term.value.type())})[0], [&](const Value& so_far) {
          return tabulate(context_, term.axes,
                          {Scalar(element_at(so_far, indices_of(term.axes), Bounds::trusted)) +
                           where(term.guard + term.mask, term.value)})[0];
        });
    return {.axes = term.axes,
            .target = term.target,
            .value = element_at(sums, indices_of(term.axes), Bounds::trusted),
            .has_holes = true};
  }

  /// For a term that reaches a small part of its array. The steps become one more axis.
  Term logged(const Term& term, const Fields& room) {
    const OpenAxes axes = axes_over({count_}) + term.axes;
    OpenAxes slot = term.axes;
    Guard mask = term.guard;
    for (std::size_t k = 0; k < slot.size(); ++k) {
      if (!is_same(slot[k].extent, room[k])) mask.push_back({.test = Scalar(slot[k].index) < slot[k].extent});
      slot[k].extent = room[k];
    }
    Copier lenient = with_lenient_reads(context_, indices_of(slot), indices_of(slot));
    const auto log_of = [&](const Value& scalar) {
      const Value log =
          add_field(derived::fill(Fields{count_} + room, {zero_of(scalar.type())}, context_.site)[0], std::identity{});
      const Value element = where(mask + term.mask, scalar);
      logs_.push_back(
          {.array = log, .axes = slot, .element = mask.size() > term.guard.size() ? lenient(element) : element});
      log_fields_.push_back(next_.size() - 1);
      return element_at(log, indices_of(axes), Bounds::trusted);
    };
    const Fields target = with_each(term.target, [&](const Value& index) {
      return context_.uses(index, state_) ? log_of(index) : context_.substitution({step_}, {axes[0].index})(index);
    });
    return {.axes = axes, .target = target, .value = log_of(term.value), .has_holes = true};
  }

  Term scattered(const Value& primal, const Term& term) {
    if (primal.is_nested()) {
      const Value joined = graph::concat({primal}, context_.site)[0];
      const Term flat = scattered(joined, term_after_concat(context_, primal, term));
      return term_before_concat(context_, primal,
                                {.value = cotangent_of(context_, joined, {flat}).value, .has_holes = true});
    }
    const Value sum = add_field(zeros_like(context_, primal), [&](const Value& so_far) {
      context_.facts.assume_shape(so_far, primal);
      return cotangent_of(context_, primal, {whole_term(context_, primal, {.value = so_far}), term}).value;
    });
    return whole_term(context_, primal, {.value = sum, .has_holes = true});
  }

  ReversePass& pass_;
  Context& context_;
  const Node& loop_;
  Scalar step_;
  Value count_;
  Fields next_;
  std::vector<SlotWrite> logs_;
  std::vector<std::size_t> log_fields_;
  Fields state_; ///< What changes from step to step, apart from its number.
};

// With s[k + 1] = f(s[k]), a loop from the last step to the first computes s'[k] from s'[k + 1] by the adjoint of f.
void reverse_loop(ReversePass& pass, const Node& node, const std::vector<Terms>& terms) {
  if (reverse_by_tangents(pass, node, terms)) return;
  Context& context = pass.context;
  mark_if_sequential(context, node);
  const Fields results = node.body.from(1);
  ReversePass inner(context, &pass, node.variables, results, results);
  Fields inits;
  Fields variables;
  Fields last;
  Fields carried;
  for (std::size_t k = 0; k < terms.size(); ++k) {
    if (!context.is_active(node.variables[k])) continue;
    inits.add(node.operands[k]);
    variables.add(node.variables[k]);
    last.add(cotangent_of(context, output_of(node, k), terms[k]).value);
    const Value cotangent = variables_like({node.variables[k]})[0];
    context.facts.assume_shape(cotangent, results[k]);
    inner.add_whole(results[k], {.value = cotangent, .has_holes = true});
    carried.add(cotangent);
  }
  inner.run();
  context.work_on(node);

  Fields earlier =
      with_each(variables, [&](const Value& each) { return cotangent_of(context, each, inner.take(each)).value; });
  std::vector<Addressed> captured = inner.leftovers();
  const auto adjoint = [&] {
    Fields all = earlier;
    for (const Addressed& each : captured) all.append(parts_of(each.term));
    return all;
  };
  const std::unique_ptr<Replay> owned = Replay::of(pass, node, adjoint());
  Replay& replay = *owned;
  earlier = replay(earlier);
  for (Addressed& each : captured) each.term = reduced(context, copied(each.term, replay));
  captured = merged(context, captured);

  for (const Replay::Undone& array : replay.undone()) {
    last.add(output_of(node, array.field));
    carried.add(array.after);
    earlier.add(array.before);
  }
  const Fields operands = node.operands; // Checkpoints change them.
  Tape tape(context, node, replay, adjoint());

  BackwardState state(pass, node, replay, tape.count(), carried);
  state.collect(captured);
  const Fields first = tape.run_backward(last + state.first, carried + state.variables, earlier + state.next());
  for (std::size_t k = 0; k < inits.size(); ++k) {
    context.facts.assume_shape(first[k], inits[k]);
    pass.add_whole(inits[k], {.value = first[k], .has_holes = true});
  }
  for (std::size_t k = inits.size(); const Replay::Undone& array : replay.undone()) {
    if (!pass.is_guarded())
      context.undone_loops.emplace(output_of(node, array.field),
                                   UndoneLoop{.initial = operands[array.field], .restored = first[k]});
    ++k;
  }
  Copier at_end = context.substitution(state.variables, first.from(last.size()));
  for (const auto& [primal, term] : captured) pass.add(primal, copied(term, at_end));
}

} // namespace

const Rule loop_rule{link_loop, forward_loop, reverse_loop};

} // namespace espalier::detail::derivatives
