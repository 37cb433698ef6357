#include "calls/exported_code.hpp"

#include "cpu/imports.hpp"
#include "gpu/load_kernel.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <stdexcept>

namespace espalier::detail {
namespace {

/// How many of `known_instruction_sets` this processor has.
std::size_t count_host_instruction_sets() {
#if defined(__x86_64__)
  __builtin_cpu_init(); // The first call may come from the constructor of a static object.
  const std::array<bool, 4> has{true, __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt"),
                                __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2"),
                                __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                                    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd")};
  return to_bits(std::ranges::find(has, false) - has.begin());
#else
  return 1;
#endif
}

std::size_t best_instruction_set(const ExportedFunction& function) {
  std::size_t usable = count_host_instruction_sets();
  const std::string limit = chosen_instruction_set();
  if (!limit.empty()) {
    const auto* named = std::ranges::find(known_instruction_sets, limit);
    if (named == known_instruction_sets.end())
      throw DeviceError(fmt::format("ESPALIER_CPU is \"{}\", which is not one of {}", limit,
                                    fmt::join(known_instruction_sets, ", ")));
    usable = std::min<std::size_t>(usable, to_bits(named - known_instruction_sets.begin()) + 1);
  }
  const auto count = std::ranges::count_if(function.instruction_sets, [&](std::size_t set) { return set < usable; });
  if (count == 0) {
    throw DeviceError(fmt::format("{} was exported for {} and later, but {} {}; add that to its instruction_sets",
                                  function.name, known_instruction_sets.at(function.instruction_sets.at(0)),
                                  limit.empty() ? "this processor has only" : "ESPALIER_CPU allows only",
                                  known_instruction_sets.at(usable - 1)));
  }
  return to_bits(count - 1);
}

} // namespace

class ExportedCode::Kernel final : public KernelCode {
public:
  Kernel(ExportedCode& code, const std::vector<std::size_t>& versions) : code_(code) {
    for (const std::size_t position : versions) versions_.push_back(&code.function_.versions.at(position));
    std::ranges::sort(versions_, std::greater{}, [](const ExportedVersion* each) { return each->pins.size(); });
  }

  ChosenCode choose(const CodeRequest& request) override {
    for (const ExportedVersion* version : versions_) {
      if (version->schedule != request.schedule || !all_hold(version->pins, request.scalars)) continue;
      ChosenCode chosen{.entries = code_.entry_points(*version, request.device), .owner = nullptr};
      chosen.note_pins(version->pins);
      return chosen;
    }
    throw std::logic_error("espalier: internal error: a launch needs code that was not exported");
  }
  void record(const CodeRequest& /*request*/, const ChosenCode& /*chosen*/, double /*seconds*/) noexcept override {}

private:
  ExportedCode& code_;
  std::vector<const ExportedVersion*> versions_; ///< The most specialized first.
};

ExportedCode::ExportedCode(const ExportedObject& object, const ExportedFunction& function)
    : object_(object), function_(function) {
  if (function.gpu != 0) return;
  instruction_set_ = best_instruction_set(function);
  for (void** address = object.imports; const std::string& name : function.imports) {
    *address = cpu::find_import(name);
    if (*address++ == nullptr)
      throw DeviceError(fmt::format("{} needs {}, which the installed math libraries lack", function.name, name));
  }
}

std::shared_ptr<KernelCode> ExportedCode::kernel(const std::vector<std::size_t>& versions) {
  return std::make_shared<Kernel>(*this, versions);
}

EntryPoints ExportedCode::entry_points(const ExportedVersion& version, const gpu::Device* device) {
  const std::size_t position = version.positions[instruction_set_];
  if (device == nullptr) return {.body = object_.functions[position], .finish = object_.functions[position + 1]};
  if (device->capability() < function_.gpu) {
    throw DeviceError(fmt::format("{} was exported for GPUs of compute capability {} and later, but this one has {}",
                                  function_.name, function_.gpu, device->capability()));
  }
  const std::scoped_lock lock(mutex_);
  LoadedKernel& loaded = on_gpu_[{device, position}];
  if (!loaded.owner)
    loaded = gpu::load_kernel(*device, function_.images.at(position), std::get<gpu::Schedule>(version.schedule));
  return loaded.entries;
}

} // namespace espalier::detail
