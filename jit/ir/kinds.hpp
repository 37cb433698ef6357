// The fields of each kind of instruction, apart from those that work on whole arrays, which are in `operations.hpp`.
//
// A `guard` is a condition that is false wherever nothing needs the value. The instruction may then give any value,
// and must not touch memory.
#pragma once

#include "ir/codes.hpp"
#include "ir/fields.hpp"

#include <espalier/detail/scalar.hpp>

namespace espalier::detail::ir {

struct Constant {
  static constexpr Code code = Code::constant;
  Bits bits = 0;
  ESPALIER_IR_FIELDS(bits)
};

/// A number from the user's source, which may become a constant. Passes treat it as unknown until it is bound.
struct Literal {
  static constexpr Code code = Code::literal;
  std::size_t slot = 0;
  ESPALIER_IR_FIELDS(slot)
};

/// A scalar argument of the program or the kernel.
struct Parameter {
  static constexpr Code code = Code::parameter;
  std::size_t slot = 0;
  bool is_extent = false; ///< It is an extent of an input, so it is not negative.
  ESPALIER_IR_FIELDS(slot, is_extent)
};

/// An array argument of the program or the kernel. A kernel sees only an address, so there it has no shape.
struct Input {
  static constexpr Code code = Code::input;
  std::size_t slot = 0;
  Ids shape = {};
  ESPALIER_IR_FIELDS(slot, shape)
};

/// A variable that runs from 0 up to `extent`, which it does not reach.
struct Index {
  static constexpr Code code = Code::index;
  Bits number = 0; ///< Tells it from other variables. See `Program::new_region`.
  Id extent = 0;
  ESPALIER_IR_FIELDS(number, extent)
};

enum class VariableRole : std::uint8_t {
  value,
  extent,     ///< An extent of an array in a loop's state, so it is not negative.
  fault,      ///< The flag or a detail of the fault that ends a loop.
  swept_grid, ///< The state of a loop that visits each point of a grid. See `Node::sweeps`.
  lone_state, ///< The state of a loop that runs as the only element of a function. See `Node::sequential`.
};

/// A field of a loop's state, or an operand of an operator.
struct Variable {
  static constexpr Code code = Code::variable;
  Bits number = 0;      ///< Tells it from other variables. See `Program::new_region`.
  bool is_host = false; ///< It belongs to a host loop, so it is the same for all positions of a kernel.
  VariableRole role = VariableRole::value;
  bool is_array = false;
  Ids shape = {};
  ESPALIER_IR_FIELDS(number, is_host, role, is_array, shape)
};

/// A scalar operation. `Instruction` has shortcuts that match one by its `Op`.
struct Apply {
  static constexpr Code code = Code::apply;
  Op op = Op::add;
  bool unravels = false; ///< It is a division that turns a row-major position into indices.
  /// It is `x & x`, for the condition `x` under which some rows may be so large that threads share them. The mark keeps
  /// their kernels from being compiled before they are needed, and lets reports set them apart.
  bool finds_huge_rows = false;
  Ids operands = {};
  ESPALIER_IR_FIELDS(op, unravels, finds_huge_rows, operands)
};

/// One element of an array, by its indices.
struct Read {
  static constexpr Code code = Code::read;
  Id array = 0, guard = always;
  Ids indices = {};
  ESPALIER_IR_FIELDS(array, guard, indices)
};

/// One element of an array, by its position in memory.
struct Load {
  static constexpr Code code = Code::load;
  Id array = 0, guard = always, position = 0;
  ESPALIER_IR_FIELDS(array, guard, position)
};

/// Gives `value`, but ends the run with an error if `flag` is set.
struct Raise {
  static constexpr Code code = Code::raise;
  Id flag = 0, value = 0;
  Ids words = {};           ///< The number of the failure's site, then its details.
  bool only_prints = false; ///< The message is printed, and the run goes on.
  ESPALIER_IR_FIELDS(flag, value, words, only_prints)
};

// The next three relate ragged rows to the vector that holds them all. They are not written as plain arithmetic, so
// that a `FlatPosition` and a `RowOf` can cancel. See `rows.hpp`.

struct RowLength {
  static constexpr Code code = Code::row_length;
  Id start = 0, end = 0; ///< Reads of the row's two offsets.
  Id total = 0;          ///< The last offset.
  ESPALIER_IR_FIELDS(start, end, total)
};

/// The position of a row's element among the elements of all rows.
struct FlatPosition {
  static constexpr Code code = Code::flat_position;
  Id start = 0; ///< A read of the row's offset.
  Id within = 0;
  ESPALIER_IR_FIELDS(start, within)
};

/// The row that holds a flat position.
struct RowOf {
  static constexpr Code code = Code::row_of;
  Id offsets = 0, guard = always, rows = 0, position = 0;
  ESPALIER_IR_FIELDS(offsets, guard, rows, position)
};

/// One result of an operation, a library call, a loop or a kernel.
struct Result {
  static constexpr Code code = Code::result;
  Id source = 0;
  std::size_t number = 0;
  bool is_array = false;
  Ids shape = {};
  bool is_count = false; ///< It counts the elements of an array, so it is not negative.
  ESPALIER_IR_FIELDS(source, number, is_array, shape, is_count)
};

/// One of two arrays, which the Plan chooses.
struct SelectArray {
  static constexpr Code code = Code::select_array;
  Id condition = 0, if_true = 0, if_false = 0;
  Ids shape = {};
  ESPALIER_IR_FIELDS(condition, if_true, if_false, shape)
};

/// The same memory in another shape. Only the destination of a scatter may be longer than `array`, if that scatter
/// fills the rest.
struct Reshape {
  static constexpr Code code = Code::reshape;
  Id array = 0;
  Ids shape = {};
  ESPALIER_IR_FIELDS(array, shape)
};

/// A contiguous part of a vector.
struct Slice {
  static constexpr Code code = Code::slice;
  Id vector = 0, start = 0, length = 0;
  ESPALIER_IR_FIELDS(vector, start, length)
};

/// A scalar as a function of indices. It puts off a substitution that would repeat array work, until flattening has
/// stored that work.
struct Lambda {
  static constexpr Code code = Code::lambda;
  Id body = 0;
  Ids indices = {};
  ESPALIER_IR_FIELDS(body, indices)
};

struct Call {
  static constexpr Code code = Code::call;
  Id lambda = 0, guard = always;
  Ids arguments = {};
  ESPALIER_IR_FIELDS(lambda, guard, arguments)
};

/// Runs the operations that fusion has put in one kernel.
struct ClusterLaunch {
  static constexpr Code code = Code::cluster;
  std::size_t cluster = 0; ///< Its place in `Clusters`.
  Ids members = {};
  Ids arguments = {}; ///< Scalars and arrays that the runtime needs too. They come first among the kernel's arguments.
  /// The variables that the kernel itself binds: the words of a tile, or the arrays that a sweep updates in place.
  Ids variables = {};
  ESPALIER_IR_FIELDS(cluster, members, arguments, variables)
};

/// The value that a scan or a fold of the same kernel has just computed.
struct MemberValue {
  static constexpr Code code = Code::member_value;
  std::size_t member = 0, field = 0;
  Id position = 0; ///< It makes the value depend on the indices that it varies with.
  ESPALIER_IR_FIELDS(member, field, position)
};

/// Runs a kernel that has been extracted into a Program of its own.
struct Launch {
  static constexpr Code code = Code::launch;
  std::size_t kernel = 0; ///< Its place in the list of `KernelUse`s.
  Id guard = always;
  Ids extents = {}, scalars = {}, inputs = {};
  Ids sources = {};  ///< The array that each output starts as.
  Ids counts = {};   ///< The size of each output that the space does not give.
  Ids measures = {}; ///< Scalars that the runtime needs to divide the launch. See `Split`.
  ESPALIER_IR_FIELDS(kernel, guard, extents, scalars, inputs, sources, counts, measures)
};

} // namespace espalier::detail::ir
