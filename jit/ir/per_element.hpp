// The fields of the instructions that run nested work one element at a time. A `PerElement` holds the work of one
// element, and the other three kinds occur only inside one. Their arrays are in the scratch memory of the thread.
//
// Each of those three has the `owner` variable of its `PerElement` as an operand, so it is never hoisted out of that.
#pragma once

#include "ir/operations.hpp"

namespace espalier::detail::ir {

/// Why nested work runs one element at a time.
enum class Cause : std::uint8_t {
  requested,    ///< The options ask for it.
  loop,         ///< A loop holds or makes arrays.
  uneven_loops, ///< Ragged work is inside other inner work.
  early_exit,   ///< A search in a row can stop at its first hit.
  temporary,    ///< An array that has to be stored is not a result.
  in_operator,  ///< The work depends on the operands of an operator, so it has no axes to be flattened over.
};

/// With an index, this is a kernel. Its results are an array for each of `values`, and then one for each of `rows`.
/// Without an index, its results are `values`, and it may be a part of any kernel.
struct PerElement {
  static constexpr Code code = Code::per_element;
  Id guard = always;     ///< This means what it does for an `Operation`.
  Id enter = always;     ///< An element for which it is false is skipped, and its results may have any value.
  Id skips_any = always; ///< Where this is false, `enter` holds for all elements and need not be computed.
  Id owner = 0;
  Ids indices = {}; ///< At most one, which numbers the elements.
  /// The indices of the element functions and any other variables that the work uses, and their values.
  Ids variables = {}, bindings = {};
  Ids values = {};
  Ids rows = {};  ///< Each is an `InnerPass` that writes the element's part of an output.
  Ids sizes = {}; ///< The number of elements in each of those outputs.
  Cause cause = Cause::requested;
  ESPALIER_IR_FIELDS(guard, enter, skips_any, owner, indices, variables, bindings, values, rows, sizes, cause)
};

/// How the innermost loop of a pass uses vectors on a CPU. The order matters: passes that share their loops all take
/// the last way that any of them has.
enum class LaneUse : std::uint8_t {
  whole_vectors, ///< The positions that are left over go one by one.
  masked,        ///< Its elements are so costly that even a few of them share a vector.
  none,
};

/// An operation as a nest of sequential loops. The extent of a loop may depend on the loops around it.
struct InnerPass {
  static constexpr Code code = Code::inner_pass;
  Id owner = 0;
  Ids indices = {};
  Ids keeps = {};              ///< For each loop, the condition under which a step goes on to the work inside it.
  Ids positions = {};          ///< For each loop, a variable that counts all of its earlier steps that went on.
  std::size_t outer_loops = 0; ///< A fold or scan starts anew in each step of so many loops.
  /// It has no indices of its own, and is skipped unless it is `needed`. A skipped fold gives its initial value and a
  /// skipped scatter its destination, but any other array must then not be read.
  Operation work = {};
  Id size = 0;    ///< The most elements in each array that it gives.
  Id updates = 0; ///< The most updates of a scatter that adds floating-point numbers, and otherwise 0.
  std::optional<std::size_t> output = std::nullopt; ///< The kernel's output that a map writes to, if any.
  LaneUse lanes = LaneUse::none;
  /// A version of one `field` of a loop's state, if a map gives the first `kept` of its elements followed by those that
  /// the map computes.
  std::optional<Id> extended = std::nullopt;
  std::size_t field = 0;
  Id kept = 0;
  ESPALIER_IR_FIELDS(owner, indices, keeps, positions, outer_loops, work, size, updates, output, lanes, extended, field,
                     kept)
};

/// A sort, a search for nearest smaller values or a dictionary encoding.
struct InnerCall {
  static constexpr Code code = Code::inner_call;
  Id owner = 0;
  LibraryCall call = {};
  ESPALIER_IR_FIELDS(owner, call)
};

/// A loop whose state or step has arrays.
struct InnerLoop {
  static constexpr Code code = Code::inner_loop;
  Id owner = 0;
  Loop loop = {};
  Ids first_sizes = {}, next_sizes = {}; ///< The number of elements in each field of `init` and of `next`.
  Ids keeps_buffer = {}; ///< For each field, `always` if it is an array of one shape that the step only updates.
  ESPALIER_IR_FIELDS(owner, loop, first_sizes, next_sizes, keeps_buffer)
};

} // namespace espalier::detail::ir
