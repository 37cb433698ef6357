// The optimizer's form of a program: typed instructions that refer to each other by number.
//
// Equal instructions are one instruction, and each comes after its operands. An instruction has no fixed place: it
// lives in the innermost region whose variables it uses, so invariant work is outside loops by construction. Every
// instruction but `raise` is total.
#pragma once

#include <espalier/detail/scalar.hpp>

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

namespace espalier::detail::ir {

using Id = std::uint32_t;
using Ids = std::vector<Id>;

/// The entry of the listing whose array or function an instruction was made for. It serves only to explain.
using Origin = std::uint32_t;
using Origins = std::vector<Origin>;
inline constexpr Origin no_origin = ~Origin{0};

enum class Code : std::uint8_t {
  constant,
  literal,   ///< A scalar slot that may become a constant. Passes treat it as unknown until it is bound.
  parameter, ///< A scalar slot.
  input,     ///< A buffer slot. Operands: the extents.
  index,     ///< A variable in [0, operand).
  variable,  ///< Operands: the extents, if it is an array.
  apply,
  read,    ///< Operands: the array, a guard, the indices. Where the guard is false, any value will do.
  load,    ///< Operands: the array, a guard, a position in memory.
  raise,   ///< Operands: a flag, the value to give if it is false, a site, its details.
  length,  ///< Of a row. Operands: reads of its two offsets, and the last offset.
  place,   ///< A position among all rows' elements. Operands: a read of a row's offset, an index within that row.
  segment, ///< The row that holds a position. Operands: the offsets, a guard, the number of rows, the position.
  get,     ///< One result of an operation, loop or kernel. Operands: that, then the extents.
  pick,    ///< Operands: a condition, two arrays, the extents.
  reshape, ///< Operands: the array, the extents.
  window,  ///< A part of a vector. Operands: that, the part's start, its extent.
  // See `Operation`.
  generate,
  fold,
  scan,
  filter,
  scatter,
  sort,    ///< Of `destination`: keys, and any payload. `target`: their count, the keys' bits. `bounds`: rows, offsets.
  nearest, ///< Of `destination`, whose count is `target`: where the nearest smaller key is.
  classify, ///< Of `destination`, whose count is `target`. Gives each key's number, each number's position, their
            ///< count.
  fetch, ///< See `Form` for these three. Their arrays are `destination`; `target` has their count, then their scalars.
  route,
  turn,
  // See `Loop`.
  loop,     ///< Run by the Plan, so it may launch kernels.
  sequence, ///< Run inside one kernel.
  // Before flattening. They put off a substitution that would repeat work.
  lambda, ///< Operands: a scalar, and the indices that it is a function of.
  at,     ///< Operands: a `lambda`, a guard, a value for each index.
  // After fusion.
  cluster, ///< Operands: the operations that share a kernel.
  partial, ///< The value of a scan or fold of the same kernel. Operand: the position.
  kernel,  ///< Operands: the kernel's arguments.
};

/// What is stated about an instruction when it is made.
struct Marks {
  bool host : 1 = false; ///< A variable of a loop that the Plan runs.
  bool non_negative : 1 = false;
  bool commutative : 1 = false;
  bool from_right : 1 = false;
  bool stored : 1 = false;      ///< A `generate` that is never inlined.
  bool view : 1 = false;        ///< A `generate` that is not a node of the user's graph, and is always inlined.
  bool lifted : 1 = false;      ///< An operation from inside an element function.
  bool finds_fault : 1 = false; ///< A fold whose first field says whether an element failed, or a loop's fault.
  bool in_place : 1 = false;    ///< A scatter into loop state, or an update within a `sequence`.
  bool member : 1 = false;      ///< An operation of a cluster.
  bool unravels : 1 = false;    ///< A division that turns a position into indices.
  bool packs : 1 = false;       ///< A `generate` that lays rows end to end.
  bool checks : 1 = false;      ///< A `generate` of offsets, each of which checks its row.
  bool positions : 1 = false;   ///< A sort whose payload is where each key was.
  bool or_equal : 1 = false;    ///< A `nearest` for which an equal key will do.
  bool narrow : 1 = false;      ///< A `nearest` that stores only 32 bits of each position.
  bool groups : 1 = false;      ///< The sort that builds groups, or the scatter that counts their members.

