#include "ranks/routine.hpp"

namespace espalier::detail::ranks {

void Routine::give(std::size_t output, const Cuts& elements, Buffer own) const {
  const step::Output& wanted = call.launch.outputs[output];
  call.buffers[wanted.buffer] =
      split_buffer(context.group, elements.times(detail::size_of(wanted.type)), std::move(own));
}

void Routine::give_count(std::size_t output, std::int64_t count) const {
  const Buffer& cell = call.buffers[call.launch.outputs[output].buffer] = context.pool.allocate(1, sizeof count);
  span_of<std::int64_t>(cell, 1)[0] = count;
}

void run_routine(const Context& context, const KernelCall& call, const Division& division) {
  const Routine routine{.context = context, .call = call, .division = division};
  switch (call.kernel.traits.form) {
  case Form::sort: sample_sort(routine); break;
  case Form::classify: classify_by_hash(routine); break;
  case Form::fetch: fetch(routine); break;
  case Form::route: route(routine); break;
  default: turn(routine);
  }
}

} // namespace espalier::detail::ranks
