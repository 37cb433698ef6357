// Emits kernel loops. If the lanes finish at different times, the loop runs until all have, and keeps the state of the
// finished ones unchanged.
#include "codegen/element/element.hpp"
#include "codegen/total.hpp"
#include "ir/order.hpp"
#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::codegen {

using ir::Id;

Emitter::Emitted Emitter::update(const ir::Operation& scatter) {
  const Emitted array = emit(arrays_of(scatter)[0]);
  const Lanes keep = (*this)(scatter.keep);
  const Lanes at = (*this)(positions_of(scatter)[0]);
  builder_.store(array.array, at, (*this)(scatter.elements[0]), keep);
  return {.results = {array}};
}

bool Emitter::differs_by_lane(Id id, const ir::Ids& vector_state) const {
  return program_.uses_any(id, vector_state) || std::ranges::any_of(program_.free_variables(id), [&](Id variable) {
           const auto found = emitted_.find(variable);
           return found != emitted_.end() && found->second.position.lanes.is_vector();
         });
}

/// The fields of the state that need a value per lane. A counter that stays a scalar keeps loads by it scalar too.
ir::Ids Emitter::vector_state(const ir::Loop& loop) const {
  ir::Ids vectors;
  for (std::size_t before = loop.state.size() + 1; vectors.size() != before;) {
    before = vectors.size();
    const bool diverges = differs_by_lane(loop.test, vectors);
    for (std::size_t k = 0; k < loop.state.size(); ++k) {
      if (std::ranges::count(vectors, loop.state[k]) == 0 &&
          (diverges || differs_by_lane(loop.init[k], {}) || differs_by_lane(loop.next[k], vectors))) {
        vectors.push_back(loop.state[k]);
      }
    }
  }
  return vectors;
}

Emitter::Emitted Emitter::run_loop(const ir::Loop& loop, std::vector<Emitted> state) {
  const Lanes active = builder_.both(mask_, (*this)(loop.enter));
  if (!ir::flag_of_single_step(program_, loop)) hoist(ir::join({loop.test}, loop.next), loop.state);
  const ir::Ids vectors = vector_state(loop);
  std::vector<Variable> scalars(state.size());
  for (std::size_t k = 0; k < state.size(); ++k) {
    if (program_[loop.state[k]].rank != ir::no_rank) continue;
    scalars[k] =
        builder_.variable(state[k].position.lanes, std::ranges::count(vectors, loop.state[k]) > 0 ? lanes_ : 1);
  }
  builder_.when(builder_.any(active),
                [&] { iterate(loop, state, scalars, active, differs_by_lane(loop.test, vectors)); });
  for (std::size_t k = 0; k < state.size(); ++k) {
    if (scalars[k].address != nullptr) state[k] = {.position = {.lanes = builder_.get(scalars[k])}};
  }
  return {.results = std::move(state)};
}

void Emitter::iterate(const ir::Loop& loop, const std::vector<Emitted>& arrays, const std::vector<Variable>& scalars,
                      Lanes active, bool diverges) {
  const Scope scope(*this, active);
  const Variable running = builder_.variable(active, lanes_);
  const auto test = [&] {
    for (std::size_t k = 0; k < scalars.size(); ++k) {
      remember(loop.state[k],
               scalars[k].address != nullptr ? Emitted{.position = {.lanes = builder_.get(scalars[k])}} : arrays[k]);
    }
    if (diverges) mask_ = builder_.get(running);
    const Lanes wanted = (*this)(loop.test);
    const Lanes holds = builder_.both(wanted, frame_.failures().may_go_on());
    if (!diverges) return holds;
    builder_.set(running, mask_ = builder_.both(mask_, holds));
    return builder_.any(mask_);
  };
  const std::optional<Id> flag = ir::flag_of_single_step(program_, loop);
  if (!flag) return builder_.loop(test, [&] { advance(loop, scalars, diverges); });
  builder_.when(test(), [&] {
    bind(*flag, builder_.boolean(true));
    advance(loop, scalars, diverges);
  });
}

