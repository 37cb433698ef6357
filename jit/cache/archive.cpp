#include "cache/archive.hpp"

#include "calls/plan_archive.hpp"

namespace cereal {

ESPALIER_MEMBERS(ir::Instruction, code, type, rank, operands, attributes)
ESPALIER_MEMBERS(ir::Member, operation, phase, outputs, tile_stage, buffer)
ESPALIER_MEMBERS(ir::Interior, begin, end, forms, rows_below, whole_rows)
ESPALIER_MEMBERS(ir::Branch, condition, side, before, values, first_result)
ESPALIER_MEMBERS(ir::Branches, all, choices)
ESPALIER_MEMBERS(ir::WantedRange, begin, end)
ESPALIER_MEMBERS(ir::Kernel, program, indices, variables, members, loop, kept_for_late, walked_rows, transposed_loads,
                 interiors, wanted, branches, scalars, inputs, outputs, traits, is_specialized)
ESPALIER_MEMBERS(Recipe, schedule, capability, pins, tier)
ESPALIER_MEMBERS(KernelBinary, code, llvm_ir)
ESPALIER_MEMBERS(StoredKernel::Code, recipe, binary)
ESPALIER_MEMBERS(StoredKernel, source, codes)
ESPALIER_MEMBERS(StoredProgram, plan, sites, origins, constants, kernels, uses)

template <class Archive> void save(Archive& archive, const espalier::detail::ir::Operation& operation) {
  archive(encode(operation));
}

template <class Archive> void load(Archive& archive, espalier::detail::ir::Operation& operation) {
  espalier::detail::ir::Instruction instruction;
  archive(instruction);
  espalier::detail::ByteReader::require(is_well_encoded(instruction) && is_operation(instruction.code));
  operation = instruction.as<espalier::detail::ir::Operation>();
}

template <class Archive> void save(Archive& archive, const espalier::detail::ir::Program& program) {
  archive(program.size());
  for (auto id = espalier::detail::ir::Program::yes + 1; id < program.size(); ++id) archive(program[id]);
}

template <class Archive> void load(Archive& archive, espalier::detail::ir::Program& program) {
  espalier::detail::ir::Id size = 0;
  for (archive(size); program.size() < size;) {
    espalier::detail::ir::Instruction instruction;
    archive(instruction);
    espalier::detail::ByteReader::require(program.can_append(instruction));
    program.append(std::move(instruction));
  }
}

} // namespace cereal

namespace espalier::detail {
std::string bytes_of(const ir::Kernel& kernel) { return archived(kernel); }
std::string bytes_of(const Recipe& recipe) { return archived(recipe); }
std::string bytes_of(const StoredProgram& program) { return archived(program); }
std::string bytes_of(const StoredKernel& kernel) { return archived(kernel); }
StoredKernel stored_kernel_from(const std::string& bytes) { return restored<StoredKernel>(bytes); }
ir::Kernel kernel_from(const std::string& bytes) { return restored<ir::Kernel>(bytes); }
StoredProgram program_from(const std::string& bytes) { return restored<StoredProgram>(bytes); }

} // namespace espalier::detail
