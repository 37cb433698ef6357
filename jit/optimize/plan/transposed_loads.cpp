// Finds the loads of a kernel that are contiguous along another axis than the last. Both targets transpose them a tile
// at a time.
#include "cpu/schedule.hpp"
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
  auto* fused = std::get_if<form::Fused>(&traits.form);
  if (fused == nullptr || traits.rank < 2 || fused->folds || fused->scans) return;
  TransposedLoads loads{.may_overlap = traits.failure_words == 0 && is_repeatable(kernel)};
  const auto is_index = [&](Id variable) { return std::ranges::count(kernel.indices, variable) > 0; };
  for (Id id = 0; id < program.size() && kernel.transposed_loads.size() < most_transposed_loads; ++id) {
    if (program[id].code != Code::load || program.may_raise(id) || program.needs_work(id) ||
        !std::ranges::all_of(program.free_variables(id), is_index))
      continue;
    const AffineIndex position = affine_index(program, program[id].as<Load>().position, kernel.indices);
    const std::size_t last = kernel.indices.size() - 1;
    if (!position.moves_with(last) || position.is_contiguous_along(last)) continue;
    for (int axis = 0; axis + 1 < traits.rank; ++axis) {
      if ((loads.count > 0 && loads.axis != axis) || !position.is_contiguous_along(to_bits(axis))) continue;
      loads.axis = axis;
      ++loads.count;
      kernel.transposed_loads.push_back(id);
      loads.lanes = std::max(loads.lanes, cpu::transpose_tile::lanes(program[id].type));
      break;
    }
  }
  if (loads.count > 0) fused->transposed = loads;
}

} // namespace espalier::detail::ir
