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
    std::int64_t& count = ((traits.outer_axes >> axis) & 1U) != 0 ? space.rows : space.length;
    count = product(count, extents[axis], extents);
    if (extents[axis] == too_many_positions)
      throw ShapeError("the rows of a nested operation have too many elements to count");
  }
  if (!traits.segmented) product(space.rows, space.length, extents);
  return space;
}

} // namespace espalier::detail
