// How far from its own point a read can land.
#pragma once

#include "grid_traits.hpp"
#include "ir/program.hpp"

namespace espalier::detail::ir {

struct Halo {
  Margins margins;
  std::uint64_t cyclic_axes = 0; ///< On these, distances are counted around the ends.

  /// Grows to hold `other` too.
  void include(const Halo& other);
  /// Of reads that reach `further` from anywhere in this one.
  [[nodiscard]] Halo beyond(const Halo& further) const;
  [[nodiscard]] std::int64_t widest() const;
};

/// If each index of `read` is the same one of `indices` plus a constant, clamped, wrapped or mirrored in any way.
std::optional<Halo> halo_of(const Program& program, Id read, const Ids& indices);

/// Holds that of each read in `roots` that has one.
Halo halo_of_all(const Program& program, const Ids& roots, const Ids& indices);

} // namespace espalier::detail::ir
