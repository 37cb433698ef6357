#include "internal.hpp"

#include <utility>

namespace espalier::tree {
namespace {

constexpr std::size_t line_width = 80;
// Lists beyond this column get no line breaks, so that the text stays linear in the size of the tree.
constexpr std::size_t deepest_indent = 60;

class Writer {
public:
  Writer(std::string& text, const Document& document)
      : document_(document), end_(subtree_ends(document.depth)), widths_(document.depth.size() + 1), text_(text),
        line_start_(text.size()) {
    for (std::size_t node = 0; node < document.data.size(); ++node)
      widths_[node + 1] = widths_[node] + document.data[node].text.size() + 1;
  }

  void write() {
    for (std::int32_t node = 0; node < document_.size(); ++node) {
      if (!open_.empty()) separate(node);
      if (is_abbreviated(node)) {
        text_ += datum(node).text;
        if (datum(node + 2).text.starts_with('@')) text_ += ' ';
        open_.push_back({.node = node++, .closing = ""});
      } else if (is_container(datum(node).kind)) {
        open(node);
      } else {
        text_ += datum(node).text;
      }
      for (; !open_.empty() && end_[open_.back().node] == node + 1; open_.pop_back()) text_ += open_.back().closing;
      if (open_.empty()) start_line(0);
    }
  }

private:
  struct Open {
    std::int32_t node;
    std::string_view closing;
    std::size_t indent = 0; ///< 0 if it stays on one line.
    std::int32_t previous = -1;
  };

  [[nodiscard]] const Datum& datum(std::int32_t node) const { return document_.data[node]; }
  [[nodiscard]] std::size_t column() const { return text_.size() - line_start_; }
  [[nodiscard]] bool fits(std::int32_t node) const {
    return column() + widths_[end_[node]] - widths_[node] <= line_width;
  }
  [[nodiscard]] bool has_bracket(std::int32_t node) const {
    return datum(node).text.ends_with('(') || datum(node).text.ends_with('[');
  }

  /// Whether a list can still be written as an abbreviation such as `'x`. An edit may have removed the word that the
  /// mark stands for, or changed the number of data after it.
  [[nodiscard]] bool is_abbreviated(std::int32_t node) const {
    return datum(node).kind == Kind::list && !has_bracket(node) && end_[node] > node + 2 &&
           end_[node + 2] == end_[node] && datum(node + 1).kind == Kind::symbol &&
           datum(node + 1).offset == datum(node).offset && !datum(node + 2).is_tail;
  }

  void start_line(std::size_t indent) {
    line_start_ = (text_ += '\n').size();
    text_.append(indent, ' ');
  }

  void open(std::int32_t node) {
    const bool has_head = end_[node] > node + 1 && datum(node + 1).kind == Kind::symbol;
    const std::size_t indent = fits(node) || column() > deepest_indent ? 0 : column() + (has_head ? 2 : 1);
    open_.push_back({.node = node, .closing = datum(node).text == "[" ? "]" : ")", .indent = indent});
    text_ += has_bracket(node) ? datum(node).text : "(";
  }

  /// Writes the separator before a node. In a list that spans lines, the first operand stays beside the head, and atoms
  /// fill each line.
  void separate(std::int32_t node) {
    Open& list = open_.back();
    const std::int32_t previous = std::exchange(list.previous, node);
    if (previous < 0) return;
    const bool follows_head =
        previous == list.node + 1 && datum(previous).kind == Kind::symbol && datum(previous).text != "begin";
    const bool fills = !is_container(datum(previous).kind) && !is_container(datum(node).kind) && fits(node);
    if (list.indent == 0 || follows_head || fills) {
      text_ += ' ';
    } else {
      start_line(list.indent);
    }
    if (datum(node).is_tail && end_[node] == end_[list.node] && datum(list.node).kind == Kind::list) text_ += ". ";
  }

  const Document& document_;
  std::vector<std::int32_t> end_;
  std::vector<std::size_t> widths_; ///< For each node, the total width of the nodes before it.
  std::vector<Open> open_;
  std::string& text_;
  std::size_t line_start_;
};

} // namespace

void append_sexp(std::string& text, const Document& document) { Writer(text, document).write(); }

std::string write_sexp(const Document& document) {
  std::string text;
  reserve_large(text, 8 * document.data.size());
  append_sexp(text, document);
  return text;
}

} // namespace espalier::tree
