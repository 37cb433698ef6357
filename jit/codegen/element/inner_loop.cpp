// Emits a loop with arrays inside one element.
//
// An array of the state that the step only updates keeps one buffer.
// Any other has two. A step either updates the current one in place, or fills the spare one, and
// the two then trade places. Everything else that a step allocates is released at its end. When a spare buffer has to
// grow, the new one is above the step's other arrays, so those stay allocated. That happens once for each doubling.
#include "codegen/element/element.hpp"
#include "codegen/total.hpp"
#include "ir/branches.hpp"

namespace espalier::detail::codegen {
namespace {

using ir::Id;

struct StateBuffer {
  Variable address, capacity;
};

struct StateField {
  bool is_array = false;
  Type type = Type::boolean;
  Variable scalar = {};
  std::optional<Pointer> only_buffer = std::nullopt;
  StateBuffer current = {}, spare = {};

  [[nodiscard]] bool has_two_buffers() const { return is_array && !only_buffer; }
};

class InnerLoopEmitter {
public:
  InnerLoopEmitter(Element& element, const ElementStep& step)
      : element_(element), emitter_(element.emitter), builder_(element.builder), program_(element.program),
        inner_(program_[step.work[0]].as<ir::InnerLoop>()), loop_(inner_.loop) {
    for (std::size_t k = 0; k < loop_.state.size(); ++k) {
      const ir::Instruction& variable = program_[loop_.state[k]];
      StateField& field = fields_.emplace_back(variable.rank != ir::no_rank, variable.type);
      if (!field.is_array) {
        field.scalar = builder_.variable(emitter_(loop_.init[k]));
        continue;
      }
      const Lanes size = emitter_(inner_.first_sizes[k]);
      const Pointer first = element.writable(step, loop_.init[k], size);
      if (inner_.keeps_buffer[k] == ir::Program::yes) {
        field.only_buffer = first;
        continue;
      }
      field.current = {builder_.variable(address_of(builder_, first)), builder_.variable(size)};
      field.spare = {builder_.variable(builder_.integer(0)), builder_.variable(builder_.integer(-1))};
    }
    const Arena::Mark mark = element.arena.mark();
    kept_ = variables_for(builder_, {mark.top, mark.end});
  }

  std::vector<Emitter::Value> run() {
    builder_.when(emitter_(loop_.enter), [&] {
      const Emitter::Scope scope(emitter_);
      auto grow = std::exchange(element_.grow, nullptr);
      if (const std::optional<Id> flag = ir::flag_of_single_step(program_, loop_)) {
        builder_.when(test(), [&] {
          emitter_.bind(*flag, builder_.boolean(true));
          step();
        });
      } else {
        emitter_.hoist(ir::join({loop_.test}, loop_.next), loop_.state);
        builder_.loop([&] { return test(); }, [&] { step(); });
      }
      element_.grow = std::move(grow);
    });
    return state();
  }

private:
  std::vector<Emitter::Value> state() {
    std::vector<Emitter::Value> values;
    for (const StateField& field : fields_) {
      values.push_back(field.only_buffer ? Emitter::Value{.array = *field.only_buffer}
                       : field.is_array
                           ? Emitter::Value{.array = builder_.pointer(builder_.get(field.current.address), field.type)}
                           : Emitter::Value{.scalar = builder_.get(field.scalar)});
    }
    return values;
  }

  Lanes test() {
    for (std::size_t k = 0; const Emitter::Value& value : state()) {
      fields_[k].is_array ? emitter_.bind_array(loop_.state[k], value.array)
                          : emitter_.bind(loop_.state[k], value.scalar);
      ++k;
    }
    const Lanes holds = element_.value_of(loop_.test);
    return builder_.both(holds, emitter_.frame().failures().may_go_on());
  }

  Pointer spare_for(const StateField& field, Lanes count) {
    const Lanes capacity = builder_.get(field.spare.capacity);
    builder_.when(builder_.less(capacity, count), [&] {
      const Lanes room = builder_.apply(Op::max, count, builder_.plus(capacity, capacity));
      builder_.set(field.spare.address, address_of(builder_, element_.arena.allocate(field.type, room)));
      builder_.set(field.spare.capacity, room);
      const Arena::Mark mark = element_.arena.mark();
      set(builder_, kept_, {mark.top, mark.end});
    });
    return builder_.pointer(builder_.get(field.spare.address), field.type);
  }

