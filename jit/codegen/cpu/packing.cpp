// Each side is read in the direction in which it lies in memory. If the packed form needs the other direction, a few
// lines are staged in the first-level cache, and transposed from there.
#include "codegen/cpu/packing.hpp"

#include "codegen/cpu/skeletons.hpp"
#include "codegen/walk.hpp"

namespace espalier::detail::codegen {

namespace word = cpu::contraction;

ContractionWords::ContractionWords(const Frame& frame) : builder_(frame.builder()) {
  const Pointer memory = builder_.pointer(frame.header(frame::scratch), Type::i64);
  for (int k = 0; k < word::word_count; ++k) words_.push_back(builder_.load(memory, builder_.integer(k)));
}

std::vector<Pointer> ContractionWords::parts(word::Word buffer, const std::vector<Type>& types) const {
  std::vector<Pointer> starts;
  for (const Type type : types) {
    const Lanes offset = builder_.times(words_[buffer + 1], builder_.integer(std::ssize(starts)));
    starts.push_back(builder_.pointer(builder_.plus(words_[buffer], offset), type));
  }
  return starts;
}

/// `line` counts from the block's first. A line beyond the last repeats the last, so that padding holds ordinary
/// numbers.
void Packer::compute_line(const Lines& block, Lanes line, const std::vector<Pointer>& parts, Lanes start) {
  const Emitter::Scope scope(emitter_);
  bind_position(emitter_, block.across,
                builder_.apply(Op::min, builder_.plus(block.lines.begin, line), builder_.plus(block.lines.end, -1)));
  const Lanes origin = builder_.minus(start, block.positions.begin);
  walk(emitter_, block.along, block.positions.begin, block.positions.end, block.side.operands,
       [&](const Stride& stride) {
         const std::vector<Lanes> values = step_.operands(block.side, block.others);
         for (std::size_t k = 0; k < values.size(); ++k)
           builder_.store(parts[k], builder_.plus(origin, stride.position),
                          builder_.broadcast(values[k], emitter_.lanes()));
         if (!step_.is_tropical()) return;
         const Variable& unusual = &block.side == &step_.parts().rows ? unusual_rows_ : unusual_columns_;
         builder_.set(unusual,
                      builder_.apply(Op::bit_or, builder_.get(unusual), builder_.any(step_.is_unusual(values[0]))));
       });
}

std::vector<Pointer> Packer::stage_line(const Lines& block, Lanes line, Lanes start) {
  std::vector<Pointer> staged = words_.parts(word::staged, step_.types_of(block.side.operands));
  compute_line(block, line, staged, start);
  for (const Pointer part : staged)
    builder_.store(part, builder_.plus(start, size_of(block.positions)),
                   builder_.broadcast(builder_.constant(part.type, 0), word::most_staged_lines));
  return staged;
}

/// Stages `count` lines at a time, and stores the first `length` positions of each where `place` says. Neighboring
/// lines must be neighbors there.
void Packer::transpose_lines(const Lines& block, int count, Lanes length, word::Word buffer, const Place& place) {
  constexpr int side = 4;
  const std::vector<Type> types = step_.types_of(block.side.operands);
  const auto start_of = [&](Lanes line) { return builder_.times(line, words_[word::staged_line]); };
  builder_.for_range(builder_.integer(0), size_of(block.lines), count, [&](Lanes first) {
    builder_.for_range(builder_.integer(0), builder_.integer(count), 1,
                       [&](Lanes line) { stage_line(block, builder_.plus(first, line), start_of(line)); });
    for (std::size_t part = 0; part < types.size(); ++part) {
      const Pointer from = words_.parts(word::staged, types)[part];
      const Pointer to = words_.parts(buffer, types)[part];
      builder_.for_range(builder_.integer(0), length, side, [&](Lanes position) {
        for (int line = 0; line < count; line += side) {
          std::vector<Lanes> square;
          for (int k = 0; k < side; ++k)
            square.push_back(builder_.load(from, builder_.plus(start_of(builder_.integer(line + k)), position), side));
          for (int k = 0; const Lanes vector : transposed(builder_, square))
            builder_.store(to, builder_.plus(place(first, builder_.plus(position, k++)), line), vector);
        }
      });
    }
  });
}

void Packer::pack_rows(LaneRange rows, LaneRange summed, LaneRange columns) {
  const ir::Contraction& parts = step_.parts();
  builder_.set(unusual_rows_, builder_.boolean(false));
  const Lanes unit = builder_.integer(ContractionTraits::row_unit);
  const Lanes padded = builder_.times(
      builder_.apply(Op::divide, builder_.plus(size_of(rows), ContractionTraits::row_unit - 1), unit), unit);
  const auto start_of = [&](Lanes row) { return builder_.times(row, builder_.integer(word::packed_row)); };
  if (!step_.lies_along_summed(parts.rows, /*by_default=*/true)) {
    transpose_lines({parts.rows, parts.summed, parts.rows.indices, summed, rows, columns}, 16, padded,
                    word::packed_rows, [&](Lanes step, Lanes row) { return builder_.plus(start_of(row), step); });
    return;
  }
  builder_.for_range(builder_.integer(0), padded, 1, [&](Lanes row) {
    compute_line({parts.rows, parts.rows.indices, parts.summed, rows, summed, columns}, row,
                 words_.parts(word::packed_rows, step_.types_of(parts.rows.operands)), start_of(row));
  });
}

void Packer::pack_columns(LaneRange columns, LaneRange summed, LaneRange rows, int width) {
  const ir::Contraction& parts = step_.parts();
  builder_.set(unusual_columns_, builder_.boolean(false));
  const auto place = [&](Lanes panel_start, Lanes step) {
    return builder_.plus(builder_.times(panel_start, words_[word::summed_block]),
                         builder_.times(step, builder_.integer(width)));
  };
  if (step_.lies_along_summed(parts.columns, /*by_default=*/false)) {
    transpose_lines({parts.columns, parts.columns.indices, parts.summed, columns, summed, rows}, width, size_of(summed),
                    word::packed_columns, place);
    return;
  }
  const std::vector<Pointer> packed = words_.parts(word::packed_columns, step_.types_of(parts.columns.operands));
  builder_.for_range(builder_.integer(0), size_of(summed), 1, [&](Lanes step) {
    const std::vector<Pointer> staged = stage_line(
        {parts.columns, parts.summed, parts.columns.indices, summed, columns, rows}, step, builder_.integer(0));
    builder_.for_range(builder_.integer(0), size_of(columns), width, [&](Lanes column) {
      for (std::size_t k = 0; k < packed.size(); ++k)
        builder_.store(packed[k], place(column, step), builder_.load(staged[k], column, width));
    });
  });
}

} // namespace espalier::detail::codegen
