// Reads JSON with simdjson's On Demand interface, which gives the text and the position of each value and does not
// recurse. simdjson accepts no comments, and gives no position for an error in a string or for an unbalanced bracket,
// so one scan beforehand blanks the comments and reports those errors.
#include "internal.hpp"

// simdjson's development checks assume a depth of at most 1024.
#define SIMDJSON_DEVELOPMENT_CHECKS 0
#include <fmt/format.h>
#include <simdjson.h>

namespace espalier::tree {
namespace {

namespace json = simdjson::ondemand;

constexpr const char* one_value = "a JSON file holds one value; several are JSON Lines";

/// Whether `rest`, which follows a backslash, starts a valid escape. simdjson's own check is too strict: it refuses
/// half of a surrogate pair, which the grammar allows.
bool is_json_escape(std::string_view rest) {
  if (rest.starts_with('u'))
    return rest.size() > 4 && rest.substr(1, 4).find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
  return rest.substr(0, 1).find_first_of("\"\\/bfnrt") == 0;
}

std::size_t end_of_string(const Source& source, std::size_t start) {
  const std::string_view text = source.text();
  std::size_t end = start + 1;
  for (; end < text.size() && text[end] != '"' && text[end] != '\n' && text[end] != '\r';
       end += text[end] == '\\' ? 2 : 1) {
    if (static_cast<unsigned char>(text[end]) < ' ')
      source.fail(end, "a string cannot hold this control character; write it as an escape, such as \\t");
    if (text[end] == '\\' && !is_json_escape(text.substr(end + 1))) source.fail(end, "JSON has no such escape");
  }
  if (end >= text.size() || text[end] != '"') source.fail(start, "this string is not closed on its line");
  return end + 1;
}

std::size_t end_of_comment(const Source& source, std::size_t start) {
  const std::string_view text = source.text();
  if (text[start + 1] == '/') return std::min(text.find_first_of("\r\n", start), text.size());
  const std::size_t last = text.find("*/", start + 2);
  if (last == std::string_view::npos) source.fail(start, "this comment is never closed by */");
  return last + 2;
}

/// In JSON Lines, this puts a comma in place of a line end between each two values.
class LineJoiner {
public:
  LineJoiner(const Source& source, std::string& padded) : source_(source), padded_(padded) {}

  /// Takes each character outside all brackets that is not in a comment. Of a string, it takes the first.
  void see(std::size_t at) {
    const char letter = source_.text()[at];
    if (letter == '\n' || letter == '\r') line_end_ = at;
    if (letter == ',') source_.fail(at, "in JSON Lines, no comma comes between two values");
    if (letter == ' ' || letter == '\t' || line_end_ == at) return;
    if (std::exchange(has_value_, true) && line_end_ != none) padded_[line_end_ + 1] = ',';
    line_end_ = none;
  }

private:
  static constexpr std::size_t none = std::string::npos;

  const Source& source_;
  std::string& padded_;
  std::size_t line_end_ = none;
  bool has_value_ = false;
};

/// Checks the strings and brackets, and returns the text with spaces in place of its comments. The text is wrapped in
/// an array, so that a lone scalar can be read like any other value.
std::string prepared(const Source& source, bool has_lines) {
  const std::string_view text = source.text();
  std::string padded;
  reserve_large(padded, text.size() + 2 + simdjson::SIMDJSON_PADDING);
  padded.append("[").append(text).append("]");
  std::vector<std::size_t> open;
  LineJoiner lines(source, padded);
  static constexpr std::array<bool, 256> matters = set_of("\"/[]{}\\");
  const auto skipping = [&](std::size_t at) {
    if (open.empty()) return at;
    while (at < text.size() && !is_in(matters, text[at])) at += text.substr(at).starts_with("        ") ? 8 : 1;
    return at;
  };
  for (std::size_t next = 0; (next = skipping(next)) < text.size();) {
    const std::size_t at = next++;
    const char letter = text[at];
    if (has_lines && open.empty() && letter != '/') lines.see(at);
    if (letter == '"') {
      next = end_of_string(source, at);
    } else if (text.substr(at, 2) == "//" || text.substr(at, 2) == "/*") {
      next = end_of_comment(source, at);
      std::fill_n(&padded[at + 1], next - at, ' ');
    } else if (letter == '[' || letter == '{') {
      open.push_back(at);
    } else if (letter == ']' || letter == '}') {
      if (open.empty()) source.fail(at, fmt::format("this {} closes nothing", letter));
      if ((text[open.back()] == '[') != (letter == ']'))
        source.fail(at, fmt::format("this {} cannot close a {}", letter, text[open.back()]));
      open.pop_back();
    } else if (letter == '\\') {
      source.fail(at, "a backslash can only be inside a string");
    }
  }
  if (!open.empty()) source.fail(open.back(), fmt::format("this {} is never closed", text[open.back()]));

  return padded;
}

/// simdjson refuses a number that is too large for a `double`, although JSON allows it. Cutting each run of digits to
/// two keeps the token's syntax and makes its value small, so that simdjson can judge the syntax alone.
bool is_huge_number(std::string_view token) {
  std::string shortened;
  for (const char letter : token) {
    const bool is_third =
        shortened.size() > 1 && is_digit(letter) && is_digit(shortened.back()) && is_digit(shortened.end()[-2]);
    if (!is_third && shortened.size() < 20) shortened += letter;
  }
  simdjson::dom::parser parser;
  return parser.parse(shortened).is_number();
}

class JsonReader {
public:
  JsonReader(const Source& source, bool has_lines)
      : source_(source), has_lines_(has_lines), padded_(prepared(source, has_lines)) {}

