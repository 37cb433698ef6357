// Machine code by kernel. Equal kernels share it, within a program and between programs, for as long as one is in use.
#pragma once

#include "cache/digest.hpp"
#include "cache/stopwatch.hpp"
#include "codegen/cpu_compiler.hpp"

#include <atomic>
#include <mutex>

namespace espalier::detail {

/// It must outlive the code that it gives out.
class KernelCache {
public:
  /// Nothing is compiled until a variant is asked for.
  std::shared_ptr<KernelCode> code_for(const std::shared_ptr<const ir::Kernel>& kernel);

  /// Starts LLVM on first use, so that an engine that only interprets never does.
  const codegen::CpuCompiler& compiler();
  /// Variants that were compiled for one short extent.
  [[nodiscard]] std::size_t specializations() const { return specializations_; }

  Stopwatch& stopwatch() { return stopwatch_; }

private:
  class Code;

  Stopwatch stopwatch_;
  std::mutex mutex_;
  std::optional<codegen::CpuCompiler> compiler_;
  std::map<Digest, std::weak_ptr<KernelCode>> known_;
  std::size_t sweep_at_ = 0;
  std::atomic<std::size_t> specializations_ = 0;
};

} // namespace espalier::detail
