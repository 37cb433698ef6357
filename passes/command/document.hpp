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

constexpr bool is_container(Kind kind) { return kind <= Kind::array; }

struct Datum {
  std::string_view text; ///< As it was written. For a container, what opens it.
  Kind kind = Kind::symbol;
  bool is_tail = false;     ///< It follows a dot.
  std::uint32_t offset = 0; ///< In the source.
};

/// Its texts point into a `Source`, or into `texts`.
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

/// The node after each subtree, for readers and writers, which walk on the host.
std::vector<std::int32_t> subtree_ends(const std::vector<std::int32_t>& depth);

/// Copies the subtree of `from` at `node`, so that its root is at `depth`.
void append_subtree(Document& to, std::int32_t depth, const Document& from, std::int64_t node);

/// `'x` is read as the list `(quote x)`, and written back short.
Document read_sexp(const Source& source);
std::string write_sexp(const Document& document);
/// Whether a word without quotes or brackets is a number, and so no symbol.
bool is_number(std::string_view word);

/// Allows comments, as editors' settings have them.
Document read_json(const Source& source);
/// A forest of other than one tree is written as an array of them.
std::string write_json(const Document& document);

} // namespace espalier::tree::command
