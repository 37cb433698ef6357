// The derived operations without their C++ types. They are compiled into the library, not into each user's file.
#pragma once

#include <espalier/detail/graph.hpp>

namespace espalier::detail {

/// The scalar functions that are written in terms of primitive ones.
enum class Composite : std::uint8_t {
  none,
  identity,
  greater,
  greater_equal,
  logical_and,
  logical_or,
  clamp,
  floor_div,
  mod,
  round,
  fmin,
  fmax,
  fdim,
  isnan,
  isinf,
  isfinite,
  signbit,
  ldexp,
  ilogb,
  frexp,
  modf,
  countl_zero,
  countr_zero,
  countl_one,
  countr_one,
  popcount,
  bit_width,
  has_single_bit,
  bit_floor,
  bit_ceil,
  rotl,
  rotr,
  real,
  imag,
  conj,
  norm,
  arg,
  polar,
  complex,
};

struct Builtin {
  constexpr Builtin(Op primitive) : op(primitive) {}
  constexpr Builtin(Composite function) : composite(function) {}

  /// Whether the second operand is a count, which keeps its own type.
  [[nodiscard]] constexpr bool takes_count() const {
    return op == Op::shift_left || op == Op::shift_right || composite == Composite::rotl ||
           composite == Composite::rotr || composite == Composite::ldexp;
  }

