#include "codegen/nvptx/libdevice.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <vector>

namespace espalier::detail::codegen::nvptx {
namespace {

namespace fs = std::filesystem;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

std::vector<std::string> toolkits() {
  std::vector<std::string> folders{setting("CUDA_HOME"), setting("CUDA_PATH")};
  std::istringstream path(setting("PATH"));
  for (std::string folder; std::getline(path, folder, ':');) {
    std::error_code ignored;
    if (is_file(folder + "/nvcc"))
      folders.push_back(fs::canonical(folder + "/nvcc", ignored).parent_path().parent_path());
  }
  folders.insert(folders.end(), {"/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"});
  std::erase(folders, "");
  return folders;
}

} // namespace

std::string find_libdevice() {
  if (std::string named = setting("ESPALIER_LIBDEVICE"); !named.empty()) {
    if (is_file(named)) return named;
    throw DeviceError(fmt::format("ESPALIER_LIBDEVICE is \"{}\", which is not a file", named));
  }
  const std::vector<std::string> folders = toolkits();
  for (const std::string& folder : folders) {
    if (std::string file = folder + "/nvvm/libdevice/libdevice.10.bc"; is_file(file)) return file;
  }
  throw DeviceError(fmt::format("math functions on a GPU need libdevice from the CUDA toolkit, which is not in {}; set "
                                "CUDA_HOME, or ESPALIER_LIBDEVICE to the file libdevice.10.bc",
                                fmt::join(folders, ", ")));
}

} // namespace espalier::detail::codegen::nvptx
