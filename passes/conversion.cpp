#include <espalier/tree_conversion.hpp>

namespace espalier::tree {

void check_depths(std::span<const std::int32_t> depth) {
  for (std::size_t node = 0; node < depth.size(); ++node) {
    const std::int32_t most = node == 0 ? 0 : depth[node - 1] + 1;
    if (depth[node] < 0 || depth[node] > most) {
      throw CheckError("build: the depth at position " + std::to_string(node) + " is " + std::to_string(depth[node]) +
                       ", but must be from 0 to " + std::to_string(most));
    }
  }
}

std::int32_t Symbols::intern(std::string_view text) {
  if (const std::optional<std::int32_t> known = find(text)) return *known;
  texts_.emplace_back(text);
  return by_hash_.emplace(std::hash<std::string_view>{}(text), size() - 1)->second;
}

std::optional<std::int32_t> Symbols::find(std::string_view text) const {
  for (auto [entry, end] = by_hash_.equal_range(std::hash<std::string_view>{}(text)); entry != end; ++entry) {
    if ((*this)[entry->second] == text) return entry->second;
  }
  return std::nullopt;
}

const std::string& Symbols::operator[](std::int64_t symbol) const {
  if (symbol < 0 || symbol >= size())
    throw BoundsError("symbol " + std::to_string(symbol) + " is outside a table of " + std::to_string(size()));
  return texts_[static_cast<std::size_t>(symbol)];
}

} // namespace espalier::tree
