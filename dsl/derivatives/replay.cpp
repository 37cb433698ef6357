#include "derivatives/replay.hpp"

#include "derivatives/hoisting.hpp"

#include <algorithm>

namespace espalier::detail::derivatives {
namespace {

/// Whether `last` is `first` after updates of single elements or rows. If so, `versions` gets each array on the way.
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
    } else if ((node.kind == Kind::scatter && std::cmp_less(node.operands.size() - node.outputs.size(), next.rank())) ||
               (node.kind == Kind::loop && !node.sweeps &&
                is_updated_version(node.variables[k], node.body[k + 1], versions))) {
      waiting.push_back(node.operands[k]);
    } else {
      return false;
    }
  }
  return true;
}

} // namespace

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

// Of an array that is updated in place, the tape holds only what each step has read.
std::optional<Value> Replay::recorded(const Value& copy) {
  const bool is_extent = copy.node().kind == Kind::extent;
  const std::optional<Value> origin = relaxed_.origin(is_extent ? copy.node().operands[0] : copy);
  if (!origin || !demands_.contains(*origin) || copy.is_nested() || copy.rank() == 0) return std::nullopt;
  const Guard& guard = demands_.at(*origin);
  const auto is_taken_from = [&](const Value& array) {
    const auto is_slice = [&] {
      return origin->rank() == array.rank() && origin->node().kind == Kind::generate &&
             context_.facts.match(context_.facts.extent(*origin, 0), context_.facts.extent(array, 0)) == Match::unknown;
    };
    return context_.uses(*origin, {array}) &&
           (origin->rank() < array.rank() || origin->node().kind == Kind::loop || is_slice());
  };
  const bool is_part = !versions_.contains(*origin) && std::ranges::any_of(in_place_, is_taken_from);
  const bool is_costly = primal_.is_certain(*origin) && is_worth_keeping(context_, *origin);
  if (!(is_extent || is_part || is_costly) || (copy.is_array() && !guard.empty())) return std::nullopt;
  Value value = is_extent ? graph::extent(*origin, copy.node().axis) : *origin;
  if (const Node& read = origin->node(); read.kind == Kind::read && !primal_.is_certain(*origin))
    value = graph::read({read.operands[0]}, read.operands.from(1), Bounds::lenient)[0];
  return records_.emplace_back(Record{.variable = variables_like({copy})[0], .value = where(guard, value)}).variable;
}

Fields Replay::variables() const {
  Fields all;
  for (const Record& record : records_) all.add(record.variable);
  return all;
}

std::vector<Replay::Record> Replay::records_in(const Fields& values) const {
  std::vector<Record> used = records_;
  std::erase_if(used, [&](const Record& record) { return !context_.dependencies.any_uses(values, {record.variable}); });
  return used;
}

std::optional<Fields> Replay::fixed_shape(const Value& value) {
  const Fields shape = relaxed_(context_.facts.shape(value));
  return context_.dependencies.any_uses(shape, variables() + Fields{step}) ? std::nullopt : std::optional(shape);
}

} // namespace espalier::detail::derivatives
