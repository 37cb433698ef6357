// Recognizes contractions. A contraction is a fold whose element is made from two sides, each of which lacks some of
// the axes that the fold keeps, as in
//
//   c[b, i, j] = fold over k of f(x[b, i, k], y[b, k, j])
//
// The *rows* (i) are the axes that only the first side uses, and the *columns* (j) those that only the second uses. The
// *batch* (b) has the other kept axes, and the *summed* axes (k) are those that the fold runs over, whatever its
// operator is. Each of the four may be any number of axes, and the reads may have any access maps: a convolution is a
// contraction whose first side is `image[i + p, j + q, c]`. Each value of a side is used once for every position of the
// other side, so it pays to compute it once, and to keep a tile of totals in registers.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

/// A condition, and one of its two values.
struct Outcome {
  Id condition = 0;
  bool value = true;
};

struct ContractionSide {
  Ids indices;
  Ids operands = {}; ///< The largest parts of the element that use no index of the other side.
  /// A check that depends on both sides can fail only where one side or the other has one of its symptoms.
  std::vector<Outcome> symptoms = {};
};

struct Contraction {
  Ids batch, summed;
  ContractionSide rows, columns;
  Ids checks = {};       ///< The `Raise`s that depend on both sides, in order.
  std::int64_t cost = 0; ///< That of the work which depends on both sides, the operator included.
};

/// Finds the rows and the columns of a fold. The last axis that it keeps is always a column.
std::optional<ContractionAxes> contraction_axes(const Program& program, const Operation& fold);

/// Whether a fold inside element functions is a contraction once it has their indices, `batch`, as its first axes.
bool is_contraction_over(const Program& program, Operation fold, const Ids& batch);

/// Guards each read of a fold by the bounds of its array, in place of any condition that differs between positions. A
/// guard that depends on both sides would otherwise tie a read to both.
Operation with_plain_guards(Builder builder, const Operation& fold);

/// Takes a fold apart by those axes. It is empty if some read or loop depends on both sides.
std::optional<Contraction> split_contraction(const Program& program, const Operation& fold, ContractionAxes axes);

/// Whether `id` is a fold that keeps several axes, and none of whose reads uses them all. Its result can then be larger
/// than any of its inputs.
bool is_product(const Program& program, Id id);

} // namespace espalier::detail::ir
