#include "cpu_backend.hpp"

#include "launch.hpp"
#include "routines.hpp"
#include "threads.hpp"

namespace espalier::detail {
namespace {

// An output of this size would push its own start out of the cache, so it goes around it.
constexpr std::int64_t smallest_streamed_output = std::int64_t{16} << 20;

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

void CpuBackend::launch(const KernelCall& call) {
  if (call.kernel.traits.form == Form::sort) sort_on_cpu(SortCall(call), *resources_.pool, resources_.threads);
  if (call.kernel.traits.form == Form::nearest) nearest_on_cpu(NearestCall(call), *resources_.pool, resources_.threads);
  if (call.kernel.traits.form == Form::classify)
    classify_on_cpu(ClassifyCall(call), *resources_.pool, resources_.threads);
  if (is_routine(call.kernel.traits)) return;
  for (std::size_t k = 0; const step::Output& output : call.launch.outputs) {
    const std::int64_t bytes = call.output_counts[k] * size_of(output.type) * output.parts;
    call.frame[call.output_word(k++) + 1] =
        to_bits(output.size != step::Output::Size::source && bytes >= smallest_streamed_output);
  }
  if (call.kernel.traits.form == Form::stages) {
    run_stages(call, *resources_.pool, resources_.threads);
  } else if (call.kernel.traits.form == Form::sweep) {
    run_sweep(call, *resources_.pool, resources_.threads);
  } else {
    const Geometry geometry = geometry_of(call.kernel.traits, call.extents);
    run_kernel(call, geometry, *resources_.pool, resources_.threads);
  }
}

} // namespace espalier::detail
