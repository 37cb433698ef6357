#include "scopes.hpp"

#include "failure.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace espalier::detail {
namespace {

// Compile time grows with the square of the depth.
constexpr int deepest_nesting = 64;

} // namespace

void refuse_escaped_parameter() {
  throw Error("a function's parameter is used outside that function, where it has no value; return what you need from "
              "the function instead of assigning it to a captured variable or passing it to run");
}

Scopes::Scopes(const Listing& listing) : innermost_(listing.entries().size(), top_scope) {
  const auto count = static_cast<std::uint32_t>(innermost_.size());
  std::vector<std::vector<Scope>> used(count);
  for (std::uint32_t entry = 0; entry < count; ++entry) {
    for (const Reference variable : listing.variables(entry)) used[variable.entry] = {entry};
  }
  for (std::uint32_t entry = 0; entry < count; ++entry) {
    std::vector<Scope>& scopes = used[entry];
    const auto add = [&](std::span<const Reference> references) {
      for (const Reference other : references)
        scopes.insert(scopes.end(), used[other.entry].begin(), used[other.entry].end());
    };
    add(listing.body(entry));
    std::erase(scopes, entry);
    add(listing.operands(entry));
    std::ranges::sort(scopes);
    scopes.erase(std::unique(scopes.begin(), scopes.end()), scopes.end());
    if (scopes.empty() ? listing.node(entry).kind == Kind::variable : scopes.front() <= entry)
      refuse_escaped_parameter();
    if (!scopes.empty()) innermost_[entry] = scopes.front();
  }
  for (const Reference result : listing.results()) {
    if (innermost_[result.entry] != top_scope) refuse_escaped_parameter();
  }
  std::vector<int> depths(count);
  for (std::uint32_t entry = count; entry-- > 0;) {
    if (innermost_[entry] == top_scope) continue;
    depths[entry] = depths[innermost_[entry]] + 1;
    if (depths[entry] > deepest_nesting)
      throw Error(describe(
          listing.node(innermost_[entry]).site,
          fmt::format("functions and loops are nested more than {} deep, which is the limit", deepest_nesting)));
  }
  find_functions_of_rows(listing);
}

// `imap` is a `generate` that reads the row at its own indices.
void Scopes::find_functions_of_rows(const Listing& listing) {
  takes_rows_.resize(innermost_.size());
  for (std::uint32_t entry = 0; entry < innermost_.size(); ++entry) {
    const Kind kind = listing.node(entry).kind;
    const Scope scope = innermost_[entry];
    if (scope == top_scope || !is_one_of(kind, Kind::variable, Kind::row)) continue;
    const bool is_row = kind == Kind::variable
                            ? listing.node(scope).kind == Kind::zip_with && listing.node(entry).outputs[0].rank > 0
                            : listing.node(scope).kind == Kind::generate &&
                                  listing.node(entry).bounds == Bounds::trusted &&
                                  std::ranges::equal(listing.operands(entry).subspan(1), listing.variables(scope));
    if (is_row) takes_rows_[scope] = true;
  }
}

std::optional<Scope> Scopes::rows_around(std::uint32_t entry) const {
  std::optional<Scope> outermost;
  for (Scope scope = innermost_[entry]; scope != top_scope; scope = innermost_[scope]) {
    if (takes_rows_[scope]) outermost = scope;
  }
  return outermost;
}

bool Scopes::encloses(Scope outer, Scope inner) const {
  while (inner < outer) inner = innermost_[inner];
  return inner == outer;
}

} // namespace espalier::detail
