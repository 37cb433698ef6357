// The steps of the GPU's library kernels. `gpu/library_words.hpp` says how they work together.
#pragma once

#include "codegen/nvptx/team.hpp"
#include "gpu/library_words.hpp"

namespace espalier::detail::codegen::nvptx {

/// One step, while it is emitted.
struct StepContext {
  StepContext(Builder& target, const gpu::LibraryStep& step, std::vector<Lanes> parameters);

  [[nodiscard]] Lanes word(int number) const { return words[to_bits(number)]; }
  [[nodiscard]] Pointer array(int number, Type type = Type::i64) const { return builder.pointer(word(number), type); }
  /// The unsigned type of a column.
  [[nodiscard]] Type column_type(int column) const {
    return integer_type(schedule.column_bytes.at(to_bits(column)), false);
  }
  /// Each thread takes some of this thread block's positions.
  void each_position(const std::function<void(Lanes)>& body) const;

  Builder& builder;
  const gpu::LibraryStep& schedule;
  std::vector<Lanes> words;
  Team team;
  Lanes begin, end; ///< The positions of this thread block.
};

void emit_label(const StepContext& step);
void emit_count_digits(const StepContext& step);
void emit_move(const StepContext& step);

void emit_insert(const StepContext& step);
void emit_count_leaders(const StepContext& step);
void emit_encode_leaders(const StepContext& step);
void emit_encode_rest(const StepContext& step);

void emit_minima(const StepContext& step);
void emit_search(const StepContext& step);

/// Defines the function `name`.
void emit_library_step(Builder& builder, const gpu::LibraryStep& schedule, const std::string& name);

} // namespace espalier::detail::codegen::nvptx
