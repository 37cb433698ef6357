#include "internal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

namespace espalier::tree {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 8> abbreviations{{{"'", "quote"},
                                                                                      {"`", "quasiquote"},
                                                                                      {",@", "unquote-splicing"},
                                                                                      {",", "unquote"},
                                                                                      {"#'", "syntax"},
                                                                                      {"#`", "quasisyntax"},
                                                                                      {"#,@", "unsyntax-splicing"},
                                                                                      {"#,", "unsyntax"}}};
constexpr std::array<std::string_view, 5> openings{"(", "[", "#(", "#vu8(", "#u8("};
// Unicode's other spaces and separators, and the byte-order mark.
constexpr std::array<std::string_view, 20> wide_spaces{
    "\u0085", "\u00a0", "\u1680", "\u2000", "\u2001", "\u2002", "\u2003", "\u2004", "\u2005", "\u2006",
    "\u2007", "\u2008", "\u2009", "\u200a", "\u2028", "\u2029", "\u202f", "\u205f", "\u3000", "\ufeff"};

bool is_space(char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }

constexpr std::array<bool, 256> opens_something = set_of("([#'`,");
constexpr std::array<bool, 256> ends_word = set_of("()[]\";'`,");
/// The letters that need no second look, within a word and between two data.
constexpr std::array<bool, 256> continues_word =
    set_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-*/<=>!?:._%&^~$");
constexpr std::array<bool, 256> starts_datum = set_of("()abcdefghijklmnopqrstuvwxyz0123456789");

class Reader {
public:
  explicit Reader(const Source& source) : source_(source), text_(source.text()) {}

  Document read() {
    reserve_large(document_.depth, text_.size() / 3);
    reserve_large(document_.data, text_.size() / 3);
    while (skip_blanks(), at_ < text_.size()) {
      if (text_[at_] == ')' || text_[at_] == ']') {
        close();
      } else if (!open()) {
        atom();
      }
    }
    if (!open_.empty()) unfinished();
    return std::move(document_);
  }

private:
  /// Something unfinished: a list, an abbreviation such as `'`, or a `#;` that waits for the datum which it comments
  /// out.
  struct Open {
    std::string_view text;
    std::int32_t node;
    std::int32_t children = 0, children_at_dot = 0;

    [[nodiscard]] char closing() const { return text.back() == '(' ? ')' : text.back() == '[' ? ']' : '\0'; }
  };

  [[nodiscard]] bool sees(std::string_view word) const { return text_.substr(at_).starts_with(word); }
  [[nodiscard]] std::size_t offset_of(std::string_view part) const {
    return static_cast<std::size_t>(part.data() - text_.data());
  }
  std::string_view take(std::size_t length) { return text_.substr(std::exchange(at_, at_ + length), length); }

  [[nodiscard]] std::size_t space_at(std::size_t offset) const {
    if (static_cast<unsigned char>(text_[offset]) < 0x80) return is_space(text_[offset]) ? 1 : 0;
    const auto* const wide = std::ranges::find_if(
        wide_spaces, [&](std::string_view space) { return text_.substr(offset).starts_with(space); });
    return wide == wide_spaces.end() ? 0 : wide->size();
  }

  void skip_blanks() {
    while (at_ < text_.size() && !is_in(starts_datum, text_[at_])) {
      if (const std::size_t space = space_at(at_); space > 0) {
        at_ += space;
      } else if (sees(";") || (at_ == 0 && (sees("#!/") || sees("#! ")))) {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      } else if (sees("#|")) {
        skip_block_comment();
      } else if (sees("#!r6rs") || sees("#!chezscheme")) {
        at_ = end_of_word(at_);
      } else {
        return;
      }
    }
  }

  void skip_block_comment() {
    const std::size_t start = at_;
    std::size_t depth = 0;
    do {
      if (at_ >= text_.size()) source_.fail(start, "this comment is never closed by |#");
      const bool opens = sees("#|");
      const bool closes = sees("|#");
      depth = depth + (opens ? 1 : 0) - (closes ? 1 : 0);
      at_ += opens || closes ? 2 : 1;
    } while (depth > 0);
  }

  void add(std::string_view text, Kind kind, std::size_t offset) {
    const bool is_tail = !open_.empty() && open_.back().children_at_dot > 0;
    if (is_tail && open_.back().children > open_.back().children_at_dot)
      source_.fail(offset, "only one datum can follow a dot");
    document_.add(depth_,
                  {.text = text, .kind = kind, .is_tail = is_tail, .offset = static_cast<std::uint32_t>(offset)});
  }

  void enter(std::size_t length, Kind kind) {
    const std::string_view text = take(length);
    add(text, kind, offset_of(text));
    open_.push_back({.text = text, .node = document_.size() - 1});
    ++depth_;
  }

  bool open() {
    if (!is_in(opens_something, text_[at_])) return false;
    if (sees("#;")) {
      open_.push_back({.text = take(2), .node = document_.size()});
      return true;
    }
    for (const std::string_view opening : openings) {
      if (!sees(opening)) continue;
      enter(opening.size(), opening.size() == 1 ? Kind::list : Kind::vector);
      return true;
    }
    for (const auto& [mark, name] : abbreviations) {
      if (!sees(mark)) continue;
      enter(mark.size(), Kind::list);
      add(name, Kind::symbol, at_ - mark.size());
      return true;
    }
    return false;
  }

