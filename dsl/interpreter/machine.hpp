// The interpreter's state: a value per entry, computed on demand and kept until a variable that it uses changes.
#pragma once

#include "failure.hpp"
#include "scopes.hpp"

namespace espalier::detail {

using Columns = std::vector<Column>;
using Extents = std::vector<std::int64_t>;

class Machine {
public:
  Machine(const Listing& listing, const Arguments& arguments, Pool& pool);

  /// Evaluates `value` for the function of `scope`.
  const Column& evaluate(Reference value, Scope scope);
  /// The value of something that has been evaluated.
  const Column& operator[](Reference value) const { return values_[value.entry][value.output]; }
  /// Gives a variable of `scope` a new value.
  Column& bind(Scope scope, Reference variable);

  /// Evaluates a body on made-up variables, ignoring failures, to learn the shapes of its rows.
  Columns rehearse(Scope scope);
  [[nodiscard]] bool rehearsing() const { return rehearsals_ > 0; }
  /// Raises, except in a rehearsal.
  void fail(std::uint32_t entry, Reason reason, const Extents& first, const Extents& second = {}) const;

  Column allocate(Type type, Extents shape, int step = 1);
  [[nodiscard]] const Listing& listing() const { return listing_; }
  [[nodiscard]] const Scopes& scopes() const { return scopes_; }

private:
  [[nodiscard]] std::uint64_t epoch_of(std::uint32_t entry) const;
  [[nodiscard]] bool ready(std::uint32_t entry) const;
  [[nodiscard]] std::optional<std::uint32_t> missing_operand(std::uint32_t entry) const;
  void compute(std::uint32_t entry);
  Column leaf(const Entry& entry);
  Bits apply(std::uint32_t entry);
  Bits read(std::uint32_t entry);

  const Listing& listing_;
  const Arguments& arguments_;
  Pool& pool_;
  Scopes scopes_;
  std::vector<Columns> values_;
  std::vector<std::uint64_t> computed_in_; ///< The epoch of its scope in which an entry was computed.
  std::vector<std::uint64_t> epochs_;
  std::uint64_t clock_ = 1;
  std::vector<std::uint32_t> pending_;
  std::vector<std::uint32_t> rehearsed_;
  int rehearsals_ = 0;
  int depth_ = 0;
};

/// Computes an entry whose operands are evaluated, and which makes arrays or runs a function.
Columns run_array_operation(Machine& machine, std::uint32_t entry);

} // namespace espalier::detail
