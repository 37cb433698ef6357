// Numbers the positions of indices whose extents depend on each other, so that work over them is work over one index.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

/// `scalar` with `values` for `indices`, which may be out of range where `guard` is false. Work that it does for each
/// position of the indices is still done once for each, however often the result is asked for.
Id value_at(Builder& builder, Id scalar, const Ids& indices, const Ids& values, Id guard = Program::yes);
Ids values_at(Builder& builder, Ids scalars, const Ids& indices, const Ids& values, Id guard = Program::yes);

/// The positions of some indices, in row-major order.
struct Space {
  Ids indices;
  Id count = 0;
  Id position = 0;          ///< As a function of `indices`.
  Id exists = Program::yes; ///< The same. Where it is false, the positions were left out.
  Id index = 0;             ///< Runs over the positions.
  Ids values;               ///< Those of `indices`, as functions of `index`.

  // The rows are the positions of the space that this one extends.
  Id offsets = 0;
  Id row = 0;               ///< As a function of `index`.
  std::optional<Id> length; ///< If all rows have one.
};

/// Whether rows of one length are found as others are, in their offsets.
enum class EvenRows : bool { divide, search };

class Spaces {
public:
  /// The kernels that find offsets run where `guard` holds.
  Spaces(Builder builder, Id guard) : builder_(builder), guard_(guard) {}

  /// Each extent may depend on the indices before it.
  Space over(const Ids& indices);
  /// Adds indices whose extents depend only on `outer`. Rows that are not `needed` may be left out.
  Space extend(const Space& outer, const Ids& own, Id needed = Program::yes, EvenRows even = EvenRows::divide);

  /// A function of the space's indices, as one of its position.
  Id flat(const Space& space, Id scalar) { return value_at(builder_, scalar, space.indices, space.values); }
  /// The vector of that function's values.
  Id pack(const Space& space, Id scalar, Generate options = {.packs_rows = true});
  /// The element of such a vector, as a function of the indices.
  Id unpack(const Space& space, Id vector) { return builder_.read(vector, {space.position}, space.exists); }

private:
  [[nodiscard]] std::optional<Id> stored_offsets(const Space& outer, Id length) const;
  Id offsets_from(const Space& outer, Id length);
  Id rows_and_end(const Space& outer, bool is_canonical);

  Builder builder_;
  Id guard_;
};

} // namespace espalier::detail::ir
