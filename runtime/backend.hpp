// What carrying out a Plan needs of a processor and its memory.
#pragma once

#include "plan.hpp"
#include "pool.hpp"

#include <espalier/progress.hpp>

#include <span>

namespace espalier::detail {

/// A failure of the running program: a site's number, then its details. The caller knows what the sites mean.
struct Failure {
  std::vector<Bits> words;
  std::int64_t turn = 0; ///< In a kernel with stages: how many of them, over all its steps, had begun.
};

/// What an engine lends to each run.
struct Resources {
  std::shared_ptr<Pool> pool = std::make_shared<Pool>();
  int threads = 0;
  int vector_bytes = 0; ///< That routines may use.
  ProgressCallback progress;
  std::atomic<std::size_t> launches = 0;
};

/// A part of a launch, and what running it leaves.
struct Share {
  std::int64_t begin = 0, end = 0;              ///< On the first axis.
  std::int64_t first_element = 0, elements = 0; ///< Of a segmented kernel.
  bool keeps_totals = false;                    ///< Its folds stay in `partials`, as the results of one block.

  Variant variant = {};
  Buffer partials = {};
  std::vector<Bits> carry = {}; ///< What the last block passed on, such as a filter's count.
};

struct KernelCall {
  const step::Launch& launch;
  const PlanKernel& kernel;
  std::span<const std::int64_t> extents;
  std::span<const std::int64_t> output_counts;
  std::span<Bits> frame;              ///< Holds the scalars and the addresses.
  Buffer* found = nullptr;            ///< Receives the output whose size is not known beforehand.
  double* seconds_for_code = nullptr; ///< If not null, it gains the time that getting machine code takes.
  std::span<const Bits> scalars = {}; ///< The Plan's.
  std::span<Buffer> buffers = {};     ///< The Plan's.
  Share* share = nullptr;             ///< Null for all of the space.
  int vector_bytes = 0;               ///< As in `Resources`.

  /// Of the kernel's own scalars.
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

/// Serves one run.
class Backend {
public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual Memory memory() const = 0;
  /// Whether `launch` itself finds the inputs, and allocates the outputs, among the Plan's buffers.
  [[nodiscard]] virtual bool places_arrays() const { return false; }
  virtual Buffer allocate(std::int64_t count, std::size_t element_bytes) = 0;
  /// `to` is in this back end's memory.
  virtual void copy(const Buffer& to, const Buffer& from, std::size_t bytes) = 0;
  virtual Bits element(const Buffer& buffer, Type type, std::int64_t position) = 0;
  /// Where kernels can read `buffer`, which may be replaced by a copy. Even an empty one can be read at its start.
  virtual Bits address_for_kernel(Buffer& buffer) = 0;
  /// Throws `Failure`.
  virtual void launch(const KernelCall& call) = 0;
  /// Follows each step of a loop.
  virtual void end_step() {}
  /// The first `bytes` of `buffer`, as a caller gets them.
  virtual Buffer as_result(Buffer buffer, std::size_t bytes) = 0;
  /// Returns when all results are complete.
  virtual void finish() = 0;
};

} // namespace espalier::detail
