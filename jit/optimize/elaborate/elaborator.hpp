// Translates a listing into a Program in which every check is explicit and every other instruction is total.
#pragma once

#include "ir/rows.hpp"
#include "optimize/elaborate/contexts.hpp"
#include "optimize/elaborate/faults.hpp"
#include "optimize/nesting/space.hpp"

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

/// A loop's entry, a field of its state, and an axis.
using StateAxis = std::tuple<std::uint32_t, std::size_t, std::size_t>;

class Elaborator {
public:
  /// Loops are assumed to keep their extents, except those in `changing`, to which this adds any that it finds.
  Elaborator(const Listing& listing, const Scopes& scopes, const Contexts& contexts, Program& program,
             std::vector<FailureSite>& sites, std::set<StateAxis>& changing);
  void run();

private:
  using Results = std::vector<Translated>;

  // elaborate.cpp: order, scalars, choices and plain arrays.
  [[nodiscard]] std::vector<std::uint32_t> dependencies(std::uint32_t entry) const;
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
  Id settle(std::uint32_t entry, const Ids& indices, Id value, const Fault& element_fault, Fault& array_fault);

  // elaborate_rows.cpp
  Translated part_of(const Translated& array, const Ids& indices, Id guard = Program::yes);
  Translated stacked(std::uint32_t entry, const Ids& indices, const Translated& row, Marks marks = {});
  Ids axes_of(const Translated& array, std::size_t count);
  Space space_of_rows(std::uint32_t entry, Fault& fault);
  Translated row(std::uint32_t entry);
  Translated choose_rows(std::uint32_t entry, Id condition, Translated a, Translated b);
  Translated even_rows(std::uint32_t entry);
  Translated concat(std::uint32_t entry);
  Translated offsets(std::uint32_t entry);
  Cuts checked_cuts(std::uint32_t entry, Id size, Fault& fault);
  Cuts trusted_cuts(std::uint32_t entry, Id size, Fault& shape_fault);
  Results split(std::uint32_t entry);

  // elaborate_keys.cpp
  Operation routine(std::uint32_t entry, Code code, const Ids& arrays, Id count);
  Results sort(std::uint32_t entry);
  Translated nearest(std::uint32_t entry);
  std::optional<Id> narrowed(Id position);
  Results classify(std::uint32_t entry);
  Results group(std::uint32_t entry);
  Ids for_all_groups(const Ids& extents);

  // elaborate_loops.cpp
  void open_loop(std::uint32_t entry);
  Results loop(std::uint32_t entry);
  void add_extents(std::uint32_t entry, std::size_t field, Loop& loop);

  // elaborate_reach.cpp
  Id is_reached(std::uint32_t loop);
  Id is_reached(std::uint32_t loop, const std::vector<Choice>& choices);
  Id in_some_call(Scope scope, Id condition, Id guard);
  Id takes_a_step(std::uint32_t loop);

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
  std::vector<Results> values_;
  std::unordered_map<std::uint32_t, Region> regions_;
  std::set<Ids> valid_shapes_; ///< Sorted extents.
};

} // namespace espalier::detail::ir
