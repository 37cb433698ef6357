#include "engine/compile_ahead.hpp"

#include "cpu/geometry.hpp"
#include "gpu/geometry.hpp"
#include "threads.hpp"

#include <espalier/error.hpp>

#include <algorithm>

namespace espalier::detail {
namespace {

using Extents = std::vector<std::int64_t>;

std::optional<Extents> known_extents(const Constants& scalars, const std::vector<Slot>& slots) {
  Extents extents;
  for (const Slot slot : slots) {
    if (!scalars[slot] || from_bits<std::int64_t>(*scalars[slot]) < 0) return std::nullopt;
    extents.push_back(from_bits<std::int64_t>(*scalars[slot]));
  }
  return extents;
}

std::optional<AnySchedule> schedule_on_cpu(const KernelTraits& traits, const std::optional<Extents>& extents,
                                           const step::Launch& launch) {
  if (extents) return cpu::schedule_of(traits, *extents, launch.is_partial());
  return cpu::likely_schedule(traits, launch.is_partial());
}

std::optional<AnySchedule> schedule_on_gpu(const KernelTraits& traits, const std::optional<Extents>& extents,
                                           const step::Launch& launch, const Constants& scalars) {
  Extents counts;
  for (const step::Output& output : launch.outputs) {
    const std::optional<Bits> count = output.size == step::Output::Size::source ? scalars[output.count] : 0;
    if (!count) return std::nullopt;
    counts.push_back(from_bits<std::int64_t>(*count));
  }
  if (!extents) return std::nullopt;
  // This assumes aligned arrays, as all are that the engine allocates.
  return gpu::geometry_of(traits, *extents, launch.outputs, counts).schedule;
}

std::optional<AnySchedule> schedule_to_expect(const KernelTraits& traits, const step::Launch& launch,
                                              const Constants& scalars, bool on_gpu) {
  if (is_library_kernel(traits) || scalars[launch.guard] == Bits{0}) return std::nullopt;
  // Only one of its distributed forms will run, and few programs have huge rows.
  if ((launch.split || launch.is_for_huge_rows) && !scalars[launch.guard]) return std::nullopt;
  const std::optional<Extents> extents = known_extents(scalars, launch.extents);
  if (extents && std::ranges::count(*extents, 0) > 0) return std::nullopt;
  try {
    return on_gpu ? schedule_on_gpu(traits, extents, launch, scalars) : schedule_on_cpu(traits, extents, launch);
  } catch (const ShapeError&) {
    return std::nullopt; // The run raises it, if it comes that far.
  }
}

} // namespace

void compile_ahead(CompiledProgram& program, const Constants& scalars, const gpu::Device* device, int requested_threads,
                   QuickCode quick) {

  std::vector<std::shared_ptr<MachineCode>> wanted;
  for (const Step& any : program.plan.steps) {
    const auto* launch = std::get_if<step::Launch>(&any);
    if (launch == nullptr) continue;
    const KernelTraits& traits = program.plan.kernels[launch->kernel].traits;
    const std::optional<AnySchedule> schedule = schedule_to_expect(traits, *launch, scalars, device != nullptr);
    if (!schedule) continue;
    const std::optional<Extents> extents = known_extents(scalars, launch->extents);
    const bool is_small = (extents ? quick != QuickCode::never : quick == QuickCode::unless_known_large) &&
                          suits_quick_code(traits, extents.value_or(Extents{}));
    std::shared_ptr<MachineCode> code =
        program.kernel(launch->kernel).version_for({.schedule = *schedule, .device = device, .may_be_quick = is_small});
    if (!code->is_built()) wanted.push_back(std::move(code));
  }
  // The largest go first, so that the threads end together.
  std::ranges::sort(wanted, std::greater{},
                    [](const auto& code) { return std::pair(code->source_bytes(), code.get()); });
  wanted.erase(std::ranges::unique(wanted).begin(), wanted.end());
  for_each_task(usable_threads(requested_threads), std::ssize(wanted),
                [&](int, std::int64_t k) { wanted[to_bits(k)]->entry_points(device); });
}

} // namespace espalier::detail
