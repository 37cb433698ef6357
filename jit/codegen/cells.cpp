#include "codegen/cells.hpp"

#include <algorithm>

namespace espalier::detail::codegen {
namespace {

constexpr std::int64_t largest_cell = 64;
constexpr std::int64_t costliest_cell = 1024;

class Cells {
public:
  Cells(Emitter& emitter, std::span<const ir::Id> indices, std::int64_t size,
        const std::function<void(const Stride&)>& body)
      : emitter_(emitter), builder_(emitter.builder()), indices_(indices), size_(size),
        per_group_(std::max<std::int64_t>(emitter.lanes() / size, 1)), body_(body) {}

  /// The row counts cells.
  void sweep(const Row& row) {
    const Lanes leftover = builder_.apply(Op::modulo, row.length, builder_.integer(per_group_));
    const Lanes whole = builder_.minus(row.length, leftover);
    builder_.for_range(builder_.integer(0), whole, per_group_, [&](Lanes k) { visit_group(row, k, std::nullopt); });
    if (per_group_ == 1) return;
    builder_.when(builder_.less(builder_.integer(0), leftover),
                  [&] { visit_group(row, whole, builder_.times(leftover, builder_.integer(size_))); });
  }

private:
  void visit_group(const Row& row, Lanes cell, std::optional<Lanes> leftover) {
    const Lanes start = builder_.times(builder_.plus(row.position, cell), builder_.integer(size_));
    for (std::int64_t first = 0; first < per_group_ * size_; first += emitter_.lanes()) {
      // Lanes beyond the group go on counting, so that what is consecutive in memory stays so.
      Lanes rest = builder_.plus(builder_.lane_numbers(emitter_.lanes()), first);
      const Emitter::Scope scope(emitter_,
                                 builder_.less(rest, leftover.value_or(builder_.integer(per_group_ * size_))));
      for (std::size_t axis = indices_.size(); axis-- > 0;) {
        const Lanes extent = emitter_(emitter_.frame().program()[indices_[axis]].operands[0]);
        bind(indices_[axis], builder_.integer(0), builder_.apply(Op::modulo, rest, extent));
        rest = builder_.apply(Op::divide, rest, extent);
      }
      bind(row.index, builder_.plus(row.first, cell), rest);
      body_({.position = builder_.plus(start, first), .leftover = leftover});
    }
  }

  void bind(ir::Id index, Lanes origin, Lanes offsets) {
    const Lanes lowest = builder_.lane(offsets, builder_.integer(0));
    if (Builder::known(offsets)) {
      emitter_.bind(index, builder_.plus(origin, lowest));
    } else {
      emitter_.bind_pattern(index, builder_.plus(origin, lowest), builder_.minus(offsets, lowest));
    }
  }

  Emitter& emitter_;
  Builder& builder_;
  std::span<const ir::Id> indices_;
  std::int64_t size_, per_group_;
  const std::function<void(const Stride&)>& body_;
};

} // namespace

std::optional<std::int64_t> constant_size(const ir::Program& program, std::span<const ir::Id> indices,
                                          std::int64_t limit) {
  std::int64_t size = 1;
  for (const ir::Id index : indices) {
    const ir::Instruction& extent = program[program[index].operands[0]];
    if (extent.code != ir::Code::constant || extent.number == 0 || extent.number > to_bits(limit / size))
      return std::nullopt;
    size *= from_bits<std::int64_t>(extent.number);
  }
  return size;
}

void sweep_cells(Emitter& emitter, const ir::Ids& indices, Lanes begin, Lanes end, const ir::Ids& work,
                 std::int64_t cost, const std::function<void(const Stride&)>& body) {
  const ir::Kernel& kernel = emitter.frame().kernel();
  const std::int64_t limit = std::min(largest_cell, std::max<std::int64_t>(costliest_cell / cost, 1) * emitter.lanes());
  const auto size_of_last = [&](std::size_t axes) {
    return constant_size(kernel.program, std::span(indices).last(axes), limit);
  };
  std::size_t axes = 0;
  while (axes + 1 < indices.size() && size_of_last(axes + 1)) ++axes;
  if (axes == 0 || kernel.interiors[0] || emitter.lanes() == 1) {
    sweep(emitter, indices, begin, end, work, body);
    return;
  }
  Builder& builder = emitter.builder();
  const std::int64_t size = size_of_last(axes).value();
  const auto cell_from = [&](Lanes position) {
    return builder.apply(Op::divide, builder.plus(position, size - 1), builder.integer(size));
  };
  const auto first_of_cell = indices.end() - static_cast<std::ptrdiff_t>(axes);
  Cells cells(emitter, {first_of_cell, indices.end()}, size, body);
  const Emitter::Scope whole(emitter);
  for_each_row(emitter, {indices.begin(), first_of_cell}, cell_from(begin), cell_from(end), [&](const Row& row) {
    emitter.hoist(work, {first_of_cell - 1, indices.end()});
    cells.sweep(row);
  });
}

} // namespace espalier::detail::codegen
