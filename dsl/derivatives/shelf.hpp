// Arrays that hold some values of a loop's step, with a slot for each of several steps.
#pragma once

#include "derivatives/spaces.hpp"

namespace espalier::detail::derivatives {

/// Describes such arrays. They are part of a loop's state, so each function here takes and gives their fields.
class Shelf {
public:
  struct Item {
    Value value;      ///< A scalar or a flat array of the step.
    Fields capacity;  ///< Its largest extents.
    bool varies;      ///< Whether its extents may change, and so are stored too.
    Fields room = {}; ///< The shape of its slots.
  };

  /// Sets the room of each item, once all capacities are known.
  void lay_out(Context& context);

  [[nodiscard]] Fields values() const;
  /// The size of one slot.
  [[nodiscard]] Scalar bytes() const;
  [[nodiscard]] Fields allocated(const Value& slots, Site site) const;
  [[nodiscard]] Fields written(Context& context, const Fields& arrays, const Scalar& slot, const Fields& given) const;
  /// A slot that does not exist gives unspecified elements.
  [[nodiscard]] Fields read(Context& context, const Fields& arrays, const Scalar& slot) const;

  std::vector<Item> items;
};

/// Gives one shape, which holds each of them, to the shapes of one rank for which `are_alike` holds, so that their
/// writes can share a scatter. That function takes two positions.
std::vector<Fields> shared_shapes(Facts& facts, std::vector<Fields> shapes,
                                  const std::function<bool(std::size_t, std::size_t)>& are_alike);

/// A write to one slot of an array.
struct SlotWrite {
  Value array;
  OpenAxes axes;
  Value element; ///< What is written at the indices of `axes`.
};

/// The arrays after their writes, none of which happens if there is no such slot. Writes of one shape share a scatter.
Fields written_together(Context& context, const std::vector<SlotWrite>& writes, const Scalar& slot);

} // namespace espalier::detail::derivatives
