// Finds, without running a program, whether each element of a result comes from the same position of an input.
#pragma once

#include "listing.hpp"

namespace espalier::detail {

/// An entry of a listing whose elements are followed. The fields of one array of structs share a source.
struct TracedInput {
  std::uint32_t entry = 0;
  /// Any number from 0 up. It is empty if the elements are already out of their positions.
  std::optional<std::size_t> source;

  bool operator==(const TracedInput&) const = default;
};

/// What the element at any position of one array is computed from.
struct Provenance {
  bool is_traced = false; ///< It may depend on some element of a traced input.
  bool is_pure = false;   ///< It depends on no traced element but the one that `sources` names.
  /// The sources on whose element at the same position it depends, whichever way the program's conditions go.
  std::vector<std::size_t> sources;
};

/// Gives a provenance for each result. Where it cannot prove that a position is kept, it leaves the source out.
std::vector<Provenance> trace_elements(const Listing& listing, std::span<const TracedInput> inputs);

} // namespace espalier::detail
