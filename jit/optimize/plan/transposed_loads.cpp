// Finds the loads of a kernel that run across memory, which both targets read a tile at a time.
#include "cpu/schedule.hpp"
#include "ir/polynomial.hpp"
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
        !std::ranges::all_of(program.free_variables(id), is_index) ||
        !program.uses(program[id].operands[2], kernel.indices.back()))
      continue;
    const Polynomial position = expand(program, program[id].operands[2]);
    for (int axis = 0; axis + 1 < traits.rank && !is_contiguous_in(position, kernel.indices.back()); ++axis) {
      if ((loads.count > 0 && loads.axis != axis) || !is_contiguous_in(position, kernel.indices[to_bits(axis)]))
        continue;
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
