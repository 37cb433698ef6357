// The nodes of the graph, and the ways to make them that only the library itself uses.
#pragma once

#include <espalier/detail/graph.hpp>

#include <atomic>
#include <memory>
#include <string>

namespace espalier::detail {

/// The interpreter, the optimizer and the reports test ranges of these, so their order matters.
enum class Kind : std::uint8_t {
  constant,
  literal,
  argument, ///< A scalar parameter of a compiled function.
  input,
  variable, ///< Bound by the node that lists it in `variables`.
  apply,    ///< `op` on scalars.
  cond,     ///< Operands: the condition, then both sides.
  check,    ///< Operands: the condition, the value, the details.
  extent,   ///< Of the operand, on `axis`.
  read,     ///< Operands: the array, the indices.
  generate, ///< Operands: the extents. Variables: the indices.
  zip_with, ///< Over the first `axis` axes. Variables: an element or row of each operand.
  fold,     ///< Operands: the arrays, then any initial value. Variables: left fields, right fields.
  scan,     ///< As `fold`.
  filter,   ///< Operands: the mask, the vectors.
  scatter,  ///< See `ScatterParts`.
  loop,     ///< Operands and variables: the state. Body: the test, then the next state.
  reshape,  ///< Operands: the array, the new extents.
  materialize,
  row,  ///< Operands: a nested array, the indices.
  nest, ///< Marks axes of the operand as those of rows.
  stack,
  concat,     ///< If `trusted`, the offsets are used too, and so need no check here.
  offsets,    ///< If `lenient`, it may be a scalar instead: the length that all rows have.
  split,      ///< Operands: offsets, the vectors. See `graph::split`.
  sort,       ///< Operands: integer keys, any payload. `axis` bits of the keys may differ. See `graph::sort`.
  nearest,    ///< See `graph::nearest`.
  classify,   ///< See `graph::classify`.
  group,      ///< Operands: the number of groups, each element's group, the vectors.
  interleave, ///< Lays two arrays out as one complex result.
};

/// Whether a node works on a whole array or runs a loop, as opposed to naming data or computing one scalar.
constexpr bool is_array_operation(Kind kind) {
  return !is_one_of(kind, Kind::constant, Kind::literal, Kind::argument, Kind::input, Kind::variable, Kind::apply,
                    Kind::cond, Kind::check, Kind::extent, Kind::read);
}

/// Whether a node runs as a precompiled library kernel, which takes several passes over its keys.
constexpr bool works_on_keys(Kind kind) {
  return is_one_of(kind, Kind::sort, Kind::nearest, Kind::classify, Kind::group);
}

/// Whether a node converts between a nested array and flat ones.
constexpr bool changes_nesting(Kind kind) {
  return is_one_of(kind, Kind::nest, Kind::stack, Kind::concat, Kind::offsets, Kind::split);
}

enum class Bounds : std::uint8_t {
  checked,
  trusted, ///< In range by construction.
  lenient, ///< Outside the array, any value will do.
};

enum class ErrorClass : std::uint8_t {
  check,
  shape,
  arithmetic,
  none, ///< The message is printed, and the run goes on.
};

struct Signature {
  Type type = Type::boolean;
  int rank = scalar_rank;
  std::uint64_t nesting = 0;

