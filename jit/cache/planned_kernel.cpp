#include "cache/planned_kernel.hpp"

#include "cache/compiled_program.hpp"

#include <algorithm>
#include <cstdlib>

namespace espalier::detail {
namespace {

constexpr std::ptrdiff_t most_specialized = 8;

} // namespace

PlannedKernel::PlannedKernel(CompiledProgram& program, CodeCache& cache, std::shared_ptr<const KernelSource> source,
                             std::optional<double> specialize_after)
    : program_(program), cache_(cache), source_(std::move(source)), steady_(specialize_after) {}

ChosenCode PlannedKernel::choose(const CodeRequest& request) {
  std::unique_lock lock(mutex_);
  Version* best = best_for(request);
  if (best == nullptr) best = &add(recipe_for(request));
  best->last_use = ++clock_;
  MachineCode& code = *best->code;
  ChosenCode chosen{.entries = {}, .owner = nullptr, .constants = code.recipe().pins.size()};
  if (chosen.constants > 0) chosen.owner = best->code;
  if (steady_) chosen.launches = steady_->next_weight(request.launches);
  for (const ir::Pin& pin : code.recipe().pins) chosen.pinned |= std::uint64_t{1} << (pin.scalar % 64);
  const bool is_new = !best->is_saved && chosen.constants == 0; // A background job saves its own code.
  lock.unlock();
  chosen.entries = code.entry_points(request.device);
  if (is_new) program_.note_new_code();
  return chosen;
}

PlannedKernel::Version* PlannedKernel::best_for(const CodeRequest& request) {
  Version* best = nullptr;
  for (Version& each : versions_) {
    const Recipe& recipe = each.code->recipe();
    if (best != nullptr && recipe.pins.size() <= best->code->recipe().pins.size()) continue;
    if ((recipe.pins.empty() || each.code->is_built()) && recipe.serves(request)) best = &each;
  }
  return best;
}

PlannedKernel::Version& PlannedKernel::add(const Recipe& recipe) {
  std::shared_ptr<MachineCode> code = cache_.code_for(source_, recipe);
  if (const auto found = std::ranges::find(versions_, code, &Version::code); found != versions_.end()) return *found;
  const auto is_specialized = [](const Version& each) { return !each.code->recipe().pins.empty(); };
  if (!recipe.pins.empty() && std::ranges::count_if(versions_, is_specialized) == most_specialized) {
    versions_.erase(std::ranges::min_element(
        versions_, {}, [&](const Version& each) { return is_specialized(each) ? each.last_use : UINT64_MAX; }));
  }
  return versions_.emplace_back(Version{.code = std::move(code), .last_use = ++clock_});
}

std::shared_ptr<MachineCode> PlannedKernel::version(const Recipe& recipe) {
  const std::scoped_lock lock(mutex_);
  return add(recipe).code;
}

std::vector<std::shared_ptr<MachineCode>> PlannedKernel::mark_as_saved() {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<MachineCode>> built;
  for (Version& each : versions_) {
    each.is_saved = each.code->is_built();
    if (each.is_saved) built.push_back(each.code);
  }
  return built;
}

void PlannedKernel::record(const CodeRequest& request, const ChosenCode& chosen, double seconds) noexcept {
  try {
    std::unique_lock lock(mutex_);
    for (const Version& each : versions_) {
      if (!each.code->is_built() && each.code->recipe().serves(request)) each.code->heat += seconds * chosen.launches;
    }
    std::optional<SteadyScalars::Finding> finding = steady_->record(request, chosen, seconds);
    if (!finding) return;
    Version& wanted = add(recipe_for(request, std::move(finding->pins)));
    if (wanted.is_saved) return;
    const bool was_requested = std::exchange(wanted.is_requested, true);
    const std::shared_ptr<MachineCode> code = wanted.code;
    lock.unlock();
    if (was_requested) {
      resume_jobs();
      return;
    }
    code->heat += finding->seconds;
    request_in_background(code, request.device);
  } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): the code that ran is still right.
  }
}

void PlannedKernel::request_in_background(const std::shared_ptr<MachineCode>& code, const gpu::Device* device) {
  const auto work = [wanted = std::weak_ptr(code), asking = program_.weak_from_this(), device] {
    try {
      if (const std::shared_ptr<MachineCode> alive = wanted.lock()) alive->entry_points(device, /*in_background=*/true);
      if (const std::shared_ptr<CompiledProgram> alive = asking.lock()) alive->save();
    } catch (const std::exception&) {
      if (std::getenv("ESPALIER_VERIFY") != nullptr) std::terminate();
    }
  };
  compile_in_background({.owner = &cache_, .heat = std::shared_ptr<const Heat>(code, &code->heat), .work = work});
}

} // namespace espalier::detail
