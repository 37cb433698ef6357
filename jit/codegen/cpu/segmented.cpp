// The skeleton `cpu::SegmentedFold`: one block of a fold over ragged rows. A row is folded in vectors, unless it is so
// short that combining their lanes would cost more than its elements do.
#include "codegen/cpu/accumulator.hpp"
#include "codegen/cpu/skeletons.hpp"
#include "codegen/launch_range.hpp"
#include "codegen/row_blocks.hpp"
#include "ir/access_map.hpp"
#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::codegen {
namespace {

constexpr std::int64_t shortest_vector_row = 6;
// A gather takes as long as its loads one by one, so where those are most of the work, vectors gain little.
constexpr std::int64_t shortest_gathering_row = 128;

bool mostly_gathers(const ir::Kernel& kernel) {
  const ir::Program& program = kernel.program;
  const auto varies = [&](ir::Id id) { return program.uses_any(id, {&kernel.indices[1], 1}); };
  std::int64_t loads = 0;
  std::int64_t cost = 0;
  ir::Ids positions;
  ir::visit(program, work_of(kernel, ir::Phase::early), [&](ir::Id id) {
    if (!varies(id)) return false;
    cost += ir::cost_of(program, id);
    if (program[id].code == ir::Code::load) positions.push_back(program[id].as<ir::Load>().position);
    return true;
  });
  ir::visit(program, positions, [&](ir::Id id) {
    loads += program[id].code == ir::Code::load && varies(id) ? 1 : 0;
    return varies(id);
  });
  return loads > 0 && cost <= 8 * std::ssize(positions);
}

/// Whether `id` loads from an input at the kernel's position, or at a fixed distance from that.
bool loads_in_order(const ir::Kernel& kernel, ir::Id id) {
  const ir::Program& program = kernel.program;
  const auto load = program[id].match<ir::Load>();
  if (!load || !program[load->array].is<ir::Input>()) return false;
  const ir::AffineIndex at = ir::affine_index(program, load->position, {kernel.indices[1]});
  return at.is_affine() && at.constant_stride(0) == 1 &&
         ir::factors_of(at.offset, [&](ir::Id factor) { return !is_uniform(program[factor].code); }).empty();
}

/// Calls `visit_load` with the array and the position of each load that `is_wanted`, as they are at `position`.
void for_loads(Emitter& emitter, Lanes position, const std::function<bool(ir::Id)>& is_wanted,
               const std::function<void(Pointer, Lanes)>& visit_load) {
  const ir::Kernel& kernel = emitter.frame().kernel();
  const ir::Program& program = kernel.program;
  const Emitter::Scope scope(emitter);
  emitter.bind(kernel.indices[1], position);
  ir::visit(program, work_of(kernel, ir::Phase::early), [&](ir::Id id) {
    if (const auto load = program[id].match<ir::Load>(); load && is_wanted(id))
      visit_load(emitter.frame().input(program[load->array]), emitter(load->position));
    return program.uses_any(id, {&kernel.indices[1], 1});
  });
}

// A short row ends in a mispredicted branch, which keeps the processor from running ahead to the loads of later rows.
// The next two functions prefetch those in software.

/// Prefetches once for each row. A row that takes more than two cache lines of some array is long enough to start the
/// hardware prefetcher, so this covers as many elements as fill two lines of the widest array.
void prefetch_in_order(Emitter& emitter, Lanes begin) {
  std::vector<std::pair<Pointer, Lanes>> loads;
  int widest = 1;
  for_loads(
      emitter, begin, [&](ir::Id id) { return loads_in_order(emitter.frame().kernel(), id); },
      [&](Pointer array, Lanes at) {
        loads.emplace_back(array, at);
        widest = std::max(widest, size_of(array.type));
      });
  for (const auto& [array, at] : loads) emitter.builder().prefetch(array, at, 2 * cache_line_bytes / widest, 1);
}

/// Prefetches the target of a later element's gather. That needs the later index now, which is safe to load only if
/// every position loads one.
void prefetch_gathered(Emitter& emitter, Lanes position) {
  constexpr int ahead = 48;
  Builder& builder = emitter.builder();
  const ir::Kernel& kernel = emitter.frame().kernel();
  const ir::Program& program = kernel.program;
  const auto gathers = [&](ir::Id id) {
    const auto load = program[id].as<ir::Load>();
    const ir::Id index = program[load.position].unary(Op::cast).value_or(load.position);
    return program[load.array].is<ir::Input>() && loads_in_order(kernel, index) &&
           is_uniform(program[program[index].as<ir::Load>().guard].code);
  };
  const Lanes last = builder.plus(end_of_launched_elements(emitter), -1);
  for_loads(emitter, builder.apply(Op::min, builder.plus(position, ahead), last), gathers,
            [&](Pointer array, Lanes at) { builder.prefetch(array, at, 1, 0); });
}

RowBlock own_block(Emitter& emitter) {
  const Frame& frame = emitter.frame();
  return {emitter, frame.header(frame::block_number), frame.header(frame::block_length)};
}

std::vector<Total> fold_part(Emitter& emitter, const std::vector<Monoid>& folds, Lanes begin, Lanes end) {
  Builder& builder = emitter.builder();
  const ir::Kernel& kernel = emitter.frame().kernel();
  const Totals totals = empty_totals(builder, folds);
  const auto one_by_one = [&] {
    if (mostly_gathers(kernel)) prefetch_in_order(emitter, begin);
    builder.for_range(begin, end, 1, [&](Lanes position) {
      if (mostly_gathers(kernel)) prefetch_gathered(emitter, position);
      const Emitter::Scope scope(emitter);
      emitter.bind(kernel.indices[1], position);
      for (std::size_t k = 0; k < folds.size(); ++k) folds[k].advance(totals[k]);
    });
  };
  const auto in_vectors = [&] {
    const Emitter::Scope scope(emitter);
    std::vector<Accumulator> accumulators = accumulators_for(emitter, folds);
    walk(emitter, {kernel.indices[1]}, begin, end, work_of(kernel, ir::Phase::early), [&](const Stride& stride) {
      for (Accumulator& accumulator : accumulators) accumulator.add(stride);
    });
    for (std::size_t k = 0; k < folds.size(); ++k) set(builder, totals[k], accumulators[k].total());
  };
  builder.when(builder.less(builder.minus(end, begin),
                            builder.integer(mostly_gathers(kernel) ? shortest_gathering_row : shortest_vector_row)),
               one_by_one, in_vectors);
  return values_of(builder, totals);
}

} // namespace

