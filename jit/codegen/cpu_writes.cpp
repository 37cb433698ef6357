#include "codegen/cpu_writes.hpp"

#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::codegen {
namespace {

/// A value whose lanes are taken one at a time. They wait in memory, unless all are the same.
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
  const ir::Instruction& last = program[position];
  const bool widens = last.code == ir::Code::apply && last.op == Op::cast && is_integer(program[last.operands[0]].type);
  return widens ? last.operands[0] : position;
}

/// Lanes may collide, so a scatter with an operator, or of tuples, takes them one at a time.
class LaneScatter {
public:
  LaneScatter(Emitter& emitter, const ir::Member& member, Lanes active)
      : emitter_(emitter), builder_(emitter.builder()), member_(member), operation_(member.operation), active_(active),
        target_(builder_, emitter(narrow_form(emitter.frame().program(), operation_.target[0]))) {
    for (const Lanes value : emitter(operation_.elements)) values_.emplace_back(builder_, value);
    for (const ir::Id index : emitter.frame().kernel().indices) {
      if (operator_uses(emitter.frame().program(), operation_, index))
        indices_.try_emplace(index, builder_, emitter(index));
    }
  }

  void emit(bool unrolls) {
    const auto every_lane = [&] {
      for (int lane = 0; lane < emitter_.lanes(); ++lane) one_lane(builder_.integer(lane), false);
    };
    const auto alone = [&] {
      const bool is_short = values_.size() == 1 && Builder::is_true(emitter_.mask()) &&
                            simple_operator(emitter_.frame().program(), operation_, 0);
      builder_.when(is_short && unrolls ? builder_.all(active_) : builder_.boolean(false), every_lane,
                    [&] { each_lane(false); });
    };
    builder_.when(emitter_.frame().output_flag(member_.outputs[0]), [&] { each_lane(true); }, alone);
  }

private:
  void each_lane(bool is_shared) {
    const Variable left = builder_.variable(builder_.mask_bits(builder_.broadcast(active_, emitter_.lanes())));
    builder_.loop([&] { return builder_.convert(builder_.get(left), Type::boolean); },
                  [&] {
                    const Lanes bits = builder_.get(left);
                    builder_.set(left, builder_.apply(Op::bit_and, bits, builder_.plus(bits, -1)));
                    one_lane(builder_.apply(Op::trailing_zeros, bits), is_shared);
                  });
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

  void one_lane(Lanes lane, bool is_shared) {
    const Lanes at = builder_.convert(target_[lane], Type::i64);
    const auto update = [&] {
      std::vector<Lanes> old;
      for (std::size_t field = 0; field < values_.size(); ++field) old.push_back(builder_.load(destination(field), at));
      const std::vector<Lanes> values = combine(lane, old);
      for (std::size_t field = 0; field < values.size(); ++field) builder_.store(destination(field), at, values[field]);
    };
    if (!is_shared) {
      update();
    } else if (values_.size() == 1) {
      builder_.update_atomically(destination(0), at, simple_operator(emitter_.frame().program(), operation_, 0),
                                 values_[0][lane], [&](Lanes old) { return combine(lane, {old})[0]; });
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
  std::map<ir::Id, Spilled> indices_;
};

/// Whether a scatter's places and values take less to compute again, one at a time, than to take out of vectors.
bool is_cheap_in_scalars(const ir::Kernel& kernel, const ir::Operation& scatter) {
  const ir::Program& program = kernel.program;
  std::int64_t cost = 0;
  ir::visit(program, ir::join(scatter.target, scatter.elements), [&](ir::Id id) {
    if (!program.varies(id) || program[id].code == ir::Code::index) return false;
    cost += program[id].code == ir::Code::load ? 1 : ir::cost_of(program, id);
    return true;
  });
  const auto is_plain = [&](ir::Id id) { return !program.needs_work(id) && !program.may_raise(id); };
  return cost <= 5 && kernel.indices.size() == 1 && scatter.elements.size() == 1 &&
         simple_operator(program, scatter, 0) &&
         std::ranges::all_of(ir::join(scatter.target, scatter.elements), is_plain);
}

/// A whole vector of updates to memory that no other thread has, as in a histogram, runs as straight scalar code.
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
  const auto straight = [&] {
    for (int lane = 0; lane < emitter.lanes(); ++lane) {
      Emitter scalar(frame, 1);
      scalar.bind(frame.kernel().indices[0], builder.plus(*index.first, lane));
      const Lanes value = scalar(scatter.elements[0]);
      const Lanes at = scalar(scatter.target[0]);
      const Pointer cells = frame.output(member.outputs[0], value.type);
      builder.store(cells, at,
                    builder.apply(*simple_operator(frame.program(), scatter, 0), builder.load(cells, at), value));
    }
  };
  builder.when(builder.both(builder.apply(Op::bit_not, frame.output_flag(member.outputs[0])), builder.all(active)),
               straight, by_lanes);
}

} // namespace

void emit_cpu_writes(Emitter& emitter, ir::Stage stage) {
  emit_writes(emitter, stage,
              [&](const ir::Member& member, Lanes active) { emit_colliding_on_cpu(emitter, member, active); });
}

} // namespace espalier::detail::codegen
