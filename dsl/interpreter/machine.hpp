// The interpreter's state. It has a value for each entry, which is computed on demand and kept until a variable that it
// uses changes.
#pragma once

#include "failure.hpp"
#include "interpreter/versions.hpp"
#include "scopes.hpp"

#include <espalier/progress.hpp>

namespace espalier::detail {

/// A scalar, an array, or an array of rows.
struct Datum : Column {
  Datum() = default;
  Datum(Column column) : Column(std::move(column)) {}

  /// An array of rows has these in place of a buffer. If it is empty, it still holds one dummy row, with the shape that
  /// its rows would have.
  std::shared_ptr<const std::vector<Datum>> rows;
  /// Set for the result of a scatter in a loop. The first scatter into this array takes them over.
  std::shared_ptr<EarlierVersions> versions;

  [[nodiscard]] Bits get(std::int64_t position) const { return load_bits(type, buffer.data(), position); }
  void set(std::int64_t position, Bits value) const { store_bits(type, buffer.data(), position, value); }
};

using Values = std::vector<Datum>;

using Extents = std::vector<std::int64_t>;

inline std::int64_t count_elements(std::span<const std::int64_t> extents) {
  std::int64_t count = 1;
  for (const std::int64_t extent : extents) count *= extent;
  return count;
}

class Machine {
public:
  Machine(const Listing& listing, const Arguments& arguments, Pool& pool, const ProgressCallback& callback);

  /// Evaluates `value` for the function of `scope`.
  const Datum& evaluate(Reference value, Scope scope);
  /// The value of something that has been evaluated.
  const Datum& operator[](Reference value) const { return values_[value.entry][value.output]; }
  /// Gives a variable of `scope` a new value.
  Datum& bind(Scope scope, Reference variable);

  void note_position(Scope scope, std::int64_t position) { positions_[scope] = to_bits(position); }

  /// Evaluates a body on dummy variables, ignoring failures, to learn the shapes of its rows. An empty array needs
  /// this.
  Values rehearse(Scope scope);
  [[nodiscard]] bool rehearsing() const { return rehearsals_ > 0; }
  /// Raises the node's error, or prints its message if it only prints. It does nothing in a rehearsal.
  void fail(std::uint32_t entry, Reason reason, const Extents& first, const Extents& second = {}) const;

  /// Reports that a loop over arrays begins or has finished a step. The user sees the progress of the outermost loop
  /// only.
  void note_progress(std::uint32_t loop, const Progress& progress);

  Datum allocate(Type type, Extents shape, int step = 1);
  [[nodiscard]] const Listing& listing() const { return listing_; }
  [[nodiscard]] const Scopes& scopes() const { return scopes_; }

private:
  [[nodiscard]] std::uint64_t epoch_of(std::uint32_t entry) const;
  [[nodiscard]] bool ready(std::uint32_t entry) const;
  [[nodiscard]] std::optional<std::uint32_t> missing_operand(std::uint32_t entry) const;
  void compute(std::uint32_t entry);
  Datum leaf(const Entry& entry);
  Bits apply(std::uint32_t entry);
  std::optional<std::int64_t> locate(std::uint32_t entry);
  Datum row(std::uint32_t entry);

  const Listing& listing_;
  const Arguments& arguments_;
  Pool& pool_;
  const ProgressCallback& callback_;
  Progress progress_;
  Scopes scopes_;
  std::vector<Values> values_;
  std::vector<std::uint64_t> computed_in_; ///< The epoch of its scope in which an entry was computed.
  std::vector<std::uint64_t> epochs_;
  std::vector<Bits> positions_; ///< For each map, the position that its function is at.
  std::uint64_t clock_ = 1;
  std::vector<std::uint32_t> pending_;
  std::vector<std::uint32_t> rehearsed_;
  int rehearsals_ = 0;
  int depth_ = 0;
};

/// Computes an entry whose operands are evaluated, and which makes arrays or runs a function.
Values run_array_operation(Machine& machine, std::uint32_t entry);
/// The same for the nodes that change nesting or work on keys.
Values run_nested_operation(Machine& machine, std::uint32_t entry);

Datum array_of_rows(Type type, Extents shape, Values rows);

} // namespace espalier::detail
