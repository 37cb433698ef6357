#include "kernel_code.hpp"

namespace espalier::detail {

CodeInUse::CodeInUse(const KernelCall& call, const AnyVariant& variant, const gpu::Device* device)
    : code_(*call.kernel.code),
      request_{.variant = variant,
               .device = device,
               .scalars = call.frame.subspan(frame::first_argument, call.launch.scalars.size()),
               .extents = call.extents},
      chosen_(code_.choose(request_)) {
  if (chosen_.launches != 0) start_ = std::chrono::steady_clock::now();
}

CodeInUse::~CodeInUse() {
  if (chosen_.launches == 0) return;
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start_;
  code_.record(request_, chosen_, taken.count() + queued_seconds_);
}

} // namespace espalier::detail
