#include "codegen/cpu/cells.hpp"

#include "codegen/cpu/short_rows.hpp"
#include "codegen/kernel_parts.hpp"

#include <algorithm>
#include <numeric>

namespace espalier::detail::codegen {
namespace {

constexpr std::int64_t largest_cell = 64;
constexpr std::int64_t costliest_cell = 1024;
constexpr std::int64_t most_vectors_in_group = 16;

class Cells {
public:
  Cells(Emitter& emitter, std::span<const ir::Id> indices, std::int64_t size, std::int64_t most_vectors,
        const std::function<void(const Stride&)>& body)
      : emitter_(emitter), builder_(emitter.builder()), indices_(indices), size_(size), most_vectors_(most_vectors),
        body_(body) {}

  /// The row counts cells. Where the code may be that long, a group has as many as fill their last vector.
  void visit_row(const Row& row) {
    const std::int64_t lanes = emitter_.lanes();
    const std::int64_t few = std::max<std::int64_t>(lanes / size_, 1);
    const std::int64_t many = std::lcm(size_, lanes) <= most_vectors_ * lanes ? lanes / std::gcd(size_, lanes) : few;
    const Lanes leftover = builder_.apply(Op::modulo, row.length, builder_.integer(many));
    const Lanes whole = builder_.minus(row.length, leftover);
    emitter_.stream_only_if(builder_.boolean(many * size_ % lanes == 0));
    builder_.for_range(builder_.integer(0), whole, many, [&](Lanes k) { visit_group(row, k, many, std::nullopt); });
    if (many == 1) return;
    builder_.for_range(whole, row.length, few, [&](Lanes k) {
      const Lanes cells = builder_.apply(Op::min, builder_.minus(row.length, k), builder_.integer(few));
      visit_group(row, k, few, builder_.times(cells, builder_.integer(size_)));
    });
  }

private:
  void visit_group(const Row& row, Lanes cell, std::int64_t cells, std::optional<Lanes> leftover) {
    const Lanes start = builder_.times(builder_.plus(row.position, cell), builder_.integer(size_));
    for (std::int64_t first = 0; first < cells * size_; first += emitter_.lanes()) {
      // Lanes beyond the group go on counting, so that what is consecutive in memory stays so.
      const Lanes offsets = builder_.plus(builder_.lane_numbers(emitter_.lanes()), first);
      const Emitter::Scope scope(emitter_, builder_.less(offsets, leftover.value_or(builder_.integer(cells * size_))));
      bind_cells(emitter_, row.index, builder_.plus(row.first, cell), indices_, first);
      body_({.position = builder_.plus(start, first), .leftover = leftover});
    }
  }

  Emitter& emitter_;
  Builder& builder_;
  std::span<const ir::Id> indices_;
  std::int64_t size_, most_vectors_;
  const std::function<void(const Stride&)>& body_;
};

} // namespace

void walk_cells(Emitter& emitter, const ir::Ids& indices, Lanes begin, Lanes end, const ir::Ids& work,
                std::int64_t cost, const std::function<void(const Stride&)>& body) {
  const ir::Kernel& kernel = emitter.frame().kernel();
  const ir::Interior& interior = kernel.interiors[0];
  if (short_row_length(emitter, interior)) {
    walk_by_short_rows(emitter, begin, end, work, body);
    return;
  }
  const std::int64_t most_vectors = std::clamp<std::int64_t>(costliest_cell / cost, 1, most_vectors_in_group);
  const std::int64_t limit = std::min(largest_cell, most_vectors * emitter.lanes());
  const auto size_of_last = [&](std::size_t axes) {
    return constant_size(kernel.program, std::span(indices).last(axes), limit);
  };
  std::size_t axes = 0;
  while (axes + 1 < indices.size() && size_of_last(axes + 1)) ++axes;
  // A long row that leaves a vector partly empty does better with one that overlaps.
  const std::int64_t size = axes > 0 ? size_of_last(axes).value() : 0;
  const bool is_uneven_row = axes == 1 && size > emitter.lanes() && only_stores(kernel) &&
                             std::lcm(size, std::int64_t{emitter.lanes()}) > most_vectors * emitter.lanes();
  if (axes == 0 || is_uneven_row || interior || emitter.lanes() == 1) {
    walk(emitter, indices, begin, end, work, body);
    return;
  }
  const auto first_of_cell = indices.end() - static_cast<std::ptrdiff_t>(axes);
  Cells cells(emitter, {first_of_cell, indices.end()}, size, most_vectors, body);
  for_each_row_of_cells(emitter, {indices.begin(), first_of_cell}, size, begin, end, [&](const Row& row) {
    emitter.hoist(work, {first_of_cell - 1, indices.end()});
    cells.visit_row(row);
  });
}

} // namespace espalier::detail::codegen