  [[noreturn]] void unfinished() const {
    const Open& last = open_.back();
    source_.fail(offset_of(last.text), fmt::format(fmt::runtime(last.closing() != '\0' ? "this {} is never closed"
                                                                                       : "nothing follows this {}"),
                                                   last.text));
  }

  void close() {
    if (open_.empty()) source_.fail(at_, fmt::format("this {} closes nothing", text_[at_]));
    const Open& last = open_.back();
    if (last.closing() == '\0') unfinished();
    if (last.closing() != text_[at_])
      source_.fail(at_, fmt::format("this {} cannot close a {}", text_[at_], last.text));
    if (last.children_at_dot > 0 && last.children == last.children_at_dot)
      source_.fail(at_, "a datum must follow the dot");
    open_.pop_back();
    --depth_;
    ++at_;
    finish_datum();
  }

  void finish_datum() {
    for (; !open_.empty() && open_.back().closing() == '\0'; --depth_) {
      const Open last = open_.back();
      open_.pop_back();
      if (last.text != "#;") continue;
      document_.depth.resize(static_cast<std::size_t>(last.node));
      document_.data.resize(document_.depth.size());
      return;
    }
    if (!open_.empty()) ++open_.back().children;
  }

  /// The end of the text that the quotation mark or bar at `start` opens.
  [[nodiscard]] std::size_t end_of_quoted(std::size_t start) const {
    std::size_t end = start + 1;
    while (end < text_.size() && text_[end] != text_[start]) end += text_[end] == '\\' && text_[start] == '"' ? 2 : 1;
    if (end >= text_.size()) source_.fail(start, fmt::format("this {} is never closed", text_[start]));
    return end + 1;
  }

  [[nodiscard]] std::size_t end_of_word(std::size_t end) const {
    while (end < text_.size() && is_in(continues_word, text_[end])) ++end;
    while (end < text_.size() && space_at(end) == 0 && !is_in(ends_word, text_[end])) {
      if (text_.substr(end, 2) == "\\x") {
        end = std::min(text_.find_first_not_of("0123456789abcdefABCDEF", end + 2), text_.size());
        end += text_.substr(end, 1) == ";" ? 1 : 0;
      } else {
        if (text_.substr(end) == "\\") source_.fail(end, "nothing follows this \\");
        end = text_[end] == '|' ? end_of_quoted(end) : end + (text_[end] == '\\' ? 2 : 1);
      }
    }
    return std::min(end, text_.size());
  }

  [[nodiscard]] Kind kind_of(std::string_view word) const {
    if (word[0] == '"') return Kind::string;
    if (is_number(word)) return Kind::number;
    if (word[0] != '#') return Kind::symbol;
    if (word.starts_with("#\\") && word.size() > 2) return Kind::character;
    constexpr std::array<std::string_view, 6> booleans{"#t", "#f", "#true", "#false", "#T", "#F"};
    if (std::ranges::count(booleans, word) > 0) return Kind::boolean;
    if (word != "#!eof" && !word.starts_with("#:"))
      source_.fail(offset_of(word), fmt::format("the notation {} is not supported", word.substr(0, 40)));
    return Kind::other;
  }

  void atom() {
    const std::string_view word =
        take((sees("\"") ? end_of_quoted(at_) : end_of_word(at_ + (sees("#\\") ? 3 : 0))) - at_);
    if (word != ".") {
      add(word, kind_of(word), offset_of(word));
      finish_datum();
    } else if (open_.empty() || open_.back().children == 0 || open_.back().children_at_dot > 0 ||
               open_.back().text.size() > 1) {
      source_.fail(offset_of(word), "a dot can only come before the last datum of a list, and after another");
    } else {
      open_.back().children_at_dot = open_.back().children;
    }
  }

  const Source& source_;
  std::string_view text_;
  std::size_t at_ = 0;
  std::int32_t depth_ = 0;
  std::vector<Open> open_;
  Document document_;
};

} // namespace

Document read_sexp(const Source& source) { return Reader(source).read(); }

bool is_number(std::string_view word) {
  static constexpr std::array<bool, 256> starts_number = set_of("0123456789+-.#");
  if (word.empty() || !is_in(starts_number, word[0])) return false;
  if (std::ranges::all_of(word.substr(word[0] == '-' ? 1 : 0), is_digit)) return word != "-";
  if (word == "+") return false;
  static const std::regex number = [] {
    const std::string size = R"((9/9|(9\.9?|\.9|9)([esfdl][+-]?9)?(\|9)?|(inf|nan)\.9))";
    const std::string real = "([+-]?(?!inf|nan)|[+-])" + size;
    return std::regex("(#[ei])?(#[xbod])?(#[ei])?(" + real + "(@" + real + ")?|(" + real + ")?[+-]" + size + "?i)",
                      std::regex::icase);
  }();
  // Each run of digits is replaced by one 9, because `std::regex` uses stack space in proportion to the text.
  const bool is_hexadecimal = word[0] == '#' && word.substr(0, 4).find_first_of("xX") != std::string_view::npos;
  std::string pattern;
  for (const char letter : word) {
    const bool counts = is_digit(letter) || (is_hexadecimal && !pattern.ends_with('#') &&
                                             std::isxdigit(static_cast<unsigned char>(letter)) != 0);
    if (!counts || !pattern.ends_with('9')) pattern += counts ? '9' : letter;
  }
  return pattern.size() > 1 && pattern.size() < 40 ? std::regex_match(pattern, number) : pattern == "9";
}

} // namespace espalier::tree
