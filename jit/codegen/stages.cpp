// The runtime walks the tiles and their steps, and calls this for each box of each stage.
#include "codegen/skeletons.hpp"
#include "codegen/sweep.hpp"

namespace espalier::detail::codegen {
namespace {

class StageBox {
public:
  explicit StageBox(Emitter& emitter)
      : emitter_(emitter), builder_(emitter.builder()), kernel_(emitter.frame().kernel()),
        words_{.rank = kernel_.indices.size(), .buffers = kernel_.traits.tiles.buffers.size()} {
    const Pointer memory = builder_.pointer(emitter.frame().header(frame::scratch), Type::i64);
    while (values_.size() < words_.size())
      values_.push_back(builder_.load(memory, builder_.integer(std::ssize(values_))));
    for (std::size_t word = 0; const ir::Id variable : kernel_.members[0].operation.left) {
      const ir::Instruction& wanted = kernel_.program[variable];
      const Lanes value = values_[word++];
      wanted.rank == ir::no_rank ? emitter.bind(variable, value)
                                 : emitter.bind_array(variable, builder_.pointer(value, wanted.type));
    }
  }

  void emit(std::size_t stage, std::size_t axis = 0) {
    const Lanes begin = values_[words_.begin(axis)];
    const Lanes end = values_[words_.end(axis)];
    const ir::Id index = kernel_.indices[axis];
    if (axis + 1 < words_.rank) {
      builder_.for_range(begin, end, 1, [&](Lanes at) {
        const Emitter::Scope scope(emitter_);
        emitter_.bind(index, at);
        emit(stage, axis + 1);
      });
      return;
    }
    ir::Ids work;
    for (const ir::Member& member : kernel_.members) {
      if (member.tile_stage == stage) work = ir::join(std::move(work), body_of(member.operation));
    }
    const Row row{.index = index,
                  .first = begin,
                  .length = builder_.minus(end, begin),
                  .position = stored_at(work.back(), begin)};
    const Emitter::Scope scope(emitter_);
    sweep_row(emitter_, kernel_.interiors[stage], row, work,
              [&](const Stride&) { emit_stage_stores(emitter_, stage); });
  }

private:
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
};

} // namespace

void emit_stages(Emitter& emitter, const Builder::Parameters& range) {
  Builder& builder = emitter.builder();
  StageBox box(emitter);
  for (std::size_t stage = 0; stage < emitter.frame().kernel().interiors.size(); ++stage)
    builder.when(builder.equal(range.row_begin, builder.constant(Type::i64, stage)), [&] { box.emit(stage); });
}

} // namespace espalier::detail::codegen
