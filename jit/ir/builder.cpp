#include "ir/builder.hpp"

#include "ir/polynomial.hpp"
#include "ir/rewrite.hpp"
#include "ir/rows.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

/// The array that a `generate` merely copies.
std::optional<Id> copied_array(const Program& program, const Instruction& instruction) {
  const Operation operation = operation_of(instruction);
  const Instruction& element = program[operation.elements[0]];
  if (operation.marks.member || operation.elements.size() != 1 || element.code != Code::read) return std::nullopt;
  const Id array = element.operands[0];
  const bool copies = element.operands[1] == Program::yes &&
                      std::ranges::equal(std::span(element.operands).subspan(2), operation.indices) &&
                      program.shape(array) == program.extents(operation.indices) &&
                      !program.uses_any(array, operation.indices);
  return copies && (!operation.marks.stored || program[array].code == Code::input) ? std::optional(array)
                                                                                   : std::nullopt;
}

/// The part of a vector that packed rows already are.
std::optional<Id> packed_window(Builder& builder, const Operation& packing) {
  const Program& program = builder.program();
  const Instruction& element = program[packing.elements[0]];
  if (element.code != Code::read || element.operands.size() != 3 || element.operands[1] != Program::yes ||
      program.varies(element.operands[0]) || program.varies(program.extents(packing.indices)[0]))
    return std::nullopt;
  const Id first = normalize(builder, builder.minus(element.operands[2], packing.indices[0]));
  if (program.varies(first)) return std::nullopt;
  return builder.add({.code = Code::window,
                      .type = element.type,
                      .rank = 1,
                      .operands = {element.operands[0], first, program.extents(packing.indices)[0]}});
}

} // namespace

Id Builder::add(Instruction instruction) {
  if (const std::optional<Id> simpler = simplify(instruction)) return *simpler;
  return program_->intern(std::move(instruction));
}

std::optional<Id> Builder::simplify(Instruction& instruction) {
  const Ids& operands = instruction.operands;
  if (is_operation(instruction.code) && operands[2] != Program::yes && !is_uneven(*program_, operation_of(instruction)))
    instruction.operands[2] = Program::yes;
  switch (instruction.code) {
  case Code::apply:
    if (const std::optional<Id> simpler = simplify_rows(*program_, instruction)) return simpler;
    return simplify_apply(*this, instruction);
  case Code::place:
  case Code::segment: return simplify_rows(*program_, instruction);
  case Code::generate:
    if (const std::optional<Id> same = copied_array(*program_, instruction)) return same;
    return instruction.marks.packs && !instruction.marks.member ? packed_window(*this, operation_of(instruction))
                                                                : std::nullopt;
  case Code::raise: return operands[0] == Program::no ? std::optional(operands[1]) : std::nullopt;
  case Code::pick:
    if (operands[0] <= Program::yes || operands[1] == operands[2]) return operands[operands[0] == Program::yes ? 1 : 2];
    break;
  case Code::reshape:
    if (std::ranges::equal(program_->shape(operands[0]), std::span(operands).subspan(1))) return operands[0];
    break;
  case Code::get:
    if ((*this)[operands[0]].marks.finds_fault && instruction.rank == no_rank &&
        operation_of((*this)[operands[0]]).elements[0] == Program::no) {
      return constant(instruction.type, 0);
    }
    break;
  case Code::read:
    if ((*this)[operands[0]].marks.view && program_->varies(operands[0])) return inlined(*this, instruction);
    if (const Instruction& window = (*this)[operands[0]]; window.code == Code::window)
      return read(window.operands[0], {plus(operands[2], window.operands[1])}, operands[1]);
    if ((*this)[operands[0]].code == Code::reshape) {
      const Id source = (*this)[operands[0]].operands[0];
      const Id at = position({operands.begin() + 2, operands.end()}, program_->shape(operands[0]));
      return read(source, unravel(at, program_->shape(source)), operands[1]);
    }
    break;
  default: break;
  }
  return std::nullopt;
}

Id Builder::apply(Op op, Ids operands) {
  const Type type = is_predicate(op) ? Type::boolean : (*this)[operands[op == Op::select ? 1 : 0]].type;
  return add({.code = Code::apply, .op = op, .type = type, .operands = std::move(operands)});
}

Ids Builder::select(Id condition, const Ids& a, const Ids& b) {
  Ids chosen;
  for (std::size_t k = 0; k < a.size(); ++k) chosen.push_back(select(condition, a[k], b[k]));
  return chosen;
}

