// Computed data without its C++ type.
#pragma once

#include <espalier/detail/traits.hpp>

#include <iosfwd>
#include <span>

namespace espalier::detail {

/// A tensor without its type: a column per field. The two fields of a complex number share one interleaved buffer.
/// A nested one also has a level of offsets for each level of rows, as an Arrow list does.
class Table {
public:
  struct Level {
    Column offsets;              ///< If all rows have the same length, this may be that length, as a scalar.
    std::vector<Column> extents; ///< If the rows have several axes, this has a column of extents for each axis.
  };

  Table();
  explicit Table(std::vector<Column> columns);
  Table(const Table& other);
  Table(Table&& other) noexcept;
  Table& operator=(Table other) noexcept;
  ~Table();

  /// Allocates uninitialized columns for elements of this layout.
  static Table allocate(const char* layout, const std::vector<std::int64_t>& shape);

  /// The fields of the scalars. In a nested table, these are the scalars of the innermost level.
  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
  [[nodiscard]] std::vector<Column>& columns() { return columns_; }
  /// The extents of the outer axes.
  [[nodiscard]] const std::vector<std::int64_t>& shape() const;
  [[nodiscard]] Table fields(std::size_t first, std::size_t count) const;
  [[nodiscard]] std::int64_t size() const;
  /// The row-major position of `indices`. Raises `BoundsError` if it is outside, and `ShapeError` unless there is an
  /// index for each axis.
  [[nodiscard]] std::int64_t position(std::span<const std::int64_t> indices, Site site) const;
  /// Raises `BoundsError` unless there is an element or row at this row-major position.
  [[nodiscard]] std::int64_t checked(std::int64_t position) const;
  [[nodiscard]] bool on_device() const { return !columns_.empty() && columns_[0].buffer.on_device(); }
  /// Raises `DeviceError` for a table on the host.
  [[nodiscard]] std::uintptr_t device_address() const;
  [[nodiscard]] Bits get(std::size_t field, std::int64_t position) const;
  void set(std::size_t field, std::int64_t position, Bits bits) const;
  /// Prints the table as NumPy does.
  void print(std::ostream& out, const char* layout) const;

  // The remaining members are for nested tables, and are defined in nested_table.cpp.

  /// A table without elements, of this rank.
  static Table empty(const char* layout, int rank, Nesting nesting);
  /// Cuts `scalars` into a vector of rows. `offsets` has the offsets of each level, the outermost first.
  static Table nested(Table scalars, const std::vector<std::vector<std::int64_t>>& offsets);
  /// Reads one array result of a run, from column `next` on, and moves `next` past it.
  static Table from_results(const Table& results, std::size_t& next, std::size_t fields, Nesting nesting);

  [[nodiscard]] const std::vector<Level>& levels() const { return levels_; }
  [[nodiscard]] std::vector<Level>& levels() { return levels_; }
  /// The nesting of one element or row.
  [[nodiscard]] Nesting nesting() const;
  /// The row at a row-major position. Without levels, that is an element, as a table of rank 0.
  [[nodiscard]] Table row(std::int64_t position) const;
  /// A table of the same types and ranks whose first extent, if it has one, is 0.
  [[nodiscard]] Table without_rows() const;
  /// The contents of all rows as one vector.
  [[nodiscard]] Table values() const;
  /// Where the rows lie in `values()`.
  [[nodiscard]] Column offsets() const;
  /// The flat parts: a scalar for each outer extent, then the offsets and extents of each level, then the columns.
  [[nodiscard]] std::vector<Column> parts() const;
  /// Whether `parts` can use the levels and columns as they are, without computing new offsets.
  [[nodiscard]] bool is_whole() const;

private:
  [[nodiscard]] std::int64_t start(std::int64_t row) const;
  [[nodiscard]] Table inner(std::int64_t begin, std::int64_t end) const;

  std::vector<Column> columns_;
  std::vector<Level> levels_;
  std::vector<std::int64_t> outer_shape_;
  bool is_part_ = false; ///< Whether this is a slice of a larger table, so that its offsets need not start at 0.
};

/// Encodes an element type as text. Each machine type is a letter, a complex type is `*` and its letter, and a tuple is
/// its members in parentheses.
template <class T> struct Layout {
  static constexpr char letter = static_cast<char>('a' + static_cast<int>(type_of<real_t<T>>()));
  static constexpr void write(char*& out) {
    if (is_complex<T>) *out++ = '*';
    *out++ = letter;
  }
  static constexpr std::size_t length = 2;
};

template <class... T> struct Layout<std::tuple<T...>> {
  static constexpr void write(char*& out) {
    *out++ = '(';
    (Layout<T>::write(out), ...);
    *out++ = ')';
  }
  static constexpr std::size_t length = (Layout<T>::length + ... + 2);
};

template <Struct T> struct Layout<T> : Layout<as_tuple_t<T>> {};

template <class T> struct LayoutText {
  constexpr LayoutText() {
    char* out = text;
    Layout<T>::write(out);
  }
  char text[Layout<T>::length + 1] = {};
};

template <class T> inline constexpr LayoutText<leaf_t<T>> layout_text{};
template <class T> constexpr const char* layout_of() { return layout_text<T>.text; }

} // namespace espalier::detail
