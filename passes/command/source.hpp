// The text of a user's file, and errors that point into it.
#pragma once

#include <string>
#include <string_view>

namespace espalier::tree::command {

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
/// Whether a byte is a continuation byte of UTF-8.
constexpr bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; }

class Source {
public:
  /// Takes UTF-8, or UTF-16 with a byte-order mark. Raises `FormatError` for anything else.
  Source(std::string name, std::string bytes);
  /// Reads a file, or the standard input if the path is "-".
  static Source load(const std::string& path);

  /// The text in UTF-8, without a byte-order mark.
  [[nodiscard]] std::string_view text() const { return text_; }
  /// Raises `FormatError` with the line and column of an offset in `text`.
  [[noreturn]] void fail(std::size_t offset, std::string_view problem) const;

private:
  void convert_from_utf16();

  std::string name_, text_;
};

} // namespace espalier::tree::command
