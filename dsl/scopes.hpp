// Which function each entry of a listing belongs to. An entry lives in the innermost function whose variables it
// uses, wherever the user wrote it.
#pragma once

#include "listing.hpp"

#include <limits>

namespace espalier::detail {

/// A scope is named by the entry that binds its variables. An inner scope has a lower number than those around it.
using Scope = std::uint32_t;
inline constexpr Scope top_scope = std::numeric_limits<Scope>::max();

class Scopes {
public:
  /// Raises `Error` if a function's parameter is used outside that function, or if functions nest too deep.
  explicit Scopes(const Listing& listing);

  Scope operator[](std::uint32_t entry) const { return innermost_[entry]; }
  /// Whether the variables of `outer` have values wherever those of `inner` do.
  [[nodiscard]] bool encloses(Scope outer, Scope inner) const;

  /// The outermost function around an entry that is applied to each row of an array, if there is one. An error names
  /// that row.
  [[nodiscard]] std::optional<Scope> rows_around(std::uint32_t entry) const;

private:
  void find_functions_of_rows(const Listing& listing);

  std::vector<bool> takes_rows_;
  std::vector<Scope> innermost_;
};

[[noreturn]] void refuse_escaped_parameter();

} // namespace espalier::detail
