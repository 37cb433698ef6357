// Gets the earlier versions of an array that a loop's step updates in place, by writing back what it overwrote.
#pragma once

#include "derivatives/guard.hpp"
#include "derivatives/spaces.hpp"

namespace espalier::detail::derivatives {

/// A variable, and the value of the primal step that it stands for. A tape holds that value.
struct Record {
  Value variable, value;
};

/// Whether `last` is `first` after updates of single elements, rows or other parts. If so, `versions` gets each array
/// on the way.
bool is_updated_version(const Value& first, const Value& last, ValueSet& versions);

struct Undo {
  /// A version that the array has on every path through the step.
  struct Version {
    Value array;
    Value variable; ///< Stands for it.
    Value restored; ///< Equals it. It is made from the next version, from `overwritten`, and from the step's values.
  };

  std::vector<Version> versions; ///< From the last, which is restored from nothing, back to the first.
  std::vector<Record> overwritten;
  bool writes_rows = false;
};

/// For two arrays of which `is_updated_version` holds. It gives nothing if a condition guards an inner loop, or
/// if an inner loop has not been undone by its own reverse.
std::optional<Undo> undo_of(Context& context, const Value& first, const Value& last);

/// The extents of the updates of a scatter.
Fields space_of(Context& context, const Node& scatter);
/// The array with other elements where a scatter writes under a guard. `element_of` takes the indices of the update.
/// `may_repeat` must be set unless the scatter is known to write each element at most once.
Value rewritten(Context& context, const Node& scatter, const Guard& guard, const Value& array,
                const std::function<Value(const Fields&)>& element_of, bool may_repeat);

} // namespace espalier::detail::derivatives
