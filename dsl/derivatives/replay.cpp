#include "derivatives/replay.hpp"

#include "derivatives/hoisting.hpp"

#include <algorithm>

namespace espalier::detail::derivatives {

std::unique_ptr<Replay> Replay::of(ReversePass& outer, const Node& loop, const Fields& adjoint) {
  auto taping = std::make_unique<Replay>(outer, loop);
  const std::map<std::size_t, Undo> undos = taping->worth_undoing(adjoint);
  if (undos.empty()) return taping;
  auto undoing = std::make_unique<Replay>(outer, loop);
  return undoing->start_undoing(undos) ? std::move(undoing) : std::move(taping);
}

Replay::Replay(ReversePass& outer, const Node& loop)
    : context_(outer.context), loop_(loop),
      primal_(context_, &outer, loop.variables, loop.body.from(1), loop.body.from(1)), demands_(primal_.demands()),
      relaxed_(context_.dependencies, context_.facts, loop.variables, replayed_state()),
      cut_(context_.substitution(variables(), variables())) {
  cut_.before = [this](const Value& copy) { return recorded(copy); };
  for (std::size_t k = 0; k < loop.variables.size(); ++k) {
    ValueSet versions;
    if (!loop.variables[k].is_array() || !is_updated_version(loop.variables[k], loop.body[k + 1], versions) ||
        versions.empty())
      continue;
    in_place_.add(loop.variables[k]);
    versions_.merge(versions);
  }
}

Fields Replay::operator()(const Fields& values) {
  Fields replayed = cut_(relaxed_(values));
  for (Copier& restore : restorers_) replayed = restore(replayed);
  return replayed;
}

/// An array is undone if the tape would otherwise hold all of it, or rows of it where a step writes single elements.
std::map<std::size_t, Undo> Replay::worth_undoing(const Fields& adjoint) {
  std::map<std::size_t, Undo> undos;
  const std::vector<Record> taped = in_place_.empty() ? std::vector<Record>{} : records_in((*this)(adjoint));
  for (std::size_t k = 0; k < loop_.variables.size(); ++k) {
    const Value& array = loop_.variables[k];
    const auto is_array = [&](const Value& value) { return is_same(value, array); };
    if (std::ranges::none_of(in_place_, is_array)) continue;
    std::optional<Undo> undo = undo_of(context_, array, loop_.body[k + 1]);
    const auto is_saved = [&](const Value& value) {
      return is_array(value) || (!undo->writes_rows && value.rank() > 0 && value.node().kind != Kind::loop &&
                                 context_.uses(value, {array}));
    };
    if (undo && std::ranges::any_of(taped, is_saved, &Record::value)) undos.emplace(k, std::move(*undo));
  }
  return undos;
}

/// Fails if restoring a version needs that version, as when the reverse of an inner loop needs what came before it.
bool Replay::start_undoing(const std::map<std::size_t, Undo>& undos) {
  Fields variables;
  Fields values;
  for (const auto& [field, undo] : undos) {
    records_.insert(records_.end(), undo.overwritten.begin(), undo.overwritten.end());
    for (const Undo::Version& version : undo.versions) {
      const bool is_first = &version == &undo.versions.back();
      const Value variable = is_first ? relaxed_(version.array) : version.variable;
      context_.facts.assume_shape(variable, loop_.operands[field]);
      restored_.emplace(version.array, variable);
      if (is_first) undone_.push_back({.field = field, .after = undo.versions[0].variable, .before = variable});
      if (&version == &undo.versions.front()) continue;
      variables.add(variable);
      values.add(version.restored);
    }
  }
  values = (*this)(values);
  for (std::vector<bool> is_done(variables.size()); restorers_.size() < variables.size();) {
    std::size_t next = 0;
    while (next < values.size() && (is_done[next] || context_.uses(values[next], variables))) ++next;
    if (next == values.size()) return false;
    is_done[next] = true;
    values = restorers_.emplace_back(context_.dependencies, Fields{variables[next]}, Fields{values[next]})(values);
  }
  for (Undone& each : undone_) each.before = (*this)({loop_.variables[each.field]})[0];
  return true;
}

/// What each step adds to an integer, if that is always the same.
std::optional<Value> Replay::increment_of(std::size_t field) const {
  const Node& next = loop_.body[field + 1].node();
  const bool is_sum =
      next.kind == Kind::apply && is_one_of(next.op, Op::add, Op::subtract) && is_integer(next.outputs[0].type);
  if (!is_sum || !is_same(next.operands[0], loop_.variables[field]) || context_.uses(next.operands[1], loop_.variables))
    return std::nullopt;
  return next.op == Op::add ? next.operands[1] : Value(-Scalar(next.operands[1]));
}

Fields Replay::replayed_state() {
  Fields state;
  for (std::size_t k = 0; k < loop_.variables.size(); ++k) {
    const Value& first = loop_.operands[k];
    if (is_same(loop_.body[k + 1], loop_.variables[k])) {
      state.add(first);
    } else if (const std::optional<Value> increment = increment_of(k)) {
      const Scalar steps = step.as(first.type());
      state.add(Scalar(first) +
                (increment->node().kind == Kind::constant && increment->node().bits == 1 ? steps : steps * *increment));
    } else {
      state.add(
          records_.emplace_back(Record{.variable = variables_like({first})[0], .value = loop_.variables[k]}).variable);
      if (first.is_array() && context_.facts.keeps_shape(loop_, k)) context_.facts.assume_shape(state[k], first);
    }
  }
  return state;
}

std::optional<Value> Replay::count() const {
  if (loop_.sweeps) return derived::size(loop_.operands[0]);
  const Node& test = loop_.body[0].node();
  if (test.kind != Kind::apply || test.op != Op::less || !is_same(test.operands[0], loop_.variables[0]) ||
      test.operands[0].type() != Type::i64 || context_.uses(test.operands[1], loop_.variables))
    return std::nullopt;
  const std::optional<Value> increment = increment_of(0);
  if (!increment || context_.facts.number(*increment) != 1) return std::nullopt;
  return Scalar(test.operands[1]).max(loop_.operands[0]) - loop_.operands[0];
}

// Of an array that is updated in place, the tape holds what each step has read. If the array is undone, it holds only
// the scalars among that.
std::optional<Value> Replay::recorded(const Value& copy) {
  const bool is_extent = copy.node().kind == Kind::extent;
  const std::optional<Value> origin = relaxed_.origin(is_extent ? copy.node().operands[0] : copy);
  if (origin && !is_extent && restored_.contains(*origin)) return restored_.at(*origin);
  if (!origin || !demands_.contains(*origin) || copy.is_nested() || copy.rank() == 0) return std::nullopt;
  const Guard& guard = demands_.at(*origin);
  const auto is_taken_from = [&](const Value& array) {
    const auto is_slice = [&] {
      return origin->rank() == array.rank() && origin->node().kind == Kind::generate &&
             context_.facts.match(context_.facts.extent(*origin, 0), context_.facts.extent(array, 0)) == Match::unknown;
    };
    if (!context_.uses(*origin, {array})) return false;
    if (!origin->is_array() || origin->node().kind == Kind::loop) return true;
    return !restored_.contains(array) && (origin->rank() < array.rank() || is_slice());
  };
  const bool is_part = !versions_.contains(*origin) && std::ranges::any_of(in_place_, is_taken_from);
  const bool is_costly = primal_.is_certain(*origin) && is_worth_keeping(context_, *origin);
  if (!(is_extent || is_part || is_costly) || (copy.is_array() && !guard.empty() && origin->node().kind != Kind::loop))
    return std::nullopt;
  Value value = is_extent ? graph::extent(*origin, copy.node().axis) : *origin;
  if (const Node& read = origin->node(); read.kind == Kind::read && !primal_.is_certain(*origin))
    value = graph::read({read.operands[0]}, read.operands.from(1), Bounds::lenient)[0];
  if (!guard.empty())
    value = graph::cond(truth_of(guard), {value}, {empty_like(graph::signature_of(value))}, context_.site)[0];
  return records_.emplace_back(Record{.variable = variables_like({copy})[0], .value = value}).variable;
}

bool Replay::are_parts(const Fields& values) const {
  const auto is_state = [](const Value& value) { return value.is_array() && value.node().kind == Kind::variable; };
  return !in_place_.empty() && std::ranges::none_of(values, is_state);
}

Fields Replay::variables() const {
  Fields all;
  for (const Record& record : records_) all.add(record.variable);
  for (const Undone& each : undone_) all.add(each.after);
  return all;
}

std::vector<Record> Replay::records_in(const Fields& values) const {
  std::vector<Record> used = records_;
  std::erase_if(used, [&](const Record& record) { return !context_.dependencies.any_uses(values, {record.variable}); });
  return used;
}

std::optional<Fields> Replay::fixed_shape(const Value& value) {
  const Fields shape = relaxed_(context_.facts.shape(value));
  return context_.dependencies.any_uses(shape, variables() + Fields{step}) ? std::nullopt : std::optional(shape);
}

} // namespace espalier::detail::derivatives
