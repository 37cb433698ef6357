// Flattens indices whose extents may depend on each other: it numbers their positions, so that work over all of them
// becomes work over one index.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

/// Substitutes `values` for `indices` in `scalar`. The values may be out of range where `guard` is false. If `scalar`
/// does array work for each position, the result is a `Call`, so that this work is not repeated for each use.
Id value_at(Builder& builder, Id scalar, const Ids& indices, const Ids& values, Id guard = Program::yes);
Ids values_at(Builder& builder, Ids scalars, const Ids& indices, const Ids& values, Id guard = Program::yes);

/// The positions of some indices, in row-major order.
struct Space {
  Ids indices;
  Id count = 0;
  Id position = 0;          ///< The number of the current position, as a function of `indices`.
  Id exists = Program::yes; ///< This is also a function of `indices`. Where it is false, the positions were left out.
  Id index = 0;             ///< The index that runs over all positions.
  Ids values;               ///< The values of `indices`, as functions of `index`.

  // The rows are the positions of the space that this one extends.
  Id offsets = 0;
  Id row = 0;               ///< The row, as a function of `index`.
  std::optional<Id> length; ///< It is set if all rows have the same length.
};

/// How a position finds its row if all rows have the same length: by division, or by searching the offsets.
enum class RegularRows : bool { divide, search };

class Spaces {
public:
  /// The kernels that compute offsets run only where `guard` holds.
  Spaces(Builder builder, Id guard) : builder_(builder), guard_(guard) {}

  /// Each extent may depend on the indices before it.
  Space over(const Ids& indices);
  /// Adds indices whose extents depend only on `outer`. Rows that are not `needed` may be left out.
  Space extend(const Space& outer, const Ids& own, Id needed = Program::yes, RegularRows regular = RegularRows::divide);

  /// Restates a function of the space's indices as a function of `space.index`.
  Id flat(const Space& space, Id scalar) { return value_at(builder_, scalar, space.indices, space.values); }
  /// Builds the vector of the values of such a function at all positions.
  Id pack(const Space& space, Id scalar, Generate options = {.packs_rows = true});
  /// Reads such a vector at the position that the space's indices give.
  Id unpack(const Space& space, Id vector) { return builder_.read(vector, {space.position}, space.exists); }

private:
  [[nodiscard]] std::optional<Id> stored_offsets(const Space& outer, Id length) const;
  Id offsets_from(const Space& outer, Id length);
  Id rows_and_end(const Space& outer, bool is_canonical);

  Builder builder_;
  Id guard_;
};

} // namespace espalier::detail::ir
