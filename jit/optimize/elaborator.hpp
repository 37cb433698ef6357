// Translates a listing into a Program in which every check is explicit and every other instruction is total.
#pragma once

#include "optimize/contexts.hpp"
#include "optimize/faults.hpp"

#include <set>

namespace espalier::detail::ir {

/// The translation of one value.
struct Translated {
  Id id = Program::no;
  Fault fault = {};
  Fault shape_fault = {}; ///< The part of an array's fault that its extents depend on. It makes them all 0.
};

/// Extents that are safe to allocate and to loop over.
struct CheckedShape {
  Ids extents;
  Fault fault;
};

/// The variables of a function, made before its body is translated.
struct Region {
  CheckedShape shape;
  Ids indices;
  Ids state; ///< Of a loop: its fields, then the extents that change.
  Ids first; ///< The values that those start with.
};

/// A loop's entry, a field of its state, and an axis. A field beyond the last says that the loop must keep its shapes.
using StateAxis = std::tuple<std::uint32_t, std::size_t, std::size_t>;

class Elaborator {
public:
  /// Loops are assumed to keep their extents, except those in `changing`, to which this adds any that it finds.
  Elaborator(const Listing& listing, const Scopes& scopes, const Contexts& contexts, Program& program,
             std::vector<FailureSite>& sites, std::set<StateAxis>& changing);
  void run();

private:
  using Results = std::vector<Translated>;

  // elaborate.cpp: order, scalars and shapes.
  [[nodiscard]] std::vector<std::uint32_t> dependencies(std::uint32_t entry) const;
  Results translate(std::uint32_t entry);
  Translated input(std::uint32_t entry);
  Translated apply(std::uint32_t entry);
  Translated read(std::uint32_t entry);
  Translated check(std::uint32_t entry);
  Translated cond(std::uint32_t entry);
  Translated reshape(std::uint32_t entry);
  Translated store(std::uint32_t entry);
  Id condition_of(std::uint32_t entry, bool for_loop);
  Fault require(std::uint32_t entry, Id holds, const Fault& earlier, Reason reason, const Ids& details,
                const Ids& more = {});
  void learn_equalities(Id holds);
  [[nodiscard]] Ids canonical(Ids extents) const;
  [[nodiscard]] Ids shape_of(Id array) const { return canonical(program_.shape(array)); }
  CheckedShape checked_shape(std::uint32_t entry, const Ids& extents, Fault fault);
  CheckedShape sanitized(const Ids& extents, const Fault& fault);
  CheckedShape common_shape(std::uint32_t entry, std::span<const Reference> arrays, std::size_t rank);

  // elaborate_operations.cpp
  void open(std::uint32_t entry);
  Results stack(std::uint32_t entry);
  Results combine(std::uint32_t entry);
  Results filter(std::uint32_t entry);
  Results scatter(std::uint32_t entry);
  Results finish(std::uint32_t entry, Operation operation, const std::optional<Ids>& shape, Fault fault,
                 const Fault& shape_fault);
  Id settle(std::uint32_t entry, const Ids& indices, Id value, const Fault& element_fault, Fault& array_fault);

  // elaborate_loops.cpp
  void open_loop(std::uint32_t entry);
  Results loop(std::uint32_t entry);
  Id next_array(std::uint32_t entry, std::size_t field, Loop& loop, Fault& fault);
  [[nodiscard]] bool may_change_shape(std::uint32_t entry) const;
  Ids final_scalars(std::uint32_t entry, const Loop& loop, Id whole);

  // elaborate_reach.cpp
  Id is_reached(std::uint32_t loop);
  Id is_reached(std::uint32_t loop, const std::vector<Choice>& choices);
  Id in_some_call(Scope scope, Id condition, Id guard);
  Id takes_a_step(std::uint32_t loop);

  const Translated& operator[](Reference value) const { return values_[value.entry][value.output]; }
  [[nodiscard]] Ids ids(std::span<const Reference> values) const;
  Fault fault_of(std::span<const Reference> values);
  Id guard(std::uint32_t entry) { return condition_of(entry, false); }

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

/// Writes a choice between scatters into one array as scatters that may do nothing, which need no copy of it.
std::optional<Id> merge_scatters(Builder& builder, Id condition, Id if_true, Id if_false, Id guard);

} // namespace espalier::detail::ir