  Op op = Op::add;
  Composite composite = Composite::none;
};

/// The common type to which the operands of a scalar function are converted.
struct Domain {
  enum class Form : std::uint8_t { real, complex, tuple };
  Type type = Type::boolean;
  Form form = Form::real;
};

/// Describes the axes within one element. It has a bit for each axis at which a level of rows begins, and one more bit
/// after the last axis. A scalar element has the value 1.
using Nesting = std::uint64_t;

using Operands = std::initializer_list<const Fields*>;

namespace derived {

// Each operand is a scalar or an array. If an operand is the result of another operator and nothing else holds it, it
// is merged into the new node, so that a whole C++ statement becomes one node.
Fields apply(Builtin function, Domain domain, Operands operands, Site site);
Fields bit_cast(const Fields& operand, Type type, Site site);
/// Implements `cond`, whose condition and sides may each be an array.
Fields choose(const Value& condition, const Fields& if_true, const Fields& if_false, Site site);

/// `function` takes the indices, then the element.
Fields imap(const Fields& array, Tracer function, Site site);

/// The number of elements or rows in `array`.
Value size(const Value& array);
Fields fill(const Fields& shape, const Fields& value, Site site);
Fields iota(const Fields& shape, Type type, Site site);
/// `values` holds `count` elements, one after the other.
Fields vector_of(const Fields& values, std::size_t count, Site site);
Fields linspace(const Value& first, const Value& last, const Value& count, Site site);
Fields random_uniform(const Fields& shape, const Value& seed, Type type, Site site);
Fields random_normal(const Fields& shape, const Value& seed, Type type, Site site);

Fields replicate(const Fields& array, const Value& count, int axis, Site site);
Fields transpose(const Fields& array, Site site);
Fields transpose(const Fields& array, const std::vector<int>& order, Site site);
Fields reverse(const Fields& array, int axis, Site site);
Fields rotate(const Fields& array, const Value& shift, int axis, Site site);
Fields slice(const Fields& array, const Value& begin, const Value& end, int axis, Site site);
/// The same from the start of the axis. Of a sorted vector, it finds just those elements, without the sort.
Fields take(const Fields& array, const Value& count, int axis, Site site);
Fields concat(const Fields& first, const Fields& second, int axis, Site site);
/// `indices` has a field for each leading axis that it names.
Fields gather(const Fields& array, const Fields& indices, Site site);
Fields gather_or(const Fields& array, const Fields& indices, const Fields& fallback, Site site);
Fields backpermute(const Fields& array, const Fields& shape, Tracer source, Site site);
/// The first or the last element or row.
Fields end_of(const Fields& array, bool last, Site site);

/// Raises `Error` if an operator is proved not to be associative. `operands` are its left fields and then its right
/// fields, and `result` is what it made of them.
void require_associative(const Fields& operands, const Fields& result, Domain domain, Site site);
/// Folds with `+`, `*`, `min`, `max`, `&` or `|`, after converting to the domain. A sum of 32-bit integers that does
/// not fit them fails.
Fields reduce(const Fields& array, Op op, Domain domain, int axis, Site site);
Fields variance(const Fields& array, Type type, int axis, Site site);
Fields mean(const Fields& array, Domain domain, int axis, Site site);
Fields position_of_extreme(const Value& array, Op op, int axis, Site site);
Fields inner_product(const Fields& a, const Fields& b, const Fields& init, Combiner plus, Tracer times, Site site);
Fields matmul(const Fields& a, const Fields& b, Domain domain, Site site);
Fields einsum(std::string_view text, Operands operands, Domain domain, Site site);
/// Gives the result of a fold along `axis` that axis back, as one that stretches.
Fields with_axis(const Fields& folded, int axis, Site site);

/// Raises `ShapeError` unless an array whose rank is known only at run time is a vector.
void require_selectable(int rank, Site site);
Fields compact(const Fields& vector, const Value& mask, Site site);
/// `indices` and `mask` are arrays or scalars, and `mask` may be empty.
Fields scatter(const Fields& destination, const Value& indices, const Fields& values, const Fields& mask,
               const Combiner* op, Site site);
/// The same with a field of `indices` for each leading axis that they name.
Fields scatter_at(const Fields& destination, const Fields& indices, const Fields& values, const Fields& mask,
                  const Combiner* op, Site site);
/// Replaces the element or row at `index`.
Fields update(const Fields& array, const Value& index, const Fields& value, Site site);
/// These read and replace an element of a flat vector with no check, so `index` must be inside it by construction.
Fields trusted_element(const Fields& vector, const Value& index);
Fields trusted_update(const Fields& vector, const Value& index, const Fields& value, Site site);
Fields histogram(const Value& keys, const Value& bins, Site site);

Fields rows(const Fields& array, Site site);
Fields from_offsets(const Fields& vector, const Value& offsets, Site site);
Fields unconcat(const Fields& vector, const Value& lengths, Site site);
/// The `Nesting` of an array's elements, as a scalar of the program.
Value element_nesting(const Value& array);
/// The outputs that `Table::from_results` reads.
Fields result_parts(const Fields& nested);

enum class Direction : bool { ascending, descending };
Fields sort(const Fields& vector, Direction direction, Site site);
Fields sort_by(const Fields& vector, const Fields& keys, Direction direction, Site site);
Fields grade(const Fields& keys, Direction direction, Site site);
/// The position of the first smallest or largest key.
Value position_of_best(const Fields& keys, Op op, Site site);
Value find(const Value& mask, Site site);
/// The number of sorted keys that are less than `key`, or with `Op::less_equal`, that are not greater.
Value bound(const Fields& sorted, const Fields& key, Op op, Site site);
/// The fields of each of `count` members in turn.
Fields combinations(const Fields& vector, std::size_t count, Site site);
Fields split(const Value& vector, const Value& separator, Site site);
Value parse(const Value& text, Type type, Site site);
Fields nearest(const Fields& keys, Op op, bool from_right, Site site);
/// Dictionary encoding of any keys: the code of each, and the position at which each code first appears.
Fields dictionary_of(const Fields& keys, Site site);
/// A 64-bit hash of each key. Another `attempt` gives unrelated hashes, and so does another process.
Value hashes_of(const Fields& keys, const Value& attempt, Site site);
/// Whether each key equals the one at its position in `others`.
Value equals_key_at(const Fields& keys, const Value& others, Site site);
Fields unique(const Fields& keys, Site site);
Fields group(const Fields& vector, Site site);
/// The distinct keys, then the groups.
Fields group_by(const Fields& keys, const Fields& values, Site site);
Fields index_of(const Fields& table, const Fields& keys, Site site);
/// The element or subarray at `index` on axis 0. It is always an array, even if its rank is 0.
Fields major_cell(const Fields& array, const Value& index, Site site);

/// How many fields each scalar or array of a loop's state has.
using Widths = std::vector<std::size_t>;
Fields while_loop(const Fields& state, Widths widths, Tracer test, Tracer step, Site site);
Fields iterate(const Value& count, const Fields& state, Widths widths, Tracer step, Site site);
/// `step` takes the state, then the number of steps so far.
Fields counted_loop(const Value& count, const Fields& state, Widths widths, Tracer step, Site site);
/// `step` takes the state, then the index.
Fields for_loop(const Value& begin, const Value& end, const Fields& state, Widths widths, Tracer step, Site site);
/// Returns the number of steps, then the state. `limit` may be empty. `step` takes the number of steps so far and the
/// state, and returns whether to stop and the next state.
Fields iterate_until(const Fields& limit, const Fields& state, Widths widths, Tracer step, Site site);
/// Writes `value` at position `count` of `log`, and doubles the log's capacity if it is full. Later elements are
/// unspecified.
Fields logged(const Fields& log, const Value& count, const Fields& value, Site site);

// In these, `step` takes the state, then an element or a row.
Fields accumulate(const Fields& array, const Fields& init, Widths widths, Tracer step, Site site);
/// Each line along `axis` has a state of scalars. A field of `init` is a scalar, or an array over the other axes.
Fields accumulate_along(const Fields& array, const Fields& init, Tracer step, int axis, Site site);
Fields recurrence(const Fields& array, const Fields& init, Tracer step, int axis, bool from_right, Site site);
/// The state may hold flat arrays, whose shapes must not change. Each becomes a row of the result.
Fields recurrence_of_arrays(const Fields& vector, const Fields& init, Tracer step, bool from_right, Site site);

} // namespace derived
} // namespace espalier::detail
