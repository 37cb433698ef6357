#include "codegen/kernel_parts.hpp"

namespace espalier::detail::codegen {

ir::Ids work_of(const ir::Kernel& kernel, ir::Phase phase) {
  ir::Ids work;
  for (const ir::Member& member : kernel.members) {
    if (member.phase == phase) work = ir::join(std::move(work), body_of(member.operation));
  }
  return work;
}

ir::Ids outer_indices(const ir::Kernel& kernel) { return ir::indices_on(kernel.indices, kernel.traits.outer_axes); }
ir::Ids inner_indices(const ir::Kernel& kernel) { return ir::indices_on(kernel.indices, ~kernel.traits.outer_axes); }

std::optional<std::int64_t> constant_size(const ir::Program& program, std::span<const ir::Id> indices,
                                          std::int64_t limit) {
  std::int64_t size = 1;
  for (const ir::Id index : indices) {
    const Bits extent = program.constant_value(program.extent_of(index)).value_or(0);
    if (extent == 0 || extent > to_bits(limit / size)) return std::nullopt;
    size *= from_bits<std::int64_t>(extent);
  }
  return size;
}

} // namespace espalier::detail::codegen
