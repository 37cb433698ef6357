#include <espalier/tree_conversion.hpp>

#include <utility>

namespace espalier::tree {
namespace {

std::uint32_t hash_of(std::string_view text) { return static_cast<std::uint32_t>(std::hash<std::string_view>{}(text)); }

} // namespace

void check_depths(std::span<const std::int32_t> depth) {
  for (std::size_t node = 0; node < depth.size(); ++node) {
    const std::int32_t most = node == 0 ? 0 : depth[node - 1] + 1;
    if (depth[node] < 0 || depth[node] > most) {
      throw CheckError("build: the depth at position " + std::to_string(node) + " is " + std::to_string(depth[node]) +
                       ", but must be from 0 to " + std::to_string(most));
    }
  }
}

std::size_t Symbols::place_of(std::string_view text, std::uint32_t hash) const {
  for (std::size_t place = hash;; ++place) {
    const Slot slot = table_[place &= table_.size() - 1];
    if (slot.symbol < 0 || (slot.hash == hash && texts_[static_cast<std::size_t>(slot.symbol)] == text)) return place;
  }
}

std::int32_t Symbols::intern(std::string_view text) {
  if (2 * texts_.size() >= table_.size()) {
    for (const Slot slot : std::exchange(table_, std::vector<Slot>(std::max<std::size_t>(2 * table_.size(), 16)))) {
      if (slot.symbol >= 0) table_[place_of((*this)[slot.symbol], slot.hash)] = slot;
    }
  }
  const std::uint32_t hash = hash_of(text);
  Slot& slot = table_[place_of(text, hash)];
  if (slot.symbol < 0) {
    texts_.emplace_back(text);
    slot = {.hash = hash, .symbol = size() - 1};
  }
  return slot.symbol;
}

std::optional<std::int32_t> Symbols::find(std::string_view text) const {
  const std::int32_t symbol = table_.empty() ? -1 : table_[place_of(text, hash_of(text))].symbol;
  return symbol < 0 ? std::nullopt : std::optional(symbol);
}

const std::string& Symbols::operator[](std::int64_t symbol) const {
  if (symbol < 0 || symbol >= size())
    throw BoundsError("symbol " + std::to_string(symbol) + " is outside a table of " + std::to_string(size()));
  return texts_[static_cast<std::size_t>(symbol)];
}

} // namespace espalier::tree
