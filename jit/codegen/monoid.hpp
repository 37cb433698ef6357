// The operator of a fold or scan, together with an identity. If no identity is known, a total has a flag that says
// whether it is not empty, so that the user's operator never sees a made-up value.
#pragma once

#include "codegen/emitter.hpp"
#include "codegen/total.hpp"

namespace espalier::detail::codegen {

class Monoid {
public:
  /// `member` is a position among the kernel's members.
  Monoid(Emitter& emitter, std::size_t member);
  /// For an operation inside one element, which has no partial results and publishes nothing.
  Monoid(Emitter& emitter, const ir::Member& member);

  [[nodiscard]] bool has_identity() const { return !identities_.empty(); }

  [[nodiscard]] const ir::Member& member() const { return member_; }
  [[nodiscard]] const ir::Operation& operation() const { return member_.operation; }

  [[nodiscard]] Total identity() const;
  /// `fields` where `valid` holds, and the identity elsewhere.
  [[nodiscard]] Total lift(std::vector<Lanes> fields, Lanes valid) const;
  /// The element at the current position, in the active lanes that the operation keeps.
  [[nodiscard]] Total element() const;
  /// The initial value, or the identity if there is none.
  [[nodiscard]] Total initial() const;
  /// What a walk in order starts from. A fold applies its initial value only at the end, unless it is a recurrence.
  [[nodiscard]] Total start() const;
  [[nodiscard]] Total combine(const Total& left, const Total& right) const;
  /// An inclusive scan across the lanes.
  [[nodiscard]] Total scan_lanes(Total total) const;

  /// The partial results of `lanes` neighboring rows, of which only the active ones are touched.
  [[nodiscard]] Total load_partials(Lanes position, int lanes) const;
  void store_partials(Lanes position, const Total& total, int lanes) const;

  /// Whether the operator adds floating numbers. A long sequential walk then keeps its total in two parts, an earlier
  /// and a recent one, so that no element is added to a total that is far larger than itself.
  [[nodiscard]] bool adds_floats() const;
  /// Moves the recent part into the earlier one. For a plain sum, the rounding error of that stays in the recent part.
  void settle(const std::vector<Variable>& earlier, const std::vector<Variable>& recent) const;
  /// The same scan, with the columns of partial results that hold its earlier parts.
  [[nodiscard]] Monoid for_earlier_parts() const;

  /// Whether the fold looks for the first extreme, and each element's position is just the kernel's one inner index.
  [[nodiscard]] bool finds_extreme_in_order() const;
  /// In such a fold, the active lanes whose element is more extreme than `best`, which came before it.
  [[nodiscard]] Lanes beats(Lanes best) const;

  /// Combines `later` into a running total.
  void add(const std::vector<Variable>& running, const Total& later) const;
  /// Adds the current element to the running total of a row that is walked in order. A scan also publishes its value at
  /// this position, which includes the earlier part if there is one.
  void advance(const std::vector<Variable>& running, const std::vector<Variable>& earlier = {}) const;

  /// Makes `total` the value that later members read, and stores the fields that are outputs.
  void publish(const Total& total) const;
  /// Publishes the result of a fold, given the total of all elements of a row.
  void conclude(const Total& total) const { publish(combine(initial(), total)); }

private:
  [[nodiscard]] Total stepped(const Total& before) const;

  Emitter& emitter_;
  Builder& builder_;
  std::size_t number_ = 0;
  const ir::Member& member_;
  std::vector<Lanes> identities_; ///< Empty if a flag is needed.
  int first_column_ = 0;
};

/// A running total for each of several folds.
using Totals = std::vector<std::vector<Variable>>;
Totals empty_totals(Builder& builder, const std::vector<Monoid>& folds);
std::vector<Total> values_of(Builder& builder, const Totals& totals);

/// Whether a walk that calls `settle` every `period` steps does so before the step at `offset`. `period` is a power of
/// two.
Lanes is_time_to_settle(Builder& builder, Lanes offset, std::int64_t period = longest_plain_sum);

/// A monoid for each member of this kind.
std::vector<Monoid> monoids_of(Emitter& emitter, ir::Code code);

} // namespace espalier::detail::codegen
