#include "codegen/cpu/writes.hpp"

#include "codegen/floating_sums.hpp"
#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::codegen {
namespace {

/// A value whose lanes are read one at a time. A vector is stored in memory for that.
class Spilled {
public:
  Spilled(Builder& builder, Lanes value) : builder_(&builder), value_(value) {
    if (!value.is_vector()) return;
    memory_ = builder.scratch(value.type, value.count);
    builder.store(memory_, builder.integer(0), value);
  }

  [[nodiscard]] Type type() const { return value_.type; }
  Lanes operator[](Lanes lane) const { return value_.is_vector() ? builder_->load(memory_, lane) : value_; }

private:
  Builder* builder_;
  Lanes value_;
  Pointer memory_ = {};
};

/// The integer that a position was cast from, or else itself.
ir::Id narrow_form(const ir::Program& program, ir::Id position) {
  const std::optional<ir::Id> narrow = program[position].unary(Op::cast);
  return narrow && is_integer(program[*narrow].type) ? *narrow : position;
}

/// Calls `visit` with the number of each lane in which a vector of `bool` holds.
void for_each_lane(Builder& builder, Lanes mask, const std::function<void(Lanes)>& visit) {
  const Variable left = builder.variable(builder.mask_bits(mask));
  builder.loop([&] { return builder.convert(builder.get(left), Type::boolean); },
               [&] {
                 const Lanes bits = builder.get(left);
                 builder.set(left, builder.apply(Op::bit_and, bits, builder.plus(bits, -1)));
                 visit(builder.apply(Op::trailing_zeros, bits));
               });
}

/// Reports to the runtime the rounding errors of one vector of updates to a floating sum, where they are large enough
/// to matter. It tests for them after the last update, so that no branch separates the updates' cache misses.
class RoundingCheck {
public:
  RoundingCheck(Emitter& emitter, const ir::Member& member, std::size_t field)
      : emitter_(emitter), builder_(emitter.builder()), member_(member), field_(field) {
    const ir::Program& program = emitter.frame().program();
    if (adds_floats_plainly(program, member.operation, field))
      old_values_ = builder_.scratch(program[member.operation.elements[field]].type, emitter.lanes());
  }

  void note(Lanes lane, Lanes old) const {
    if (old_values_) builder_.store(*old_values_, lane, old);
  }

  void report(Lanes active) const {
    if (!old_values_) return;
    const Emitter::Scope scope(emitter_);
    const int lanes = emitter_.lanes();
    const Lanes sink = emitter_.frame().header(frame::roundings);
    const RoundingError error = error_of_update(builder_, builder_.load(*old_values_, builder_.integer(0), lanes),
                                                emitter_(member_.operation.elements[field_]));
    const Lanes reported = builder_.broadcast(builder_.both(active, error.matters), lanes);
    builder_.rarely(builder_.both(builder_.convert(sink, Type::boolean), builder_.any(reported)), [&] {
      const Spilled errors(builder_, builder_.convert(error.size, Type::f64));
      const Spilled targets(builder_, emitter_(positions_of(member_.operation)[0]));
      const Lanes function = builder_.load(builder_.pointer(sink, Type::i64), builder_.integer(0));
      for_each_lane(builder_, reported, [&](Lanes lane) {
        builder_.call(function,
                      {sink, builder_.integer(member_.outputs[field_]), targets[lane], builder_.to_word(errors[lane])});
      });
    });
  }

private:
  Emitter& emitter_;
  Builder& builder_;
  const ir::Member& member_;
  std::size_t field_;
  std::optional<Pointer> old_values_;
};

/// One field of a scatter whose operators are all simple. Such fields do not depend on each other.
class SimpleField {
public:
  SimpleField(Emitter& emitter, const ir::Member& member, std::size_t field)
      : frame_(emitter.frame()), builder_(emitter.builder()), check_(emitter, member, field),
        output_(member.outputs[field]), op_(simple_operator(frame_.program(), member.operation, field).value()),
        is_sum_(adds_floats_plainly(frame_.program(), member.operation, field)) {}

  [[nodiscard]] Lanes is_atomic() const { return frame_.output_flag(output_); }

