#include "ir/reuse.hpp"

#include "ir/access_map.hpp"
#include "ir/halo.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

constexpr int deepest_irregular_index = 4;

/// Whether an index is made of the space's own by steps that lose none of them. Beyond sums and products, those are
/// wrapping around and unraveling a position. With `may_clamp`, a clamp between fixed bounds passes too.
bool keeps_indices_apart(const Program& program, const AffineIndex& index, const Ids& space, bool may_clamp,
                         int depth) {
  const auto is_harmless = [&](Id factor) {
    if (!program.varies(factor) || std::ranges::count(space, factor) > 0) return true;
    const Instruction& step = program[factor];
    const std::optional<Binary> pair = step.binary();
    const bool clamps = may_clamp && is_one_of(step.op(), Op::min, Op::max) &&
                        program.varies(pair->left) != program.varies(pair->right);
    if (depth == 0 || (!clamps && !step.is(Op::wrap) && !unravels(step))) return false;
    const Id moved = clamps && program.varies(pair->right) ? pair->right : pair->left;
    return keeps_indices_apart(program, affine_index(program, moved, space), space, may_clamp, depth - 1);
  };
  const auto are_harmless = [&](const Polynomial& terms) {
    return std::ranges::all_of(terms, [&](const auto& term) { return std::ranges::all_of(term.first, is_harmless); });
  };
  return are_harmless(index.offset) && are_harmless(index.rest) && std::ranges::all_of(index.strides, are_harmless);
}

/// Whether several axes step through the same elements, as in `v[i + j]`. A position such as `i * w + j` is no window.
bool is_window(const AffineIndex& index) {
  const auto is_unit = [](const Polynomial& stride) { return is_one_of(constant_of(stride).value_or(0), -1, 1); };
  return std::ranges::count_if(index.strides, is_unit) > 1;
}

} // namespace

bool reads_each_once(const Program& program, Id read, const Ids& space) {
  const Ids at = program[read].as<Read>().indices;
  if (at == space || halo_of(program, read, space)) return true;
  const AccessMap map = access_map(program, at, space);
  // A clamp repeats some elements, but in a space of the array's own shape it leaves out as many.
  const bool may_clamp = program.shape(program[read].as<Read>().array) == program.extents(space);
  const auto keeps_apart = [&](const AffineIndex& index) {
    return keeps_indices_apart(program, index, space, may_clamp, deepest_irregular_index);
  };
  if (!std::ranges::all_of(map, keeps_apart)) return false;

  const auto is_used = [&](Id index) {
    return program.constant_value(program.extent_of(index)) == Bits{1} ||
           std::ranges::any_of(at, [&](Id value) { return program.uses(value, index); });
  };
  return std::ranges::all_of(space, is_used) && (map.size() >= space.size() || std::ranges::none_of(map, is_window));
}

} // namespace espalier::detail::ir