  bool prints : 1 = false; ///< A `raise` that only prints its details, and goes on.
  bool sweeps : 1 = false; ///< The state of a loop that visits each point of a grid. See `Node::sweeps`.
  bool operator==(const Marks&) const = default;
};

inline constexpr int no_rank = -1;

struct Instruction {
  Code code = Code::constant;
  Op op = Op::add;
  Type type = Type::boolean;
  int rank = no_rank; ///< Of an array value.
  Marks marks = {};
  Bits number = 0;
  Ids operands = {};
  std::vector<std::uint32_t> groups = {}; ///< The lengths of the lists that the operands are made of.
  bool operator==(const Instruction&) const = default;
};

inline bool is(const Instruction& instruction, Op op) {
  return instruction.code == Code::apply && instruction.op == op;
}

/// Work at each position of a space, with `elements` as functions of `indices`.
struct Operation {
  Code code = Code::generate;
  Marks marks = {};
  std::uint64_t outer_axes = 0; ///< The axes that a fold keeps, or that a scan does not run along.
  Id guard = 0;                 ///< Where it is false, nothing needs the result. It is the same for all positions.
  Id keep = 1;                  ///< Where it is false, a position takes no part.
  Id needed = 1;                ///< Where it is false, the element of the function around it does not need the result.
  Ids indices = {}, elements = {};
  Ids init = {}; ///< Makes a scan exclusive.
  /// The operator. A stage of a tile or a sweep has none, and its `left` stands for the arrays that the kernel writes.
  Ids left = {}, right = {}, combined = {};
  Ids destination = {}, target = {};
  /// Of a fold over rows of any lengths, whose indices are a row and a `place`: where that row begins and ends.
  Ids bounds = {};
  Ids prefix = {}; ///< Of a scan that ranks share: what a rank starts from, unless it has the first position.

  [[nodiscard]] bool is_outer(std::size_t axis) const { return ((outer_axes >> axis) & 1U) != 0; }
  [[nodiscard]] Ids outer_indices() const;
  [[nodiscard]] Ids inner_indices() const;
};

struct Loop {
  Code code = Code::loop;
  Id guard = 0; ///< As an operation's.
  Id enter = 0; ///< Where it is false, the loop might never end, and does not start.
  Id test = 0;
  Ids init = {}, state = {}, next = {};
  /// A `sequence` with these runs at each position, on that position's parts of its arrays. Its scalars become arrays.
  Ids indices = {}, extents = {};
};

constexpr bool is_operation(Code code) { return code >= Code::generate && code <= Code::turn; }
/// Works on whole arrays, and is never fused.
constexpr bool is_routine(Code code) { return code >= Code::sort && code <= Code::turn; }
constexpr bool is_loop(Code code) { return code == Code::loop || code == Code::sequence; }

Instruction encode(const Operation& operation);
Instruction encode(const Loop& loop);
Operation operation_of(const Instruction& instruction);
Loop loop_of(const Instruction& instruction);
/// What an operation computes at each position, not counting its operator.
Ids body_of(const Operation& operation);
/// The variables that an instruction gives values to.
Ids bound_by(const Instruction& instruction);

Ids join(Ids first, std::span<const Id> second);

class Program {
public:
  /// The first two instructions.
  static constexpr Id no = 0, yes = 1;

  /// While one lives, new instructions get its origin.
  class Attribution {
  public:
    Attribution(const Program& program, Origin origin) : program_(program), outer_(program.origin_) {
      if (origin != no_origin) program.origin_ = origin;
    }
    Attribution(const Attribution&) = delete;
    Attribution& operator=(const Attribution&) = delete;
    ~Attribution() { program_.origin_ = outer_; }

  private:
    const Program& program_;
    Origin outer_;
  };

