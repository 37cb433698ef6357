// A tile of two axes: the last, along which a map writes, and one along which some of its inputs are contiguous. Those
// inputs are read in their own direction, transposed in registers, and left in scratch memory, from which the map then
// takes them line by line.
#include "codegen/cpu/skeletons.hpp"
#include "codegen/cpu/writes.hpp"
#include "codegen/launch_range.hpp"
#include "codegen/walk.hpp"

#include <algorithm>

namespace espalier::detail::codegen {
namespace {

class TransposeTile {
public:
  TransposeTile(Emitter& emitter, Lanes number)
      : emitter_(emitter), builder_(emitter.builder()), kernel_(emitter.frame().kernel()),
        transposed_(to_bits(kernel_.traits.as<form::Fused>().transposed.value().axis)),
        last_(kernel_.indices.size() - 1), corner_(kernel_.indices.size()) {
    // Tiles are numbered along the transposed axis first, so that a read can prefetch what the next tile needs.
    std::vector<std::size_t> axes{transposed_};
    for (std::size_t axis = last_ + 1; axis-- > 0;) {
      if (axis != transposed_) axes.push_back(axis);
    }
    for (const std::size_t axis : axes) {
      const LaneRange covered = launched_indices(emitter_, axis);
      const Lanes length = builder_.minus(covered.end, covered.begin);
      const Lanes count =
          builder_.apply(Op::divide, builder_.plus(length, side(axis) - 1), builder_.integer(side(axis)));
      const Lanes rest = builder_.apply(Op::divide, number, count);
      const Lanes tile = builder_.minus(number, builder_.times(rest, count));
      corner_[axis] = builder_.plus(covered.begin, builder_.times(tile, builder_.integer(side(axis))));
      number = rest;
    }
  }

  void emit() {
    for (int column = 0; const ir::Id load : kernel_.transposed_loads) read(load, column++);
    builder_.for_range(corner_[transposed_], end(transposed_), 1, [&](Lanes line) { write(line); });
  }

private:
  Lanes limit(std::size_t axis) { return launched_indices(emitter_, axis).end; }
  [[nodiscard]] std::int64_t side(std::size_t axis) const {
    return axis == transposed_ ? cpu::transpose_tile::lines : axis == last_ ? cpu::transpose_tile::columns : 1;
  }
  Lanes end(std::size_t axis) { return builder_.apply(Op::min, builder_.plus(corner_[axis], side(axis)), limit(axis)); }

  [[nodiscard]] Pointer scratch(int column) const {
    return emitter_.frame().scratch_column(column, kernel_.program[kernel_.transposed_loads[to_bits(column)]].type);
  }
  Lanes scratch_position(Lanes line, Lanes column) {
    const Lanes row = builder_.plus(builder_.minus(line, corner_[transposed_]), cpu::transpose_tile::margin);
    return builder_.plus(
        builder_.times(row, builder_.integer(cpu::transpose_tile::columns + cpu::transpose_tile::margin)),
        builder_.plus(builder_.minus(column, corner_[last_]), cpu::transpose_tile::margin));
  }

  void bind_other_axes(Emitter& emitter) {
    for (std::size_t axis = 0; axis < last_; ++axis) {
      if (axis != transposed_) emitter.bind(kernel_.indices[axis], corner_[axis]);
    }
  }

  /// The last group overlaps the one before it, so that none needs a mask.
  void each_group(std::size_t axis, int count, const std::function<void(Lanes)>& body) {
    const Lanes latest = builder_.plus(limit(axis), -count);
    builder_.for_range(corner_[axis], end(axis), count,
                       [&](Lanes first) { body(builder_.apply(Op::min, first, latest)); });
  }

  void read(ir::Id load, int column) {
    const ir::Instruction& instruction = kernel_.program[load];
    const int count = cpu::transpose_tile::lanes(instruction.type);
    each_group(last_, count, [&](Lanes first_column) {
      each_group(transposed_, count, [&](Lanes first_line) {
        std::vector<Lanes> vectors;
        for (int k = 0; k < count; ++k) {
          Emitter reader(emitter_.frame(), count);
          reader.stop_prefetching();
          bind_other_axes(reader);
          reader.bind(kernel_.indices[last_], builder_.plus(first_column, k));
          reader.bind_consecutive(kernel_.indices[transposed_], first_line);
          vectors.push_back(builder_.broadcast(reader(load), count));
          if (const std::optional<Lanes> first = reader.position(instruction.as<ir::Load>().position).first)
            builder_.prefetch(reader.array(instruction.as<ir::Load>().array),
                              builder_.plus(*first, cpu::transpose_tile::lines), 1, 0);
        }
        for (int k = 0; const Lanes vector : transposed(builder_, vectors))
          builder_.store(scratch(column), scratch_position(builder_.plus(first_line, k++), first_column), vector);
      });
    });
  }

  void write(Lanes line) {
    const Emitter::Scope scope(emitter_);
    bind_other_axes(emitter_);
    emitter_.bind(kernel_.indices[transposed_], line);
    const Row row{kernel_.indices[last_], corner_[last_], builder_.minus(end(last_), corner_[last_]),
                  scratch_position(line, corner_[last_])};
    walk_row(emitter_, {}, row, work_of(kernel_, ir::Phase::early), [&](const Stride& stride) {
      for (int column = 0; const ir::Id load : kernel_.transposed_loads)
        emitter_.bind(load, builder_.load(scratch(column++), stride.position, emitter_.lanes()));
      emit_cpu_writes(emitter_, ir::Phase::early);
    });
  }

  Emitter& emitter_;
  Builder& builder_;
  const ir::Kernel& kernel_;
  std::size_t transposed_, last_;
  std::vector<Lanes> corner_;
};

} // namespace

// Each round interleaves the first half of the vectors with the second.
std::vector<Lanes> transposed(Builder& builder, std::vector<Lanes> vectors) {
  const auto count = static_cast<int>(vectors.size());
  for (int round = 1; round < count; round *= 2) {
    std::vector<Lanes> next;
    for (std::size_t k = 0; k < vectors.size(); ++k) {
      const int first = k % 2 == 0 ? 0 : count / 2;
      next.push_back(builder.shuffle(vectors[k / 2], vectors[(k + vectors.size()) / 2], count,
                                     [&](int lane) { return first + (lane / 2) + (lane % 2 * count); }));
    }
    vectors = std::move(next);
  }
  return vectors;
}

void emit_transpose(Emitter& emitter, const TaskBox& task) {
  emitter.stop_prefetching();
  emitter.builder().for_range(task.inner.begin, task.inner.end, 1, [&](Lanes number) {
    const Emitter::Scope scope(emitter);
    TransposeTile(emitter, number).emit();
  });
}

} // namespace espalier::detail::codegen
