// S-expressions and JSON as columns, and their readers and writers. None of them recurses.
#pragma once

#include "source.hpp"

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace espalier::tree::command {

enum class Kind : std::uint8_t { list, vector, object, array, symbol, number, string, character, boolean, null, other };
inline constexpr std::array kind_names{"list",   "vector",    "object",  "array", "symbol", "number",
                                       "string", "character", "boolean", "null",  "other"};

constexpr bool is_container(Kind kind) {
  return kind == Kind::list || kind == Kind::vector || kind == Kind::object || kind == Kind::array;
}

struct Datum {
  std::string_view text; ///< The text as it was written. For a container, it is the opening bracket or mark.
  Kind kind = Kind::symbol;
  bool is_tail = false;     ///< It follows a dot.
  std::uint32_t offset = 0; ///< Its position in the source.
};

/// A forest of data in pre-order. The text of each datum points into a `Source`, or into `texts`.
struct Document {
  void add(std::int32_t level, const Datum& datum) {
    depth.push_back(level);
    data.push_back(datum);
  }
  std::string_view keep(std::string text) { return texts->emplace_back(std::move(text)); }
  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(depth.size()); }

  std::vector<std::int32_t> depth;
  std::vector<Datum> data;
  std::vector<std::optional<std::string_view>> keys; ///< Only for JSON: the name of each member of an object.
  std::shared_ptr<std::deque<std::string>> texts = std::make_shared<std::deque<std::string>>();
};

/// The first node after each subtree. This is computed on the host, for the readers and writers.
std::vector<std::int32_t> subtree_ends(const std::vector<std::int32_t>& depth);

/// Copies the subtree of `from` at `node`, so that its root is at `depth`.
void append_subtree(Document& to, std::int32_t depth, const Document& from, std::int64_t node);

/// `'x` is read as the list `(quote x)`, and is written back in its short form.
Document read_sexp(const Source& source);
std::string write_sexp(const Document& document);
/// Whether a word without quotes or brackets is a number, as opposed to a symbol.
bool is_number(std::string_view word);

/// Allows comments, because editors' settings files have them.
Document read_json(const Source& source);
/// Unless the forest has exactly one tree, it is written as an array of its trees.
std::string write_json(const Document& document);

} // namespace espalier::tree::command
