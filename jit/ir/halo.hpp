// Finds the halo of a stencil: how far a read can land from the point that is being computed.
#pragma once

#include "grid_traits.hpp"
#include "ir/program.hpp"

namespace espalier::detail::ir {

struct Halo {
  Margins margins;
  std::uint64_t cyclic_axes = 0; ///< A bit for each axis on which distances wrap around the ends.

  /// Grows this halo so that it contains `other`.
  void include(const Halo& other);
  /// The halo of reads that reach as far as `further` from any point of this halo.
  [[nodiscard]] Halo beyond(const Halo& further) const;
  [[nodiscard]] std::int64_t widest() const;
};

/// The halo of a read, if each of its indices is the matching one of `indices` plus a constant. The indices may also be
/// clamped, wrapped or mirrored.
std::optional<Halo> halo_of(const Program& program, Id read, const Ids& indices);

/// The smallest halo that contains those of all reads in `roots`. Reads that have no halo are ignored.
Halo halo_of_all(const Program& program, const Ids& roots, const Ids& indices);

} // namespace espalier::detail::ir
