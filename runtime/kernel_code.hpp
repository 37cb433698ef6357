// How a launch gets its machine code, and reports its running time so that hot kernels can be specialized.
#pragma once

#include "backend.hpp"
#include "gpu/interface.hpp"

#include <chrono>

namespace espalier::detail {

namespace gpu {
class Device;
} // namespace gpu

using AnySchedule = std::variant<cpu::Schedule, gpu::Schedule>;

struct CodeRequest {
  AnySchedule schedule;
  const gpu::Device* device = nullptr; ///< Null for the CPU.
  std::span<const Bits> scalars = {};
  std::span<const std::int64_t> extents = {};
  int launches = 1; ///< How many launches it stands for, if the caller has reused its code without asking.
};

/// `KernelFunction`s, or a GPU's handles.
struct EntryPoints {
  void* body = nullptr;
  void* finish = nullptr; ///< Combines the partial results of some rows. Only some folds have it.
};

struct ChosenCode {
  EntryPoints entries;
  std::shared_ptr<const void> owner; ///< Keeps alive code that could be replaced while it runs.
  std::size_t constants = 0;         ///< How many scalars are compiled in.
  int launches = 0;                  ///< If not 0, this launch is timed, as a sample that stands for this many.
  std::uint64_t pinned = 0;          ///< A bit for each scalar that is compiled in, by its number modulo 64.

  [[nodiscard]] bool may_have_pinned(std::size_t scalar) const { return ((pinned >> (scalar % 64)) & 1U) != 0; }
};

/// The machine code of one kernel of a Plan.
class KernelCode {
public:
  KernelCode() = default;
  KernelCode(const KernelCode&) = delete;
  KernelCode& operator=(const KernelCode&) = delete;
  virtual ~KernelCode() = default;

  /// Gives the most specialized code that is ready. If there is none, it compiles the generic version.
  virtual ChosenCode choose(const CodeRequest& request) = 0;
  virtual void record(const CodeRequest& request, const ChosenCode& chosen, double seconds) noexcept = 0;
};

/// Lives as long as one launch. The scalars in the call's frame must be final.
class CodeInUse {
public:
  CodeInUse(const KernelCall& call, const AnySchedule& schedule, const gpu::Device* device = nullptr);
  /// `waited`, if not null, gains the time that getting the code takes.
  CodeInUse(KernelCode& code, const CodeRequest& request, double* waited = nullptr);
  CodeInUse(const CodeInUse&) = delete;
  CodeInUse& operator=(const CodeInUse&) = delete;
  ~CodeInUse();

  [[nodiscard]] const ChosenCode& chosen() const { return chosen_; }
  [[nodiscard]] KernelFunction body() const { return KernelFunction(chosen_.entries.body); }
  [[nodiscard]] KernelFunction finish() const { return KernelFunction(chosen_.entries.finish); }

  /// Counts work that goes on after the launch has returned, as on a GPU.
  void add_time(double seconds) { queued_seconds_ += seconds; }

private:
  KernelCode& code_;
  CodeRequest request_;
  ChosenCode chosen_;
  std::chrono::steady_clock::time_point start_;
  double queued_seconds_ = 0;
};

} // namespace espalier::detail
