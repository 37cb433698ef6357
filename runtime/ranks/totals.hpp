// Combines the totals that the ranks have for a kernel's folds, when each has run a part of the first axis. The
// kernel's own code combines them, always in the order of that axis.
#pragma once

#include "../backend.hpp"
#include "ranks/delivery.hpp"

namespace espalier::detail::ranks {

/// For each column of partial results, a value for each row.
using Totals = std::vector<std::byte>;

class Combiner {
public:
  /// Whatever the operators read must be in the call's frame when they run.
  Combiner(const Context& context, const KernelCall& call, std::int64_t rows);

  /// Gives the totals that a launch has left.
  Totals take(const PartialResults& results);
  [[nodiscard]] Totals combine(const Totals& earlier, const Totals& later) const;
  /// Applies the initial values, and writes the outputs.
  void publish(const Totals& totals) const;

  [[nodiscard]] Totals of_all_ranks(Totals own) const;
  /// Gives the total of the ranks before this one. `none` must be the totals of no elements.
  [[nodiscard]] Totals of_earlier_ranks(Totals own, Totals none) const;

private:
  [[nodiscard]] Totals packed(const Buffer& partials, std::size_t stride) const;
  [[nodiscard]] Totals finish(std::initializer_list<const Totals*> blocks, bool publishes) const;
  void scan_ranks(Totals& through, Totals* before) const;
  /// Maps a place in the order of the axis to its rank, and also a rank to its place.
  [[nodiscard]] int in_order(int rank) const { return split_.is_reversed ? context_.group.size() - 1 - rank : rank; }

  Context context_;
  const KernelCall& call_;
  const Split& split_;
  std::size_t rows_;
  cpu::Schedule schedule_;
};

} // namespace espalier::detail::ranks
