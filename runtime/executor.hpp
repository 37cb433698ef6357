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

  /// A result that missed its destination is copied there, so it needs no memory of its own either.
  [[nodiscard]] bool results_may_borrow() const { return may_borrow || !destinations.empty(); }
};

/// A result of `bytes` must not change with the memory that it was borrowed from, nor pin what a filter did not fill.
inline bool needs_copy_as_result(const Buffer& memory, std::size_t bytes) {
  return memory.borrowed() || bytes < memory.bytes() / 8;
}

/// The lists of one run. A run that reuses them allocates none.
struct Workspace {
  Arguments arguments;
  std::vector<Bits> scalars, words;
  std::vector<std::int64_t> extents, counts;
  std::vector<Buffer> in_transit;
  std::vector<Buffer> kept_inputs; ///< For a run that may have to be repeated.
  /// For ranks to compare: the strided arguments of a call, of which `arguments` has only the memory that they span.
  std::vector<Column> views;
};

/// Hears what a run prints, and how long its launches take.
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

/// Leaves in `results` a column per field, the two parts of a complex array too. Throws `Failure` when the program
/// fails. Either way, `workspace.arguments.buffers` then holds whatever the Plan had not released.
void execute(const Plan& plan, Workspace& workspace, Backend& backend, Resources& resources, Watcher& watcher,
             std::vector<Column>& results);

/// The value of each scalar that follows from the arguments without running a kernel or a loop.
std::vector<std::optional<Bits>> known_scalars(const Plan& plan, std::span<const Bits> arguments);

} // namespace espalier::detail
