// How a launch gets its machine code, and tells how long it took.
#pragma once

#include "backend.hpp"
#include "gpu/interface.hpp"

#include <chrono>

namespace espalier::detail {

namespace gpu {
class Device;
} // namespace gpu

using AnyVariant = std::variant<Variant, gpu::Variant>;

struct CodeRequest {
  AnyVariant variant;
  const gpu::Device* device = nullptr; ///< Null for the CPU.
  std::span<const Bits> scalars = {};
  std::span<const std::int64_t> extents = {};
};

/// `KernelFunction`s, or a GPU's handles.
struct EntryPoints {
  void* body = nullptr;
  void* finish = nullptr; ///< Combines the partial results of some rows. Only some folds have it.
};

struct ChosenCode {
  EntryPoints entries;
  std::shared_ptr<const void> owner; ///< Of code that could be replaced while it runs.
  std::size_t constants = 0;         ///< How many scalars are compiled in.
  int launches = 0;                  ///< If not 0, this launch is to be timed, and stands for so many.
};

/// The machine code of one kernel of a Plan.
class KernelCode {
public:
  KernelCode() = default;
  KernelCode(const KernelCode&) = delete;
  KernelCode& operator=(const KernelCode&) = delete;
  virtual ~KernelCode() = default;

  /// The best code that is ready. Without any, it compiles the generic form.
  virtual ChosenCode choose(const CodeRequest& request) = 0;
  virtual void record(const CodeRequest& request, const ChosenCode& chosen, double seconds) noexcept = 0;
};

/// Lives as long as one launch. The scalars in the call's frame must be final.
class CodeInUse {
public:
  CodeInUse(const KernelCall& call, const AnyVariant& variant, const gpu::Device* device = nullptr);
  CodeInUse(const CodeInUse&) = delete;
  CodeInUse& operator=(const CodeInUse&) = delete;
  ~CodeInUse();

  [[nodiscard]] const ChosenCode& chosen() const { return chosen_; }
  [[nodiscard]] KernelFunction body() const { return reinterpret_cast<KernelFunction>(chosen_.entries.body); }
  [[nodiscard]] KernelFunction finish() const { return reinterpret_cast<KernelFunction>(chosen_.entries.finish); }

  /// For work that goes on after the launch has returned.
  void add_time(double seconds) { queued_seconds_ += seconds; }

private:
  KernelCode& code_;
  CodeRequest request_;
  ChosenCode chosen_;
  std::chrono::steady_clock::time_point start_;
  double queued_seconds_ = 0;
};

} // namespace espalier::detail
