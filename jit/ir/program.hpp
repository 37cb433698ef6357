// The optimizer's form of a program: typed instructions that refer to each other by number.
//
// Equal instructions are one instruction, and each comes after its operands. An instruction has no fixed place: it
// lives in the innermost region whose variables it uses, so invariant work is outside loops by construction. Every
// instruction but `Raise` is total.
#pragma once

#include "ir/instruction.hpp"
#include "ir/stable_vector.hpp"

#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

namespace espalier::detail::ir {

/// The entry of the listing whose array or function an instruction was made for. Only `explain` needs it.
using Origin = std::uint32_t;
using Origins = std::vector<Origin>;
inline constexpr Origin no_origin = ~Origin{0};

class Program {
public:
  /// The first two instructions are the constants `false` and `true`.
  static constexpr Id no = 0, yes = always;

  /// While an attribution lives, new instructions get its origin.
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
  /// Adds an instruction without simplifying it, or finds an equal one.
  Id intern(Instruction instruction);
  /// Like `intern`, for an instruction that the builder cannot simplify.
  Id intern_simplest(Instruction instruction);
  /// Finds an equal instruction that `intern_simplest` has been given. Most that a pass rebuilds are such.
  [[nodiscard]] std::optional<Id> find_simplest(const Instruction& instruction) const;
  // The next three are for a finished kernel, whose ids must not change. Nothing may be interned after they are used.
  void append(Instruction instruction);
  /// Whether the instruction has the fields of its kind, and its operands exist.
  [[nodiscard]] bool can_append(const Instruction& instruction) const;
  void make_constant(Id parameter, Bits value);

  /// The variables that `id` uses and does not bind, sorted by id.
  [[nodiscard]] const Ids& free_variables(Id id) const { return sets_[entries_[id].free].members; }
  [[nodiscard]] bool uses(Id id, Id variable) const;
  [[nodiscard]] bool uses_any(Id id, std::span<const Id> variables) const;
  [[nodiscard]] bool uses_all(Id id, std::span<const Id> variables) const;
  /// Whether `id` uses no variables but these and those of host loops.
  [[nodiscard]] bool varies_only_with(Id id, std::span<const Id> variables) const;
  /// Whether `id` differs between the positions of some kernel, so that the Plan cannot compute it.
  [[nodiscard]] bool varies(Id id) const { return sets_[entries_[id].free].varies; }
  /// Whether `id` is or depends on an operation or a loop.
  [[nodiscard]] bool needs_work(Id id) const { return entries_[id].needs_work; }
  /// Whether the Plan can compute `id` before it runs any kernel or loop.
  [[nodiscard]] bool is_early(Id id) const { return !needs_work(id) && free_variables(id).empty(); }
  /// Whether `id` is or depends on a `Raise`.
  [[nodiscard]] bool may_raise(Id id) const { return entries_[id].may_raise; }
  /// Like `may_raise`, but it ignores what other kernels do, and each `Raise` that only prints.
  [[nodiscard]] bool raises_itself(Id id) const { return entries_[id].raises_itself; }
  /// Whether `id` is or depends on a `Raise` that prints, not counting what other kernels do.
  [[nodiscard]] bool prints_itself(Id id) const { return entries_[id].prints_itself; }
  /// Whether `id` is or depends on a kernel loop, or on a `RowOf`, which is a search, outside any extracted kernel.
  [[nodiscard]] bool holds_kernel_loop(Id id) const { return entries_[id].holds_kernel_loop; }

  [[nodiscard]] Origin origin_of(Id id) const { return entries_[id].origin; }
  [[nodiscard]] std::optional<Bits> constant_value(Id id) const;
  /// The shape of a scalar is empty.
  [[nodiscard]] Ids shape(Id array) const;
  [[nodiscard]] Id extent_of(Id index) const { return (*this)[index].as<Index>().extent; }
  [[nodiscard]] Ids extents(std::span<const Id> indices) const;
  /// Replaces each extent by the one that stands for all that `checks` prove equal to it.
  [[nodiscard]] Ids canonical(Ids extents) const;
  /// The instruction that `id` is a result of, if it is one.
  [[nodiscard]] std::optional<Id> source_of(Id id) const;
  /// Like the above, but only if that instruction has this code.
  [[nodiscard]] std::optional<Id> source_of(Id id, Code code) const;

  /// A number for the variables of one new region. An inner region gets a higher one than those around it.
  Bits new_region() { return ++regions_ << 32U; }
  // These three take an `Index` or a `Variable`.
  [[nodiscard]] Bits number_of(Id variable) const;
  [[nodiscard]] Bits region_of(Id variable) const { return number_of(variable) >> 32U; }
  [[nodiscard]] bool is_host(Id variable) const;

  /// The values that passes start from: the faults, then the results.
  [[nodiscard]] Ids roots() const { return join(faults, results); }

  Ids checks; ///< The checks that need no kernel. They run before anything else.
  Ids faults; ///< For each result, a value that raises its fault if it has one.
  Ids results;
  /// Maps an extent to another that `checks` prove equal.
  std::unordered_map<Id, Id> equal_extents;

private:
  struct Entry {
    Instruction instruction;
    std::uint32_t free = 0;
    std::uint32_t hash = 0;
    Origin origin = no_origin;
    bool needs_work = false, may_raise = false, raises_itself = false, prints_itself = false, holds_kernel_loop = false;
    bool is_simplest = false;
  };
  struct Set {
    Ids members;
    bool varies = false;
  };

  struct SetHash {
    std::size_t operator()(const Ids& members) const;
  };

  /// Where the table has an equal instruction, or else room for it.
  [[nodiscard]] std::size_t place_of(const Instruction& instruction, std::uint32_t hash) const;
  void derive_facts(Id id);
  /// The members must be sorted and distinct.
  std::uint32_t intern_set(Ids members);
  std::uint32_t union_of(std::uint32_t a, std::uint32_t b);
  void grow_table();

  StableVector<Entry> entries_;
  std::vector<Id> table_; ///< A hash table of the entries, with open addressing.
  StableVector<Set> sets_;
  std::unordered_map<Ids, std::uint32_t, SetHash> set_numbers_;
  Bits regions_ = 0;
  mutable Origin origin_ = no_origin;
};

} // namespace espalier::detail::ir
