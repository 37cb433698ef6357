// Reads the object file of a kernel. These raise `DeviceError` if it is not one.
#pragma once

#include <string>
#include <vector>

namespace espalier::detail::codegen {

struct ObjectFunction {
  std::string name;
  std::size_t bytes = 0;
  void* address = nullptr; ///< Once it is loaded.
};

/// The functions that it defines.
std::vector<ObjectFunction> functions_of(const std::string& object);

/// The same file, with the sections of those functions at the addresses where they were loaded.
std::string with_addresses(std::string object, const std::vector<ObjectFunction>& functions);

} // namespace espalier::detail::codegen