  [[nodiscard]] int outer_rank() const { return nesting == 0 ? rank : std::countr_zero(nesting); }
  /// That of one element or row.
  [[nodiscard]] Signature inner() const {
    const int outer = outer_rank();
    return {.type = type, .rank = rank > outer ? rank - outer : scalar_rank, .nesting = (nesting >> outer) & ~Bits{1}};
  }
};

/// All of a node that does not tie it to others.
struct NodeAttributes {
  Kind kind = Kind::constant;
  Op op = Op::add;
  Bounds bounds = Bounds::checked;
  ErrorClass error = ErrorClass::check;
  bool commutative = false;
  bool from_right = false;
  /// A loop that visits each point of a grid, or its scatter, whose target is inside. The state is the grid's fields,
  /// the point's indices, and as many words that never change.
  bool sweeps = false;
  bool from_operator = false; ///< A `zip_with` that the rest of its C++ statement may extend.
  bool is_parameter = false;  ///< Of a compiled function.
  bool prints_site = false;
  int axis = 0;  ///< Or the rank of a `zip_with`, or the bits of a `sort`.
  Bits bits = 0; ///< A number's value, or the size of the expression in a `zip_with` from operators.
  std::vector<Signature> outputs;
  Site site;
  std::string format;
};

struct Node : NodeAttributes {
  std::atomic<std::size_t> references = 0;
  Fields operands, variables, body;
  std::unique_ptr<Column> data; ///< Of an input, or of the `generate` that stands for a strided one.
  Node* next_to_free = nullptr;
};

/// Where the parts of a scatter lie. Operands: the destination's fields, then the extents of the space of updates.
/// Variables: that space's indices, then old and new fields. Body: a mask, the target's indices, the values, and
/// what the operator gives, if there is one.
struct ScatterParts {
  explicit ScatterParts(const Node& node)
      : fields(node.outputs.size()), first_value(1 + static_cast<std::size_t>(node.outputs[0].rank)),
        combines(node.body.size() > first_value + fields) {}

  std::size_t fields, first_value;
  bool combines;
};

/// The largest rank, nesting included, that a kernel can walk.
inline constexpr int largest_rank = 32;

namespace graph {

Signature signature_of(const Value& value);
std::unique_ptr<Node> node(Kind kind, Fields operands, Site site = {});
/// Hands a node over to its outputs, which it gives.
Fields finish(std::unique_ptr<Node> node);
/// Finishes a node that has one output.
Value single(std::unique_ptr<Node> made, Signature signature);

Value variable(Signature signature);
/// A parameter of a compiled function, of the type and layout of `model`.
Value argument(const Column& model, bool is_array);
Value apply(Op op, const Fields& operands, Site site = {});
Value bit_cast(const Value& scalar, Type type);
Fields read(const Fields& array, const Fields& indices, Bounds bounds, Site site = {});
Fields filter(const Fields& vector, const Value& mask, Site site);
/// `update` takes the indices of `space`, and gives a mask, the target's indices and the values.
Fields scatter(const Fields& destination, const Fields& space, Tracer update, const Combiner* op, Site site);
Fields concat(const Fields& nested, Bounds bounds, Site site);
Value offsets(const Value& nested, Bounds bounds, Site site);
/// Cuts vectors into rows. `checked` offsets are any in the Arrow list layout. `trusted` ones rise from 0 to the
/// length, as do `lenient` ones unless there are no rows.
Fields split(const Fields& vector, const Value& offsets, Bounds bounds, Site site);
/// The vectors' elements, in order, in the rows that `numbers` name.
Fields group(const Fields& vector, const Value& numbers, const Value& count, Site site);
/// Sorts keys of 32 or 64 bits, stably. With `carries`, also gives the payload, or without one the old positions.
Fields sort(const Value& keys, int bits, const Fields& payload, bool carries, Site site);
/// For each integer of 32 or 64 bits, the nearest position before it, or after it, whose key compares to it by `op`.
Value nearest(const Value& keys, Op op, bool from_right, Site site);
/// Numbers the distinct keys in order of first appearance. Gives each key's number, and each number's first position.
Fields classify(const Value& keys, Site site);
Value interleave(const Value& real, const Value& imaginary);
Value require(const Value& condition, const Value& value, ErrorClass error, std::string format, const Fields& details,
              Site site);
/// Raises `ShapeError` for an array of rank 0.
void require_first_axis(const Value& array, Site site);
/// Gives `a`, or fails with a message that names both shapes.
Fields same_shape(const Fields& a, const Fields& b, Site site);

} // namespace graph
} // namespace espalier::detail