  /// Emits `updates` for each kind of array that the runtime may pass as the output. Its argument says whether that is
  /// a table of sums at twice their precision.
  void for_each_width(Lanes active, const std::function<void(bool)>& updates) const {
    Lanes is_wide = builder_.boolean(false);
    if (is_sum_ && output_ < most_wide_sums) {
      const Lanes bit = builder_.constant(Type::i64, Bits{1} << output_);
      is_wide = builder_.convert(builder_.apply(Op::bit_and, frame_.header(frame::wide_sums), bit), Type::boolean);
    }
    const auto in_place = [&] {
      updates(false);
      check_.report(active);
    };
    builder_.when(is_wide, [&] { updates(true); }, in_place);
  }

  void update(Lanes lane, Lanes at, Lanes value, bool is_wide, bool is_atomic) const {
    const auto apply = [&](Pointer array, Lanes place, Lanes operand) {
      const Variable old = builder_.variable(operand);
      const auto updated = [&](Lanes seen) {
        builder_.set(old, seen);
        return builder_.apply(op_, seen, operand);
      };
      if (is_atomic) {
        builder_.update_atomically(array, place, op_, operand, updated);
      } else {
        builder_.store(array, place, updated(builder_.load(array, place)));
      }
      return builder_.get(old);
    };
    if (is_wide) {
      add_to_wide_cell(builder_, frame_.output(output_, Type::f64), at, value, apply);
    } else {
      check_.note(lane, apply(frame_.output(output_, value.type), at, value));
    }
  }

private:
  const Frame& frame_;
  Builder& builder_;
  RoundingCheck check_;
  int output_;
  Op op_;
  bool is_sum_;
};

/// Lanes may collide, so a scatter with an operator, or of tuples, takes them one at a time.
class LaneScatter {
public:
  LaneScatter(Emitter& emitter, const ir::Member& member, Lanes active)
      : emitter_(emitter), builder_(emitter.builder()), member_(member), operation_(member.operation), active_(active),
        target_(builder_, emitter(narrow_form(emitter.frame().program(), positions_of(operation_)[0]))) {
    for (const Lanes value : emitter(operation_.elements)) values_.emplace_back(builder_, value);
    for (const ir::Id index : emitter.frame().kernel().indices) {
      if (operator_uses(emitter.frame().program(), operation_, index))
        indices_.try_emplace(index, builder_, emitter(index));
    }
  }

  void emit(bool unrolls) {
    if (has_identities(emitter_.frame().program(), operation_)) {
      for (std::size_t field = 0; field < values_.size(); ++field)
        emit_field(field, unrolls && values_.size() == 1 && Builder::is_true(emitter_.mask()));
      return;
    }
    for (std::size_t field = 0; field < values_.size(); ++field) checks_.emplace_back(emitter_, member_, field);
    const auto walk = [&](bool is_atomic) { each_lane([&](Lanes lane) { one_lane(lane, is_atomic); }); };
    builder_.when(emitter_.frame().output_flag(member_.outputs[0]), [&] { walk(true); }, [&] { walk(false); });
    for (const RoundingCheck& check : checks_) check.report(active_);
  }

private:
  void emit_field(std::size_t number, bool unrolls) {
    const SimpleField field(emitter_, member_, number);
    field.for_each_width(active_, [&](bool is_wide) {
      const auto update = [&](Lanes lane, bool is_atomic) {
        field.update(lane, builder_.convert(target_[lane], Type::i64), values_[number][lane], is_wide, is_atomic);
      };
      const auto walk = [&](bool is_atomic) { each_lane([&](Lanes lane) { update(lane, is_atomic); }); };
      const auto every_lane = [&] {
        for (int lane = 0; lane < emitter_.lanes(); ++lane) update(builder_.integer(lane), false);
      };
      const auto alone = [&] {
        builder_.when(unrolls ? builder_.all(active_) : builder_.boolean(false), every_lane, [&] { walk(false); });
      };
      builder_.when(field.is_atomic(), [&] { walk(true); }, alone);
    });
  }

  void each_lane(const std::function<void(Lanes)>& update) {
    for_each_lane(builder_, builder_.broadcast(active_, emitter_.lanes()), update);
  }

  [[nodiscard]] Pointer destination(std::size_t field) const {
    return emitter_.frame().output(member_.outputs[field], values_[field].type());
  }

