// Packs the operands of a contraction on the CPU: computes each once, and lays it out in the order in which the
// register tiles will read it. Whatever fusion has inlined into an operand runs here.
#pragma once

#include "codegen/contraction.hpp"
#include "cpu/contraction_words.hpp"

namespace espalier::detail::codegen {

/// What one task of a contraction finds in its `cpu::contraction::Word`s.
class ContractionWords {
public:
  explicit ContractionWords(const Frame& frame);

  [[nodiscard]] Lanes operator[](cpu::contraction::Word word) const { return words_[word]; }
  /// The parts of a buffer, one for each of `types`.
  [[nodiscard]] std::vector<Pointer> parts(cpu::contraction::Word buffer, const std::vector<Type>& types) const;

private:
  Builder& builder_;
  std::vector<Lanes> words_;
};

class Packer {
public:
  Packer(Emitter& emitter, ContractionStep& step, const ContractionWords& words)
      : emitter_(emitter), builder_(emitter.builder()), step_(step), words_(words),
        unusual_rows_(builder_.variable(builder_.boolean(false))),
        unusual_columns_(builder_.variable(builder_.boolean(false))) {}

  /// Leaves the operands of each row side by side, `packed_row` after those of the row before. The rows are padded to a
  /// multiple of `row_unit`.
  void pack_rows(LaneRange rows, LaneRange summed, LaneRange columns);
  /// Leaves a panel for each `width` columns, in which the operands of each summed position lie side by side.
  void pack_columns(LaneRange columns, LaneRange summed, LaneRange rows, int width);
  /// In a tropical product, whether the operands that are packed now include an unusual one.
  Lanes has_unusual() {
    return builder_.apply(Op::bit_or, builder_.get(unusual_rows_), builder_.get(unusual_columns_));
  }

private:
  /// One side on one block, as lines. A line is one position of some axes, and a range of positions of the others.
  struct Lines {
    const ir::ContractionSide& side;
    const ir::Ids &across, &along;
    LaneRange lines, positions;
    LaneRange others; ///< The positions of the other side.
  };
  using Place = std::function<Lanes(Lanes line, Lanes position)>;

  void compute_line(const Lines& block, Lanes line, const std::vector<Pointer>& parts, Lanes start);
  std::vector<Pointer> stage_line(const Lines& block, Lanes line, Lanes start);
  void transpose_lines(const Lines& block, int count, Lanes length, cpu::contraction::Word buffer, const Place& place);
  Lanes size_of(LaneRange range) { return builder_.minus(range.end, range.begin); }

  Emitter& emitter_;
  Builder& builder_;
  ContractionStep& step_;
  const ContractionWords& words_;
  Variable unusual_rows_, unusual_columns_;
};

} // namespace espalier::detail::codegen
