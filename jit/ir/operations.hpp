// The fields of the instructions that work on whole arrays: operations over a space, library calls and loops.
#pragma once

#include "ir/codes.hpp"
#include "ir/fields.hpp"

#include <espalier/detail/scalar.hpp>

#include <optional>
#include <variant>

namespace espalier::detail::ir {

/// The operator of a fold, a scan or a scatter: `combined` as a function of the variables `left` and `right`. Each
/// list has an entry for each field. They are empty for a scatter that overwrites.
struct Combiner {
  Ids left = {}, right = {}, combined = {};
  bool is_commutative = false;
  /// Marks a recurrence, which must run in order. Its elements are the next state, as functions of the state `left`,
  /// and `combined` is just `right`. A scan of this kind starts from its `init` and gives the state after each step.
  bool is_recurrence = false;
  /// It is `min` or `max` if the fields are a value and its position, and the operator keeps the first such extreme.
  std::optional<Op> extreme = std::nullopt;
  bool is_repeatable = false; ///< The order of a scatter's updates must not depend on the number of threads.
  ESPALIER_IR_FIELDS(left, right, combined, is_commutative, is_recurrence, extreme, is_repeatable)
};

enum class Storage : std::uint8_t {
  fusible, ///< Fusion decides whether to store the array.
  view,    ///< It is not a node of the user's graph, and is always inlined.
  stored,  ///< It is never inlined. The next two are the same, and tell `explain` why.
  transposed,
  before_update,
};

/// The array of the elements.
struct Generate {
  static constexpr Code code = Code::generate;
  Storage storage = Storage::fusible;
  bool packs_rows = false;     ///< It lays rows end to end, which takes no work if they already lie so.
  bool checks_offsets = false; ///< It gives offsets, and each element checks the row that it ends.
  ESPALIER_IR_FIELDS(storage, packs_rows, checks_offsets)
};

/// Where the current row of a segmented fold begins and ends among the elements of all rows.
struct RowBounds {
  Id begin = 0, end = 0;
  ESPALIER_IR_FIELDS(begin, end)
};

/// The outer axes of a contraction that only one of its two sides uses. See `contraction.hpp`. The bits count only the
/// outer axes, so they hold wherever the inner ones are moved.
struct ContractionAxes {
  std::uint64_t rows = 0, columns = 0;
  ESPALIER_IR_FIELDS(rows, columns)
};

struct Fold {
  static constexpr Code code = Code::fold;
  Ids init = {};
  Combiner combiner = {};
  std::uint64_t outer_axes = 0; ///< A bit for each axis that the fold keeps.
  /// Set if the fold is segmented. Its two indices are then a row, and a position among the elements of all rows.
  std::optional<RowBounds> row = std::nullopt;
  bool finds_fault = false; ///< It finds the first position whose first field, a fault's flag, is set.
  std::optional<ContractionAxes> contraction = std::nullopt;
  bool is_chunk = false; ///< It gives a few rows of a large product, and those are worth storing.
  ESPALIER_IR_FIELDS(init, combiner, outer_axes, row, finds_fault, contraction, is_chunk)
};

struct Scan {
  static constexpr Code code = Code::scan;
  Ids init = {}; ///< An initial value makes the scan exclusive.
  Combiner combiner = {};
  std::uint64_t outer_axes = 0; ///< A bit for each axis that the scan does not run along.
  bool from_right = false;
  Ids prefix = {};            ///< What a launch starts from if its range does not begin at the first position.
  bool gives_offsets = false; ///< It adds up the lengths of rows, and has one more position than there are rows.
  ESPALIER_IR_FIELDS(init, combiner, outer_axes, from_right, prefix, gives_offsets)
};

/// The vector of the elements that are kept.
struct Filter {
  static constexpr Code code = Code::filter;
  static constexpr const char* field_names = "";
  static std::tuple<> fields_of(const Filter& /*self*/) { return {}; }
};

struct Scatter {
  static constexpr Code code = Code::scatter;
  Combiner combiner = {};
  Ids destination = {};       ///< An array for each field.
  Ids target = {};            ///< The indices of the element to update. In a kernel, it is one position in memory.
  bool in_place = false;      ///< The destination is a loop's state, whose memory the result takes over.
  bool counts_groups = false; ///< It counts the members of each group. See `Grouping`.
  bool is_injective = false;  ///< In a kernel, it is set if no two positions update the same element.
  ESPALIER_IR_FIELDS(combiner, destination, target, in_place, counts_groups, is_injective)
};

/// Work at each position of a space, with `elements` as functions of `indices`.
struct Operation {
  static constexpr Category category = Category::operation;
  Id guard = always;  ///< Where it is false, nothing needs the result. It is the same for all positions.
  Id keep = always;   ///< Where it is false, a position takes no part.
  Id needed = always; ///< Where it is false, the element of the function around it does not need the result.
  Ids indices = {}, elements = {};
  std::variant<Generate, Fold, Scan, Filter, Scatter> kind = Generate{};
  /// Where a member of a kernel stores its result. A scatter has its `target` instead.
  std::optional<Id> output_position = std::nullopt;
  bool is_lifted = false; ///< It comes from inside an element function, and has been given that function's axes.
  bool is_member = false; ///< It belongs to a cluster.
  ESPALIER_IR_FIELDS(guard, keep, needed, indices, elements, kind, output_position, is_lifted, is_member)

