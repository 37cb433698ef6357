#include "gpu/driver.hpp"

#include <espalier/error.hpp>

#include <dlfcn.h>
#include <fmt/format.h>

namespace espalier::detail::gpu {

// The library is never closed: the driver starts threads, and the user's own CUDA code may share it.
Driver::Driver(const std::string& library) {
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw DeviceError(fmt::format("no CUDA driver was found: {}", dlerror()));
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(handle, name));
    if (function == nullptr)
      throw DeviceError(fmt::format("the CUDA driver {} lacks {}; it must support CUDA 11.2 or later", library, name));
  };
#define ESPALIER_FIND(name, ...) find(name, #name);
  ESPALIER_DRIVER_FUNCTIONS(ESPALIER_FIND)
#undef ESPALIER_FIND
  espalier_announce_ir = reinterpret_cast<void (*)(const char*)>(dlsym(handle, "espalier_announce_ir"));
}

void Driver::require(int status, std::string_view action) const {
  if (status == cu::success) return;
  const char* name = nullptr;
  const char* text = nullptr;
  cuGetErrorName(status, &name);
  cuGetErrorString(status, &text);
  const std::string message = name != nullptr && text != nullptr ? fmt::format("{}: {} ({})", action, text, name)
                                                                 : fmt::format("{}: CUDA error {}", action, status);
  if (status == cu::out_of_memory) throw MemoryError(message);
  throw DeviceError(message);
}

} // namespace espalier::detail::gpu
