#include "read_document.hpp"

#include <espalier/error.hpp>
#include <fmt/format.h>

namespace espalier::tree::command {
namespace {

/// Most JSON also reads as S-expressions, but as another tree: a brace is a letter, and a comma is an `unquote`. Scheme
/// has neither a brace nor a comma between square brackets outside all parentheses, so those give JSON away.
const Datum* first_sign_of_json(const Document& document) {
  std::int32_t brackets = 0; // How many of the lists around a node, from the outermost on, are square.
  for (std::size_t node = 0; node < document.data.size(); ++node) {
    const Datum& datum = document.data[node];
    if (document.depth[node] > brackets) continue;
    brackets = document.depth[node];
    if (datum.kind == Kind::symbol && datum.text.find('{') < datum.text.find_first_of("|\\")) return &datum;
    if (datum.kind == Kind::list && datum.text == "," && brackets > 0) return &datum;
    if (datum.kind == Kind::list && datum.text == "[") ++brackets;
  }
  return nullptr;
}

} // namespace

Document read_document(const Source& source, Request& request) {
  if (request.has_lines) return read_json_lines(source);
  if (!request.may_be_json) return request.format == Format::json ? read_json(source) : read_sexp(source);
  const std::string_view text = source.text();
  const std::string_view first = text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()), 1);
  // These characters start most S-expressions and no JSON, so such a file need not be read twice.
  if (request.format == Format::sexp && first.find_first_of("(;#") != 0) {
    try {
      Document json = read_json(source);
      request.format = Format::json;
      return json;
    } catch (const FormatError&) { // NOLINT(bugprone-empty-catch): it may be S-expressions.
    }
  }
  Document document;
  try {
    document = read_sexp(source);
  } catch (const FormatError& error) {
    if (text.find_first_of("{[") >= text.find('(')) throw;
    throw FormatError(fmt::format("{}; if this is meant to be JSON, write --read json to see its fault", error.what()));
  }
  const Datum* sign = first_sign_of_json(document);
  if (sign == nullptr) return document;
  source.fail(sign->offset,
              request.format == Format::scheme
                  ? "this looks like JSON, but the passes are for Scheme; write --read json with passes "
                    "that take a KIND, or --read scheme"
                  : "this looks like JSON, but the file is not one valid JSON value; write --read json to "
                    "see its fault, --read jsonl for JSON Lines, or --read sexp for S-expressions");
}

} // namespace espalier::tree::command