Id Builder::product(std::span<const Id> extents) {
  Id result = integer(1);
  for (const Id extent : extents) result = times(result, extent);
  return result;
}

Id Builder::all_equal(const Ids& a, const Ids& b) {
  Id result = Program::yes;
  for (std::size_t k = 0; k < a.size(); ++k) {
    if (a[k] != b[k]) result = both(result, equal(a[k], b[k]));
  }
  return result;
}

Id Builder::all_inside(const Ids& indices, const Ids& extents) {
  Id result = Program::yes;
  for (std::size_t k = 0; k < indices.size(); ++k) result = both(result, apply(Op::inside, {indices[k], extents[k]}));
  return result;
}

Id Builder::none_empty(const Ids& extents) {
  Id result = Program::yes;
  for (const Id extent : extents) result = both(result, less(integer(0), extent));
  return result;
}

Id Builder::position(const Ids& indices, const Ids& extents) {
  Id result = integer(0);
  for (std::size_t k = 0; k < indices.size(); ++k)
    result = k == 0 ? indices[0] : plus(times(result, extents[k]), indices[k]);
  return result;
}

// The remainder is written as a difference, so that it cancels when the indices become a position again.
Ids Builder::unravel(Id position, const Ids& extents) {
  Ids result(extents.size(), position);
  for (std::size_t k = extents.size(); k-- > 1;) {
    const Id rest = add({.code = Code::apply,
                         .op = Op::divide,
                         .type = Type::i64,
                         .marks = {.unravels = true},
                         .operands = {result[k], extents[k]}});
    result[k] = minus(result[k], times(rest, extents[k]));
    result[k - 1] = rest;
  }
  return result;
}

Ids Builder::indices(const Ids& extents) {
  Ids result;
  const Bits region = program_->new_region();
  for (const Id extent : extents) {
    result.push_back(program_->intern(
        {.code = Code::index, .type = Type::i64, .number = region + result.size(), .operands = {extent}}));
  }
  return result;
}

Ids Builder::variables(const Ids& models) {
  Ids result;
  const Bits region = program_->new_region();
  for (const Id model : models)
    result.push_back(
        variable(region + result.size(), (*this)[model].type, false, (*this)[model].rank, program_->shape(model)));
  return result;
}

Id Builder::variable(Bits number, Type type, bool host, int rank, Ids shape) {
  return program_->intern({.code = Code::variable,
                           .type = type,
                           .rank = rank,
                           .marks = {.host = host},
                           .number = number,
                           .operands = std::move(shape)});
}

Id Builder::read(Id array, const Ids& indices, Id guard) {
  return add({.code = Code::read, .type = (*this)[array].type, .operands = join({array, guard}, indices)});
}

Id Builder::generate(const Ids& indices, Id element, Id guard, Marks marks) {
  return add(Operation{.marks = marks, .guard = guard, .indices = indices, .elements = {element}});
}

Id Builder::reshape(Id array, const Ids& shape) {
  return add({.code = Code::reshape,
              .type = (*this)[array].type,
              .rank = static_cast<int>(shape.size()),
              .operands = join({array}, shape)});
}

Id Builder::pick(Id condition, Id if_true, Id if_false, const Ids& shape) {
  return add({.code = Code::pick,
              .type = (*this)[if_true].type,
              .rank = (*this)[if_true].rank,
              .operands = join({condition, if_true, if_false}, shape)});
}

void Builder::combine_by(Operation& operation, Op op) {
  operation.left = variables(operation.elements);
  operation.right = variables(operation.elements);
  operation.combined = {apply(op, {operation.left[0], operation.right[0]})};
}

Id Builder::at_least(Id value, std::int64_t least) { return apply(Op::max, {value, integer(least)}); }

Id Builder::any(const Ids& indices, Id condition, Id guard) {
  Operation search{.code = Code::fold,
                   .marks = {.commutative = true},
                   .guard = guard,
                   .indices = indices,
                   .elements = {condition},
                   .init = {Program::no}};
  combine_by(search, Op::bit_or);
  return scalar_result(add(search), 0, Type::boolean);
}

Id Builder::scalar_result(Id source, std::size_t number, Type type) {
  return add({.code = Code::get, .type = type, .number = number, .operands = {source}});
}

Id Builder::array_result(Id source, std::size_t number, Type type, const Ids& shape) {
  return add({.code = Code::get,
              .type = type,
              .rank = static_cast<int>(shape.size()),
              .number = number,
              .operands = join({source}, shape)});
}

} // namespace espalier::detail::ir
