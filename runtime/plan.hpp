// A Plan is a compiled program as plain data: a list of steps over numbered scalars and buffers.
#pragma once

#include "kernel_interface.hpp"
#include "split.hpp"

#include <array>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

namespace espalier::detail {

/// The number of a scalar or of a buffer.
using Slot = std::uint32_t;

namespace step {

struct Compute {
  Slot result;
  Op op;
  Type type, operand_type;
  std::array<Slot, 3> operands;
};

/// Reads one element. It gives 0 if `guard` is false or the position is outside the buffer, because a Plan reads on
/// both sides of a condition.
struct Load {
  Slot result;
  Type type;
  Slot buffer, position, guard;
};

/// Fails if `flag` is set. `words` are the site's number, then its details.
struct Raise {
  Slot flag;
  std::vector<Slot> words;
  bool only_prints = false;
};

/// Makes `result` refer to one of two buffers, without a copy.
struct SelectArray {
  Slot result, condition, if_true, if_false;
  bool is_for_huge_rows = false; ///< `if_true` is `if_false` with the values of the huge rows filled in.
};

/// Makes `result` refer to a buffer from element `first` on, without a copy.
struct Slice {
  Slot result, source, first;
  Type type;
};

/// Assigns a loop's state, all at once. Each pair is a destination and a source.
struct Assign {
  std::vector<std::pair<Slot, Slot>> scalars, buffers;
  std::size_t moves = 0; ///< This many buffers, which come first, are taken from their sources and leave those empty.
};

struct Jump {
  std::size_t target;
  std::optional<Slot> unless;
  bool skips_first_step_work = false; ///< It jumps over work that a loop does in its first step only.
};

/// Ends a step of a host loop, and reports progress. The slots are those of the outermost loop.
struct Report {
  Slot steps;
  std::optional<Slot> limit;
};

struct Release {
  Slot buffer;
};

struct Output {
  enum class Size : std::uint8_t {
    space,   ///< An element per position of the kernel's space.
    at_most, ///< As many, of which a filter fills only the first.
    rows,    ///< An element per row.
    found,   ///< Only the kernel knows the size, so the back end allocates the output.
    counted, ///< Has `count` elements.
    source,  ///< Starts as the first `count` elements of `source`.
  };
  Slot buffer = 0;
  Type type = Type::boolean;
  Size size = Size::space;
  int parts = 1; ///< Scalars per element: 2 in a complex result.
  Slot source = 0, count = 0;
  bool last_use = false;      ///< No later step needs `source`, so its memory may be reused.
  bool is_also_input = false; ///< The kernel reads `source` too, in a way that its updates cannot disturb.
  std::optional<Op> merge;    ///< Set if threads may scatter into private copies that start as `identity`.
  Bits identity = 0;
  bool is_repeatable = false; ///< Its floating sums must have the same bits on any number of threads.

  [[nodiscard]] std::int64_t element_bytes() const { return std::int64_t{size_of(type)} * parts; }
};

/// Allocates the outputs and runs a kernel, if `guard` is set.
struct Launch {
  std::size_t kernel = 0;
  Slot guard = 0;
  std::vector<Slot> extents, scalars, inputs;
  std::vector<Output> outputs;
  bool is_for_huge_rows = false;             ///< It runs only for rows that are too large for one thread.
  std::optional<Split> split = std::nullopt; ///< In a Plan for several ranks.

  /// Whether its kernel may run on a part of the first axis: see `cpu::Schedule::is_partial`.
  [[nodiscard]] bool is_partial() const { return split.has_value(); }
};

} // namespace step

using Step = std::variant<step::Compute, step::Load, step::Raise, step::SelectArray, step::Slice, step::Assign,
                          step::Jump, step::Report, step::Release, step::Launch>;

class KernelCode;

struct PlanKernel {
  KernelTraits traits;
  std::shared_ptr<KernelCode> code;
};

struct PlanResult {
  Type type = Type::boolean;
  bool is_array = false;
  int parts = 1;
  Slot slot = 0;
  std::vector<Slot> extents;
};

struct Plan {
  std::vector<Bits> scalars;                     ///< Every scalar's first value.
  std::vector<std::pair<Slot, Slot>> parameters; ///< Each pair is a scalar and the argument that it takes.
  std::size_t buffers = 0;                       ///< The program's inputs come first.
  std::vector<Step> steps;
  std::vector<PlanKernel> kernels;
  std::vector<PlanResult> results;
};

} // namespace espalier::detail
