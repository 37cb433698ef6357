// Emits the work of one element as sequential code. jit/ir/per_element.hpp describes that work.
#pragma once

#include "codegen/element/arena.hpp"
#include "codegen/element/steps.hpp"
#include "codegen/emitter.hpp"

namespace espalier::detail::codegen {

/// What the code of one element shares.
struct Element {
  Emitter& emitter;
  Builder& builder;
  const ir::Program& program;
  Arena& arena;
  /// Allocates a result of some work where a loop wants it, which saves copying it into the loop's state.
  std::map<std::pair<ir::Id, std::size_t>, std::function<Pointer(Lanes count)>> result_places = {};

  /// In a loop's step, gives room for `count` elements to a version of one field of the state, and keeps its first
  /// `kept`.
  std::function<Pointer(std::size_t field, Pointer array, Lanes kept, Lanes count)> grow = {};

  /// Emits the steps that `roots` need. The emitter can then compute those. See `order_steps`.
  void prepare(const ir::Ids& roots, const ir::Ids& state = {});
  Lanes value_of(ir::Id scalar);
  Pointer array(ir::Id id);
  /// Memory for one result of some work.
  Pointer allocate(ir::Id work, std::size_t number, Type type, Lanes count);
  /// The first `count` elements of an array, in memory that `step` may overwrite.
  Pointer writable(const ElementStep& step, ir::Id id, Lanes count);
};

/// Runs an element, and passes each of its scalars to `deliver`.
void run_element(Emitter& emitter, const ir::PerElement& each, const std::function<void(std::size_t, Lanes)>& deliver);

// These emit one step each, and bind its results.
void emit_passes(Element& element, const ElementStep& step);
void emit_inner_call(Element& element, ir::Id id);
void emit_inner_loop(Element& element, const ElementStep& step);

} // namespace espalier::detail::codegen
