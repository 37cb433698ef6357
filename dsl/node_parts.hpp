// Names the operands of each kind of graph node. A listing keeps them as one list, in the order that `Kind` describes.
#pragma once

#include "listing.hpp"

namespace espalier::detail {

using References = std::span<const Reference>;

/// The operand of a node that has only one.
inline Reference only_operand(const Listing& listing, std::uint32_t entry) { return listing.operands(entry).front(); }

struct CondParts {
  CondParts(const Listing& listing, std::uint32_t entry) : CondParts(listing.operands(entry)) {}

  Reference condition, if_true, if_false;

private:
  explicit CondParts(References all) : condition(all[0]), if_true(all[1]), if_false(all[2]) {}
};

/// A `check` gives `value`. Unless `condition` holds, it fails or prints with a message that shows `details`.
struct CheckParts {
  CheckParts(const Listing& listing, std::uint32_t entry) : CheckParts(listing.operands(entry)) {}

  Reference condition, value;
  References details;

private:
  explicit CheckParts(References all) : condition(all[0]), value(all[1]), details(all.subspan(2)) {}
};

/// The parts of a `read` or a `row`.
struct SubscriptParts {
  SubscriptParts(const Listing& listing, std::uint32_t entry)
      : array(listing.operands(entry).front()), indices(listing.operands(entry).subspan(1)) {}

  Reference array;
  References indices;
};

struct ReshapeParts {
  ReshapeParts(const Listing& listing, std::uint32_t entry)
      : array(listing.operands(entry).front()), extents(listing.operands(entry).subspan(1)) {}

  Reference array;
  References extents;
};

/// The parts of a `fold` or a `scan`. Each list has an entry for each field, but `init` may be empty.
struct FoldParts {
  FoldParts(const Listing& listing, std::uint32_t entry)
      : arrays(listing.operands(entry).first(listing.node(entry).outputs.size())),
        init(listing.operands(entry).subspan(arrays.size())) {}

  References arrays, init;
};

struct FilterParts {
  FilterParts(const Listing& listing, std::uint32_t entry)
      : mask(listing.operands(entry).front()), vectors(listing.operands(entry).subspan(1)) {}

  Reference mask;
  References vectors;
};

/// The values at the places that `ScatterParts` gives.
struct ScatterReferences {
  ScatterReferences(const Listing& listing, std::uint32_t entry)
      : ScatterReferences(ScatterParts(listing.node(entry)), listing.operands(entry), listing.body(entry)) {}

  References destinations;
  References extents; ///< The shape of the space of updates.
  Reference mask;
  References target, values;

private:
  ScatterReferences(const ScatterParts& parts, References operands, References body)
      : destinations(operands.first(parts.fields)), extents(operands.subspan(parts.fields)), mask(body.front()),
        target(body.subspan(1, parts.first_value - 1)), values(body.subspan(parts.first_value, parts.fields)) {}
};

struct LoopParts {
  LoopParts(const Listing& listing, std::uint32_t entry)
      : init(listing.operands(entry)), test(listing.body(entry).front()), next(listing.body(entry).subspan(1)) {}

  References init;
  Reference test;
  References next;
};

struct SplitParts {
  SplitParts(const Listing& listing, std::uint32_t entry)
      : offsets(listing.operands(entry).front()), vectors(listing.operands(entry).subspan(1)) {}

  Reference offsets;
  References vectors;
};

struct SortParts {
  SortParts(const Listing& listing, std::uint32_t entry)
      : keys(listing.operands(entry).front()), payload(listing.operands(entry).subspan(1)) {}

  Reference keys;
  References payload;
};

struct GroupParts {
  GroupParts(const Listing& listing, std::uint32_t entry) : GroupParts(listing.operands(entry)) {}

  Reference count;   ///< The number of groups.
  Reference numbers; ///< The vector that holds the number of each element's group.
  References vectors;
  References per_element; ///< `numbers` followed by `vectors`, which must all have the same length.

private:
  explicit GroupParts(References all)
      : count(all[0]), numbers(all[1]), vectors(all.subspan(2)), per_element(all.subspan(1)) {}
};

} // namespace espalier::detail
