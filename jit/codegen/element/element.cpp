#include "codegen/element/element.hpp"

#include <set>

namespace espalier::detail::codegen {

namespace {

/// Later roots may need an array that one of these steps has overwritten, and must then make it again.
void forget_overwritten(Element& element, const std::vector<ElementStep>& steps) {
  std::set<std::pair<ir::Id, std::size_t>> overwritten;
  for (const ElementStep& step : steps) {
    for (const ir::Id array : step.overwritten) {
      if (const auto result = element.program[array].match<ir::Result>())
        overwritten.emplace(result->source, result->number);
    }
  }
  for (const ElementStep& step : steps) {
    const auto result = element.program[step.work[0]].match<ir::Result>();
    if (!result || !overwritten.contains({result->source, result->number})) continue;
    element.emitter.forget(step.work[0]);
    element.emitter.forget(result->source);
  }
}

} // namespace

void Element::prepare(const ir::Ids& roots, const ir::Ids& state) {
  const auto steps = order_steps(program, roots, state, [&](ir::Id id) { return emitter.has(id); });
  for (const ElementStep& step : steps) {
    switch (program[step.work[0]].code) {
    case ir::Code::inner_pass: emit_passes(*this, step); break;
    case ir::Code::inner_call: emit_inner_call(*this, step.work[0]); break;
    case ir::Code::inner_loop: emit_inner_loop(*this, step); break;
    default: emitter(step.work[0]);
    }
  }
  forget_overwritten(*this, steps);
}

Lanes Element::value_of(ir::Id scalar) {
  prepare({scalar});
  return emitter(scalar);
}

Pointer Element::array(ir::Id id) {
  emitter(id);
  return emitter.array(id);
}

Pointer Element::allocate(ir::Id work, std::size_t number, Type type, Lanes count) {
  const auto place = result_places.find({work, number});
  return place == result_places.end() ? arena.allocate(type, count) : place->second(count);
}

Pointer Element::writable(const ElementStep& step, ir::Id id, Lanes count) {
  if (std::ranges::count(step.overwritten, id) > 0) return array(id);
  const Pointer copy = arena.allocate(program[id].type, count);
  copy_elements(builder, copy, array(id), count);
  return copy;
}

void run_element(Emitter& emitter, const ir::PerElement& each, const std::function<void(std::size_t, Lanes)>& deliver) {
  Builder& builder = emitter.builder();
  builder.block([&](const Builder::Block& escape) {
    const Emitter::Scope scope(emitter);
    emitter.stop_prefetching();
    emitter.bind(each.owner, builder.boolean(true));
    Arena arena(emitter.frame(), escape);
    const Arena::Mark start = arena.mark();
    Element{.emitter = emitter, .builder = builder, .program = emitter.frame().program(), .arena = arena}.prepare(
        ir::join(each.values, each.rows));
    for (std::size_t k = 0; k < each.values.size(); ++k) deliver(k, emitter(each.values[k]));
    arena.release(start);
  });
}

} // namespace espalier::detail::codegen