  Pointer grown(const StateField& field, Pointer array, Lanes kept, Lanes count) {
    const Variable start = builder_.variable(address_of(builder_, array));
    const Lanes is_copy = builder_.apply(Op::not_equal, builder_.get(start), builder_.get(field.current.address));
    builder_.when(builder_.apply(Op::bit_or, is_copy, builder_.less(builder_.get(field.current.capacity), count)), [&] {
      const Pointer larger = spare_for(field, count);
      copy_elements(builder_, larger, array, kept);
      builder_.set(start, address_of(builder_, larger));
    });
    return builder_.pointer(builder_.get(start), field.type);
  }

  void step() {
    auto result_places = std::exchange(element_.result_places, {});
    for (std::size_t k = 0; k < fields_.size(); ++k) {
      if (const auto result = program_[loop_.next[k]].match<ir::Result>(); result && fields_[k].has_two_buffers())
        element_.result_places[{result->source, result->number}] = [this, k](Lanes count) {
          return spare_for(fields_[k], count);
        };
    }
    element_.grow = [this](std::size_t k, Pointer array, Lanes kept, Lanes count) {
      return grown(fields_[k], array, kept, count);
    };
    element_.prepare(ir::join(loop_.next, inner_.next_sizes), loop_.state);
    element_.result_places = std::move(result_places);
    // One array may be made from the current buffer of another, so all are copied before any buffers trade places.
    std::vector<Lanes> has_moved;
    for (std::size_t k = 0; k < fields_.size(); ++k)
      has_moved.push_back(fields_[k].has_two_buffers() ? fill_spare(k) : Lanes{});
    for (std::size_t k = 0; k < fields_.size(); ++k) {
      if (fields_[k].has_two_buffers()) trade_buffers(fields_[k], has_moved[k]);
      if (const std::optional<Pointer> buffer = fields_[k].only_buffer) copy_back(k, *buffer);
    }
    assign_scalars();
    const Total mark = get(builder_, kept_);
    element_.arena.release({.top = mark[0], .end = mark[1]});
  }

  /// Makes sure that the next value of an array is in one of its buffers. Returns whether that is the spare one.
  Lanes fill_spare(std::size_t k) {
    const StateField& field = fields_[k];
    const Pointer next = element_.array(loop_.next[k]);
    const Lanes size = emitter_(inner_.next_sizes[k]);
    const auto is_outside = [&](const StateBuffer& buffer) {
      return builder_.apply(Op::not_equal, address_of(builder_, next), builder_.get(buffer.address));
    };
    const Lanes has_moved = is_outside(field.current);
    builder_.when(builder_.both(has_moved, is_outside(field.spare)),
                  [&] { copy_elements(builder_, spare_for(field, size), next, size); });
    return has_moved;
  }

  /// The step has updated a copy if it also needed the old elements.
  void copy_back(std::size_t k, Pointer buffer) {
    const Pointer next = element_.array(loop_.next[k]);
    if (next.value == buffer.value) return;
    builder_.when(builder_.apply(Op::not_equal, address_of(builder_, next), address_of(builder_, buffer)),
                  [&] { copy_elements(builder_, buffer, next, emitter_(inner_.next_sizes[k])); });
  }

  void trade_buffers(const StateField& field, Lanes has_moved) {
    const std::vector current{field.current.address, field.current.capacity};
    const std::vector spare{field.spare.address, field.spare.capacity};
    const Total old = get(builder_, current);
    set(builder_, current, select(builder_, has_moved, get(builder_, spare), old));
    set(builder_, spare, select(builder_, has_moved, old, get(builder_, spare)));
  }

  void assign_scalars() {
    const auto assign = [&](bool details) {
      for (std::size_t k = 0; k < fields_.size(); ++k) {
        if (!fields_[k].is_array && ir::is_fault_detail(program_[loop_.state[k]]) == details)
          builder_.set(fields_[k].scalar, emitter_(loop_.next[k]));
      }
    };
    assign(false);
    const auto flag =
        std::ranges::find_if(loop_.state, [&](Id field) { return has_role(program_[field], ir::VariableRole::fault); });
    if (flag == loop_.state.end()) return;
    builder_.rarely(emitter_(loop_.next[to_bits(flag - loop_.state.begin())]), [&] {
      const Emitter::Scope scope(emitter_);
      assign(true);
    });
  }

  Element& element_;
  Emitter& emitter_;
  Builder& builder_;
  const ir::Program& program_;
  ir::InnerLoop inner_;
  const ir::Loop& loop_;
  std::vector<StateField> fields_;
  std::vector<Variable> kept_; ///< The mark to which each step releases.
};

} // namespace

void emit_inner_loop(Element& element, const ElementStep& step) {
  element.emitter.bind_results(step.work[0], InnerLoopEmitter(element, step).run());
}

} // namespace espalier::detail::codegen
