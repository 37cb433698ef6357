// Checks the rules that Scheme has for its data, which are stricter than those of S-expressions.
#include "scheme.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace espalier::tree::command {
namespace {

constexpr std::array<std::string_view, 19> character_names{
    "null",  "escape", "alarm", "backspace", "delete", "esc", "linefeed", "newline", "page", "return",
    "space", "tab",    "nul",   "vtab",      "rubout", "bel", "ls",       "nel",     "vt"};

bool is_number_below(std::string_view digits, int base, std::uint32_t limit) {
  std::uint32_t value = 0;
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  return error == std::errc{} && stop == digits.end() && value < limit && (value < 0xd800 || value > 0xdfff);
}
bool is_code_point(std::string_view digits) { return is_number_below(digits, 16, 0x110000); }
bool is_octal_byte(std::string_view digits) { return digits.size() == 3 && is_number_below(digits, 8, 256); }

bool is_character(std::string_view name) {
  return std::ranges::all_of(name.substr(1), continues_character) || std::ranges::count(character_names, name) > 0 ||
         (name[0] == 'x' && is_code_point(name.substr(1))) || is_octal_byte(name);
}

/// `rest` follows a backslash, and ends with the string's quotation mark.
bool is_escape(std::string_view rest) {
  if (rest[0] == 'x') return is_code_point(rest.substr(1, rest.find(';') - 1));
  const char after_blanks = rest[rest.find_first_not_of(" \t")];
  return std::string_view("abtnvfr\"'\\|").find(rest[0]) != std::string_view::npos || after_blanks == '\n' ||
         after_blanks == '\r' || is_octal_byte(rest.substr(0, 3));
}

void check_string(const Datum& string, const Source& source) {
  for (std::size_t at = 0; (at = string.text.find('\\', at)) != std::string_view::npos; at += 2) {
    if (!is_escape(string.text.substr(at + 1)))
      source.fail(string.offset + at, "Scheme has no such escape in a string");
  }
}

void check_name(const Datum& name, const Source& source) {
  bool is_quoted = false;
  for (std::size_t at = 0; at < name.text.size(); at += name.text[at] == '\\' && !is_quoted ? 2 : 1) {
    is_quoted ^= name.text[at] == '|';
    if (name.text[at] == '#' && !is_quoted)
      source.fail(name.offset + at, "a # ends a name in Scheme; put a space before it, or the name between bars");
  }
}

} // namespace

void check_scheme_data(const Document& document, const Source& source) {
  std::int32_t depth_of_bytes = INT32_MAX;
  for (std::size_t node = 0; const Datum& datum : document.data) {
    const std::int32_t depth = document.depth[node++];
    if (depth < depth_of_bytes) {
      depth_of_bytes = datum.kind == Kind::vector && datum.text.ends_with("8(") ? depth + 1 : INT32_MAX;
    } else if (datum.kind != Kind::number || (datum.text[0] != '#' && !is_number_below(datum.text, 10, 256))) {
      source.fail(datum.offset, "a bytevector holds integers from 0 to 255");
    }
    if (datum.kind == Kind::string) check_string(datum, source);
    if (datum.kind == Kind::symbol && std::ranges::count(datum.text, '#') > 0) check_name(datum, source);
    if (datum.kind == Kind::character && !is_character(datum.text.substr(2)))
      source.fail(datum.offset, fmt::format("Scheme has no character {}", datum.text.substr(0, 40)));
  }
}

} // namespace espalier::tree::command