  [[nodiscard]] Code code() const;
  template <class Kind> [[nodiscard]] bool is() const { return std::holds_alternative<Kind>(kind); }
  template <class Kind> [[nodiscard]] const Kind& as() const { return std::get<Kind>(kind); }
  template <class Kind> [[nodiscard]] Kind& as() { return std::get<Kind>(kind); }

  // For code that treats several kinds alike. A kind that lacks the field gives an empty one, or false.
  [[nodiscard]] const Combiner& combiner() const;
  [[nodiscard]] const Ids& init() const;
  [[nodiscard]] std::uint64_t outer_axes() const;
  [[nodiscard]] bool is_stored() const {
    return is<Generate>() && !is_one_of(as<Generate>().storage, Storage::fusible, Storage::view);
  }
  [[nodiscard]] bool is_view() const { return is<Generate>() && as<Generate>().storage == Storage::view; }
  [[nodiscard]] bool is_segmented() const { return is<Fold>() && as<Fold>().row; }
  [[nodiscard]] bool finds_fault() const { return is<Fold>() && as<Fold>().finds_fault; }
  [[nodiscard]] bool is_contraction() const { return is<Fold>() && as<Fold>().contraction; }
  [[nodiscard]] bool is_recurrence() const { return combiner().is_recurrence; }
  [[nodiscard]] bool from_right() const { return is<Scan>() && as<Scan>().from_right; }
  [[nodiscard]] bool is_in_place() const { return is<Scatter>() && as<Scatter>().in_place; }

  // These throw for a kind that lacks the field.
  void set_combiner(Combiner combiner);
  void set_init(Ids init);
  void set_outer_axes(std::uint64_t axes);

