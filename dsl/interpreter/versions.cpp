#include "interpreter/versions.hpp"

#include <algorithm>

namespace espalier::detail {

std::optional<Buffer> recycled_copy(EarlierVersions& versions, const Column& latest) {
  const auto spare = std::ranges::find_if(versions, [](const EarlierVersion& each) { return each.buffer.unique(); });
  if (spare == versions.end()) return std::nullopt;
  Buffer copy = std::move(spare->buffer);
  for (auto version = spare; version != versions.end(); ++version) {
    for (const std::int64_t position : version->overwritten)
      store_bits(latest.type, copy.data(), position, load_bits(latest.type, latest.buffer.data(), position));
  }
  versions.erase(versions.begin(), spare + 1);
  return copy;
}

void add_version(EarlierVersions& versions, EarlierVersion version) {
  // A step with more updates of one array than this copies the array for each.
  constexpr std::size_t most_versions = 64;
  if (versions.size() == most_versions) versions.erase(versions.begin());
  versions.push_back(std::move(version));
}

} // namespace espalier::detail
