#include "calls/exported_format.hpp"

#include "calls/plan_archive.hpp"

namespace cereal {

ESPALIER_MEMBERS(Signature, type, rank, nesting)
ESPALIER_MEMBERS(Reference, entry, output)
ESPALIER_MEMBERS(StoredSite, operation, place)
ESPALIER_MEMBERS(StoredNode, kind, op, bounds, error, from_right, sweeps, from_operator, is_parameter, prints_site,
                 is_hash_seed, axis, bits, outputs, sites, format, links, shape, step, struct_order, first_byte, bytes)
ESPALIER_MEMBERS(StoredGraph, nodes, results)
ESPALIER_MEMBERS(derived::Arrangement, step, is_strided, in_bytes, short_axis, short_stride)
ESPALIER_MEMBERS(Adaptation, fields, transposed_results)
ESPALIER_MEMBERS(gpu::Image, ptx, llvm_ir)
ESPALIER_MEMBERS(ExportedVersion, schedule, pins, positions)
ESPALIER_MEMBERS(ExportedProgram, plan, sites, versions)
ESPALIER_MEMBERS(ExportedTrace, ranks, adaptation, graph, bindings, forms)
ESPALIER_MEMBERS(ExportedFunction, name, signature, instruction_sets, gpu, imports, images, versions, traces)

} // namespace cereal

namespace espalier::detail {

std::string bytes_of(const ExportedFunction& function) { return archived(function); }
ExportedFunction exported_function_from(std::string_view bytes) { return restored<ExportedFunction>(bytes); }

} // namespace espalier::detail
