// Tensors as NumPy's `print` lays them out.
#include "floating_mode.hpp"
#include "text/number_format.hpp"

#include <espalier/detail/table.hpp>

#include <algorithm>
#include <ostream>

namespace espalier::detail {
namespace {

constexpr std::int64_t most_shown_whole = 1000;
constexpr std::int64_t shown_at_edge = 3;
constexpr std::size_t line_width = 75;
constexpr std::int64_t left_out = -1;

/// The indices that are shown of one axis.
std::vector<std::int64_t> shown_indices(std::int64_t extent, bool is_shortened) {
  std::vector<std::int64_t> indices;
  for (std::int64_t k = 0; k < extent; ++k) {
    if (is_shortened && k == shown_at_edge && extent > 2 * shown_at_edge) {
      indices.push_back(left_out);
      k = extent - shown_at_edge;
    }
    indices.push_back(k);
  }
  return indices;
}

std::string indented(std::string text, std::size_t spaces) {
  for (std::size_t at = text.find('\n'); at != std::string::npos; at = text.find('\n', at + 1)) {
    if (text[at + 1] != '\n') text.insert(at + 1, spaces, ' ');
  }
  return text;
}

class TableText {
public:
  TableText(const Table& table, std::string_view layout, bool is_shortened)
      : table_(table), layout_(layout), shape_(table.shape()), size_(table.size()), is_shortened_(is_shortened) {}

  std::string text() {
    if (size_ == 0) return "[]";
    if (has_rows()) return shape_.empty() ? element(0) : block(0, 0);
    if (shape_.empty() && layout_[0] != '(') {
      const Type type = table_.columns()[0].type;
      return layout_[0] == '*' ? lone_complex(type, table_.get(0, 0), table_.get(1, 0))
                               : lone_number(type, table_.get(0, 0));
    }
    choose_formats();
    return shape_.empty() ? element(0) : block(0, 0);
  }

private:
  [[nodiscard]] bool has_rows() const { return !table_.levels().empty(); }

  void choose_formats() {
    std::vector<std::int64_t> positions{0};
    for (const std::int64_t extent : shape_) {
      const std::vector<std::int64_t> indices = shown_indices(extent, is_shortened_);
      for (const std::int64_t outer : std::exchange(positions, {})) {
        for (const std::int64_t index : indices) {
          if (index != left_out) positions.push_back((outer * extent) + index);
        }
      }
    }
    const auto add = [&](bool has_sign) {
      std::vector<Bits> values;
      for (const std::int64_t position : positions) values.push_back(table_.get(formats_.size(), position));
      formats_.emplace_back(table_.columns()[formats_.size()].type, values, has_sign);
    };
    for (bool is_imaginary = false; const char letter : layout_) {
      if (letter == '*' || letter >= 'a') add(is_imaginary);
      is_imaginary = letter == '*';
    }
  }

  /// Formats the member whose layout begins at `letter` and whose first field is `field`, and advances both past it.
  std::string member(std::int64_t position, std::size_t& letter, std::size_t& field) const {
    const auto number = [&] {
      const std::size_t own = field++;
      return formats_[own](table_.get(own, position));
    };
    const char first = layout_[letter++];
    if (first >= 'a') return number();
    if (first == '*') {
      ++letter;
      std::string both = number();
      both += number();
      return both.insert(both.find_last_not_of(' ') + 1, "j");
    }
    std::string tuple = '(' + member(position, letter, field);
    if (layout_[letter] == ')') tuple += ',';
    while (layout_[letter] != ')') tuple += ", " + member(position, letter, field);
    ++letter;
    return tuple + ')';
  }

  [[nodiscard]] std::string element(std::int64_t position) const {
    if (has_rows()) return TableText(table_.row(position), layout_, is_shortened_).text();
    std::size_t letter = 0;
    std::size_t field = 0;
    return member(position, letter, field);
  }

  /// Lays out the last axis, on as many lines as it needs. The rows of a nested tensor take a line each, unless all fit
  /// on one.
  [[nodiscard]] std::string line(const std::vector<std::string>& words) const {
    const std::size_t margin = shape_.size();
    std::size_t total = margin;
    for (const std::string& word : words) total += word.find('\n') == std::string::npos ? word.size() + 1 : line_width;
    std::string text;
    std::size_t column = margin;
    for (const std::string& word : words) {
      const bool is_full = has_rows() ? total > line_width : column + word.size() + margin > line_width;
      if (is_full && !text.empty()) {
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n' + std::string(margin, ' ');
        column = margin;
      }
      text += indented(word, margin) + ' ';
      column += word.size() + 1;
    }
    text.back() = ']';
    return '[' + text;
  }

  [[nodiscard]] std::string block(std::size_t axis, std::int64_t outer) const {
    const std::size_t axes_within = shape_.size() - axis - 1;
    std::vector<std::string> parts;
    for (const std::int64_t index : shown_indices(shape_[axis], is_shortened_)) {
      const std::int64_t position = (outer * shape_[axis]) + index;
      parts.push_back(index == left_out ? "..." : axes_within == 0 ? element(position) : block(axis + 1, position));
    }
    if (axes_within == 0) return line(parts);
    std::string text = '[' + parts[0];
    for (std::size_t k = 1; k < parts.size(); ++k)
      text += std::string(axes_within, '\n') + std::string(axis + 1, ' ') + parts[k];
    return text + ']';
  }

  const Table& table_;
  std::string_view layout_;
  const std::vector<std::int64_t>& shape_;
  std::int64_t size_;
  bool is_shortened_;
  std::vector<NumberFormat> formats_;
};

std::string text_of_table(const Table& table, const char* layout) {
  const DefaultFloatingMode mode;
  std::int64_t most = table.size();
  for (Table level = table; !level.levels().empty(); most = std::max(most, level.size())) level = level.values();
  return TableText(table, layout, most > most_shown_whole).text();
}

} // namespace

void Table::print(std::ostream& out, const char* layout) const { out << text_of_table(*this, layout); }

} // namespace espalier::detail
