#include "ir/builder.hpp"

#include "ir/polynomial.hpp"
#include "ir/rewrite.hpp"
#include "ir/rows.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

/// If a `Generate` only copies an array, gives that array.
std::optional<Id> copied_array(const Program& program, const Operation& map) {
  const auto read = program[map.elements[0]].match<Read>();
  if (map.elements.size() != 1 || !read) return std::nullopt;
  const bool copies = read->guard == Program::yes && read->indices == map.indices &&
                      program.shape(read->array) == program.extents(map.indices) &&
                      !program.uses_any(read->array, map.indices);
  return copies && (!map.is_stored() || program[read->array].is<Input>()) ? std::optional(read->array) : std::nullopt;
}

/// If the rows that a `Generate` packs already lie end to end in some vector, gives that slice of the vector.
std::optional<Id> packed_slice(Builder& builder, const Operation& packing) {
  const Program& program = builder.program();
  const auto read = program[packing.elements[0]].match<Read>();
  if (!read || read->indices.size() != 1 || read->guard != Program::yes || program.varies(read->array))
    return std::nullopt;
  const Id length = program.extent_of(packing.indices[0]);
  if (program.varies(length)) return std::nullopt;
  const Id start = normalize(builder, builder.minus(read->indices[0], packing.indices[0]));
  if (program.varies(start)) return std::nullopt;
  return builder.add(program[read->array].type, Slice{.vector = read->array, .start = start, .length = length});
}

std::optional<Id> simplify_generate(Builder& builder, const Operation& map) {
  if (map.is_member) return std::nullopt;
  if (const std::optional<Id> same = copied_array(builder.program(), map)) return same;
  return map.as<Generate>().packs_rows ? packed_slice(builder, map) : std::nullopt;
}

/// Only ragged work can leave out the elements that do not need it, so any other work drops its `needed` condition.
template <class Work> void forget_need_unless_ragged(const Program& program, Instruction& instruction) {
  const std::optional<Work> work = instruction.match<Work>();
  if (work && work->needed != Program::yes && !is_ragged(program, *work))
    instruction = instruction.with(&Work::needed, Program::yes);
}

/// Whether this is a scalar result of a search for a fault that no position can have.
bool is_impossible_fault(const Program& program, const Result& result) {
  const Instruction& source = program[result.source];
  if (result.is_array || (!source.is<Fold>() && !source.is<InnerPass>())) return false;
  const auto search = source.is<Fold>() ? source.as<Operation>() : source.as<InnerPass>().work;
  return search.finds_fault() && search.elements[0] == Program::no;
}

} // namespace

Id Builder::add(Instruction instruction) {
  if (const std::optional<Id> known = program_->find_simplest(instruction)) return *known;
  if (const std::optional<Id> simpler = simplify(instruction)) return *simpler;
  return program_->intern_simplest(std::move(instruction));
}

std::optional<Id> Builder::simplify(Instruction& instruction) {
  forget_need_unless_ragged<Operation>(*program_, instruction);
  forget_need_unless_ragged<LibraryCall>(*program_, instruction);
  const auto when = [](bool holds, Id simpler) { return holds ? std::optional(simpler) : std::nullopt; };
  switch (instruction.code) {
  case Code::apply:
    if (marks_huge_rows(instruction) && !program_->constant_value(instruction.operands[0])) return std::nullopt;
    if (const std::optional<Id> simpler = simplify_rows(*program_, instruction)) return simpler;
    return simplify_apply(*this, instruction);
  case Code::flat_position:
  case Code::row_of: return simplify_rows(*program_, instruction);
  case Code::generate: return simplify_generate(*this, instruction.as<Operation>());
  case Code::read: return simplify_read(instruction);
  case Code::raise: {
    const auto raise = instruction.as<Raise>();
    return when(raise.flag == Program::no, raise.value);
  }
  case Code::select_array: {
    const auto choice = instruction.as<SelectArray>();
    if (choice.condition == Program::no) return choice.if_false;
    return when(choice.condition == Program::yes || choice.if_true == choice.if_false, choice.if_true);
  }
  case Code::reshape: {
    const auto reshaped = instruction.as<Reshape>();
    return when(program_->shape(reshaped.array) == reshaped.shape, reshaped.array);
  }
  case Code::result:
    if (!is_impossible_fault(*program_, instruction.as<Result>())) return std::nullopt;
    return constant(instruction.type, 0);
  default: return std::nullopt;
  }
}