  std::vector<Lanes> combine(Lanes lane, const std::vector<Lanes>& old) {
    std::vector<Lanes> values;
    for (const Spilled& field : values_) values.push_back(field[lane]);
    const auto index = [&](ir::Id id) { return indices_.at(id)[lane]; };
    return scattered(emitter_.frame(), operation_, index, old, std::move(values));
  }

  void one_lane(Lanes lane, bool is_atomic) {
    const Lanes at = builder_.convert(target_[lane], Type::i64);
    const auto update = [&] {
      std::vector<Lanes> old;
      for (std::size_t field = 0; field < values_.size(); ++field) old.push_back(builder_.load(destination(field), at));
      const std::vector<Lanes> values = combine(lane, old);
      for (std::size_t field = 0; field < values.size(); ++field) {
        builder_.store(destination(field), at, values[field]);
        checks_[field].note(lane, old[field]);
      }
    };
    if (!is_atomic) {
      update();
    } else if (values_.size() == 1) {
      builder_.update_atomically(destination(0), at, std::nullopt, values_[0][lane],
                                 [&](Lanes old) { return combine(lane, {old})[0]; });
    } else {
      const Lanes stripe = builder_.apply(Op::bit_and, at, builder_.integer(lock_count - 1));
      builder_.with_lock(builder_.pointer(emitter_.frame().header(frame::locks), Type::u8), stripe, update);
    }
  }

  Emitter& emitter_;
  Builder& builder_;
  const ir::Member& member_;
  const ir::Operation& operation_;
  Lanes active_;
  Spilled target_;
  std::vector<Spilled> values_;
  std::vector<RoundingCheck> checks_;
  std::map<ir::Id, Spilled> indices_;
};

/// Whether a scatter's places and values take less to compute again, one at a time, than to take out of vectors.
bool is_cheap_in_scalars(const ir::Kernel& kernel, const ir::Operation& scatter) {
  const ir::Program& program = kernel.program;
  std::int64_t cost = 0;
  ir::visit(program, ir::join(positions_of(scatter), scatter.elements), [&](ir::Id id) {
    if (!program.varies(id) || program[id].code == ir::Code::index) return false;
    cost += program[id].code == ir::Code::load ? 1 : ir::cost_of(program, id);
    return true;
  });
  const auto is_plain = [&](ir::Id id) { return !program.needs_work(id) && !program.may_raise(id); };
  return cost <= 5 && kernel.indices.size() == 1 && scatter.elements.size() == 1 &&
         simple_operator(program, scatter, 0) &&
         std::ranges::all_of(ir::join(positions_of(scatter), scatter.elements), is_plain);
}

/// If no other thread has the destination, as with a private histogram, a whole vector of cheap updates runs as
/// straight scalar code.
void emit_colliding_on_cpu(Emitter& emitter, const ir::Member& member, Lanes active) {
  Builder& builder = emitter.builder();
  const Frame& frame = emitter.frame();
  const ir::Operation& scatter = member.operation;
  const bool is_cheap = Builder::is_true(emitter.mask()) && is_cheap_in_scalars(frame.kernel(), scatter);
  const Position index = is_cheap ? emitter.position(frame.kernel().indices[0]) : Position{};
  const auto by_lanes = [&] {
    const Emitter::Scope scope(emitter);
    LaneScatter(emitter, member, active).emit(/*unrolls=*/index.known_stride() != 1);
  };
  if (index.known_stride() != 1) {
    by_lanes();
    return;
  }
  const SimpleField field(emitter, member, 0);
  const auto straight = [&](bool is_wide) {
    for (int lane = 0; lane < emitter.lanes(); ++lane) {
      Emitter scalar(frame, 1);
      scalar.bind(frame.kernel().indices[0], builder.plus(*index.first, lane));
      const Lanes value = scalar(scatter.elements[0]);
      field.update(builder.integer(lane), scalar(positions_of(scatter)[0]), value, is_wide, /*is_atomic=*/false);
    }
  };
  builder.when(
      builder.both(builder.apply(Op::bit_not, field.is_atomic()), builder.all(active)),
      [&] { field.for_each_width(active, straight); }, by_lanes);
}

} // namespace

void emit_cpu_writes(Emitter& emitter, ir::Phase phase) {
  emit_writes(emitter, phase,
              [&](const ir::Member& member, Lanes active) { emit_colliding_on_cpu(emitter, member, active); });
}

} // namespace espalier::detail::codegen
