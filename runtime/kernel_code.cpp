#include "kernel_code.hpp"

namespace espalier::detail {
namespace {

ChosenCode choose_code(KernelCode& code, const CodeRequest& request, double* waited) {
  if (waited == nullptr) return code.choose(request);
  const auto start = std::chrono::steady_clock::now();
  ChosenCode chosen = code.choose(request);
  *waited += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return chosen;
}

} // namespace

// One launch of a tiled loop takes all of that loop's steps.
bool suits_quick_code(const KernelTraits& traits, std::span<const std::int64_t> extents) {
  double positions = 1;
  for (const std::int64_t extent : extents)
    positions = traits.is<form::SegmentedFold>() ? positions + static_cast<double>(extent)
                                                 : positions * static_cast<double>(extent);
  return positions <= most_quick_positions && !is_tiled_loop(traits) && !is_library_kernel(traits);
}

CodeInUse::CodeInUse(const KernelCall& call, const AnySchedule& schedule, const gpu::Device* device)
    : CodeInUse(*call.kernel.code,
                {.schedule = schedule,
                 .device = device,
                 .scalars = call.frame.subspan(frame::first_argument, call.launch.scalars.size()),
                 .extents = call.extents,
                 .may_be_quick = call.may_be_quick},
                call.seconds_for_code) {}

CodeInUse::CodeInUse(KernelCode& code, const CodeRequest& request, double* waited)
    : code_(code), request_(request), chosen_(choose_code(code, request_, waited)) {
  if (chosen_.launches != 0) start_ = std::chrono::steady_clock::now();
}

CodeInUse::~CodeInUse() {
  if (chosen_.launches == 0) return;
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start_;
  code_.record(request_, chosen_, taken.count() + queued_seconds_);
}

} // namespace espalier::detail
