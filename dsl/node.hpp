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
  check,    ///< Operands: the condition, the value, and the details of the message.
  extent,   ///< The operand's extent on `axis`.
  read,     ///< Operands: the array, the indices.
  generate, ///< Operands: the extents. Variables: the indices.
  zip_with, ///< Maps over the first `axis` axes. Variables: an element or row of each operand.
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
  concat,            ///< With `trusted` bounds, the program also uses the offsets, which are checked there.
  offsets,           ///< With `lenient` bounds, the result may be a scalar: the length that all rows have.
  split,             ///< Operands: offsets, the vectors. See `graph::split`.
  sort,              ///< Operands: keys, any payload. Only the low `axis` bits of the keys differ.
  nearest,           ///< See `graph::nearest`.
  dictionary_encode, ///< Dictionary encoding. See `graph::dictionary_encode`.
  group,             ///< Operands: the number of groups, each element's group, the vectors.
  interleave,        ///< Lays two arrays out as one complex result.
  rule, ///< A derivative that is given, and not derived. It is only ever a stand-in. See `graph::with_rule`.
};

/// Whether a node works on a whole array or runs a loop, as opposed to naming data or computing one scalar.
constexpr bool is_array_operation(Kind kind) {
  return !is_one_of(kind, Kind::constant, Kind::literal, Kind::argument, Kind::input, Kind::variable, Kind::apply,
                    Kind::cond, Kind::check, Kind::extent, Kind::read);
}

/// Whether a node runs as a precompiled library kernel, which takes several passes over its keys.
constexpr bool works_on_keys(Kind kind) {
  return is_one_of(kind, Kind::sort, Kind::nearest, Kind::dictionary_encode, Kind::group);
}

/// Whether a node converts between a nested array and flat ones.
constexpr bool changes_nesting(Kind kind) {
  return is_one_of(kind, Kind::nest, Kind::stack, Kind::concat, Kind::offsets, Kind::split);
}

/// On a `min`, `trusted` says that the operands are extents which are equal unless the program fails.
/// On a `generate` or a scatter, `trusted` says that the extents are a valid shape. A trusted scatter also has no
/// operator, and its targets are distinct and inside the destination wherever its mask holds.
enum class Bounds : std::uint8_t {
  checked,
  trusted,   ///< In range by construction.
  lenient,   ///< An index outside the array gives an unspecified value, and does not fail.
  unguarded, ///< For a scatter of one element: its target is inside even in a program that has failed, so needs no
             ///< test.
};

enum class ErrorClass : std::uint8_t {
  check,
  shape,
  arithmetic,
  bounds,
  format,
  none, ///< The message is printed, and the run goes on.
};

struct Signature {
  Type type = Type::boolean;
  int rank = scalar_rank;
  std::uint64_t nesting = 0;

  [[nodiscard]] int outer_rank() const { return nesting == 0 ? rank : std::countr_zero(nesting); }
  /// The signature of one element or row.
  [[nodiscard]] Signature inner() const {
    const int outer = outer_rank();
    return {.type = type, .rank = rank > outer ? rank - outer : scalar_rank, .nesting = (nesting >> outer) & ~Bits{1}};
  }
};

/// Everything in a node except its links to other nodes.
struct NodeAttributes {
  Kind kind = Kind::constant;
  Op op = Op::add; ///< That of an `apply`. A `fold` has `min` or `max` here if it is a `first_extreme`.
  Bounds bounds = Bounds::checked;
  ErrorClass error = ErrorClass::check;
  bool commutative = false;
  bool from_right = false;
  /// Marks the loop of a sweep, which visits each point of a grid, and that loop's scatter, whose target is always
  /// inside. The loop's state is the grid's fields, the point's indices, and one constant wavefront scalar for each
  /// axis.
  bool sweeps = false;
  /// Marks a scatter that adds floating numbers, and whose sums must have the same bits on any number of threads.
  bool repeatable = false;
  /// Marks a loop whose steps are mostly sequential work, although they make arrays. It is best run as one kernel.
  bool sequential = false;
  bool from_operator = false; ///< A `zip_with` that the rest of its C++ statement may extend.
  bool is_parameter = false;  ///< Marks a parameter of a compiled function.
  bool prints_site = false;
  int axis = 0;  ///< An axis. A `zip_with` keeps its rank here, and a `sort` the number of bits in its keys.
  Bits bits = 0; ///< A number's value. A `zip_with` that is made from operators counts them here.
  std::vector<Signature> outputs;
  Site site;
  std::string format;
  std::uint64_t stretching = 0; ///< Has a bit for each axis that has the extent 1 and is broadcast.
  /// For each operand of a `zip_with` that is made from operators, the operator that joined it to those before it.
  std::vector<Site> joined_by;
  const char* pass = nullptr; ///< See `InPass`.
};

/// Says that a node's results are some `values` in the stable order of some `keys`. It is no part of the program. It
/// only lets `take` find the first few of those results in a cheaper way.
struct SortedFrom {
  Fields values = {}, keys = {};
  std::uint32_t first_output = 0; ///< The one that has the first field of `values`.
  bool is_descending = false;
  bool is_reversed = false; ///< The results were reversed after the sort, so equal keys are in reverse order too.
};

