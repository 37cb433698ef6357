// What the readers and printers share with each other and with the command.
#pragma once

#include <espalier/tree_documents.hpp>

#include <array>
#include <span>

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
std::vector<std::int32_t> subtree_ends(std::span<const std::int32_t> depth);

/// Asks for huge pages. Touching fresh memory takes most of the time of a large file, and far less in those.
void prefer_huge_pages(const void* memory, std::size_t bytes);
/// Makes room in a vector or a string. What is never written costs nothing, so `count` may be generous.
template <class Container> void reserve_large(Container& container, std::size_t count) {
  container.reserve(count);
  prefer_huge_pages(container.data(), count * sizeof *container.data());
}

/// A table that tells for each byte whether it is one of `letters`.
constexpr std::array<bool, 256> set_of(std::string_view letters) {
  std::array<bool, 256> set{};
  for (const char letter : letters) set.at(static_cast<unsigned char>(letter)) = true;
  return set;
}
constexpr bool is_in(const std::array<bool, 256>& set, char letter) { return set[static_cast<unsigned char>(letter)]; }

/// Adds what `write_sexp` gives to a text of whole lines.
void append_sexp(std::string& text, const Document& document);

/// Copies the subtree of `from` at `node`, so that its root is at `depth`.
void append_subtree(Document& to, std::int32_t depth, const Document& from, std::int64_t node);

/// Whether a word without quotes or brackets is a number, as opposed to a symbol.
bool is_number(std::string_view word);

} // namespace espalier::tree
