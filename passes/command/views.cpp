#include "views.hpp"

#include "../documents/internal.hpp"

#include <fmt/format.h>

namespace espalier::tree::command {
namespace {

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const std::size_t special = std::string_view("\\\t\n\r").find(letter);
    if (special != std::string_view::npos) {
      result += {'\\', "\\tnr"[special]};
    } else if (static_cast<unsigned char>(letter) < ' ' || letter == '\x7f') {
      result += fmt::format("\\x{:02x}", static_cast<int>(letter));
    } else {
      result += letter;
    }
  }
  return result;
}

/// Escapes and shortens a label. Graphviz interprets backslashes and entities, and cannot read a very long label.
std::string as_label(std::string_view text) {
  constexpr std::size_t longest = 200;
  std::string result;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (result.size() > longest && !continues_character(letter)) return result + "...";
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter == '&' ? "&amp;" : letter == '\n' ? "\\n" : std::string(1, byte < ' ' ? ' ' : letter);
  }
  return result;
}

} // namespace

std::string write_table(std::span<const std::int32_t> depth, const Labels& labels, bool has_keys,
                        const std::vector<Column>& columns) {
  std::string text = has_keys ? "node\tdepth\tkind\tkey\ttext" : "node\tdepth\tkind\ttext";
  for (const Column& column : columns) text.append("\t").append(column.name);
  text += '\n';
  for (std::size_t node = 0; node < depth.size(); ++node) {
    const Label label = labels(node);
    fmt::format_to(std::back_inserter(text), "{}\t{}\t{}\t", node, depth[node], label.kind);
    if (has_keys) text += escaped(label.key.value_or("")) + '\t';
    text += escaped(label.text);
    for (const Column& column : columns) {
      const std::size_t width = column.values.size() / depth.size();
      const auto row = column.values.subspan(node * width, std::min(width, static_cast<std::size_t>(depth[node]) + 1));
      fmt::format_to(std::back_inserter(text), "\t{}", fmt::join(row, "."));
    }
    text += '\n';
  }
  return text;
}

std::string write_dot(std::span<const std::int32_t> parent, const Labels& labels,
                      std::span<const std::int32_t> marked) {
  std::string text = "digraph forest {\n  ordering=out;\n  node [shape=box];\n";
  for (std::size_t node = 0; node < parent.size(); ++node) {
    const Label label = labels(node);
    fmt::format_to(std::back_inserter(text), "  n{} [label=\"{}{}{}{}\"{}];\n", node,
                   label.key ? as_label(*label.key) + ": " : "", label.kind, label.text.empty() ? "" : "\\n",
                   as_label(label.text), marked[node] != 0 ? ", style=filled" : "");
    if (parent[node] >= 0) fmt::format_to(std::back_inserter(text), "  n{} -> n{};\n", parent[node], node);
  }
  return text + "}\n";
}

} // namespace espalier::tree::command
