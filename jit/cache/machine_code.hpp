// Caches machine code by kernel and recipe. Equal kernels share their code, within a program and between programs, and
// it is freed with the last of them. On the disk, each kernel has one entry for all of its versions.
#pragma once

#include "cache/compile_threads.hpp"
#include "cache/digest.hpp"
#include "cache/disk_cache.hpp"
#include "cache/stopwatch.hpp"
#include "codegen/cpu/compiler.hpp"
#include "kernel_code.hpp"
#include "tools/compile_steps.hpp"

#include <forward_list>

namespace espalier::detail {

/// A kernel as bytes, which take less memory than its Program, and are what the disk holds.
struct KernelSource {
  explicit KernelSource(std::string archived) : bytes(std::move(archived)), digest(digest_of(bytes)) {}

  std::string bytes;
  Digest digest;
};

/// All that decides a kernel's machine code, besides the kernel itself.
struct Recipe {
  AnySchedule schedule;
  int capability = 0; ///< A GPU's compute capability, or 0 for the CPU.
  Pins pins;          ///< Empty for generic code.
  codegen::Tier tier = codegen::Tier::optimized;

  bool operator==(const Recipe&) const = default;
  [[nodiscard]] bool is_quick() const { return tier == codegen::Tier::quick; }
  [[nodiscard]] bool serves(const CodeRequest& request) const;
};

Recipe recipe_for(const CodeRequest& request, Pins pins = {});
Recipe quick_recipe_for(const CodeRequest& request);

struct KernelBinary {
  std::string code;    ///< An object file, or PTX.
  std::string llvm_ir; ///< For a GPU: see `gpu::Image`.
};

class CodeCache;

class MachineCode {
public:
  MachineCode(CodeCache& cache, std::shared_ptr<const KernelSource> source, Recipe recipe)
      : cache_(cache), source_(std::move(source)), recipe_(std::move(recipe)) {}

  [[nodiscard]] const Recipe& recipe() const { return recipe_; }
  [[nodiscard]] std::size_t source_bytes() const { return source_->bytes.size(); }
  /// Whether `entry_points` needs no compilation.
  [[nodiscard]] bool is_built() const { return is_built_; }
  /// On first use, this compiles the code, saves it to the disk and loads it. `device` is null for the CPU.
  EntryPoints entry_points(const gpu::Device* device, bool in_background = false);

  /// Takes code from the disk cache, unless this has code already or is compiling it.
  void adopt(const KernelBinary& stored);

  Heat heat = 0;

private:
  struct Loaded {
    const gpu::Device* device;
    EntryPoints entries;
    std::shared_ptr<void> owner;
  };

  [[nodiscard]] KernelBinary compile() const;
  [[nodiscard]] Loaded load(const gpu::Device* device) const;
  [[nodiscard]] std::optional<Loaded> load_if_built(const gpu::Device* device) const;

  CodeCache& cache_;
  std::shared_ptr<const KernelSource> source_;
  Recipe recipe_;
  std::mutex mutex_;
  KernelBinary binary_;
  std::forward_list<Loaded> loaded_;
  std::atomic<const Loaded*> last_loaded_ = nullptr;
  std::atomic<bool> is_built_ = false;
};

/// The cache must outlive the code that it gives out.
class CodeCache {
public:
  /// An empty `instruction_set` is the host's.
  CodeCache(const Options& options, std::string instruction_set)
      : disk(options), options_(options), instruction_set_(std::move(instruction_set)) {}

  /// Finds or adds the entry for this kernel and recipe. It compiles nothing.
  std::shared_ptr<MachineCode> code_for(const std::shared_ptr<const KernelSource>& source, const Recipe& recipe);
  /// The versions of a kernel that the disk has, the oldest first.
  std::vector<std::shared_ptr<MachineCode>> stored_code(const std::shared_ptr<const KernelSource>& source);
  /// Adds a version to those on the disk. It never throws.
  void store(const KernelSource& source, const Recipe& recipe, const KernelBinary& binary);
  /// See `platform_of`.
  Digest platform();

  /// Starts LLVM on first use, so that an engine that only interprets never does.
  const codegen::CpuCompiler& compiler();

  DiskCache disk;
  CompileSteps steps;
  Stopwatch stopwatch; ///< Counts the time in which callers wait for a compilation.
  std::atomic<std::size_t> kernel_compilations = 0, specializations = 0;

private:
  Digest key_of(const KernelSource& source);

  const Options& options_;
  std::string instruction_set_;
  std::mutex mutex_;
  std::map<std::pair<Digest, Digest>, std::weak_ptr<MachineCode>> known_;
  std::size_t sweep_at_ = 0;
  std::recursive_mutex compiler_mutex_; ///< Guards the next two members.
  std::optional<Digest> platform_;
  std::optional<codegen::CpuCompiler> compiler_;
};

} // namespace espalier::detail
