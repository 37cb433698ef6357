// Carries out a Plan.
#pragma once

#include "backend.hpp"

#include <espalier/detail/column.hpp>

namespace espalier::detail {

struct Arguments {
  std::vector<Bits> scalars;
  std::vector<Buffer> buffers;
  /// Memory for each result, which a kernel writes directly where the size matches. None of it overlaps an input.
  std::span<const Buffer> destinations;
  bool may_borrow = false; ///< A result may be the memory that an input was borrowed from.

  /// With destinations, a result that was not written in place is copied there, so it needs no memory of its own
  /// either.
  [[nodiscard]] bool results_may_borrow() const { return may_borrow || !destinations.empty(); }
};

/// Whether a result of `bytes` bytes must be copied out of `memory`: because the caller may change memory that was
/// borrowed, or because the result would keep alive a large buffer that a filter has barely filled.
inline bool needs_copy_as_result(const Buffer& memory, std::size_t bytes) {
  return memory.borrowed() || bytes < memory.bytes() / 8;
}

/// The vectors that one run works with. A run that reuses a workspace allocates none of them.
struct Workspace {
  Arguments arguments;
  std::vector<Bits> scalars, words;
  std::vector<std::int64_t> extents, counts;
  std::vector<Buffer> in_transit;
  std::vector<Buffer> kept_inputs; ///< Keeps the inputs for a run that may have to be repeated.
  /// The strided arguments of a call, which ranks must compare. `arguments` has only the memory that they span.
  std::vector<Column> views;
};

/// Receives what a run prints, and how long its launches take.
class Watcher {
public:
  explicit Watcher(bool wants_times) : times_launches(wants_times) {}
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  virtual ~Watcher() = default;

  /// `words` are a site's number, then its details.
  virtual void print(std::span<const Bits> words) = 0;
  virtual void note_lost_lines(std::int64_t count) = 0;
  /// `buffers` are the Plan's.
  virtual void note_launch(const KernelCall& call, std::span<const Buffer> buffers, double seconds) = 0;

  bool times_launches;
};

/// Runs a Plan, and leaves in `results` a column for each field, and for each of the two parts of a complex array.
/// Throws `Failure` when the program fails. Either way, `workspace.arguments.buffers` then holds whatever the Plan had
/// not released.
void execute(const Plan& plan, Workspace& workspace, Backend& backend, Resources& resources, Watcher& watcher,
             std::vector<Column>& results);

/// The value of each scalar that follows from the arguments without running a kernel or a loop.
std::vector<std::optional<Bits>> known_scalars(const Plan& plan, std::span<const Bits> arguments);
/// The same, where only some arguments are known.
std::vector<std::optional<Bits>> known_scalars(const Plan& plan, std::span<const std::optional<Bits>> arguments);

} // namespace espalier::detail
