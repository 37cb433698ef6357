// Translates a listing into a Program in which every check is explicit, and no other instruction can fail.
//
//   a[i]   becomes   the value `read(a, i, guard = inside(i, size))`, with a fault that is set where the guard is false
#pragma once

#include "ir/rows.hpp"
#include "node_parts.hpp"
#include "optimize/elaborate/contexts.hpp"
#include "optimize/elaborate/faults.hpp"
#include "optimize/elaborate/merge_scatters.hpp"
#include "optimize/nesting/space.hpp"

#include <map>
#include <set>

namespace espalier::detail::ir {

/// The translation of one value.
struct Translated {
  Id id = Program::no;
  Fault fault = {};
  Fault shape_fault = {}; ///< The part of an array's fault that its extents depend on. Where it is set, they are all 0.
  /// For a ragged array, these are the indices of the outer axes, and `id` is the row at those indices.
  Ids outer = {};
  Fault rows_fault = {}; ///< The part of the fault that the rows' extents depend on.
};

/// Extents that are safe to allocate and to loop over.
struct CheckedShape {
  Ids extents;
  Fault fault;
  /// Where this is false, the extents are safe only for the first of the arrays that they came from.
  Id agrees = Program::yes;
};

/// The variables of a function, made before its body is translated.
struct Region {
  CheckedShape shape;
  Ids indices;
  Ids state;                      ///< For a loop, the fields of its state, followed by the extents that change.
  Ids first;                      ///< The initial values of `state`.
  Id assumed_fault = Program::no; ///< For a loop, the flag of the faults that its step is translated without.
};

/// How a vector is split into rows.
struct RowOffsets {
  Id offsets = 0, rows = 0;
  Id first = 0, total = 0; ///< The start and the length of the part of the vector that the rows cover.
  /// Whether the offsets are known to rise from 0 to `total`, or to raise a failure when they are read.
  bool is_certain = true;
};

/// The operands of a costly entry, in a form that is empty if no element chooses it. See `elaborate_cutoffs.cpp`.
struct Cutoff {
  Id is_kept = Program::yes;
  Fault deferral = {}; ///< This fault is set where the work is left out only on speculation.
  std::vector<std::pair<Reference, Translated>> operands = {};
  std::map<Id, Id> whole_extents = {}; ///< Maps each extent that may be emptied to the original one.
};

/// Names one extent of a loop's state by the loop's entry, the field and the axis.
using StateAxis = std::tuple<std::uint32_t, std::size_t, std::size_t>;

class Elaborator {
public:
  /// Loops are assumed to keep their extents, except those in `changing`. If `run` finds others that change, it adds
  /// them there, and the translation must be repeated.
  Elaborator(const Listing& listing, const Scopes& scopes, const Contexts& contexts, Program& program,
             std::vector<FailureSite>& sites, std::set<StateAxis>& changing, Speculation speculation);
  void run();

private:
  using Results = std::vector<Translated>;

  // elaborate.cpp
  [[nodiscard]] std::vector<std::uint32_t> dependencies(std::uint32_t entry) const;
  void elaborate(std::uint32_t entry);
  Results translate(std::uint32_t entry);
  [[nodiscard]] std::optional<Ids> row_indices(std::uint32_t entry) const;
  Translated input(std::uint32_t entry);
  Translated apply(std::uint32_t entry);
  Translated read(std::uint32_t entry);
  Translated check(std::uint32_t entry);
  Translated cond(std::uint32_t entry);
  Id choose(std::uint32_t entry, Id condition, Id if_true, Id if_false, bool is_whole);
  Translated reshape(std::uint32_t entry);
  Translated store(std::uint32_t entry);
  void guard_view(std::uint32_t entry, Translated& array);
  /// What a condition is for. The guard of a kernel takes the choices that skip whole arrays, `needed` for its rows
  /// takes the other choices, and a loop takes both kinds.
  enum class ConditionFor : std::uint8_t { kernel, rows, loop };
  Id condition_of(std::uint32_t entry, ConditionFor purpose);

  // elaborate_failures.cpp
  [[nodiscard]] bool runs_only_when_needed(std::uint32_t entry, const Ids& parts) const;
  std::optional<Fault> raised_in_kernel(std::uint32_t entry, const Fault& fault, const Ids& parts);
  std::vector<std::pair<Reference, Translated>> assume_operands_succeed(std::uint32_t entry);
  bool raise_before_run(std::uint32_t entry, const Fault& fault);
  Id raise_or_carry(std::uint32_t entry, const Ids& indices, Id value, const Fault& element_fault, Fault& array_fault);

  // elaborate_shapes.cpp
  Fault require(std::uint32_t entry, Id holds, const Fault& earlier, Reason reason, const Ids& details,
                const Ids& more = {});
  void learn_equalities(Id holds);
  [[nodiscard]] Ids canonical(Ids extents) const { return program_.canonical(std::move(extents)); }
  [[nodiscard]] Ids shape_of(Id array) const { return canonical(program_.shape(array)); }
  /// The first `rank` extents of an array that may be nested.
  [[nodiscard]] Ids shape_of(const Translated& array, std::size_t rank) const;
  CheckedShape checked_shape(std::uint32_t entry, const Ids& extents, Fault fault);
  CheckedShape trusted_shape(const Ids& extents, const Fault& fault);
  CheckedShape sanitized(const Ids& extents, const Fault& fault);
  CheckedShape common_shape(std::uint32_t entry, References arrays, std::size_t rank);

