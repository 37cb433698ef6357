#include "kernel_space.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

namespace espalier::detail {
namespace {

std::int64_t product(std::int64_t a, std::int64_t b, std::span<const std::int64_t> extents) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result)) {
    throw ShapeError(fmt::format("a nested operation spans the shape [{}], which has too many elements to count",
                                 fmt::join(extents, ", ")));
  }
  return result;
}

} // namespace

Space space_of(const KernelTraits& traits, std::span<const std::int64_t> extents) {
  Space space;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    std::int64_t& count = is_outer_axis(traits, axis) ? space.rows : space.length;
    count = product(count, extents[axis], extents);
    if (extents[axis] == too_many_positions)
      throw ShapeError("the rows of a nested operation have too many elements to count");
  }
  if (!traits.is<form::SegmentedFold>()) product(space.rows, space.length, extents);
  return space;
}

LaunchRange whole_range(const KernelTraits& traits, std::span<const std::int64_t> extents) {
  return {.first_axis = {0, extents.empty() ? 1 : extents[0]},
          .elements = {0, traits.is<form::SegmentedFold>() ? extents[1] : 0}};
}

Box box_of(const KernelTraits& traits, std::span<const std::int64_t> extents, const LaunchRange& range) {
  if (traits.is<form::SegmentedFold>()) return {.rows = range.first_axis, .inner = range.elements};
  const Space space = space_of(traits, extents);
  Box box{.rows = {0, space.rows}, .inner = {0, space.length}};
  if (extents.empty() || range.first_axis.size() == extents[0]) return box;
  Range& cut = begins_outer(traits) ? box.rows : box.inner;
  cut = range.first_axis.times(cut.end / extents[0]);
  return box;
}

} // namespace espalier::detail
