#include "internal.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace espalier::tree {
namespace {

// Deeper levels get no line breaks, so that the text stays linear in the size of the tree.
constexpr std::size_t deepest_level = 20;

std::string quoted(std::string_view key) {
  std::string text = "\"";
  for (const char letter : key) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += static_cast<unsigned char>(letter) < ' ' ? fmt::format("\\u{:04x}", static_cast<int>(letter))
                                                     : std::string(1, letter);
  }
  return text + '"';
}

class JsonWriter {
public:
  std::string write(const Document& document) {
    const bool is_forest = std::ranges::count(document.depth, 0) != 1;
    if (is_forest) open(Kind::array);
    for (std::size_t node = 0; node < document.data.size(); ++node) {
      while (std::ssize(open_) > document.depth[node] + (is_forest ? 1 : 0)) close();
      if (!open_.empty()) introduce(document.keys[node]);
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
    if (open_.size() <= deepest_level) text_.append("\n").append(2 * depth, ' ');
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
    if (open_.back().is_object) text_ += quoted(key.value()) + ": ";
  }

  std::vector<Open> open_;
  std::string text_;
};

} // namespace

std::string write_json(const Document& document) { return JsonWriter().write(document); }

} // namespace espalier::tree
