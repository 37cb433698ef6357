// Compiles the kernels of a report, each in the schedule that its launch is likely to take.
#include "codegen/nvptx/compiler.hpp"
#include "cpu/geometry.hpp"
#include "gpu/geometry.hpp"
#include "gpu/library_kernels.hpp"
#include "report/explanation.hpp"

#include <fmt/format.h>

namespace espalier::detail {
namespace {

/// Compiles for the GPU of this machine, or if there is none, for the oldest that is supported.
gpu::Image gpu_image(const Explanation& explanation) {
  std::vector<codegen::nvptx::NamedKernel> kernels;
  for (const step::Launch* launch : explanation.launches) {
    const ir::Kernel& kernel = explanation.kernel_of(*launch);
    if (is_library_kernel(kernel.traits)) {
      for (int number = 0; const gpu::LibraryStep& step : gpu::dry_run(kernel.traits))
        kernels.push_back(
            {.kernel = &kernel, .schedule = step, .name = fmt::format("kernel{}_{}", launch->kernel, number++)});
      continue;
    }
    std::vector<std::int64_t> counts;
    for (const step::Output& output : launch->outputs) counts.push_back(likely_value(explanation, output.count));
    kernels.push_back(
        {.kernel = &kernel,
         .schedule =
             gpu::geometry_of(kernel.traits, likely_extents(explanation, *launch), launch->outputs, counts).schedule,
         .name = fmt::format("kernel{}", launch->kernel)});
  }
  const gpu::Device* device = gpu::Device::try_open(explanation.engine->options.device);
  return codegen::nvptx::compile(kernels, device != nullptr ? device->capability() : gpu::oldest_capability);
}

template <class Show> std::string each_kernel(const Explanation& explanation, const Show& show) {
  std::string text;
  for (const step::Launch* launch : explanation.launches) {
    const ir::Kernel& kernel = explanation.kernel_of(*launch);
    if (is_library_kernel(kernel.traits)) continue;
    const std::vector<std::int64_t> extents = likely_extents(explanation, *launch);
    const cpu::Schedule schedule = cpu::schedule_of(kernel.traits, extents, launch->is_partial());
    text += std::invoke(show, explanation.engine->code.compiler(), kernel, schedule,
                        fmt::format("kernel{}", launch->kernel));
  }
  return text;
}

} // namespace

std::string llvm_ir_of(const Explanation& explanation) {
  if (explanation.target == Target::cuda) return gpu_image(explanation).llvm_ir;
  return each_kernel(explanation, &codegen::CpuCompiler::llvm_ir);
}

std::string assembly_of(const Explanation& explanation) {
  if (explanation.target == Target::cuda) return gpu_image(explanation).ptx;
  return each_kernel(explanation, &codegen::CpuCompiler::assembly);
}

} // namespace espalier::detail
