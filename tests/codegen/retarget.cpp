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

StoredProgram read_entry(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  file.ignore(2 * sizeof(Digest));
  return program_from({std::istreambuf_iterator(file), {}});
}

/// Gives how many kernels were new.
std::size_t compile_entry(const codegen::CpuCompiler& compiler, const StoredProgram& program, std::set<Digest>& seen) {
  const std::size_t before = seen.size();
  for (const StoredProgram::Use& use : program.uses) {
    for (const std::size_t code : use.codes) {
      const Recipe& recipe = program.codes[code].recipe;
      const auto* schedule = std::get_if<cpu::Schedule>(&recipe.schedule);
      if (schedule == nullptr || !seen.insert(digest_of(program.kernels[use.kernel] + bytes_of(recipe))).second)
        continue;
      ir::Kernel kernel = kernel_from(program.kernels[use.kernel]);
      ir::specialize(kernel, recipe.pins);
      if (compiler.compile(kernel, *schedule, "kernel").empty()) throw std::runtime_error("a kernel has no code");
    }
  }
  return seen.size() - before;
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
  std::set<Digest> seen;
  std::size_t kernels = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(arguments[3])) {
    if (entry.path().extension() == ".plan") kernels += compile_entry(compiler, read_entry(entry.path()), seen);
  }
  fmt::print("{} kernels compile for {} {}, with {} lanes\n", kernels, arguments[1], arguments[2], compiler.lanes());
  return kernels > 0 ? 0 : 1;
}
