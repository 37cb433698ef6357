// The untyped graph that the typed front end erases to. Tuples and complex numbers are split into fields here, so
// each value is one machine scalar or one array of them.
#pragma once

#include <espalier/detail/column.hpp>

#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace espalier::detail {

struct Node;

/// One output of a node, which it keeps alive.
class Value {
public:
  Value() = default;
  Value(Node* node, std::uint32_t output);
  Value(const Value& other) : Value(other.node_, other.output_) {}
  Value(Value&& other) noexcept : node_(std::exchange(other.node_, nullptr)), output_(other.output_) {}
  Value& operator=(Value other) noexcept;
  ~Value();

  [[nodiscard]] const Node& node() const;
  [[nodiscard]] std::uint32_t output() const { return output_; }
  [[nodiscard]] Type type() const;
  /// The number of axes, including those of any rows. It is `scalar_rank` for a scalar.
  [[nodiscard]] int rank() const;
  /// Has a bit set for each axis at which a level of rows begins.
  [[nodiscard]] std::uint64_t nesting() const;
  /// The number of axes outside the first level of rows. For a flat array it equals `rank`.
  [[nodiscard]] int outer_rank() const;
  [[nodiscard]] bool is_nested() const { return nesting() != 0; }
  [[nodiscard]] bool is_array() const { return rank() >= 0; }

private:
  Node* node_ = nullptr;
  std::uint32_t output_ = 0;
};

inline constexpr int scalar_rank = -1;
/// In place of an axis: fold over all of them.
inline constexpr int every_axis = -1;

/// A list of values: the fields of one scalar, tuple or array, or the extents of a shape. Its member functions are
/// compiled in the library, which keeps users' builds short.
class Fields {
public:
  Fields();
  Fields(std::initializer_list<Value> values);
  Fields(const Fields& other);
  Fields(Fields&& other) noexcept;
  Fields& operator=(Fields other) noexcept;
  ~Fields();

  void add(Value value);
  void append(const Fields& more);
  [[nodiscard]] Fields slice(std::size_t first, std::size_t count) const;
  [[nodiscard]] Fields from(std::size_t first) const { return slice(first, size() - first); }
  /// Raises `Error` for the fields of a variable that was moved from.
  const Value& operator[](std::size_t k) const;
  Value& operator[](std::size_t k);

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] bool empty() const { return values_.empty(); }
  [[nodiscard]] const Value* begin() const { return values_.data(); }
  [[nodiscard]] const Value* end() const { return values_.data() + values_.size(); }

private:
  std::vector<Value> values_;
};

Fields operator+(Fields first, const Fields& second);

/// The operation and the source line that an error message names. A derived operation passes on its caller's site.
struct Site {
  const char* operation = "";
  std::source_location location;
  const char* stored_place = nullptr; ///< The file and line of a graph that another program has exported.
};

/// Puts the user's file and line, and the operation's name, before `problem`.
std::string describe(Site site, std::string_view problem);

/// A borrowed function on fields. The graph calls it once, with fresh variables.
class Tracer {
public:
  template <class Function>
    requires(!std::is_same_v<Function, Tracer>)
  Tracer(const Function& function)
      : function_(&function), call_([](const void* self, const Fields& fields) -> Fields {
          return (*static_cast<const Function*>(self))(fields);
        }) {}

  Fields operator()(const Fields& fields) const { return call_(function_, fields); }

private:
  const void* function_;
  Fields (*call_)(const void*, const Fields&);
};

/// The operator of a fold, a scan or a scatter. It takes the fields of its left operand, then those of its right
/// operand.
struct Combiner {
  Tracer function;
  bool commutative = false;
};

namespace graph {

/// A number that is part of the program's structure.
Value constant(Type type, Bits bits);
/// Converts a user's number from the type `from` to the type `to`. An integer that does not fit fails when it is used.
Value literal(Type to, Type from, Bits bits);
/// The bits of such a converted number, or nothing if it does not fit.
std::optional<Bits> convert_literal(Type to, Type from, Bits bits);
/// Makes a user's integer an `i64`, or a `u64` if it is too large for that.
Value wide_literal(Type from, Bits bits);
/// Makes an input from a row-major column whose elements are aligned.
Value input(Column column, Site site);
Value convert(const Value& scalar, Type type);
/// Converts an integer to `i64`. A value that does not fit fails when it is used.
Value to_count(const Value& integer);

Value extent(const Value& array, int axis);
/// The extents of the outer axes.
Fields shape(const Value& array);
/// The element or row at `indices`, which are checked.
Fields subscript(const Fields& array, const Fields& indices, Site site);

/// Prepares an array to be a row of another array. An array of rank 0 is replaced by its element, and raises
/// `ShapeError` if that element is itself a row.
Fields as_row(const Fields& array, Site site);
/// `body` takes an index per axis. Arrays that it gives are rows, and add their axes to the result.
Fields generate(const Fields& shape, Tracer body, Site site);
/// Walks the first `rank` axes of the arrays together. `body` takes a scalar or a row of each.
Fields zip_with(const Fields& arrays, int rank, Tracer body, Site site);
/// `init` may be empty.
Fields fold(const Fields& array, const Fields& init, Combiner op, int axis, Site site);
/// The scan is exclusive if there is an `init`, and otherwise inclusive.
Fields scan(const Fields& array, const Fields& init, Combiner op, int axis, bool from_right, Site site);
/// Chooses between scalars or whole arrays. The side that is not chosen never fails.
Fields cond(const Value& condition, const Fields& if_true, const Fields& if_false, Site site);
Fields loop(const Fields& state, Tracer test, Tracer step, Site site);
Fields check(const Value& condition, const Fields& value, std::string_view format, const Fields& details, Site site);
/// Without a format, it prints the site and the value.
Fields print(const Value& condition, const Fields& value, std::optional<std::string_view> format, const Fields& details,
             Site site);
Fields reshape(const Fields& array, const Fields& shape, Site site);
Fields materialize(const Fields& array, Site site);
/// The same elements, with more levels of rows beginning at the axes in `nesting`.
Fields nest(const Fields& array, std::uint64_t nesting);
/// Joins the first two levels into one array. Raises `ShapeError` if the rows' shapes differ.
Fields stack(const Fields& nested, Site site);
/// Concatenates the contents of all rows into one vector, in row-major order.
Fields concat(const Fields& nested, Site site);
/// Where each row starts in `concat`, and then where the last ends.
Value offsets(const Value& nested, Site site);

/// Counts a negative axis from the end. Raises `ShapeError` if there is no such axis.
int resolve_axis(int axis, int rank, Site site);
/// Raises `ShapeError` unless the ranks are equal.
void require_rank(int actual, int wanted, Site site);
/// Makes that check for the outer axes and for each level of rows.
void require_ranks(const Value& actual, const Value& wanted, Site site);

} // namespace graph
} // namespace espalier::detail
