#include "codegen/monoid.hpp"

#include "codegen/floating_sums.hpp"
#include "codegen/kernel_parts.hpp"
#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::codegen {

namespace {

std::optional<Bits> identity_of(const ir::Program& program, const ir::Operation& operation, std::size_t field) {
  const Type type = program[operation.elements[field]].type;
  // A recurrence always has a state, so it needs no flag, and never looks at its identity.
  if (operation.is_recurrence()) return 0;
  // If no element is better than the worst possible value, then all are equal to it, and the first is at position 0.
  if (const std::optional<Op> extreme = operation.combiner().extreme; extreme && operation.keep == ir::Program::yes)
    return field == 0 ? ir::identity_of(*extreme, type) : 0;
  const std::optional<Op> op = simple_operator(program, operation, field);
  return op ? std::optional(ir::identity_of(*op, type)) : std::nullopt;
}

} // namespace

Monoid::Monoid(Emitter& emitter, const ir::Member& member)
    : emitter_(emitter), builder_(emitter.builder()), member_(member) {
  const ir::Program& program = emitter.frame().program();
  for (std::size_t field = 0; field < operation().elements.size(); ++field) {
    const Type type = program[operation().elements[field]].type;
    if (const std::optional<Bits> identity = identity_of(program, operation(), field))
      identities_.push_back(builder_.constant(type, *identity));
  }
  if (identities_.size() < operation().elements.size()) identities_.clear();
}

Monoid::Monoid(Emitter& emitter, std::size_t member) : Monoid(emitter, emitter.frame().kernel().members[member]) {
  number_ = member;
  for (const ir::Member& earlier : std::span(emitter.frame().kernel().members).first(member)) {
    const ir::Code code = earlier.operation.code();
    if (code == ir::Code::fold || code == ir::Code::scan)
      first_column_ += static_cast<int>(earlier.operation.elements.size()) + 1;
  }
}

Total Monoid::identity() const {
  if (!identities_.empty()) return identities_;
  Total none;
  for (const ir::Id field : operation().elements)
    none.push_back(builder_.constant(emitter_.frame().program()[field].type, 0));
  none.push_back(builder_.boolean(false));
  return none;
}

Total Monoid::lift(std::vector<Lanes> fields, Lanes valid) const {
  if (!identities_.empty()) return select(builder_, valid, fields, identities_);
  fields.push_back(valid);
  return fields;
}

Total Monoid::element() const {
  const Lanes keep = emitter_(operation().keep);
  return lift(emitter_(operation().elements), builder_.both(emitter_.mask(), keep));
}

Total Monoid::initial() const {
  Total own = operation().init().empty() ? identity() : lift(emitter_(operation().init()), builder_.boolean(true));
  if (!operation().is<ir::Scan>() || operation().as<ir::Scan>().prefix.empty()) return own;
  return select(builder_, builder_.less(builder_.integer(0), emitter_.frame().header(frame::first_position)),
                lift(emitter_(operation().as<ir::Scan>().prefix), builder_.boolean(true)), own);
}

Total Monoid::start() const {
  return operation().is<ir::Fold>() && !operation().is_recurrence() ? identity() : initial();
}

Total Monoid::combine(const Total& left, const Total& right) const {
  const bool flagged = identities_.empty();
  const Lanes both = flagged ? builder_.both(left.back(), right.back()) : builder_.boolean(true);
  const Emitter::Scope scope(emitter_, builder_.both(emitter_.mask(), both));
  for (std::size_t field = 0; field < operation().combiner().left.size(); ++field) {
    emitter_.bind(operation().combiner().left[field], left[field]);
    emitter_.bind(operation().combiner().right[field], right[field]);
  }
  Total combined = emitter_(operation().combiner().combined);
  if (!flagged) return combined;
  combined.push_back(builder_.boolean(true));
  return select(builder_, right.back(), select(builder_, left.back(), combined, right), left);
}

// At each level, the upper half of a group takes the last lane of its lower half. Only the last levels cross the
// 128-bit halves of a register, which is slow.
Total Monoid::scan_lanes(Total total) const {
  const int lanes = emitter_.lanes();
  for (int half = 1; half < lanes; half *= 2) {
    const auto source = [&](int lane) { return lane / half % 2 == 1 ? (lane / half * half) - 1 : lanes + lane; };
    Total earlier = identity();
    for (std::size_t k = 0; k < total.size(); ++k) earlier[k] = builder_.shuffle(total[k], earlier[k], lanes, source);
    total = combine(earlier, total);
  }
  return total;
}

Total Monoid::load_partials(Lanes position, int lanes) const {
  Total total = identity();
  for (int column = first_column_; Lanes & field : total) {
    field = builder_.load(emitter_.frame().partial_column(column++, field.type), position, lanes, emitter_.mask());
  }
  return total;
}

