// Finds the loads of a kernel that run across memory, which both targets read a square at a time.
#include "ir/access_map.hpp"
#include "optimize/plan/kernels.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

constexpr std::size_t most_transposed_loads = 4;

} // namespace

void find_transposed_loads(Kernel& kernel) {
  const Program& program = kernel.program;
  KernelTraits& traits = kernel.traits;
  if (traits.rank < 2 || traits.folds || traits.scans) return;
  const auto is_index = [&](Id variable) { return std::ranges::count(kernel.indices, variable) > 0; };
  for (Id id = 0; id < program.size() && kernel.transposed_loads.size() < most_transposed_loads; ++id) {
    if (program[id].code != Code::load || program.may_raise(id) || program.needs_work(id) ||
        !std::ranges::all_of(program.free_variables(id), is_index))
      continue;
    const AffineIndex position = affine_index(program, program[id].as<Load>().position, kernel.indices);
    const std::size_t last = kernel.indices.size() - 1;
    if (!position.moves_with(last) || position.is_contiguous_along(last)) continue;
    for (int axis = 0; axis + 1 < traits.rank; ++axis) {
      if ((traits.transposed_axis >= 0 && traits.transposed_axis != axis) ||
          !position.is_contiguous_along(to_bits(axis)))
        continue;
      traits.transposed_axis = axis;
      kernel.transposed_loads.push_back(id);
      traits.turned_lanes = std::max(traits.turned_lanes, square::lanes(program[id].type));
      break;
    }
  }
  if (traits.form == Form::members && traits.failure_words == 0 && is_repeatable(kernel))
    traits.turned_loads = static_cast<int>(kernel.transposed_loads.size());
}

} // namespace espalier::detail::ir
