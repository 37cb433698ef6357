#include "internal.hpp"

#include <espalier/error.hpp>
#include <fmt/format.h>

#include <algorithm>

namespace espalier::tree {
namespace {

// Deeper levels get no line breaks, so that the text stays linear in the size of the tree.
constexpr std::size_t deepest_level = 20;

void append_quoted(std::string& text, std::string_view key) {
  const auto needs_escape = [](char letter) {
    return letter == '"' || letter == '\\' || static_cast<unsigned char>(letter) < ' ';
  };
  text += '"';
  for (const auto* from = key.begin();; ++from) {
    const auto* const to = std::find_if(from, key.end(), needs_escape);
    text.append(from, static_cast<std::size_t>(to - from));
    if (to == key.end()) break;
    from = to;
    text += *to < ' ' ? fmt::format("\\u{:04x}", static_cast<int>(*to)) : std::string{'\\', *to};
  }
  text += '"';
}

class JsonWriter {
public:
  explicit JsonWriter(bool has_lines) : has_lines_(has_lines) {}

  std::string write(const Document& document) {
    if (document.keys.size() != document.data.size()) throw Error("this document is not JSON, since it lacks the keys");
    if (has_lines_ && document.size() == 0) return "";
    reserve_large(text_, 64 * document.data.size());
    const bool is_forest = !has_lines_ && std::ranges::count(document.depth, 0) != 1;
    if (is_forest) open(Kind::array);
    for (std::size_t node = 0; node < document.data.size(); ++node) {
      while (std::ssize(open_) > document.depth[node] + (is_forest ? 1 : 0)) close();
      if (!open_.empty()) introduce(document.keys[node]);
      if (open_.empty() && node > 0) text_ += '\n';
      if (is_container(document.data[node].kind)) {
        open(document.data[node].kind);
      } else {
        text_ += document.data[node].text;
      }
    }
    while (!open_.empty()) close();
    return std::move(text_) + '\n';
  }

private:
  struct Open {
    bool is_object;
    std::int32_t children = 0;
  };

  void start_line(std::size_t depth) {
    if (!has_lines_ && open_.size() <= deepest_level) text_.append("\n").append(2 * depth, ' ');
  }

  void open(Kind kind) { text_ += open_.emplace_back(kind == Kind::object).is_object ? '{' : '['; }

  void close() {
    if (open_.back().children > 0) start_line(open_.size() - 1);
    text_ += open_.back().is_object ? '}' : ']';
    open_.pop_back();
  }

  void introduce(std::optional<std::string_view> key) {
    if (open_.back().children++ > 0) text_ += ',';
    start_line(open_.size());
    if (!open_.back().is_object) return;
    append_quoted(text_, key.value());
    text_ += has_lines_ ? ":" : ": ";
  }

  bool has_lines_;
  std::vector<Open> open_;
  std::string text_;
};

} // namespace

std::string write_json(const Document& document) { return JsonWriter(/*has_lines=*/false).write(document); }
std::string write_json_lines(const Document& document) { return JsonWriter(/*has_lines=*/true).write(document); }

} // namespace espalier::tree
