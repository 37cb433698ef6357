#include "engine/choose_target.hpp"

#include "codegen/nvptx/libdevice.hpp"
#include "gpu/device.hpp"
#include "placement.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

namespace espalier::detail {

Target choose_target(const Options& options, const Plan& plan, const Arguments& arguments, std::string* reason) {
  const auto choose = [&]<class... Details>(Target target, fmt::format_string<Details...> why, Details&&... details) {
    if (reason != nullptr) *reason = fmt::format(why, std::forward<Details>(details)...);
    return target;
  };
  if (options.target != Target::automatic) return choose(options.target, "the options name it");
  const Estimate work = estimate(plan, arguments);
  const bool is_heavy = work.operations_per_byte() >= least_operations_per_byte;
  if (work.is_resident || is_heavy) {
    try {
      gpu::Device::open(options.device);
      if (work.needs_math) codegen::nvptx::find_libdevice();
    } catch (const Error& error) {
      return choose(Target::cpu, "{}", error.what());
    }
  }
  if (work.is_resident) return choose(Target::cuda, "an input is on the GPU already");
  return choose(is_heavy ? Target::cuda : Target::cpu,
                "about {:.1f} operations for each byte to move, where a GPU pays from {}", work.operations_per_byte(),
                least_operations_per_byte);
}

} // namespace espalier::detail
