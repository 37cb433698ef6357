// The skeleton `cpu::TiledPipeline`. The runtime walks the tiles and their steps, and calls the kernel for each box of
// each stage.
#include "codegen/cpu/accumulator.hpp"
#include "codegen/cpu/lane_span.hpp"
#include "codegen/cpu/skeletons.hpp"
#include "codegen/kernel_parts.hpp"
#include "codegen/walk.hpp"
#include "codegen/writes.hpp"

namespace espalier::detail::codegen {
namespace {

class StageBox {
public:
  explicit StageBox(Emitter& emitter)
      : emitter_(emitter), builder_(emitter.builder()), kernel_(emitter.frame().kernel()),
        words_{.rank = kernel_.indices.size(),
               .buffers = kernel_.traits.as<form::TiledPipeline>().tiles.buffers.size()} {
    const Pointer memory = builder_.pointer(emitter.frame().header(frame::scratch), Type::i64);
    while (values_.size() < words_.size())
      values_.push_back(builder_.load(memory, builder_.integer(std::ssize(values_))));
    fix_whole_rows();
    for (std::size_t word = 0; const ir::Id variable : kernel_.variables) {
      const ir::Instruction& wanted = kernel_.program[variable];
      const Lanes value = values_[word++];
      if (wanted.rank == ir::no_rank) {
        emitter.bind(variable, value);
        continue;
      }
      emitter.bind_array(variable, emitter.frame().readable(value, wanted.type));
    }
  }

  void emit(std::size_t stage) {
    const bool is_last = stage + 1 == kernel_.interiors.size();
    const std::vector<Monoid> monoids = is_last ? monoids_of(emitter_, ir::Code::fold) : std::vector<Monoid>{};
    std::vector<Accumulator> folds = accumulators_for(emitter_, monoids);
    const Emitter::Scope scope(emitter_);
    walk_box(stage, 0, builder_.variable(builder_.integer(0)), [&](const Stride& stride) {
      emit_stage_stores(emitter_, stage);
      for (Accumulator& fold : folds) fold.add(stride);
    });
    for (Accumulator& fold : folds)
      fold.monoid().store_partials(emitter_.frame().header(frame::partials_origin), fold.total(), 1);
  }

private:
  void fix_whole_rows() {
    const std::optional<std::int64_t> length =
        constant_size(kernel_.program, std::span(kernel_.indices).last(1), longest_short_row);
    has_whole_rows_ = length && kernel_.traits.as<form::TiledPipeline>().tiles.has_whole_rows(*length);
    if (!has_whole_rows_) return;
    const std::size_t last = words_.rank - 1;
    values_[words_.begin(last)] = builder_.integer(0);
    values_[words_.end(last)] = builder_.integer(*length);
    for (std::size_t buffer = 0; buffer < words_.buffers; ++buffer) {
      values_[words_.origin(buffer, last)] = builder_.integer(0);
      values_[words_.stride(buffer, last)] = builder_.integer(1);
      values_[words_.stride(buffer, last - 1)] = builder_.integer(*length);
    }
  }

  [[nodiscard]] std::optional<LaneSpan> lane_span(std::size_t stage) const {
    return has_whole_rows_ ? stencil_span(emitter_, kernel_.interiors[stage]) : std::nullopt;
  }

  [[nodiscard]] ir::Ids bodies_in(std::size_t stage) const {
    ir::Ids work;
    for (const ir::Member& member : kernel_.members) {
      if (member.tile_stage == stage) work = ir::join(std::move(work), body_of(member.operation));
    }
    return work;
  }

  void walk_box(std::size_t stage, std::size_t axis, Variable rows_done,
                const std::function<void(const Stride&)>& body) {
    const Lanes begin = values_[words_.begin(axis)];
    const Lanes end = values_[words_.end(axis)];
    const ir::Id index = kernel_.indices[axis];
    if (axis + 2 == words_.rank && lane_span(stage)) {
      const Row rows{.index = index, .first = begin, .length = builder_.minus(end, begin), .position = begin};
      walk_stencil_span(emitter_, *lane_span(stage), kernel_.interiors[stage], rows, bodies_in(stage), body,
                        [&](Lanes /*at*/) { walk_box(stage, axis + 1, rows_done, body); });
      return;
    }
    if (axis + 1 < words_.rank) {
      builder_.for_range(begin, end, 1, [&](Lanes at) {
        const Emitter::Scope scope(emitter_);
        emitter_.bind(index, at);
        walk_box(stage, axis + 1, rows_done, body);
      });
      return;
    }
    Lanes position = begin;
    for (const ir::Member& member : kernel_.members) {
      if (member.tile_stage == stage && member.operation.code() == ir::Code::generate)
        position = stored_at(member.operation.output_position.value(), begin);
    }
    Row row{.index = index, .first = begin, .length = builder_.minus(end, begin), .position = position};
    if (const std::int64_t below = std::ssize(kernel_.interiors[stage].rows_below); below > 0 && !lane_span(stage)) {
      const Lanes last = builder_.plus(emitter_(kernel_.indices[axis - 1]), below);
      row.group = {.is_possible = builder_.less(last, values_[words_.end(axis - 1)]), .done = rows_done};
    }
    const Emitter::Scope scope(emitter_);
    walk_row(emitter_, kernel_.interiors[stage], row, bodies_in(stage), body);
  }

  Lanes stored_at(ir::Id target, Lanes last_index) {
    const Emitter::Scope scope(emitter_);
    emitter_.bind(kernel_.indices.back(), last_index);
    return emitter_(target);
  }

  Emitter& emitter_;
  Builder& builder_;
  const ir::Kernel& kernel_;
  TileWords words_;
  std::vector<Lanes> values_;
  bool has_whole_rows_ = false;
};

} // namespace

void emit_tiled_pipeline(Emitter& emitter, Lanes wanted_stage) {
  Builder& builder = emitter.builder();
  StageBox box(emitter);
  for (std::size_t stage = 0; stage < emitter.frame().kernel().interiors.size(); ++stage)
    builder.when(builder.equal(wanted_stage, builder.constant(Type::i64, stage)), [&] { box.emit(stage); });
}

} // namespace espalier::detail::codegen
