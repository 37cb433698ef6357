// A tape that would be too large holds only one segment of the steps at a time. The primal loop saves its state before
// each segment, and the backward run fills the tape again from that checkpoint. For T steps, a state of s bytes and r
// bytes of tape a step, segments of sqrt(T s / r) steps need the least memory, which is 2 sqrt(T s r).
#include "derivatives/tape.hpp"

#include "derivatives/log.hpp"

#include <algorithm>

namespace espalier::detail::derivatives {
namespace {

constexpr std::int64_t largest_whole_tape = std::int64_t{16} << 20;

/// Whether a loop only reads and updates single elements, and has loops inside. It is one kernel, but its reverse
/// moves the tapes of the inner loops, which are arrays.
bool is_sequential_nest(Context& context, const Node& loop) {
  bool has_inner_loop = false;
  for (const Value& each : nodes_between(context.dependencies, loop.variables, loop.body)) {
    const Node& node = each.node();
    const bool is_update = node.kind == Kind::scatter && node.operands.size() == node.outputs.size();
    has_inner_loop = has_inner_loop || node.kind == Kind::loop;
    if (node.sweeps || (is_array_operation(node.kind) && !is_update && node.kind != Kind::loop)) return false;
  }
  return has_inner_loop && std::ranges::any_of(loop.variables, &Value::is_array);
}

/// The fields of the state on which some values of the step depend, in any number of steps.
std::vector<std::size_t> fields_behind(Context& context, const Node& loop, Fields values) {
  std::vector<std::size_t> fields;
  for (std::size_t next = 0; next < values.size(); ++next) {
    for (std::size_t k = 0; k < loop.variables.size(); ++k) {
      if (std::ranges::count(fields, k) > 0 || !context.uses(values[next], {loop.variables[k]})) continue;
      fields.push_back(k);
      values.add(loop.body[k + 1]);
    }
  }
  return fields;
}

} // namespace

Fields add_state(const Node& primal, const Fields& first, Tracer next) {
  Node& loop = editable(primal);
  const Fields variables = variables_like(first);
  loop.body.append(next(variables));
  loop.operands.append(first);
  loop.variables.append(variables);
  for (const Value& field : first) loop.outputs.push_back(graph::signature_of(field));
  return outputs_of(loop).from(loop.outputs.size() - first.size());
}

Copier silently(Context& context, const Fields& variables, const Fields& values) {
  Copier copy = context.substitution(variables, values);
  copy.after = [](const Node& original, const Fields& made) {
    return original.error == ErrorClass::none ? Fields{made[0].node().operands[1]} : made;
  };
  return copy;
}

void mark_if_sequential(Context& context, const Node& loop) {
  if (is_sequential_nest(context, loop)) editable(loop).sequential = true;
}

template <class Step>
Fields Tape::repeated(const Value& count, const Fields& state, Site site, const Step& step) const {
  const auto next = [&](const Fields& now) { return step(now.slice(0, state.size()), Scalar(now[state.size()])); };
  Fields last = derived::counted_loop(count, state, derived::Widths(state.size(), 1), next, site);
  if (!last.empty() && last[0].node().kind == Kind::loop) editable(last[0].node()).sequential = loop_.sequential;
  return last;
}

Tape::Tape(Context& context, const Node& loop, Replay& replay, const Fields& needed)
    : context_(context), loop_(loop), replay_(replay) {
  const std::optional<Value> known_count = replay.count();
  Fields values;
  for (const auto& [variable, value] : replay.records_in(needed)) {
    recorded_.add(variable);
    values.add(value);
  }
  if (values.empty()) {
    const auto counted = [](const Fields& steps) { return Fields{Scalar(steps[0]) + 1}; };
    count_ = known_count ? *known_count : add_state(loop, {index_constant(0)}, counted)[0];
    return;
  }
  // With more state, a sweep is an ordinary loop.
  if (std::exchange(editable(loop).sweeps, false)) editable(loop.body[1].node()).sweeps = false;
  tape_ = shelf_for(values);
  const bool holds_arrays = std::ranges::any_of(values, &Value::is_array);
  if ((holds_arrays ? replay.are_parts(values) : !known_count) && is_inner_loop_on_arrays()) {
    record_by_appending(values);
    return;
  }
  if (holds_arrays) {
    saved_ = fields_behind(context, loop, values);
    checkpoint_ = shelf_for(fields_at(loop.variables, saved_));
  }
  const auto varies = [](const Shelf& shelf) { return std::ranges::any_of(shelf.items, &Shelf::Item::varies); };
  if (known_count) count_ = *known_count;
  if (!known_count || varies(tape_) || varies(checkpoint_)) survey();
  tape_.lay_out(context);
  checkpoint_.lay_out(context);
  length_ = count_;
  if (may_outgrow_budget()) run_to_last_segment();
  const auto record = [&](const Fields& now) {
    const Scalar slot = now[0];
    if (!known_count) editable(loop).body[0] = slot < last_length();
    return Fields{slot + 1} + tape_.written(context, now.from(1), slot, values);
  };
  last_tape_ = add_state(loop, Fields{index_constant(0)} + tape_.allocated(length_, context.site), record).from(1);
}

bool Tape::is_inner_loop_on_arrays() const {
  const auto is_bound = [](const Node* variable) { return variable->kind == Kind::variable; };
  const auto changes_outside = [&](const Value& first) {
    return first.is_array() && std::ranges::any_of(context_.dependencies.of(first), is_bound);
  };
  return std::ranges::any_of(loop_.operands, changes_outside);
}

// Running such a loop once more, to count its steps or to start from a checkpoint, would copy its arrays in each step
// of the loop around it.
void Tape::record_by_appending(const Fields& values) {
  appends_ = true;
  const auto appended = [&](const Fields& now) { return appended_to_log(now, values, context_.site); };
  last_tape_ = add_state(loop_, empty_log(values, context_.site), appended);
  count_ = graph::extent(last_tape_[0], 0);
}

Shelf Tape::shelf_for(const Fields& values) {
  Shelf shelf;
  for (const Value& value : values) {
    const std::optional<Fields> shape = replay_.fixed_shape(value);
    shelf.items.push_back({.value = value, .capacity = shape.value_or(Fields{}), .varies = !shape});
  }
  return shelf;
}

/// Runs the loop once more, to count its steps and to find the largest extents.
void Tape::survey() {
  Fields extents;
  for (const Shelf* shelf : {&tape_, &checkpoint_}) {
    for (const Shelf::Item& item : shelf->items) extents.append(item.varies ? graph::shape(item.value) : Fields{});
  }
  const std::size_t fields = loop_.variables.size();
  const auto test = [&](const Fields& now) { return Fields{silently(context_, loop_.variables, now)(loop_.body[0])}; };
  const auto step = [&](const Fields& now) {
    Fields next = silently(context_, loop_.variables, now)(loop_.body.from(1) + extents);
    for (std::size_t k = fields; k < next.size(); ++k) next[k] = Scalar(next[k]).max(now[k]);
    return next + Fields{Scalar(now[next.size()]) + 1};
  };
  const Fields zeros = with_each(extents, [](const Value&) { return index_constant(0); }) + Fields{index_constant(0)};
  const Fields last = graph::loop(loop_.operands + zeros, test, step, loop_.site);
  count_ = last[last.size() - 1];
  editable(count_.node()).sequential = loop_.sequential;
  std::size_t next = fields;
  for (Shelf* shelf : {&tape_, &checkpoint_}) {
    for (Shelf::Item& item : shelf->items) {
      for (int axis = 0; item.varies && axis < item.value.rank(); ++axis) item.capacity.add(last[next++]);
    }
  }
}

bool Tape::may_outgrow_budget() const {
  return !saved_.empty() && context_.facts.number(Scalar(count_).apply(Op::less_equal, most_whole_steps())) != 1;
}

Scalar Tape::most_whole_steps() const { return index_constant(largest_whole_tape) / tape_.bytes().max(1); }

Scalar Tape::last_length() const {
  return checkpoints_.empty() ? Scalar(count_) : Scalar(count_) - ((Scalar(segments_) - 1) * length_);
}

/// Lets another loop take the steps of all segments but the last, and save the checkpoints.
void Tape::run_to_last_segment() {
  const Site site = loop_.site;
  const Scalar count = count_;
  const Scalar ratio = checkpoint_.bytes().as(Type::f64) / tape_.bytes().max(1).as(Type::f64);
  const Scalar balanced = (count.as(Type::f64) * ratio).apply(Op::sqrt).as(Type::i64);
  const Scalar length = select(count > most_whole_steps(), balanced.min(count), count).max(1);
  const Scalar earlier = (count - 1).max(0) / length;
  const std::size_t fields = loop_.variables.size();
  const auto step = [&](const Fields& state, const Scalar&) {
    return context_.substitution(loop_.variables, state)(loop_.body.from(1));
  };
  const auto segment = [&](const Fields& now, const Scalar& slot) {
    return repeated(length, now.slice(0, fields), site, step) +
           checkpoint_.written(context_, now.from(fields), slot, fields_at(now, saved_));
  };
  const Fields last = repeated(earlier, loop_.operands + checkpoint_.allocated(earlier, site), site, segment);
  editable(loop_).operands = last.slice(0, fields);
  checkpoints_ = last.from(fields);
  length_ = length;
  segments_ = earlier + 1;
}

Fields Tape::refilled(const Fields& tape, const Scalar& segment, const Scalar& steps) {
  const auto step = [&](const Fields& now, const Scalar& slot) {
    Copier copy = silently(context_, checkpoint_.values(), now);
    const Fields next = copy(fields_at(loop_.body.from(1), saved_));
    return next + tape_.written(context_, now.from(saved_.size()), slot, copy(tape_.values()));
  };
  return repeated(steps, checkpoint_.read(context_, checkpoints_, segment) + tape, context_.site, step)
      .from(saved_.size());
}

Fields Tape::run_backward(const Fields& first, const Fields& variables, const Fields& next) {
  const auto through = [&](const Fields& state, const Fields& tape, const Scalar& start, const Scalar& steps) {
    return repeated(steps, state, context_.site, [&](const Fields& now, const Scalar& done) {
      const Scalar slot = steps - 1 - done;
      const Fields given =
          now + Fields{start + slot} +
          (appends_ ? read_from_log(context_, tape, tape_.values(), slot) : tape_.read(context_, tape, slot));
      return context_.substitution(variables + Fields{replay_.step} + recorded_, given)(next);
    });
  };
  if (checkpoints_.empty()) return through(first, last_tape_, index_constant(0), count_);
  const auto segment = [&](const Fields& now, const Scalar& done) {
    const Scalar number = Scalar(segments_) - 1 - done;
    const Fields tape = refilled(now.from(first.size()), number, select(done.equals(0), done, length_));
    return through(now.slice(0, first.size()), tape, number * length_, select(done.equals(0), last_length(), length_)) +
           tape;
  };
  return repeated(segments_, first + last_tape_, context_.site, segment).slice(0, first.size());
}

} // namespace espalier::detail::derivatives
