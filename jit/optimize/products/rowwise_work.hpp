// Finds the operations that take a large array row by row, and so could run on one chunk of its rows after another.
#pragma once

#include "ir/program.hpp"

#include <map>
#include <set>

namespace espalier::detail::ir {

/// The operation that makes an array or a total, or else `id` itself.
inline Id maker_of(const Program& program, Id id) { return program.source_of(id).value_or(id); }

class RowwiseWork {
public:
  /// Starts from `source`, which is a product, or else an array in memory that `model` reads. The work has the guard of
  /// `model`, and is in the same loops. `all` has the instructions of the program, in order.
  RowwiseWork(const Program& program, const Ids& all, Id source, Id model);

  [[nodiscard]] Id guard() const { return guard_; }
  /// The extents of the source, and which of its axes has the rows.
  [[nodiscard]] const Ids& shape() const { return shape_; }
  [[nodiscard]] std::size_t axis() const { return axis_; }
  [[nodiscard]] Id rows() const { return shape_[axis_]; }
  [[nodiscard]] bool counts_rows(Id extent) const {
    return program_.canonical({extent}) == program_.canonical({rows()});
  }
  /// Maps each operation to its index that runs over the rows.
  [[nodiscard]] const std::map<Id, Id>& indices() const { return indices_; }
  /// The results that other work needs: arrays with all rows, or the totals of folds over the rows.
  [[nodiscard]] const std::set<Id>& exits() const { return exits_; }

  [[nodiscard]] bool folds_rows(Id operation) const;
  /// The axis of the source, or of an array of this work, that has the rows.
  [[nodiscard]] std::size_t axis_of(Id array) const;

private:
  void follow(std::span<const Id> later);
  bool note_outside_use(Id id);
  bool join_work(Id id);
  [[nodiscard]] bool reads_row(const Operation& operation, Id index) const;

  const Program& program_;
  Id source_, guard_;
  Ids place_, shape_;
  std::size_t axis_ = 0;
  std::map<Id, Id> indices_;
  std::set<Id> exits_;
};

} // namespace espalier::detail::ir