  // elaborate_operations.cpp
  void open(std::uint32_t entry);
  Results map(std::uint32_t entry);
  Results combine(std::uint32_t entry);
  Results filter(std::uint32_t entry);
  Id is_target_inside(std::uint32_t entry, const Ids& shape);
  Results scatter(std::uint32_t entry);
  Results finish(std::uint32_t entry, Operation operation, const std::optional<Ids>& shape, Fault fault,
                 const Fault& shape_fault);

  // elaborate_rows.cpp
  Translated part_of(const Translated& array, const Ids& indices, Id guard = Program::yes);
  Translated stacked(std::uint32_t entry, const Ids& indices, const Translated& row, Generate options = {});
  Ids axes_of(const Translated& array, std::size_t count);
  Space space_of_rows(std::uint32_t entry, Fault& fault);
  Translated row(std::uint32_t entry);
  void store_long_extents(std::uint32_t entry, Translated& rows);
  Translated choose_rows(std::uint32_t entry, Id condition, Translated a, Translated b);
  Translated stack(std::uint32_t entry);
  Translated concat(std::uint32_t entry);
  Translated offsets(std::uint32_t entry);
  RowOffsets checked_offsets(std::uint32_t entry, Id size, Fault& fault);
  RowOffsets trusted_offsets(std::uint32_t entry, Id size, Fault& shape_fault);
  Results split(std::uint32_t entry);

  // elaborate_keys.cpp
  Id add_call(std::uint32_t entry, decltype(LibraryCall::kind) kind, Id count);
  Results sort(std::uint32_t entry);
  Translated nearest(std::uint32_t entry);

  Results dictionary_encode(std::uint32_t entry);
  Results group(std::uint32_t entry);
  Ids for_all_groups(const Ids& extents);

  // elaborate_loops.cpp
  [[nodiscard]] bool is_lone(std::uint32_t loop) const {
    return scopes_[loop] == top_scope && !contexts_.is_host(loop);
  }
  Id of_only_element(std::uint32_t entry, Id index, Id value);
  void open_loop(std::uint32_t entry);
  Results loop(std::uint32_t entry);
  void add_extents(std::uint32_t entry, std::size_t field, Loop& loop);

  // elaborate_reach.cpp
  /// The parameters of a search for an element that needs an entry. It covers the functions and steps inside `target`.
  struct Search {
    Scope target = top_scope;
    Id guard = Program::yes; ///< Where it is false, the answer does not matter.
    /// A function with at least this many elements is assumed to need the entry, without a search.
    std::optional<Id> size = std::nullopt;
  };
  Id is_reached(std::uint32_t entry, const Search& search);
  Id is_reached(const std::vector<Choice>& choices, const Search& search);
  Id in_some_call(Scope scope, Id condition, Id guard, std::optional<Id> size);
  [[nodiscard]] std::optional<Operation> count_of_filter(Scope scope) const;
  Id takes_a_step(std::uint32_t loop);

  // elaborate_cutoffs.cpp
  [[nodiscard]] bool is_only_chosen_inside(std::uint32_t entry) const;
  [[nodiscard]] bool is_worth_cutting(std::uint32_t entry, References arrays) const;
  Cutoff& cutoff_of(std::uint32_t entry);
  Id is_chosen(std::uint32_t entry, References arrays, Id size);
  Translated emptied(std::uint32_t entry, Translated array, Cutoff& cutoff);
  void swap_operands(Cutoff& cutoff);
  void restore_extents(std::uint32_t entry, const Cutoff& cutoff);

  const Translated& operator[](Reference value) const { return values_[value.entry][value.output]; }
  [[nodiscard]] Ids ids(References values) const;
  Fault fault_of(References values);
  Id guard(std::uint32_t entry) { return condition_of(entry, ConditionFor::kernel); }
  /// The condition that an element of the functions around `entry` needs it.
  Id needed(std::uint32_t entry) {
    return contexts_.is_host(scopes_[entry]) ? Program::yes : condition_of(entry, ConditionFor::rows);
  }
  Id add(std::uint32_t entry, const Operation& operation) {
    return builder_.add(needed_if(builder_, operation, needed(entry)));
  }
  Fault first_in(std::uint32_t entry, const Ids& indices, const Fault& fault) {
    return faults_.first_in(indices, fault, guard(entry), needed(entry));
  }

  const Listing& listing_;
  const Scopes& scopes_;
  const Contexts& contexts_;
  Program& program_;
  Builder builder_;
  Faults faults_;
  std::set<StateAxis>& changing_;
  Speculation speculation_;
  bool prints_; ///< Whether the program prints. If so, a run cannot be repeated once a kernel has started.
  std::vector<Results> values_;
  std::unordered_map<std::uint32_t, Region> regions_;
  std::set<Ids> valid_shapes_; ///< The shapes that are known to be valid, with their extents sorted.
  std::unordered_map<std::uint32_t, Cutoff> cutoffs_;
  std::map<Id, Need> cut_extents_; ///< For each extent that may be emptied, the reach that decides it.
  std::map<std::tuple<Scope, Id, Id>, Id> searches_; ///< Caches searches by their function, condition and guard.
  std::map<std::pair<int, Ids>, Space> row_spaces_;  ///< Caches `space_of_rows` inside functions.
  LoopReplacements merged_loops_;
};

} // namespace espalier::detail::ir
