// The interface through which the executor of a Plan reaches a processor and its memory.
#pragma once

#include "cpu/schedule.hpp"
#include "plan.hpp"
#include "pool.hpp"

#include <espalier/progress.hpp>

#include <span>

namespace espalier::detail {

/// A failure of the running program: a site's number, then its details. The caller knows what the sites mean.
struct Failure {
  std::vector<Bits> words;
  std::int64_t stages_begun = 0; ///< In a tiled pipeline, counted over all its steps. It orders failures.
};

/// Ends a launch whose loops run too long for quick code. The executor starts it again, with optimized code.
struct OutOfSteps : std::exception {};

/// What an engine lends to each run.
struct Resources {
  std::shared_ptr<Pool> pool = std::make_shared<Pool>();
  int threads = 0;
  int vector_bytes = 0; ///< The widest vector that library kernels may use.
  ProgressCallback progress;
  std::atomic<std::size_t> launches = 0;
};

/// What a launch that covers only a part of the space leaves, so that its caller can join it with the other parts.
struct PartialResults {
  /// Set by the caller if the folds go on in other parts. Their totals then stay in `partials`, as if they were the
  /// results of one block, and are not stored in the outputs.
  bool keeps_totals = false;

  cpu::Schedule schedule = {}; ///< The launch used this code, so combining its totals needs no other compilation.
  Buffer partials = {};
  std::vector<Bits> carry = {}; ///< The prefix that the last block published, such as a filter's count.
};

struct KernelCall {
  const step::Launch& launch;
  const PlanKernel& kernel;
  std::span<const std::int64_t> extents; ///< Of the whole space.
  LaunchRange range;
  std::span<const std::int64_t> output_counts;
  std::span<Bits> frame;                     ///< Holds the scalars and the addresses.
  Buffer* found = nullptr;                   ///< Receives the output whose size is not known beforehand.
  double* seconds_for_code = nullptr;        ///< If not null, it gains the time that getting machine code takes.
  std::span<const Bits> scalars = {};        ///< All of the Plan's scalars.
  std::span<Buffer> buffers = {};            ///< All of the Plan's buffers.
  PartialResults* partial_results = nullptr; ///< Null if no other launch covers a part of the same space.
  int vector_bytes = 0;                      ///< As in `Resources`.
  bool may_be_quick = false;                 ///< As in `CodeRequest`.

  [[nodiscard]] bool keeps_totals() const { return partial_results != nullptr && partial_results->keeps_totals; }

  /// The value of one of the kernel's own scalars.
  [[nodiscard]] std::int64_t integer(std::size_t scalar) const {
    return from_bits<std::int64_t>(frame[frame::first_argument + scalar]);
  }

  // Where the frame has the address of an input, that of an output, and the output's flag.
  [[nodiscard]] std::size_t input_word(std::size_t input) const {
    return frame::first_argument + launch.scalars.size() + input;
  }
  [[nodiscard]] std::size_t output_word(std::size_t output) const {
    return frame.size() - (2 * (launch.outputs.size() - output));
  }
  [[nodiscard]] std::size_t flag_word(std::size_t output) const { return output_word(output) + 1; }
};

/// One object serves one run of a Plan.
class Backend {
public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual Memory memory() const = 0;
  /// Whether `launch` itself finds the inputs, and allocates the outputs, among the Plan's buffers.
  [[nodiscard]] virtual bool places_arrays() const { return false; }
  /// Whether its kernels are functions of this process, which a loop may call without a launch.
  [[nodiscard]] virtual bool allows_direct_calls() const { return false; }
  virtual Buffer allocate(std::int64_t count, std::size_t element_bytes) = 0;
  /// `to` is in this back end's memory.
  virtual void copy(const Buffer& to, const Buffer& from, std::size_t bytes) = 0;
  virtual Bits element(const Buffer& buffer, Type type, std::int64_t position) = 0;
  /// The address at which kernels can read `buffer`, which may be replaced by a copy. The first element of even an
  /// empty buffer can be read, because masked-off lanes load it.
  virtual Bits address_for_kernel(Buffer& buffer) = 0;
  /// Throws `Failure`, or leaves that to a later call.
  virtual void launch(const KernelCall& call) = 0;
  /// Throws the `Failure` that a launch has left, if there is one.
  virtual void raise_late_failure() {}
  /// Is called after each step of a host loop.
  virtual void end_step() {}
  /// The first `bytes` of `buffer`, as a caller gets them.
  virtual Buffer as_result(Buffer buffer, std::size_t bytes) = 0;
  /// Returns when all results are complete.
  virtual void finish() = 0;
};

} // namespace espalier::detail
