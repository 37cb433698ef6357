#include "kernel_code.hpp"

namespace espalier::detail {
namespace {

ChosenCode choose_code(const KernelCall& call, const CodeRequest& request) {
  if (call.seconds_for_code == nullptr) return call.kernel.code->choose(request);
  const auto start = std::chrono::steady_clock::now();
  ChosenCode chosen = call.kernel.code->choose(request);
  *call.seconds_for_code += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return chosen;
}

} // namespace

CodeInUse::CodeInUse(const KernelCall& call, const AnySchedule& schedule, const gpu::Device* device)
    : code_(*call.kernel.code),
      request_{.schedule = schedule,
               .device = device,
               .scalars = call.frame.subspan(frame::first_argument, call.launch.scalars.size()),
               .extents = call.extents},
      chosen_(choose_code(call, request_)) {
  if (chosen_.launches != 0) start_ = std::chrono::steady_clock::now();
}

CodeInUse::~CodeInUse() {
  if (chosen_.launches == 0) return;
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start_;
  code_.record(request_, chosen_, taken.count() + queued_seconds_);
}

} // namespace espalier::detail
