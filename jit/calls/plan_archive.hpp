// Tells cereal the members of a Plan and of the schedules of its kernels.
#pragma once

#include "calls/byte_reader.hpp"
#include "failure.hpp"
#include "kernel_code.hpp"

#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>

#include <sstream>

// A structured binding must name every member, so a new one cannot be forgotten here.
#define ESPALIER_MEMBERS(Type, ...)                                                                                    \
  template <class Archive> void serialize(Archive& archive, espalier::detail::Type& whole) {                           \
    auto& [__VA_ARGS__] = whole;                                                                                       \
    archive(__VA_ARGS__);                                                                                              \
  }
#define ESPALIER_NO_MEMBERS(Type)                                                                                      \
  template <class Archive> void serialize(Archive&, espalier::detail::Type&) {                                         \
    static_assert(std::is_empty_v<espalier::detail::Type>);                                                            \
  }

namespace cereal {

ESPALIER_MEMBERS(Margin, before, after)
ESPALIER_MEMBERS(TiledState, old_buffer, new_buffer, is_reread, copying_stage, copied_buffer)
ESPALIER_MEMBERS(TileTraits, stages, growth, depth, cyclic_axes, buffers, state, other_bytes, tile, tile_on_gpu)
ESPALIER_MEMBERS(Folds, columns, ordered, fails_after_pass, deciding_value)
ESPALIER_MEMBERS(Scans, columns, scratch_columns, scratch_bytes)
ESPALIER_MEMBERS(TransposedLoads, axis, count, lanes, may_overlap)
ESPALIER_MEMBERS(ContractionTraits, row_axes, column_axes, row_operands, column_operands, totals, element_bytes,
                 is_masked, has_costly_operands)
ESPALIER_MEMBERS(form::Fused, folds, scans, transposed, contraction, recurs, reads_destination, locks, retries,
                 widest_element)
ESPALIER_MEMBERS(form::SegmentedFold, folds)
ESPALIER_NO_MEMBERS(form::KernelLoop)
ESPALIER_MEMBERS(form::TiledPipeline, tiles, folds)
ESPALIER_NO_MEMBERS(form::Wavefront)
ESPALIER_MEMBERS(form::Sort, type, payload_bytes, positions, per_row)
ESPALIER_MEMBERS(form::Nearest, type, payload_bytes, from_right, or_equal)
ESPALIER_MEMBERS(form::DictionaryEncode, type)
ESPALIER_NO_MEMBERS(form::RemoteGather)
ESPALIER_NO_MEMBERS(form::RemoteScatter)
ESPALIER_NO_MEMBERS(form::RemoteTranspose)
ESPALIER_MEMBERS(KernelTraits, form, rank, outer_axes, cost, loops, allocates, math, line_words, failure_words)

ESPALIER_MEMBERS(Roles, work, scatters, gives_prefix)
ESPALIER_MEMBERS(Term, kind, op, operands)
ESPALIER_MEMBERS(RowNeed, array, rows, follows, is_own, unused_tail, origin)
ESPALIER_MEMBERS(SplitArray, rows, row_length, element_bytes)
ESPALIER_MEMBERS(Split, roles, is_reversed, measures, terms, arrays, needs, models, columns, filters)

ESPALIER_MEMBERS(step::Compute, result, op, type, operand_type, operands)
ESPALIER_MEMBERS(step::Load, result, type, buffer, position, guard)
ESPALIER_MEMBERS(step::Raise, flag, words, only_prints)
ESPALIER_MEMBERS(step::SelectArray, result, condition, if_true, if_false, is_for_huge_rows)
ESPALIER_MEMBERS(step::Slice, result, source, first, type)
ESPALIER_MEMBERS(step::Assign, scalars, buffers, moves)
ESPALIER_MEMBERS(step::Jump, target, unless, skips_first_step_work)
ESPALIER_MEMBERS(step::Report, steps, limit)
ESPALIER_MEMBERS(step::Release, buffer)
ESPALIER_MEMBERS(step::Output, buffer, type, size, parts, source, count, last_use, is_also_input, merge, identity,
                 is_repeatable)
ESPALIER_MEMBERS(step::Launch, kernel, guard, extents, scalars, inputs, outputs, is_for_huge_rows, split)
ESPALIER_MEMBERS(PlanResult, type, is_array, parts, slot, extents)
ESPALIER_MEMBERS(Plan, scalars, parameters, buffers, steps, kernels, results)
ESPALIER_MEMBERS(FailureSite, entry, reason, details, split, has_row)

ESPALIER_MEMBERS(Pin, scalar, value)

ESPALIER_NO_MEMBERS(cpu::Along)
ESPALIER_MEMBERS(cpu::Across, is_short, is_narrow)
ESPALIER_MEMBERS(cpu::ColumnFolds, extents)
ESPALIER_NO_MEMBERS(cpu::Transpose)
ESPALIER_MEMBERS(cpu::Contraction, leaves_partials)
ESPALIER_NO_MEMBERS(cpu::SegmentedFold)
ESPALIER_NO_MEMBERS(cpu::KernelLoop)
ESPALIER_NO_MEMBERS(cpu::TiledPipeline)
ESPALIER_NO_MEMBERS(cpu::Wavefront)
ESPALIER_MEMBERS(cpu::Schedule, skeleton, is_partial)

ESPALIER_MEMBERS(gpu::Along, team, lanes, steps, finish_team, chained, aligned, private_outputs)
ESPALIER_MEMBERS(gpu::Across, finish_team)
ESPALIER_NO_MEMBERS(gpu::Transpose)
ESPALIER_MEMBERS(gpu::Contraction, side, finish_team)
ESPALIER_MEMBERS(gpu::SegmentedFold, finish_team)
ESPALIER_NO_MEMBERS(gpu::KernelLoop)
ESPALIER_MEMBERS(gpu::TiledPipeline, finish_team)
ESPALIER_NO_MEMBERS(gpu::Wavefront)
ESPALIER_NO_MEMBERS(gpu::AddRoundingErrors)
ESPALIER_MEMBERS(gpu::LibraryStep, kind, column_bytes, has_floating_keys, is_wide, items)

template <class Archive> void serialize(Archive& archive, espalier::detail::PlanKernel& kernel) {
  auto& [traits, code] = kernel; // The code is stored apart, since kernels share it.
  archive(traits);
}

} // namespace cereal

namespace espalier::detail {

std::string archived(const auto& value) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive{stream}(value);
  return std::move(stream).str();
}

template <class T> T restored(std::string_view bytes) {
  T value;
  ByteReader{bytes}(value);
  return value;
}

} // namespace espalier::detail
