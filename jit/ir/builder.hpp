// Adds instructions to a Program, simplifying each without changing the bits of any result.
#pragma once

#include "ir/program.hpp"

namespace espalier::detail::ir {

class Builder {
public:
  explicit Builder(Program& program) : program_(&program) {}

  [[nodiscard]] Program& program() const { return *program_; }
  const Instruction& operator[](Id id) const { return (*program_)[id]; }

  Id add(Instruction instruction);
  Id add(const Operation& operation) { return add(encode(operation)); }
  Id add(const LibraryCall& call) { return add(encode(call)); }
  Id add(const Loop& loop) { return add(encode(loop)); }
  Id add(const PerElement& each) { return add(encode(each)); }
  template <class Kind> Id add(Type type, const Kind& fields) { return add(encode(fields, type)); }

  Id constant(Type type, Bits bits) { return program_->intern(encode(Constant{.bits = bits}, type)); }
  Id integer(std::int64_t value) { return constant(Type::i64, to_bits(value)); }
  Id apply(Op op, Ids operands);
  Id cast(Id value, Type type, Op op = Op::cast) { return add(type, Apply{.op = op, .operands = {value}}); }
  Id plus(Id a, Id b) { return apply(Op::add, {a, b}); }
  Id minus(Id a, Id b) { return apply(Op::subtract, {a, b}); }
  Id times(Id a, Id b) { return apply(Op::multiply, {a, b}); }
  Id equal(Id a, Id b) { return apply(Op::equal, {a, b}); }
  Id less(Id a, Id b) { return apply(Op::less, {a, b}); }
  Id both(Id a, Id b) { return apply(Op::bit_and, {a, b}); }
  Id either(Id a, Id b) { return apply(Op::bit_or, {a, b}); }
  Id negation(Id a) { return apply(Op::bit_not, {a}); }
  Id select(Id condition, Id a, Id b) { return apply(Op::select, {condition, a, b}); }
  Ids select(Id condition, const Ids& a, const Ids& b);

  Id lesser(Id a, Id b) { return apply(Op::min, {a, b}); }
  Id at_least(Id value, std::int64_t least);
  Id product(std::span<const Id> extents);
  Id all_equal(const Ids& a, const Ids& b);
  Id all_inside(const Ids& indices, const Ids& extents);
  Id none_empty(const Ids& extents);
  /// The row-major position of `indices`.
  Id position(const Ids& indices, const Ids& extents);
  /// The indices at a row-major position.
  Ids unravel(Id position, const Ids& extents);

  /// The index variables of a new region.
  Ids indices(const Ids& extents);
  /// Variables of a new region, with the types and shapes of `models`.
  Ids variables(const Ids& models);
  /// A variable with the type and the shape of `model`.
  Id variable_like(Id model, Bits number, bool is_host = false);

  Id read(Id array, const Ids& indices, Id guard = Program::yes);
  Id generate(const Ids& indices, Id element, Id guard, Generate options = {});
  /// An array that is never stored. Its elements are computed wherever they are read.
  Id view(const Ids& indices, Id element) {
    return generate(indices, element, Program::yes, {.storage = Storage::view});
  }
  Id reshape(Id array, const Ids& shape);
  Id select_array(Id condition, Id if_true, Id if_false, const Ids& shape);
  /// The operator that applies the commutative `op` to one field of this type.
  Combiner combiner(Op op, Type type);
  /// Whether `condition` holds at some position.
  Id any(const Ids& indices, Id condition, Id guard);
  Id scalar_result(Id source, std::size_t number, Type type);
  Id array_result(Id source, std::size_t number, Type type, const Ids& shape);
  /// A result that is the number of elements in some array.
  Id count_result(Id source, std::size_t number);

private:
  std::optional<Id> simplify(Instruction& instruction);
  std::optional<Id> simplify_read(const Instruction& instruction);

  Program* program_;
};

/// Gives a simpler instruction with the same value as an `Apply`, if there is one. It may reorder commutative operands.
std::optional<Id> simplify_apply(Builder& builder, Instruction& instruction);

} // namespace espalier::detail::ir
