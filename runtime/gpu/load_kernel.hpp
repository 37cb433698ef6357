// Loads the code of one kernel onto a GPU.
#pragma once

#include "gpu/device.hpp"
#include "kernel_code.hpp"

namespace espalier::detail::gpu {

inline constexpr const char* entry_name = "espalier";

/// `image` must have been compiled for `schedule`, with the name `entry_name`. Raises `DeviceError`.
inline LoadedKernel load_kernel(const Device& device, const Image& image, const Schedule& schedule) {
  LoadedKernel loaded{.entries = {}, .owner = device.load(image)};
  loaded.entries.body = device.function(loaded.owner.get(), entry_name);
  if (finish_team_of(schedule) != 0)
    loaded.entries.finish = device.function(loaded.owner.get(), std::string(entry_name) + finish_suffix);
  return loaded;
}

} // namespace espalier::detail::gpu