  Document read() {
    const std::size_t likely_nodes = padded_.size() / 8;
    reserve_large(document_.depth, likely_nodes);
    reserve_large(document_.data, likely_nodes);
    reserve_large(document_.keys, likely_nodes);
    require(parser_.iterate(padded_).get(parsed_));
    json::value whole;
    require(parsed_.get_value().get(whole));
    enter(whole, Kind::array);
    while (!open_.empty()) {
      Open& last = open_.back();
      if (last.is_object ? !advance(last.member, last.started) : !advance(last.element, last.started)) {
        open_.pop_back();
      } else if (last.is_object) {
        json::field field;
        require((*last.member).get(field),
                "a name in double quotes and a colon must come here, after a comma unless it is the first");
        const std::string_view name = name_of(field);
        add(field.value(), name);
      } else {
        json::value element;
        require((*last.element).get(element), open_.size() > 1 ? "a comma or a ] must come here"
                                              : has_lines_     ? "in JSON Lines, each value starts a line"
                                                               : one_value);
        add(element, std::nullopt);
      }
    }
    if (document_.size() == 0 && !has_lines_) source_.fail(source_.text().size(), "the file holds no JSON value");
    return std::move(document_);
  }

private:
  struct Open {
    bool is_object = false, started = false;
    json::array_iterator element = {};
    json::object_iterator member = {};
  };

  /// Moves to the next item, and returns whether there is one. An On Demand iterator compares unequal to any iterator,
  /// itself included, until it reaches the end.
  template <class Iterator> static bool advance(Iterator& iterator, bool& started) {
    if (std::exchange(started, true)) ++iterator;
    return iterator != iterator;
  }

  [[nodiscard]] std::size_t offset_of(const char* place) const {
    return static_cast<std::size_t>(place - padded_.data()) - 1;
  }
  [[noreturn]] void fail(const char* place, std::string_view problem) const { source_.fail(offset_of(place), problem); }

  void require(simdjson::error_code error, std::string_view problem = "") {
    if (error == simdjson::SUCCESS) return;
    if (problem.empty()) source_.fail(0, simdjson::error_message(error));
    const char* place = nullptr;
    fail(parsed_.current_location().get(place) == simdjson::SUCCESS ? place : &padded_.back(), problem);
  }

  /// A name without escapes needs no copy.
  std::string_view name_of(json::field& field) {
    const char* const start = field.key().raw();
    std::size_t length = 0;
    while (start[length] != '"' && start[length] != '\\') ++length;
    if (start[length] == '"') return source_.text().substr(offset_of(start), length);
    std::string_view name;
    if (field.unescaped_key().get(name) != simdjson::SUCCESS)
      fail(start - 1, "this name holds half of a surrogate pair, which is not text");
    return document_.keep(std::string(name));
  }

  void enter(json::value& value, Kind kind) {
    Open& entered = open_.emplace_back(Open{.is_object = kind == Kind::object});
    require(entered.is_object ? value.get_object().begin().get(entered.member)
                              : value.get_array().begin().get(entered.element));
  }

  Kind kind_of(json::value& value, std::string_view token) const {
    if (token[0] == '{' || token[0] == '[') return token[0] == '{' ? Kind::object : Kind::array;
    if (token == "true" || token == "false" || token == "null") return token == "null" ? Kind::null : Kind::boolean;
    if (token[0] == '"') return Kind::string;
    if (std::string_view(",:]}").find(token[0]) != std::string_view::npos)
      fail(&token.front(), "a value must come here");
    if (value.get_double().error() != simdjson::SUCCESS && !is_huge_number(token))
      fail(&token.front(), "this is not a number, a string in double quotes, true, false or null");
    return Kind::number;
  }

  void add(json::value& value, std::optional<std::string_view> key) {
    std::string_view token = value.raw_json_token();
    token = token.substr(0, token[0] == '{' || token[0] == '[' ? 1 : token.size());
    while (token.back() == ' ' || token.back() == '\t' || token.back() == '\r' || token.back() == '\n')
      token.remove_suffix(1);
    if (open_.size() == 1 && document_.size() > 0 && !has_lines_) fail(&token.front(), one_value);
    const Kind kind = kind_of(value, token);
    const std::size_t offset = offset_of(&token.front());
    document_.add(static_cast<std::int32_t>(open_.size()) - 1, {.text = source_.text().substr(offset, token.size()),
                                                                .kind = kind,
                                                                .offset = static_cast<std::uint32_t>(offset)});
    document_.keys.push_back(key);
    if (is_container(kind)) enter(value, kind);
  }

  const Source& source_;
  bool has_lines_;
  std::string padded_;
  json::parser parser_;
  json::document parsed_;
  std::vector<Open> open_;
  Document document_;
};

} // namespace

Document read_json(const Source& source) { return JsonReader(source, /*has_lines=*/false).read(); }
Document read_json_lines(const Source& source) { return JsonReader(source, /*has_lines=*/true).read(); }

} // namespace espalier::tree
