// The threads that share one block of one row: a single thread, a warp, or a whole thread block. They combine their
// totals in order, so an operator need not be commutative.
#pragma once

#include "codegen/monoid.hpp"
#include "gpu/interface.hpp"

namespace espalier::detail::codegen::nvptx {

inline constexpr int warps = gpu::block_threads / gpu::warp_size;

/// An associative operator on scalars.
struct Operator {
  Total identity;
  std::function<Total(const Total&, const Total&)> combine;
};

Operator operator_of(const Monoid& monoid);
/// Adds integers of this type.
Operator counting(Builder& builder, Type type);

/// Totals in memory, an array per field.
class TotalArray {
public:
  /// Allocates the arrays in shared memory.
  TotalArray(Builder& builder, const Operator& op, int count);
  TotalArray(Builder& builder, std::vector<Pointer> fields) : builder_(&builder), fields_(std::move(fields)) {}

  [[nodiscard]] Total load(Lanes position) const;
  void store(Lanes position, const Total& total) const;

private:
  Builder* builder_;
  std::vector<Pointer> fields_;
};

class Team {
public:
  Team(Builder& builder, int size);

  /// The team's number among all teams of the launch.
  [[nodiscard]] Lanes number() const;
  /// This thread's place in its thread block, in its team and in its warp.
  [[nodiscard]] Lanes thread() const { return thread_; }
  [[nodiscard]] Lanes rank() const;
  [[nodiscard]] Lanes lane() const;
  /// The place of this thread's warp in its team.
  [[nodiscard]] Lanes warp() const;
  [[nodiscard]] Lanes is_last() const;

  // Every thread of the warp must reach the first of these, and every thread of the team the others.
  /// Each lane's total, combined with those of the `width - 1` lanes before it.
  [[nodiscard]] Total scan_warp(const Operator& op, const Total& own, int width = gpu::warp_size) const;
  /// The total of all threads, which only the last thread gets.
  [[nodiscard]] Total fold(const Operator& op, const Total& own) const;
  [[nodiscard]] std::vector<Total> fold_each(const std::vector<Monoid>& folds, const Totals& own) const;
  struct Scanned {
    Total before, all;
  };
  [[nodiscard]] Scanned scan(const Operator& op, const Total& own) const;
  /// The same for one total in each warp, which its last thread gives.
  [[nodiscard]] Scanned scan_totals_of_warps(const Operator& op, const Total& of_warp) const;

private:
  [[nodiscard]] Total from(Total total, Lanes lane) const;
  /// The result of an exclusive scan at `place`, given the inclusive one in each lane.
  [[nodiscard]] Total before(const Operator& op, const Total& scanned, Lanes place) const;
  /// In lane `k`, the total of warps 0 to `k`.
  [[nodiscard]] Total scan_warps(const Operator& op, const Total& scanned) const;

  Builder& builder_;
  int size_;
  Lanes thread_;
};

} // namespace espalier::detail::codegen::nvptx
