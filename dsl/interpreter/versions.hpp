// Lets a loop that updates a part of an array in each step cost that part, although no array that anything can see
// ever changes. A scatter's result remembers its earlier versions and where they differ from it. When nothing else
// holds one of those any longer, the next scatter brings it up to date, instead of copying the whole array.
#pragma once

#include <espalier/detail/column.hpp>

#include <optional>

namespace espalier::detail {

struct EarlierVersion {
  Buffer buffer;
  std::vector<std::int64_t> overwritten; ///< The positions at which the version after it may differ.
};

/// The oldest comes first.
using EarlierVersions = std::vector<EarlierVersion>;

/// Takes a buffer that nothing else holds out of `versions`, and gives it the elements of `latest`.
std::optional<Buffer> recycled_copy(EarlierVersions& versions, const Column& latest);

void add_version(EarlierVersions& versions, EarlierVersion version);

} // namespace espalier::detail