void emit_segmented(Emitter& emitter) {
  const RowBlock block = own_block(emitter);
  const std::vector<Monoid> folds = monoids_of(emitter, ir::Code::fold);
  block.walk(
      [&](Lanes row, Lanes begin, Lanes end) { block.deliver(row, folds, fold_part(emitter, folds, begin, end)); });
}

void emit_segmented_finish(Emitter& emitter) {
  Builder& builder = emitter.builder();
  const RowBlock block = own_block(emitter);
  const std::vector<Monoid> folds = monoids_of(emitter, ir::Code::fold);
  builder.when(block.ends_long_row(), [&] {
    const Emitter::Scope scope(emitter);
    emitter.bind(emitter.frame().kernel().indices[0], block.first_row());
    const Totals totals = empty_totals(builder, folds);
    const Totals earlier = empty_totals(builder, folds);
    builder.for_range(builder.integer(0), block.parts(), 1, [&](Lanes part) {
      for (std::size_t k = 0; k < folds.size(); ++k) {
        if (folds[k].adds_floats())
          builder.rarely(is_time_to_settle(builder, part), [&] { folds[k].settle(earlier[k], totals[k]); });
        folds[k].add(totals[k], folds[k].load_partials(block.place_of_part(part), 1));
      }
    });
    std::vector<Total> whole = values_of(builder, totals);
    for (std::size_t k = 0; k < folds.size(); ++k) {
      if (folds[k].adds_floats()) whole[k] = folds[k].combine(get(builder, earlier[k]), whole[k]);
    }
    block.publish(folds, whole);
  });
}

} // namespace espalier::detail::codegen
