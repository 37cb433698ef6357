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

CodeInUse::CodeInUse(const KernelCall& call, const AnySchedule& schedule, const gpu::Device* device)
    : CodeInUse(*call.kernel.code,
                {.schedule = schedule,
                 .device = device,
                 .scalars = call.frame.subspan(frame::first_argument, call.launch.scalars.size()),
                 .extents = call.extents},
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