  Program();

  const Instruction& operator[](Id id) const { return entries_[id].instruction; }
  [[nodiscard]] Id size() const { return static_cast<Id>(entries_.size()); }
  /// Adds an instruction as it is, or finds its equal.
  Id intern(Instruction instruction);
  // For a finished kernel, whose numbers must stay as they are. Nothing may be interned afterward.
  void append(Instruction instruction);
  /// Whether its operands exist, and are as many as its lists say.
  [[nodiscard]] bool can_append(const Instruction& instruction) const;
  void make_constant(Id parameter, Bits value);

  /// The variables that `id` uses and does not bind, in order.
  [[nodiscard]] const Ids& free_variables(Id id) const { return sets_[entries_[id].free].members; }
  [[nodiscard]] bool uses(Id id, Id variable) const;
  [[nodiscard]] bool uses_any(Id id, std::span<const Id> variables) const;
  [[nodiscard]] bool uses_all(Id id, std::span<const Id> variables) const;
  /// Whether it uses none but these and the Plan's own.
  [[nodiscard]] bool varies_only_with(Id id, std::span<const Id> variables) const;
  /// Whether `id` differs between the positions of some kernel, so that the Plan cannot compute it.
  [[nodiscard]] bool varies(Id id) const { return sets_[entries_[id].free].varies; }
  /// Whether `id` is or depends on an operation or a loop.
  [[nodiscard]] bool needs_work(Id id) const { return entries_[id].needs_work; }
  /// Whether the Plan can compute `id` before it runs any kernel or loop.
  [[nodiscard]] bool is_early(Id id) const { return !needs_work(id) && free_variables(id).empty(); }
  /// Whether `id` is or depends on a `raise`.
  [[nodiscard]] bool may_raise(Id id) const { return entries_[id].may_raise; }
  /// The same, not counting what other kernels do, nor what only prints.
  [[nodiscard]] bool raises_itself(Id id) const { return entries_[id].raises_itself; }
  /// Whether `id` is or depends on a `raise` that prints, not counting what other kernels do.
  [[nodiscard]] bool prints_itself(Id id) const { return entries_[id].prints_itself; }
  /// Whether `id` is or depends on a `sequence` or a `segment` that is not yet part of a kernel.
  [[nodiscard]] bool holds_sequence(Id id) const { return entries_[id].holds_sequence; }

  [[nodiscard]] Origin origin_of(Id id) const { return entries_[id].origin; }
  [[nodiscard]] std::optional<Bits> constant_value(Id id) const;
  [[nodiscard]] Ids shape(Id array) const;
  [[nodiscard]] Ids extents(std::span<const Id> indices) const;

  /// A number for the variables of one new region. An inner region gets a higher one than those around it.
  Bits new_region() { return ++regions_ << 32U; }
  [[nodiscard]] Bits region_of(Id variable) const { return (*this)[variable].number >> 32U; }

  /// What passes start from: the faults, then the results.
  [[nodiscard]] Ids roots() const { return join(faults, results); }

  Ids checks; ///< Raised before anything else. They need no kernel.
  Ids faults; ///< Raised if a result has failed.
  Ids results;
  /// Maps an extent to another that `checks` prove equal.
  std::unordered_map<Id, Id> equal_extents;

private:
  struct Entry {
    Instruction instruction;
    std::uint32_t free = 0;
    std::uint32_t hash = 0;
    Origin origin = no_origin;
    bool needs_work = false, may_raise = false, raises_itself = false, prints_itself = false, holds_sequence = false;
  };
  struct Set {
    Ids members;
    bool varies = false;
  };

  void derive_facts(Id id);
  std::uint32_t intern_set(Ids members);
  void grow_table();

  std::deque<Entry> entries_;
  std::vector<Id> table_; ///< Open addressing, by `hash`.
  std::deque<Set> sets_;
  std::map<Ids, std::uint32_t> set_numbers_;
  Bits regions_ = 0;
  mutable Origin origin_ = no_origin;
};

} // namespace espalier::detail::ir
