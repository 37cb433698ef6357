// Translates a listing into a Program in which every check is explicit and every other instruction is total.
#pragma once

#include "ir/rows.hpp"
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
  Fault shape_fault = {}; ///< The part of an array's fault that its extents depend on. It makes them all 0.
  /// For rows of different shapes: the indices of the outer axes. `id` is then the row there, as a function of them.
  Ids outer = {};
  Fault rows_fault = {}; ///< The part of the fault that the rows' extents depend on.
};

/// Extents that are safe to allocate and to loop over.
struct CheckedShape {
  Ids extents;
  Fault fault;
  Id agrees = Program::yes; ///< Where it is false, they are safe only for the first of the arrays that they came from.
};

/// The variables of a function, made before its body is translated.
struct Region {
  CheckedShape shape;
  Ids indices;
  Ids state; ///< Of a loop: its fields, then the extents that change.
  Ids first; ///< The values that those start with.
};

/// Where a vector is cut into rows.
struct Cuts {
  Id offsets = 0, rows = 0;
  Id first = 0, total = 0; ///< The part of the vector that the offsets count in.
  bool is_certain = true;  ///< They rise from 0 to `total`, or else reading them raises.
};

/// The operands of a costly entry, emptied if no element chooses it.
struct Cutoff {
  Id is_kept = Program::yes;
  Fault deferral = {}; ///< Holds where the work is left out only on speculation.
  std::vector<std::pair<Reference, Translated>> operands = {};
  std::map<Id, Id> whole_extents = {}; ///< By the extents that stand in their places.
};

/// A loop's entry, a field of its state, and an axis.
using StateAxis = std::tuple<std::uint32_t, std::size_t, std::size_t>;

class Elaborator {
public:
  /// Loops are assumed to keep their extents, except those in `changing`, to which this adds any that it finds.
  Elaborator(const Listing& listing, const Scopes& scopes, const Contexts& contexts, Program& program,
             std::vector<FailureSite>& sites, std::set<StateAxis>& changing, Speculation speculation);
  void run();

private:
  using Results = std::vector<Translated>;

  // elaborate.cpp: order, scalars, choices and plain arrays.
  [[nodiscard]] std::vector<std::uint32_t> dependencies(std::uint32_t entry) const;
  void elaborate(std::uint32_t entry);
  Results translate(std::uint32_t entry);
  Translated input(std::uint32_t entry);
  Translated apply(std::uint32_t entry);
  Translated read(std::uint32_t entry);
  Translated check(std::uint32_t entry);
  Translated cond(std::uint32_t entry);
  Id choose(std::uint32_t entry, Id condition, Id if_true, Id if_false, bool is_whole);
  Translated reshape(std::uint32_t entry);
  Translated store(std::uint32_t entry);
  /// A kernel heeds the choices that skip whole arrays, its rows heed the others, and a loop heeds both.
  enum class Asking : std::uint8_t { kernel, rows, loop };
  Id condition_of(std::uint32_t entry, Asking asking);

  // elaborate_failures.cpp
  [[nodiscard]] bool runs_only_when_needed(std::uint32_t entry, const Ids& parts) const;
  std::optional<Fault> raised_in_kernel(std::uint32_t entry, const Fault& fault, const Ids& parts);
  bool raise_before_run(std::uint32_t entry, const Fault& fault);
  Id settle(std::uint32_t entry, const Ids& indices, Id value, const Fault& element_fault, Fault& array_fault);

  // elaborate_shapes.cpp
  Fault require(std::uint32_t entry, Id holds, const Fault& earlier, Reason reason, const Ids& details,
                const Ids& more = {});
  void learn_equalities(Id holds);
  [[nodiscard]] Ids canonical(Ids extents) const;
  [[nodiscard]] Ids shape_of(Id array) const { return canonical(program_.shape(array)); }
  /// The first extents of an array that may be nested.
  [[nodiscard]] Ids shape_of(const Translated& array, std::size_t rank) const;
  CheckedShape checked_shape(std::uint32_t entry, const Ids& extents, Fault fault);
  CheckedShape sanitized(const Ids& extents, const Fault& fault);
  CheckedShape common_shape(std::uint32_t entry, std::span<const Reference> arrays, std::size_t rank);