  [[nodiscard]] bool is_outer(std::size_t axis) const { return ((outer_axes() >> axis) & 1U) != 0; }
  [[nodiscard]] Ids outer_indices() const;
  [[nodiscard]] Ids inner_indices() const;
};

/// The indices whose bits are set in `axes`.
Ids indices_on(const Ids& indices, std::uint64_t axes);
/// The indices or the position at which an operation writes, if it names them.
Ids positions_of(const Operation& operation);
/// What an operation computes at each position, not counting its operator.
Ids body_of(const Operation& operation);
/// What an operation needs to start and combine its totals: initial values, any prefix, and the operator's results.
Ids totals_of(const Operation& operation);
/// The arrays that an operation takes whole, which are the destinations of a scatter.
Ids arrays_of(const Operation& operation);

/// The rows of a sort that sorts each row on its own.
struct SortedRows {
  Id count = 0, offsets = 0;
  ESPALIER_IR_FIELDS(count, offsets)
};

/// A stable sort. It gives the keys, then the payload or the positions.
struct Sort {
  static constexpr Code code = Code::sort;
  Id keys = 0;
  Ids payload = {};
  Id key_bits = 0; ///< Only so many of the lowest bits of the keys may differ.
  std::optional<SortedRows> rows = std::nullopt;
  bool gives_positions = false; ///< The last result says where each key was.
  bool builds_groups = false;   ///< It brings the members of each group together. See `Grouping`.
  ESPALIER_IR_FIELDS(keys, payload, key_bits, rows, gives_positions, builds_groups)
};

/// Nearest smaller values: for each key, the position of the closest one before it that is smaller.
struct Nearest {
  static constexpr Code code = Code::nearest;
  Id keys = 0;
  bool from_right = false; ///< It looks at the keys after each one instead.
  bool or_equal = false;
  Type position_type = Type::i64;
  ESPALIER_IR_FIELDS(keys, from_right, or_equal, position_type)
};

/// Numbers the distinct keys in the order of their first appearance. It gives the code of each key, the position at
/// which each code first appears, and the number of codes.
struct DictionaryEncode {
  static constexpr Code code = Code::dictionary_encode;
  Id keys = 0;
  ESPALIER_IR_FIELDS(keys)
};

/// Gives the element of `array` at each of `positions`, from whichever rank holds it, or any value outside the array.
struct RemoteGather {
  static constexpr Code code = Code::remote_gather;
  Id positions = 0, array = 0;
  ESPALIER_IR_FIELDS(positions, array)
};

/// Sends updates to the ranks that hold their positions in `destination`. It gives the arrays that arrive, then their
/// length.
struct RemoteScatter {
  static constexpr Code code = Code::remote_scatter;
  Ids updates = {}; ///< The array of positions, then the arrays that go with them.
  Id destination = 0;
  /// For each field, the `Op` that may merge updates of one position beforehand, or -1 if the later update wins. It is
  /// empty if they cannot be merged.
  Ids merging_ops = {};
  ESPALIER_IR_FIELDS(updates, destination, merging_ops)
};

/// Transposes an array that is split over ranks, seen as a matrix whose entries are blocks of `block` elements.
struct RemoteTranspose {
  static constexpr Code code = Code::remote_transpose;
  Id array = 0, rows = 0, columns = 0, block = 0;
  ESPALIER_IR_FIELDS(array, rows, columns, block)
};

/// Work on whole arrays that needs none of the user's code. The runtime has it precompiled, so it never fuses.
struct LibraryCall {
  static constexpr Category category = Category::library;
  Id guard = always, needed = always; ///< These mean what they do for an `Operation`.
  std::variant<Sort, Nearest, DictionaryEncode, RemoteGather, RemoteScatter, RemoteTranspose> kind = Sort{};
  Id count = 0; ///< The number of elements in its first array.
  ESPALIER_IR_FIELDS(guard, needed, kind, count)

  [[nodiscard]] Code code() const;
  template <class Kind> [[nodiscard]] const Kind& as() const { return std::get<Kind>(kind); }
  template <class Kind> [[nodiscard]] Kind& as() { return std::get<Kind>(kind); }
};

/// The arrays that a library call takes, in the order of its kernel's inputs.
Ids arrays_of(const LibraryCall& call);

/// While `test` holds, replaces `state` by `next`. Its results are the fields of the last state.
struct Loop {
  static constexpr Category category = Category::loop;
  /// A kernel loop runs inside one kernel. A host loop is run by the Plan, and its steps may launch kernels.
  bool in_kernel = false;
  Id guard = always; ///< This means what it does for an `Operation`.
  Id enter = always; ///< Where it is false, the loop might never end, and does not start.
  Id test = 0;
  Ids init = {}, state = {}, next = {};
  ESPALIER_IR_FIELDS(in_kernel, guard, enter, test, init, state, next)

  [[nodiscard]] Code code() const { return in_kernel ? Code::kernel_loop : Code::host_loop; }
};

} // namespace espalier::detail::ir
