// usage: retarget TRIPLE PROCESSOR FOLDER
// Compiles every kernel in the cache entries under a folder for a processor that this machine need not have.
#include "cache/archive.hpp"
#include "codegen/cpu/compiler.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <set>

extern "C" {
void LLVMInitializeAArch64TargetInfo();
void LLVMInitializeAArch64Target();
void LLVMInitializeAArch64TargetMC();
void LLVMInitializeAArch64AsmPrinter();
void LLVMInitializeAArch64AsmParser();
}

using namespace espalier::detail;

namespace {

/// The contents of the entries with this suffix.
std::vector<std::string> read_entries(const char* folder, const char* suffix) {
  std::vector<std::string> entries;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().extension() != suffix) continue;
    std::ifstream file(entry.path(), std::ios::binary);
    file.ignore(2 * sizeof(Digest));
    entries.emplace_back(std::istreambuf_iterator(file), std::istreambuf_iterator<char>());
  }
  return entries;
}

/// Gives how many kernels there were.
std::size_t compile_entries(const codegen::CpuCompiler& compiler, const char* folder) {
  std::map<Digest, std::string> sources;
  for (const std::string& bytes : read_entries(folder, ".plan")) {
    for (const std::string& kernel : program_from(bytes).kernels) sources.emplace(digest_of(kernel), kernel);
  }
  std::set<std::pair<Digest, std::string>> seen;
  for (const std::string& bytes : read_entries(folder, ".code")) {
    const StoredKernel stored = stored_kernel_from(bytes);
    for (const auto& [recipe, binary] : stored.codes) {
      const auto* schedule = std::get_if<cpu::Schedule>(&recipe.schedule);
      if (schedule == nullptr || !sources.contains(stored.source) ||
          !seen.emplace(stored.source, bytes_of(recipe)).second)
        continue;
      ir::Kernel kernel = kernel_from(sources.at(stored.source));
      ir::specialize(kernel, recipe.pins);
      if (compiler.compile(kernel, *schedule, "kernel", recipe.tier).empty())
        throw std::runtime_error("a kernel has no code");
    }
  }
  return seen.size();
}

} // namespace

int main(int count, char** arguments) {
  if (count != 4) return 2;
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  LLVMInitializeAArch64AsmParser();
  const codegen::CpuCompiler compiler(arguments[1], arguments[2]);
  const std::size_t kernels = compile_entries(compiler, arguments[3]);
  fmt::print("{} kernels compile for {} {}, with {} lanes\n", kernels, arguments[1], arguments[2], compiler.lanes());
  return kernels > 0 ? 0 : 1;
}
