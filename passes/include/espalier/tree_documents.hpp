// S-expressions and JSON as columns, and their readers and writers. None of them recurses.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace espalier::tree {

/// The text of a file, and errors that point into it.
class Source {
public:
  /// Takes UTF-8, or UTF-16 with a byte-order mark. Raises `FormatError` for anything else.
  Source(std::string name, std::string bytes);
  /// Reads a file, or the standard input if the path is "-".
  static Source load(const std::string& path);

  /// The text in UTF-8, without a byte-order mark.
  [[nodiscard]] std::string_view text() const { return text_; }
  /// The name of the file, and the line and column of an offset in `text`, as in `a.scm:3:14`.
  [[nodiscard]] std::string place(std::size_t offset) const;
  /// Raises `FormatError` with the line and column of an offset in `text`.
  [[noreturn]] void fail(std::size_t offset, std::string_view problem) const;

private:
  void convert_from_utf16();

  std::string name_, text_;
};

enum class Kind : std::uint8_t { list, vector, object, array, symbol, number, string, character, boolean, null, other };

struct Datum {
  std::string_view text; ///< The text as it was written. For a container, it is the opening bracket or mark.
  Kind kind = Kind::symbol;
  bool is_tail = false;     ///< It follows a dot.
  std::uint32_t offset = 0; ///< Its position in the source.
};

/// A forest of data in pre-order. Each text and name points into a `Source`, or into `texts`.
struct Document {
  void add(std::int32_t level, const Datum& datum) {
    depth.push_back(level);
    // The caller has just written each member, so copying them all at once would wait for those writes.
    const auto [text, kind, is_tail, offset] = datum;
    Datum& added = data.emplace_back();
    added.text = text;
    added.kind = kind;
    added.is_tail = is_tail;
    added.offset = offset;
  }
  std::string_view keep(std::string text) { return texts->emplace_back(std::move(text)); }
  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(depth.size()); }

  std::vector<std::int32_t> depth;
  std::vector<Datum> data;
  std::vector<std::optional<std::string_view>> keys; ///< Only for JSON: the name of each member of an object.
  std::shared_ptr<std::deque<std::string>> texts = std::make_shared<std::deque<std::string>>();
};

/// The value of a decimal integer that fits 64 bits. It is empty for any other datum.
std::optional<std::int64_t> integer_of(const Datum& datum);

/// `'x` is read as the list `(quote x)`, and is written back in its short form.
Document read_sexp(const Source& source);
std::string write_sexp(const Document& document);

/// Allows comments, because editors' settings files have them.
Document read_json(const Source& source);
/// Unless the forest has exactly one tree, it is written as an array of its trees.
std::string write_json(const Document& document);
/// JSON Lines has a tree on each line. Blank lines are skipped, and a value may go on over several.
Document read_json_lines(const Source& source);
std::string write_json_lines(const Document& document);

} // namespace espalier::tree
