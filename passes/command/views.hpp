// A forest as a table, or as a picture for Graphviz.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace espalier::tree::command {

struct Label {
  std::string_view kind;
  std::string text;
  std::optional<std::string_view> key = {};
};

struct Column {
  std::string_view name;
  std::span<const std::int32_t> values; ///< One for each node, or one for each node and level.
};

using Labels = std::function<Label(std::size_t node)>;

/// Writes a table with tabs between the columns. Tabs, line ends and backslashes in a text are escaped with a
/// backslash.
std::string write_table(std::span<const std::int32_t> depth, const Labels& labels, bool has_keys,
                        const std::vector<Column>& columns);
/// Nodes whose `marked` is not 0 are shaded.
std::string write_dot(std::span<const std::int32_t> parent, const Labels& labels, std::span<const std::int32_t> marked);

} // namespace espalier::tree::command
