#include "cpu/backend.hpp"

#include "cpu/launch.hpp"
#include "cpu/library_kernels.hpp"
#include "cpu/scattered_sums.hpp"
#include "overloaded.hpp"
#include "streaming.hpp"
#include "threads.hpp"

#include <algorithm>
#include <stdexcept>

namespace espalier::detail {
namespace {

/// Fills in the launch's range and the outputs' flags for a compiled kernel.
cpu::Geometry prepare_frame(const KernelCall& call, int threads) {
  // The tasks of a recurrence follow the threads, and would change the order of a repeatable scatter.
  if (std::ranges::any_of(call.launch.outputs, &step::Output::is_repeatable)) threads = 1;
  const cpu::Geometry geometry =
      cpu::geometry_of(call.kernel.traits, call.extents, call.range, call.launch.is_partial(), threads);
  call.frame[frame::first_index] = to_bits(call.range.first_axis.begin);
  call.frame[frame::end_index] = to_bits(call.range.first_axis.end);
  call.frame[frame::first_position] = to_bits(geometry.box.inner.begin);
  call.frame[frame::end_position] = to_bits(geometry.box.inner.end);
  call.frame[frame::keeps_totals] = to_bits(call.keeps_totals());
  if (call.partial_results != nullptr) call.partial_results->schedule = geometry.schedule;
  for (std::size_t k = 0; const step::Output& output : call.launch.outputs) {
    const std::int64_t bytes = call.output_counts[k] * output.element_bytes();
    call.frame[call.flag_word(k++)] =
        to_bits(output.size != step::Output::Size::source && streaming::suits_output(bytes));
  }
  return geometry;
}

void run_fused(const KernelCall& call, const cpu::Geometry& geometry, Pool& pool, int threads) {
  const bool contracts = std::holds_alternative<cpu::Contraction>(geometry.schedule.skeleton);
  (contracts ? run_contraction : run_with_accurate_sums)(call, geometry, pool, threads);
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
  call.frame[frame::heap] = address_of(&pool);
  std::visit(
      Overloaded{
          [&](const form::Fused&) { run_fused(call, prepare_frame(call, threads), pool, threads); },
          [&](const form::SegmentedFold&) { run_kernel(call, prepare_frame(call, threads), pool, threads); },
          [&](const form::KernelLoop&) { run_kernel(call, prepare_frame(call, threads), pool, threads); },
          [&](const form::TiledPipeline&) {
            run_tiled_pipeline(call, prepare_frame(call, threads).schedule, pool, threads);
          },
          [&](const form::Wavefront&) { run_wavefront(call, prepare_frame(call, threads).schedule, pool, threads); },
          [&](const form::Sort&) { sort_on_cpu(SortCall::of(call), pool, threads); },
          [&](const form::Nearest&) { nearest_on_cpu(NearestCall(call), pool, threads, call.vector_bytes); },
          [&](const form::DictionaryEncode&) {
            dictionary_encode_on_cpu(DictionaryEncodeCall::of(call), pool, threads);
          },
          [](const auto&) {
            throw std::logic_error("espalier: internal error: an exchange is launched without ranks");
          }},
      call.kernel.traits.form);
}

} // namespace espalier::detail
