#include "distribute/motion.hpp"

#include "ir/access_map.hpp"

#include <algorithm>
#include <cmath>

namespace espalier::detail::ir {
namespace {

constexpr int deepest_motion = 12;
constexpr double widest_window_step = 16;
constexpr double unknown_stride = 1e18;

Motion motion_within(const Program& program, Id value, Id index, int depth);

/// Clamping, wrapping and dividing by an invariant all map a range of values to a range.
Motion motion_of_factor(const Program& program, Id factor, Id index, int depth) {
  const Instruction& instruction = program[factor];
  if (instruction.is<Index>()) return factor == index ? Motion::follows : Motion::apart;
  if (depth == 0) return Motion::far;
  const auto of = [&](Id side) { return motion_within(program, side, index, depth - 1); };
  const auto of_either = [&](Id a, Id b) {
    if (!program.varies(a) || !program.varies(b)) return of(program.varies(a) ? a : b);
    const Motion first = of(a);
    return first == of(b) ? first : Motion::far;
  };
  if (const std::optional<Select> choice = instruction.select()) return of_either(choice->if_true, choice->if_false);
  const std::optional<Binary> binary = instruction.binary();
  if (binary && is_one_of(binary->op, Op::min, Op::max)) return of_either(binary->left, binary->right);
  const bool scales = binary && is_one_of(binary->op, Op::wrap, Op::mirror, Op::divide, Op::shift_right);
  return scales && !program.varies(binary->right) ? of(binary->left) : Motion::far;
}

// Each varying factor counts as an axis of its own. A stride that is not a constant counts as long, so `i * w + j`
// follows `i`, and `i + j * w` does not.
Motion motion_within(const Program& program, Id value, Id index, int depth) {
  const Polynomial terms = expand(program, value);
  const Ids axes = factors_of(terms, [&](Id factor) { return program.varies(factor); });
  if (axes.size() > most_affine_axes) return Motion::far;
  const AffineIndex affine =
      affine_index(terms, axes, [&](Id factor, std::size_t axis) { return factor == axes[axis]; });
  if (!affine.is_affine()) return Motion::far;
  std::optional<double> leading_stride;
  double other_stride = 0;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const Motion motion = motion_of_factor(program, axes[axis], index, depth);
    if (motion == Motion::far || (motion == Motion::follows && leading_stride)) return Motion::far;
    const std::optional<std::int64_t> constant = affine.constant_stride(axis);
    const double stride = constant ? std::abs(static_cast<double>(*constant)) : unknown_stride;
    if (motion == Motion::follows) {
      leading_stride = stride;
    } else {
      other_stride = std::max(other_stride, stride);
    }
  }
  if (!leading_stride) return Motion::apart;
  return other_stride > widest_window_step * *leading_stride ? Motion::far : Motion::follows;
}

} // namespace

Motion motion_of(const Program& program, Id value, Id index) {
  return motion_within(program, value, index, deepest_motion);
}

} // namespace espalier::detail::ir
