#include "cpu/backend.hpp"

#include "cpu/launch.hpp"
#include "cpu/routines.hpp"
#include "cpu/scattered_sums.hpp"
#include "threads.hpp"

namespace espalier::detail {
namespace {

// An output of this size would push its own start out of the cache, so it goes around it.
constexpr std::int64_t smallest_streamed_output = std::int64_t{16} << 20;

void flag_streamed_outputs(const KernelCall& call) {
  for (std::size_t k = 0; const step::Output& output : call.launch.outputs) {
    const std::int64_t bytes = call.output_counts[k] * output.element_bytes();
    call.frame[call.flag_word(k++)] =
        to_bits(output.size != step::Output::Size::source && bytes >= smallest_streamed_output);
  }
}

/// A share keeps the variant, because the same code must later combine its totals.
Geometry geometry_of_call(const KernelCall& call) {
  const KernelTraits& traits = call.kernel.traits;
  if (call.share == nullptr) return geometry_of(traits, call.extents);
  Share& share = *call.share;
  std::vector<std::int64_t> extents(call.extents.begin(), call.extents.end());
  extents[0] = 1;
  const Space row = space_of(traits, extents);
  extents[0] = share.end - share.begin;
  if (traits.segmented) extents[1] = share.elements;
  Geometry geometry = geometry_of(traits, extents);
  const bool is_outer = begins_outer(traits);
  geometry.first_row = is_outer ? share.begin * row.rows : 0;
  geometry.first = is_outer ? share.first_element : share.begin * row.length;
  share.variant = geometry.variant;
  return geometry;
}

} // namespace

Buffer CpuBackend::allocate(std::int64_t count, std::size_t element_bytes) {
  return resources_.pool->allocate(count, element_bytes);
}

void CpuBackend::copy(const Buffer& to, const Buffer& from, std::size_t bytes) {
  copy_bytes(to.data(), from.data(), bytes, resources_.threads);
}

Bits CpuBackend::element(const Buffer& buffer, Type type, std::int64_t position) {
  return load_bits(type, buffer.data(), position);
}

Bits CpuBackend::address_for_kernel(Buffer& buffer) {
  alignas(64) static constexpr std::array<std::byte, 64> nothing{};
  return reinterpret_cast<std::uintptr_t>(buffer.bytes() == 0 ? nothing.data() : buffer.data());
}

void CpuBackend::launch(const KernelCall& call) { launch_on_cpu(call, *resources_.pool, resources_.threads); }

void launch_on_cpu(const KernelCall& call, Pool& pool, int threads) {
  if (!is_routine(call.kernel.traits)) flag_streamed_outputs(call);
  switch (call.kernel.traits.form) {
  case Form::members: run_with_accurate_sums(call, geometry_of_call(call), pool, threads); break;
  case Form::sequence: run_kernel(call, geometry_of_call(call), pool, threads); break;
  case Form::stages: run_stages(call, pool, threads); break;
  case Form::sweep: run_sweep(call, pool, threads); break;
  case Form::sort: sort_on_cpu(SortCall(call), pool, threads); break;
  case Form::nearest: nearest_on_cpu(NearestCall(call), pool, threads, call.vector_bytes); break;
  case Form::classify: classify_on_cpu(ClassifyCall::of(call), pool, threads); break;
  case Form::fetch:
  case Form::route:
  case Form::turn: break; // Only ranks run these.
  }
}

} // namespace espalier::detail
