// A rectangle of two axes: the last, along which a map writes, and one along which some of its inputs lie. Those are
// read in their own direction, turned in registers, and left in scratch memory, from which the map then takes them line
// by line.
#include "codegen/cpu/skeletons.hpp"
#include "codegen/cpu/writes.hpp"
#include "codegen/walk.hpp"

#include <algorithm>

namespace espalier::detail::codegen {
namespace {

/// Each round interleaves the first half of the vectors with the second.
std::vector<Lanes> turned(Builder& builder, std::vector<Lanes> vectors) {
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

class Squares {
public:
  Squares(Emitter& emitter, Lanes number)
      : emitter_(emitter), builder_(emitter.builder()), kernel_(emitter.frame().kernel()),
        turned_(to_bits(kernel_.traits.transposed_axis)), last_(kernel_.indices.size() - 1),
        corner_(kernel_.indices.size()) {
    // Neighbors along the turned axis follow each other, so that a read can ask for what the next rectangle needs.
    std::vector<std::size_t> axes{turned_};
    for (std::size_t axis = last_ + 1; axis-- > 0;) {
      if (axis != turned_) axes.push_back(axis);
    }
    for (const std::size_t axis : axes) {
      const Lanes count =
          builder_.apply(Op::divide, builder_.plus(extent(axis), side(axis) - 1), builder_.integer(side(axis)));
      const Lanes rest = builder_.apply(Op::divide, number, count);
      corner_[axis] = builder_.times(builder_.minus(number, builder_.times(rest, count)), builder_.integer(side(axis)));
      number = rest;
    }
  }

  void emit() {
    for (int column = 0; const ir::Id load : kernel_.transposed_loads) read(load, column++);
    builder_.for_range(corner_[turned_], end(turned_), 1, [&](Lanes line) { write(line); });
  }

private:
  Lanes extent(std::size_t axis) { return emitter_.extent_of(kernel_.indices[axis]); }
  [[nodiscard]] std::int64_t side(std::size_t axis) const {
    return axis == turned_ ? square::lines : axis == last_ ? square::columns : 1;
  }
  Lanes end(std::size_t axis) {
    return builder_.apply(Op::min, builder_.plus(corner_[axis], side(axis)), extent(axis));
  }

  [[nodiscard]] Pointer scratch(int column) const {
    return emitter_.frame().scratch_column(column, kernel_.program[kernel_.transposed_loads[to_bits(column)]].type);
  }
  Lanes cell(Lanes line, Lanes column) {
    const Lanes row = builder_.plus(builder_.minus(line, corner_[turned_]), square::margin);
    return builder_.plus(builder_.times(row, builder_.integer(square::columns + square::margin)),
                         builder_.plus(builder_.minus(column, corner_[last_]), square::margin));
  }

  void bind_other_axes(Emitter& emitter) {
    for (std::size_t axis = 0; axis < last_; ++axis) {
      if (axis != turned_) emitter.bind(kernel_.indices[axis], corner_[axis]);
    }
  }

  /// The last group overlaps the one before it, so that none needs a mask.
  void each_group(std::size_t axis, int count, const std::function<void(Lanes)>& body) {
    const Lanes latest = builder_.plus(extent(axis), -count);
    builder_.for_range(corner_[axis], end(axis), count,
                       [&](Lanes first) { body(builder_.apply(Op::min, first, latest)); });
  }

  void read(ir::Id load, int column) {
    const ir::Instruction& instruction = kernel_.program[load];
    const int count = square::lanes(instruction.type);
    each_group(last_, count, [&](Lanes first_column) {
      each_group(turned_, count, [&](Lanes first_line) {
        std::vector<Lanes> vectors;
        for (int k = 0; k < count; ++k) {
          Emitter reader(emitter_.frame(), count);
          reader.stop_prefetching();
          bind_other_axes(reader);
          reader.bind(kernel_.indices[last_], builder_.plus(first_column, k));
          reader.bind_consecutive(kernel_.indices[turned_], first_line);
          vectors.push_back(builder_.broadcast(reader(load), count));
          if (const std::optional<Lanes> first = reader.position(instruction.as<ir::Load>().position).first)
            builder_.prefetch(reader.array(instruction.as<ir::Load>().array), builder_.plus(*first, square::lines), 1,
                              0);
        }
        for (int k = 0; const Lanes vector : turned(builder_, vectors))
          builder_.store(scratch(column), cell(builder_.plus(first_line, k++), first_column), vector);
      });
    });
  }

  void write(Lanes line) {
    const Emitter::Scope scope(emitter_);
    bind_other_axes(emitter_);
    emitter_.bind(kernel_.indices[turned_], line);
    const Row row{kernel_.indices[last_], corner_[last_], builder_.minus(end(last_), corner_[last_]),
                  cell(line, corner_[last_])};
    walk_row(emitter_, {}, row, work_of(kernel_, ir::Stage::early), [&](const Stride& stride) {
      for (int column = 0; const ir::Id load : kernel_.transposed_loads)
        emitter_.bind(load, builder_.load(scratch(column++), stride.position, emitter_.lanes()));
      emit_cpu_writes(emitter_, ir::Stage::early);
    });
  }

  Emitter& emitter_;
  Builder& builder_;
  const ir::Kernel& kernel_;
  std::size_t turned_, last_;
  std::vector<Lanes> corner_;
};

} // namespace

void emit_squares(Emitter& emitter, const Builder::Parameters& range) {
  emitter.stop_prefetching();
  emitter.builder().for_range(range.begin, range.end, 1, [&](Lanes number) {
    const Emitter::Scope scope(emitter);
    Squares(emitter, number).emit();
  });
}

} // namespace espalier::detail::codegen
