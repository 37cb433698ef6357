#include "ranks/all_to_all.hpp"

#include <stdexcept>

namespace espalier::detail::ranks {

void AllToAll::give(std::size_t output, const Cuts& elements, Buffer own) const {
  const step::Output& wanted = call.launch.outputs[output];
  call.buffers[wanted.buffer] =
      split_buffer(context.group, elements.times(detail::size_of(wanted.type)), std::move(own));
}

void AllToAll::give_count(std::size_t output, std::int64_t count) const {
  const Buffer& cell = call.buffers[call.launch.outputs[output].buffer] = context.pool.allocate(1, sizeof count);
  span_of<std::int64_t>(cell, 1)[0] = count;
}

void run_all_to_all(const Context& context, const KernelCall& call, const Division& division) {
  const AllToAll job{.context = context, .call = call, .division = division};
  const KernelTraits& traits = call.kernel.traits;
  if (traits.is<form::Sort>()) return sample_sort(job);
  if (traits.is<form::DictionaryEncode>()) return dictionary_encode_by_hash(job);
  if (traits.is<form::RemoteGather>()) return remote_gather(job);
  if (traits.is<form::RemoteScatter>()) return remote_scatter(job);
  if (traits.is<form::RemoteTranspose>()) return remote_transpose(job);
  throw std::logic_error("espalier: internal error: ranks have divided a library kernel that must run whole");
}

} // namespace espalier::detail::ranks
