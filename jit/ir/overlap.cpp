#include "ir/overlap.hpp"

#include "ir/access_map.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

/// Whether two indices of one axis differ for all pairs of positions. One stays put, and the other is a constant
/// distance away, or starts so and moves further away.
bool never_meet(const AffineIndex& written, const AffineIndex& read) {
  const auto is_fixed = [](const AffineIndex& index) {
    return index.is_affine() && std::ranges::all_of(index.strides, &Polynomial::empty);
  };
  const std::int64_t distance = constant_of(add_scaled(written.offset, read.offset, -1)).value_or(0);
  if (!is_fixed(read) || distance == 0) return false;
  const std::optional<std::size_t> axis = written.only_axis();
  return is_fixed(written) || (axis && written.constant_stride(*axis) == (distance > 0 ? 1 : -1));
}

} // namespace

bool updates_each_once(const Program& program, const Operation& scatter) {
  if (!scatter.combiner().combined.empty()) return false;
  std::uint64_t axes = 0;
  for (const AffineIndex& index : access_map(program, positions_of(scatter), scatter.indices)) {
    if (!index.is_affine()) return false;
    const std::optional<std::size_t> axis = index.only_axis();
    if (axis && index.constant_stride(*axis)) axes |= std::uint64_t{1} << *axis;
  }
  return std::cmp_equal(std::popcount(axes), scatter.indices.size());
}

bool is_unharmed(const Program& program, const Operation& scatter, const Read& read) {
  const auto is_of_space = [&](Id index) { return program.varies_only_with(index, scatter.indices); };
  if (std::ranges::count(arrays_of(scatter), read.array) == 0 || !updates_each_once(program, scatter)) return false;
  const AccessMap written = access_map(program, positions_of(scatter), scatter.indices);
  const AccessMap taken = access_map(program, read.indices, scatter.indices);
  for (std::size_t axis = 0; axis < written.size(); ++axis) {
    if (is_of_space(read.indices[axis]) && never_meet(written[axis], taken[axis])) return true;
  }
  return written == taken;
}

} // namespace espalier::detail::ir
