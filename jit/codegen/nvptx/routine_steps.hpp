// The kernels that sort, search and classify. `gpu/routine_words.hpp` says how they work together.
#pragma once

#include "codegen/nvptx/team.hpp"
#include "gpu/routine_words.hpp"

namespace espalier::detail::codegen::nvptx {

/// One such kernel, while it is emitted.
struct RoutineStep {
  RoutineStep(Builder& target, const gpu::Variant& step, std::vector<Lanes> parameters);

  [[nodiscard]] Lanes word(int number) const { return words[to_bits(number)]; }
  [[nodiscard]] Pointer array(int number, Type type = Type::i64) const { return builder.pointer(word(number), type); }
  /// The unsigned type of a column.
  [[nodiscard]] Type column_type(int column) const {
    return integer_type(variant.column_bytes.at(to_bits(column)), false);
  }
  /// Of a value, among the counts of a thread block.
  [[nodiscard]] Lanes count_place(Lanes block, Lanes value) const;
  /// Each thread takes some of this thread block's positions.
  void each_position(const std::function<void(Lanes)>& body) const;

  Builder& builder;
  const gpu::Variant& variant;
  std::vector<Lanes> words;
  Team team;
  Lanes begin, end; ///< Of this thread block.
};

void emit_label(const RoutineStep& step);
void emit_count_digits(const RoutineStep& step);
void emit_move(const RoutineStep& step);

void emit_insert(const RoutineStep& step);
void emit_count_leaders(const RoutineStep& step);
void emit_number_leaders(const RoutineStep& step);
void emit_number_rest(const RoutineStep& step);

void emit_minima(const RoutineStep& step);
void emit_search(const RoutineStep& step);

/// Defines the function `name`.
void emit_routine_step(Builder& builder, const gpu::Variant& variant, const std::string& name);

} // namespace espalier::detail::codegen::nvptx
