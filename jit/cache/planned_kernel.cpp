#include "cache/planned_kernel.hpp"

#include <algorithm>
#include <cstdlib>

namespace espalier::detail {
namespace {

constexpr std::ptrdiff_t most_specialized = 8;
/// Quick code is replaced once it has run for this share of `specialize_after`.
constexpr double share_in_quick_code = 0.1;

} // namespace

PlannedKernel::PlannedKernel(const KernelHome& home, std::shared_ptr<const KernelSource> source)
    : home_(home), source_(std::move(source)), steady_(home.specialize_after) {
  is_warming_up_ = steady_.has_value();
}

void PlannedKernel::read_disk_once() {
  if (stored_) return;
  stored_ = home_.code.stored_code(source_);
  for (const std::shared_ptr<MachineCode>& code : *stored_) add(code->recipe());
}

ChosenCode PlannedKernel::choose(const CodeRequest& request) {
  std::optional<ForkGuard> guard; // Reading the disk may start LLVM.
  if (!has_launched_) guard.emplace();
  std::unique_lock lock(mutex_);
  if (!has_launched_) {
    read_disk_once();
    for (const std::shared_ptr<MachineCode>& code : *stored_) {
      if (code->recipe().serves(request)) add(code->recipe());
    }
    has_launched_ = true;
  }
  Version* best = best_specialized(request);
  if (best == nullptr) best = &best_generic(request);
  best->last_use = ++clock_;
  MachineCode& code = *best->code;
  if (!code.recipe().is_quick() && is_warming_up()) is_warming_up_ = false;
  ChosenCode chosen;
  chosen.note_pins(code.recipe().pins);
  if (chosen.constants > 0) chosen.owner = best->code;
  if (steady_) chosen.launches = steady_->next_weight(request.launches);
  lock.unlock();
  chosen.entries = code.entry_points(request.device);
  return chosen;
}

std::shared_ptr<MachineCode> PlannedKernel::version_for(const CodeRequest& request) {
  const ForkGuard guard;
  const std::scoped_lock lock(mutex_);
  read_disk_once();
  return best_generic(request).code;
}

PlannedKernel::Version* PlannedKernel::best_specialized(const CodeRequest& request) {
  Version* best = nullptr;
  for (Version& each : versions_) {
    const Recipe& recipe = each.code->recipe();
    if (recipe.pins.size() <= (best != nullptr ? best->code->recipe().pins.size() : 0)) continue;
    if (each.code->is_built() && recipe.serves(request)) best = &each;
  }
  return best;
}

// The optimized version is added even where the quick one runs, so that it can gather heat.
PlannedKernel::Version& PlannedKernel::best_generic(const CodeRequest& request) {
  Version& optimized = add(recipe_for(request));
  return optimized.code->is_built() || !request.may_be_quick || !is_warming_up() ? optimized
                                                                                 : add(quick_recipe_for(request));
}

PlannedKernel::Version& PlannedKernel::add(const Recipe& recipe) {
  const auto found =
      std::ranges::find_if(versions_, [&](const Version& each) { return each.code->recipe() == recipe; });
  if (found != versions_.end()) return *found;
  std::shared_ptr<MachineCode> code = home_.code.code_for(source_, recipe);
  const auto is_specialized = [](const Version& each) { return !each.code->recipe().pins.empty(); };
  if (!recipe.pins.empty() && std::ranges::count_if(versions_, is_specialized) == most_specialized) {
    versions_.erase(std::ranges::min_element(
        versions_, {}, [&](const Version& each) { return is_specialized(each) ? each.last_use : UINT64_MAX; }));
  }
  return versions_.emplace_back(Version{.code = std::move(code), .last_use = ++clock_});
}

void PlannedKernel::record(const CodeRequest& request, const ChosenCode& chosen, double seconds) noexcept {
  try {
    const std::scoped_lock lock(mutex_);
    for (Version& each : versions_) {
      const Recipe& recipe = each.code->recipe();
      if (each.code->is_built() || recipe.is_quick() || !recipe.serves(request)) continue;
      each.code->heat += seconds * chosen.launches;
      if (recipe.pins.empty() && chosen.constants == 0 &&
          each.code->heat >= share_in_quick_code * *home_.specialize_after)
        request_in_background(each, request.device);
    }
    std::optional<SteadyScalars::Finding> finding = steady_->record(request, chosen, seconds);
    if (!finding) return;
    Version& wanted = add(recipe_for(request, std::move(finding->pins)));
    if (wanted.code->is_built()) return;
    if (!wanted.is_requested) wanted.code->heat += finding->seconds;
    request_in_background(wanted, request.device);
  } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): the code that ran is still right.
  }
}

void PlannedKernel::request_in_background(Version& version, const gpu::Device* device) {
  if (std::exchange(version.is_requested, true)) {
    resume_jobs();
    return;
  }
  const auto work = [wanted = std::weak_ptr(version.code), device] {
    try {
      if (const std::shared_ptr<MachineCode> alive = wanted.lock()) alive->entry_points(device, /*in_background=*/true);
    } catch (const std::exception&) {
      if (std::getenv("ESPALIER_VERIFY") != nullptr) std::terminate();
    }
  };
  compile_in_background(
      {.owner = &home_.code, .heat = std::shared_ptr<const Heat>(version.code, &version.code->heat), .work = work});
}

} // namespace espalier::detail