struct Node : NodeAttributes {
  std::atomic<std::size_t> references = 0;
  Fields operands, variables, body;
  /// No part of the program. The derivative of a `check` that has one is that of this value. A `rule` has here the
  /// values that it is for.
  Fields stand_in;
  std::unique_ptr<Column> data; ///< The data of an input, or of the `generate` that stands for a strided input.
  std::unique_ptr<SortedFrom> sorted_from;
  Node* next_to_free = nullptr;
};

/// Locates the parts of a scatter node. Its operands are the destination's fields, then the extents of the space of
/// updates. Its variables are the indices in that space, then the operator's old and new fields. Its body is a mask,
/// the target's indices, the values, and the operator's result if there is an operator.
struct ScatterParts {
  explicit ScatterParts(const Node& node)
      : fields(node.outputs.size()), first_value(1 + static_cast<std::size_t>(node.outputs[0].rank)),
        combines(node.body.size() > first_value + fields) {}

  std::size_t fields, first_value;
  bool combines;
};

/// The largest rank, nesting included, that a kernel can walk.
inline constexpr int largest_rank = 32;

struct BroadcastAxis {
  Value extent;
  bool stretches = false;
};
using BroadcastShape = std::vector<BroadcastAxis>;

namespace graph {

Signature signature_of(const Value& value);
std::unique_ptr<Node> node(Kind kind, Fields operands, Site site = {});
/// Returns the node's outputs, which take over its ownership.
Fields finish(std::unique_ptr<Node> node);
/// Finishes a node that has one output.
Value single(std::unique_ptr<Node> made, Signature signature);

Value variable(Signature signature);
/// A parameter of a compiled function, of the type and layout of `model`.
Value argument(const Column& model, bool is_array);
Value apply(Op op, const Fields& operands, Site site = {});
Value bit_cast(const Value& scalar, Type type);
Fields read(const Fields& array, const Fields& indices, Bounds bounds, Site site = {});
/// A fold of values and their positions, whose operator `better` keeps the first minimum or maximum, as `extreme` says.
Fields first_extreme(const Fields& array, const Fields& init, Op extreme, Tracer better, int axis, Site site);
/// The outer axes of an array. A scalar has none.
BroadcastShape broadcast_shape(const Value& array);
Fields extents_in(const BroadcastShape& shape);
/// A `generate` some of whose axes may stretch. With `trusted` bounds, its shape is not checked.
Fields generate_as(const BroadcastShape& shape, Bounds bounds, Tracer body, Site site);
Fields filter(const Fields& vector, const Value& mask, Site site);
/// `update` takes the indices of `space`, and gives a mask, the target's indices and the values.
Fields scatter(const Fields& destination, const Fields& space, Tracer update, const Combiner* op, Site site);
/// A scatter with `trusted` or `unguarded` bounds.
Fields overwrite_part(const Fields& destination, const Fields& space, Tracer update, Site site,
                      Bounds bounds = Bounds::trusted);
Fields concat(const Fields& nested, Bounds bounds, Site site);
Value offsets(const Value& nested, Bounds bounds, Site site);
/// Cuts vectors into rows. `checked` offsets may be any valid offsets of an Arrow list. `trusted` offsets rise from 0
/// to the vectors' length. So do `lenient` ones, except that there may be values but no rows, which fails.
Fields split(const Fields& vector, const Value& offsets, Bounds bounds, Site site);
/// Puts each element of the vectors in the row that `numbers` gives for it, keeping their order. There are `count`
/// rows.
Fields group(const Fields& vector, const Value& numbers, const Value& count, Site site);
/// Sorts keys of 32 or 64 bits, stably. Floating keys carry nothing. With `carries`, it also gives the payload in that
/// order, or the keys' old positions if there is no payload.
Fields sort(const Value& keys, int bits, const Fields& payload, bool carries, Site site);
/// Nearest smaller values. For each integer key of 32 or 64 bits, gives the nearest position before it (or after it,
/// with `from_right`) whose key compares to it by `op`.
Value nearest(const Value& keys, Op op, bool from_right, Site site);
/// Dictionary encoding. The distinct keys get the codes 0, 1, 2, ... in order of first appearance. Gives each key's
/// code, and the first position of each code.
Fields dictionary_encode(const Value& keys, Site site);
Value interleave(const Value& real, const Value& imaginary);
Value require(const Value& condition, const Value& value, ErrorClass error, std::string format, const Fields& details,
              Site site);
/// A new node for the same value, which has the derivative of `stand_in` if there is one.
Value differentiated_as(const Value& value, const Fields& stand_in);
/// The same values, whose derivatives come from `rule`. Its operands are the argument. Its variables are a tangent of
/// that and a cotangent of the values, and its body is the tangent and the cotangent that follow from them. A `rule`
/// whose `op` is a complex function gets those when it is needed.
Fields with_rule(const Fields& values, std::unique_ptr<Node> rule);
/// Raises `ShapeError` for an array of rank 0.
void require_first_axis(const Value& array, Site site);
/// Raises `ShapeError` unless the array has an axis for each member of a tuple of `count` indices.
void require_leading_axes(const Value& array, std::size_t count, Site site);
/// Gives `a` if the shapes are equal, and otherwise fails with a message that names both.
Fields same_shape(const Fields& a, const Fields& b, Site site);

} // namespace graph
} // namespace espalier::detail
