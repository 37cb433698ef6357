// What the readers and printers share with each other and with the command.
#pragma once

#include <espalier/tree_documents.hpp>

#include <array>

namespace espalier::tree {

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
/// Whether a byte is a continuation byte of UTF-8.
constexpr bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; }

inline constexpr std::array kind_names{"list",   "vector",    "object",  "array", "symbol", "number",
                                       "string", "character", "boolean", "null",  "other"};

constexpr bool is_container(Kind kind) {
  return kind == Kind::list || kind == Kind::vector || kind == Kind::object || kind == Kind::array;
}

/// The first node after each subtree. This is computed on the host, for the readers and writers.
std::vector<std::int32_t> subtree_ends(const std::vector<std::int32_t>& depth);

/// Copies the subtree of `from` at `node`, so that its root is at `depth`.
void append_subtree(Document& to, std::int32_t depth, const Document& from, std::int64_t node);

/// Whether a word without quotes or brackets is a number, as opposed to a symbol.
bool is_number(std::string_view word);

} // namespace espalier::tree
