// Compiles a function ahead of time, for programs that link `espalier::runtime` and have no JIT.
#pragma once

#include <espalier/exported.hpp>
#include <espalier/files.hpp>

#include <typeinfo>

namespace espalier {

/// In `ExportOptions::shapes`, an extent that is not known.
inline constexpr std::int64_t any_extent = -1;

struct ExportOptions {
  /// Some of "x86-64", "x86-64-v2", "x86-64-v3" and "x86-64-v4". If it is empty, all but "x86-64-v2" are taken.
  std::vector<std::string> instruction_sets = {};
  /// If not 0, the function runs on a GPU of at least this compute capability, such as 80, and not on the CPU.
  int gpu = 0;
  /// Calls that get specialized code. Each has a shape for each parameter, which is empty for a scalar or for rows.
  std::vector<std::vector<std::vector<std::int64_t>>> shapes = {};
  /// The headers that declare the structs in the function's types.
  std::vector<std::string> includes = {};
};

namespace detail {

struct ExportedTypes {
  std::string signature;
  std::vector<const char*> mangled_names; ///< That of the output, and those of the parameters.
};

void export_function(const Function& function, const ExportedTypes& types, const std::string& name, const Path& folder,
                     const ExportOptions& options);

} // namespace detail

/// Writes `name.hpp` and `name.o` to a folder, which it makes if needed.
template <class... T>
void export_function(const Compiled<T...>& compiled, const std::string& name, const detail::Path& folder,
                     const ExportOptions& options = {}) {
  using Access = detail::ExportAccess;
  detail::export_function(Access::function(compiled), {Access::signature<T...>(), {typeid(T).name()...}}, name, folder,
                          options);
}

} // namespace espalier
