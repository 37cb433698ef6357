#include "placement.hpp"

#include <algorithm>

namespace espalier::detail {
namespace {

constexpr double bytes_per_launch = 256 << 10;
constexpr double assumed_rounds = 16;
// A sequential loop runs on one thread of the GPU, which is far slower than a core. This cost keeps it on the CPU.
constexpr double bytes_per_sequential_kernel = 1 << 30;
constexpr double bytes_per_retried_update = 64;

/// How often each step is assumed to run.
std::vector<double> repetitions(const Plan& plan) {
  std::vector<double> times(plan.steps.size(), 1);
  for (std::size_t k = 0; k < plan.steps.size(); ++k) {
    const auto* jump = std::get_if<step::Jump>(&plan.steps[k]);
    if (jump != nullptr && jump->skips_first_step_work) {
      for (std::size_t inside = k; inside < jump->target; ++inside) times[inside] /= assumed_rounds;
    }
    if (jump == nullptr || jump->unless) continue;
    for (std::size_t inside = jump->target; inside < k; ++inside) times[inside] *= assumed_rounds;
  }
  return times;
}

} // namespace

Estimate estimate(const Plan& plan, const Arguments& arguments) {
  Estimate total;
  for (const Buffer& input : arguments.buffers) {
    total.is_resident |= input.on_device();
    total.bytes += static_cast<double>(input.bytes());
  }
  const std::vector<std::optional<Bits>> scalars = known_scalars(plan, arguments.scalars);
  // A space that only a run can tell is taken to be as large as the largest before it.
  double largest = std::max(total.bytes / sizeof(Bits), 1.0);
  const auto size_of_space = [&](std::span<const Slot> extents) {
    double size = 1;
    for (const Slot extent : extents) {
      if (!scalars[extent]) return largest;
      size *= std::max(static_cast<double>(from_bits<std::int64_t>(*scalars[extent])), 0.0);
    }
    largest = std::max(largest, size);
    return size;
  };
  const std::vector<double> times = repetitions(plan);
  for (std::size_t k = 0; k < plan.steps.size(); ++k) {
    const auto* launch = std::get_if<step::Launch>(&plan.steps[k]);
    if (launch == nullptr) continue;
    const KernelTraits& traits = plan.kernels[launch->kernel].traits;
    total.needs_math |= traits.math;
    if (scalars[launch->guard] == Bits{0}) continue;
    const double elements =
        times[k] * size_of_space(std::span(launch->extents).subspan(traits.is<form::SegmentedFold>() ? 1 : 0));
    total.operations += elements * static_cast<double>(traits.cost);
    if (const auto* fused = traits.find<form::Fused>(); fused != nullptr && (fused->retries || fused->locks))
      total.bytes += elements * bytes_per_retried_update;
    total.bytes += times[k] * (traits.rank == 0 && traits.loops ? bytes_per_sequential_kernel : bytes_per_launch);
  }
  for (const PlanResult& result : plan.results) {
    if (result.is_array) total.bytes += size_of_space(result.extents) * size_of(result.type) * result.parts;
  }
  return total;
}

} // namespace espalier::detail