  // elaborate_operations.cpp
  void open(std::uint32_t entry);
  Results map(std::uint32_t entry);
  Results combine(std::uint32_t entry);
  Results filter(std::uint32_t entry);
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
  Translated even_rows(std::uint32_t entry);
  Translated concat(std::uint32_t entry);
  Translated offsets(std::uint32_t entry);
  Cuts checked_cuts(std::uint32_t entry, Id size, Fault& fault);
  Cuts trusted_cuts(std::uint32_t entry, Id size, Fault& shape_fault);
  Results split(std::uint32_t entry);

  // elaborate_keys.cpp
  Id add_call(std::uint32_t entry, decltype(LibraryCall::kind) kind, Id count);
  Results sort(std::uint32_t entry);
  Translated nearest(std::uint32_t entry);

  Results classify(std::uint32_t entry);
  Results group(std::uint32_t entry);
  Ids for_all_groups(const Ids& extents);

  // elaborate_loops.cpp
  void open_loop(std::uint32_t entry);
  Results loop(std::uint32_t entry);
  void add_extents(std::uint32_t entry, std::size_t field, Loop& loop);

  // elaborate_reach.cpp
  /// What is asked of the functions and steps around some choices, and inside `target`.
  struct Search {
    Scope target = top_scope;
    Id guard = Program::yes;               ///< Where it is false, the answer does not matter.
    std::optional<Id> size = std::nullopt; ///< A function with at least so many elements is taken to reach the entry.
  };
  Id is_reached(std::uint32_t entry, const Search& search);
  Id is_reached(const std::vector<Choice>& choices, const Search& search);
  Id in_some_call(Scope scope, Id condition, Id guard, std::optional<Id> size);
  [[nodiscard]] std::optional<Operation> count_of_filter(Scope scope) const;
  Id takes_a_step(std::uint32_t loop);

  // elaborate_cutoffs.cpp
  [[nodiscard]] bool is_only_chosen_inside(std::uint32_t entry) const;
  [[nodiscard]] bool is_worth_cutting(std::uint32_t entry, std::span<const Reference> arrays) const;
  Cutoff& cutoff_of(std::uint32_t entry);
  Id is_chosen(std::uint32_t entry, std::span<const Reference> arrays, Id size);
  Translated emptied(std::uint32_t entry, Translated array, Cutoff& cutoff);
  void swap_operands(Cutoff& cutoff);
  void restore_extents(std::uint32_t entry, const Cutoff& cutoff);

  const Translated& operator[](Reference value) const { return values_[value.entry][value.output]; }
  [[nodiscard]] Ids ids(std::span<const Reference> values) const;
  Fault fault_of(std::span<const Reference> values);
  Id guard(std::uint32_t entry) { return condition_of(entry, Asking::kernel); }
  /// Which elements of the functions around `entry` need it.
  Id needed(std::uint32_t entry) {
    return contexts_.is_host(scopes_[entry]) ? Program::yes : condition_of(entry, Asking::rows);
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
  bool prints_; ///< Then a run cannot be repeated once a kernel has started.
  std::vector<Results> values_;
  std::unordered_map<std::uint32_t, Region> regions_;
  std::set<Ids> valid_shapes_; ///< Sorted extents.
  std::unordered_map<std::uint32_t, Cutoff> cutoffs_;
  std::map<Id, Need> cut_extents_;                   ///< The reach that emptied each.
  std::map<std::tuple<Scope, Id, Id>, Id> searches_; ///< By the function, the condition and the guard.
  LoopReplacements merged_loops_;
};

} // namespace espalier::detail::ir
