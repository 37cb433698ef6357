// How a launch gets its machine code, and reports its running time so that hot kernels can be specialized.
#pragma once

#include "backend.hpp"
#include "gpu/interface.hpp"

#include <algorithm>
#include <chrono>

namespace espalier::detail {

namespace gpu {
class Device;
} // namespace gpu

using AnySchedule = std::variant<cpu::Schedule, gpu::Schedule>;

/// One of a kernel's scalars, with the value that is compiled in.
struct Pin {
  std::size_t scalar = 0;
  Bits value = 0;
  bool operator==(const Pin&) const = default;
};
using Pins = std::vector<Pin>;

inline bool all_hold(const Pins& pins, std::span<const Bits> scalars) {
  return std::ranges::all_of(pins, [&](const Pin& pin) { return scalars[pin.scalar] == pin.value; });
}

/// Quick code is not optimized. It compiles several times faster, runs several times slower, and gives the same bits.
/// Both times grow with the size of the kernel, so only the number of positions decides whether it pays.
inline constexpr std::int64_t most_quick_positions = 1 << 16;
/// The work of a kernel with loops is not known beforehand, so its quick code gives up after this many steps.
inline constexpr std::int64_t most_quick_steps = 1 << 18;
bool suits_quick_code(const KernelTraits& traits, std::span<const std::int64_t> extents);

struct CodeRequest {
  AnySchedule schedule;
  const gpu::Device* device = nullptr; ///< Null for the CPU.
  std::span<const Bits> scalars = {};
  std::span<const std::int64_t> extents = {};
  int launches = 1;          ///< How many launches it stands for, if the caller has reused its code without asking.
  bool may_be_quick = false; ///< The launch is small, and can be started again if its kernel has loops.
};

/// `KernelFunction`s, or a GPU's handles.
struct EntryPoints {
  void* body = nullptr;
  void* finish = nullptr; ///< Combines the partial results of some rows. Only some folds have it.
};

/// Follows the name of a kernel in that of its second function.
inline constexpr const char* finish_suffix = "_finish";

struct LoadedKernel {
  EntryPoints entries;
  std::shared_ptr<void> owner; ///< The code is freed with its last copy.
};

struct ChosenCode {
  EntryPoints entries;
  std::shared_ptr<const void> owner; ///< Keeps alive code that could be replaced while it runs.
  std::size_t constants = 0;         ///< How many scalars are compiled in.
  int launches = 0;                  ///< If not 0, this launch is timed, as a sample that stands for this many.
  std::uint64_t pinned = 0;          ///< A bit for each scalar that is compiled in, by its number modulo 64.

  void note_pins(const Pins& pins) {
    constants = pins.size();
    for (const Pin& pin : pins) pinned |= std::uint64_t{1} << (pin.scalar % 64);
  }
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

  /// Whether `choose` may still give quick code.
  [[nodiscard]] bool is_warming_up() const { return is_warming_up_.load(std::memory_order_relaxed); }

protected:
  std::atomic<bool> is_warming_up_ = false;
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