void Monoid::store_partials(Lanes position, const Total& total, int lanes) const {
  for (int column = first_column_; const Lanes field : total) {
    builder_.store(emitter_.frame().partial_column(column++, field.type), position, builder_.broadcast(field, lanes),
                   emitter_.mask());
  }
}

void Monoid::add(const std::vector<Variable>& running, const Total& later) const {
  set(builder_, running, combine(get(builder_, running), later));
}

bool Monoid::finds_extreme_in_order() const {
  return operation().combiner().extreme && !identities_.empty() &&
         inner_indices(emitter_.frame().kernel()) == ir::Ids{operation().elements[1]};
}

// A NaN beats everything but an earlier NaN.
Lanes Monoid::beats(Lanes best) const {
  const Lanes value = emitter_(operation().elements[0]);
  const bool is_least = operation().combiner().extreme == Op::min;
  const Lanes loses = builder_.apply(Op::less_equal, is_least ? best : value, is_least ? value : best);
  return builder_.both(emitter_.mask(), builder_.both(builder_.apply(Op::bit_not, loses), builder_.equal(best, best)));
}

Total Monoid::stepped(const Total& before) const {
  if (finds_extreme_in_order()) return select(builder_, beats(before[0]), emitter_(operation().elements), before);
  if (!operation().is_recurrence()) return combine(before, element());
  for (std::size_t field = 0; field < before.size(); ++field)
    emitter_.bind(operation().combiner().left[field], before[field]);
  return emitter_(operation().elements);
}

void Monoid::advance(const std::vector<Variable>& running, const std::vector<Variable>& earlier) const {
  const Total before = get(builder_, running);
  const Total after = stepped(before);
  set(builder_, running, after);
  if (operation().code() != ir::Code::scan) return;
  const Total& recent = operation().init().empty() || operation().is_recurrence() ? after : before;
  publish(earlier.empty() ? recent : combine(get(builder_, earlier), recent));
}

// A scan of ragged rows selects between its sum and a restart, so the addition may be on one side of a `select`.
bool Monoid::adds_floats() const {
  const ir::Program& program = emitter_.frame().program();
  bool found = false;
  for (std::size_t field = 0; field < operation().combiner().combined.size(); ++field) {
    const ir::Ids operands{operation().combiner().left[field], operation().combiner().right[field]};
    ir::visit(program, {operation().combiner().combined[field]}, [&](ir::Id id) {
      const ir::Instruction& step = program[id];
      found |= is_floating(step.type) && step.is(Op::add) && std::ranges::is_permutation(step.operands, operands);
      return step.is(Op::select) || step.code == ir::Code::raise;
    });
  }
  return found;
}

void Monoid::settle(const std::vector<Variable>& earlier, const std::vector<Variable>& recent) const {
  const Total first = get(builder_, earlier);
  const Total second = get(builder_, recent);
  Total rest = identity();
  for (std::size_t field = 0; field < identities_.size(); ++field) {
    if (adds_floats_plainly(emitter_.frame().program(), operation(), field))
      rest[field] = rounding_error(builder_, first[field], second[field]);
  }
  set(builder_, earlier, combine(first, second));
  set(builder_, recent, rest);
}

Monoid Monoid::for_earlier_parts() const {
  Monoid other = *this;
  other.first_column_ += emitter_.frame().kernel().traits.partial_columns() / 2;
  return other;
}

void Monoid::publish(const Total& total) const {
  const Frame& frame = emitter_.frame();
  for (std::size_t field = 0; field < member_.outputs.size(); ++field) {
    emitter_.bind_member_value(number_, field, total[field]);
    const int output = member_.outputs[field];
    if (output == ir::not_stored) continue;
    emitter_.store(frame.output(output, total[field].type), emitter_.position(operation().output_position.value()),
                   total[field], frame.output_flag(output));
  }
}

Totals empty_totals(Builder& builder, const std::vector<Monoid>& folds) {
  Totals totals;
  for (const Monoid& fold : folds) totals.push_back(variables_for(builder, fold.identity()));
  return totals;
}

std::vector<Total> values_of(Builder& builder, const Totals& totals) {
  std::vector<Total> values;
  for (const std::vector<Variable>& total : totals) values.push_back(get(builder, total));
  return values;
}

Lanes is_time_to_settle(Builder& builder, Lanes offset, std::int64_t period) {
  const Lanes zero = builder.integer(0);
  return builder.both(builder.less(zero, offset),
                      builder.equal(builder.apply(Op::bit_and, offset, builder.integer(period - 1)), zero));
}

std::vector<Monoid> monoids_of(Emitter& emitter, ir::Code code) {
  std::vector<Monoid> monoids;
  const std::vector<ir::Member>& members = emitter.frame().kernel().members;
  for (std::size_t member = 0; member < members.size(); ++member) {
    if (members[member].operation.code() == code) monoids.emplace_back(emitter, member);
  }
  return monoids;
}

} // namespace espalier::detail::codegen