void Emitter::advance(const ir::Loop& loop, const std::vector<Variable>& scalars, bool diverges) {
  if (std::ranges::any_of(scalars, [](const Variable& field) { return field.address == nullptr; })) {
    const auto written = [&](Id id) { return ir::written_in_kernel_loop(program_, id); };
    for (const Id id : ir::order_instructions(
                           program_, loop.next, [&](Id other) { return emitted_.contains(other); }, written)
                           .order) {
      if (!ir::is_pure(program_, id)) emit(id);
    }
  }
  const auto assign = [&](bool details) {
    for (std::size_t k = 0; k < scalars.size(); ++k) {
      if (scalars[k].address == nullptr || ir::is_fault_detail(program_[loop.state[k]]) != details) continue;
      const Lanes next = (*this)(loop.next[k]);
      builder_.set(scalars[k], diverges ? builder_.select(mask_, next, (*this)(loop.state[k])) : next);
    }
  };
  assign(false);
  const auto flag =
      std::ranges::find_if(loop.state, [&](Id field) { return has_role(program_[field], ir::VariableRole::fault); });
  if (flag == loop.state.end()) return;
  builder_.rarely(builder_.any((*this)(loop.next[to_bits(flag - loop.state.begin())])), [&] {
    const Scope scope(*this);
    assign(true);
  });
}

// Each lane has an emitter of its own, which knows only that lane's values.
Emitter::Emitted Emitter::run_lane_by_lane(Id id) {
  const auto each = program_[id].as<ir::PerElement>();
  const ir::Ids inputs = ir::invariants(program_, each.values, {each.owner});
  for (const Id input : inputs) emit(input);
  const Lanes active = builder_.both(mask_, (*this)(each.enter));
  const int lanes = differs_by_lane(id, {}) ? lanes_ : 1;
  std::vector<Pointer> memory;
  for (const Id value : each.values) {
    memory.push_back(builder_.scratch(program_[value].type, lanes));
    builder_.store(memory.back(), builder_.integer(0),
                   builder_.broadcast(builder_.constant(program_[value].type, 0), lanes));
  }
  builder_.for_range(builder_.integer(0), builder_.integer(lanes), 1, [&](Lanes lane) {
    builder_.when(lanes == 1 ? builder_.any(active) : builder_.lane(active, lane), [&] {
      Emitter own(frame_, 1);
      own.takes_branches_ = false;
      for (const Id input : inputs) {
        const Emitted& value = known(input);
        own.remember(input, {.position = {.lanes = builder_.lane(value.position.lanes, lane)}, .array = value.array});
      }
      run_element(own, each, [&](std::size_t k, Lanes value) { builder_.store(memory[k], lane, value); });
    });
  });
  Emitted all;
  for (const Pointer values : memory)
    all.results.push_back({.position = {.lanes = builder_.load(values, builder_.integer(0), lanes)}});
  return all;
}

void Emitter::run_outermost(Id work, Lanes row) {
  const Scope scope(*this);
  const auto each = program_[work].match<ir::PerElement>();
  if (!each) {
    run_outermost_loop(program_[work].as<ir::Loop>());
    return;
  }
  for (const Id index : each->indices) bind(index, row);
  const std::size_t batch =
      to_bits(std::ranges::count_if(each->variables, [&](Id id) { return program_[id].is<ir::Index>(); }));
  for (std::size_t k = 0; k < batch; ++k) bind(each->variables[k], (*this)(each->bindings[k]));
  const Variable enters = builder_.variable(builder_.boolean(true));
  builder_.rarely((*this)(each->skips_any), [&] {
    const Scope test(*this);
    builder_.set(enters, (*this)(each->enter));
  });
  builder_.when(builder_.get(enters), [&] {
    for (std::size_t k = batch; k < each->variables.size(); ++k) bind(each->variables[k], (*this)(each->bindings[k]));
    run_element(*this, *each, [&](std::size_t k, Lanes value) {
      builder_.store(frame_.output(static_cast<int>(k), value.type), row, value);
    });
  });
}

void Emitter::run_outermost_loop(const ir::Loop& loop) {
  const auto output = [&](std::size_t k) { return frame_.output(static_cast<int>(k), program_[loop.state[k]].type); };
  const auto is_array = [&](std::size_t k) { return program_[loop.state[k]].rank != ir::no_rank; };
  std::vector<Emitted> first;
  for (std::size_t k = 0; k < loop.state.size(); ++k)
    first.push_back(is_array(k) ? Emitted{.array = output(k)} : emit(loop.init[k]));
  const Emitted last = run_loop(loop, std::move(first));
  for (std::size_t k = 0; k < loop.state.size(); ++k) {
    if (!is_array(k)) builder_.store(output(k), builder_.integer(0), last.results[k].position.lanes);
  }
}

} // namespace espalier::detail::codegen