std::optional<Id> Builder::simplify_read(const Instruction& instruction) {
  const auto [array, guard, at] = instruction.as<Read>();
  if (program_->varies(array) && is_view((*this)[array])) return inlined(*this, instruction);
  if (const auto slice = (*this)[array].match<Slice>()) return read(slice->vector, {plus(at[0], slice->start)}, guard);
  const auto reshaped = (*this)[array].match<Reshape>();
  if (!reshaped) return std::nullopt;
  return read(reshaped->array, unravel(position(at, reshaped->shape), program_->shape(reshaped->array)), guard);
}

Id Builder::apply(Op op, Ids operands) {
  const Type type = is_predicate(op) ? Type::boolean : (*this)[operands.back()].type;
  return add(type, Apply{.op = op, .operands = std::move(operands)});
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
    result = program_->constant_value(result) == Bits{0} ? indices[k] : plus(times(result, extents[k]), indices[k]);
  return result;
}

// The remainder is written as a difference, so that it cancels when the indices become a position again.
Ids Builder::unravel(Id position, const Ids& extents) {
  Ids result(extents.size(), position);
  for (std::size_t k = extents.size(); k-- > 1;) {
    const Id rest = add(Type::i64, Apply{.op = Op::divide, .unravels = true, .operands = {result[k], extents[k]}});
    result[k] = minus(result[k], times(rest, extents[k]));
    result[k - 1] = rest;
  }
  return result;
}

Ids Builder::indices(const Ids& extents) {
  Ids result;
  const Bits region = program_->new_region();
  for (const Id extent : extents)
    result.push_back(add(Type::i64, Index{.number = region + result.size(), .extent = extent}));
  return result;
}

Ids Builder::variables(const Ids& models) {
  Ids result;
  const Bits region = program_->new_region();
  for (const Id model : models) result.push_back(variable_like(model, region + result.size()));
  return result;
}

Id Builder::variable_like(Id model, Bits number, bool is_host) {
  return add((*this)[model].type, Variable{.number = number,
                                           .is_host = is_host,
                                           .is_array = (*this)[model].rank != no_rank,
                                           .shape = program_->shape(model)});
}

Id Builder::read(Id array, const Ids& indices, Id guard) {
  return add((*this)[array].type, Read{.array = array, .guard = guard, .indices = indices});
}

Id Builder::generate(const Ids& indices, Id element, Id guard, Generate options) {
  return add(Operation{.guard = guard, .indices = indices, .elements = {element}, .kind = options});
}

Id Builder::reshape(Id array, const Ids& shape) {
  return add((*this)[array].type, Reshape{.array = array, .shape = shape});
}

Id Builder::select_array(Id condition, Id if_true, Id if_false, const Ids& shape) {
  return add((*this)[if_true].type,
             SelectArray{.condition = condition, .if_true = if_true, .if_false = if_false, .shape = shape});
}

Combiner Builder::combiner(Op op, Type type) {
  const Id left = add(type, Variable{.number = program_->new_region()});
  const Id right = add(type, Variable{.number = program_->new_region()});
  return {.left = {left}, .right = {right}, .combined = {apply(op, {left, right})}, .is_commutative = true};
}

Id Builder::at_least(Id value, std::int64_t least) { return apply(Op::max, {value, integer(least)}); }

Id Builder::any(const Ids& indices, Id condition, Id guard) {
  const Operation search{.guard = guard,
                         .indices = indices,
                         .elements = {condition},
                         .kind = Fold{.init = {Program::no}, .combiner = combiner(Op::bit_or, Type::boolean)}};
  return scalar_result(add(search), 0, Type::boolean);
}

Id Builder::scalar_result(Id source, std::size_t number, Type type) {
  return add(type, Result{.source = source, .number = number});
}

Id Builder::array_result(Id source, std::size_t number, Type type, const Ids& shape) {
  return add(type, Result{.source = source, .number = number, .is_array = true, .shape = shape});
}

Id Builder::count_result(Id source, std::size_t number) {
  return add(Type::i64, Result{.source = source, .number = number, .is_count = true});
}

} // namespace espalier::detail::ir
