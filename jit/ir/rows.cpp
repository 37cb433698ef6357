#include "ir/rows.hpp"

#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

/// Whether two reads take the same element. Their guards may differ, since any value will do where one is false.
bool read_alike(const Program& program, Id a, Id b) {
  if (a == b || !program[a].is<Read>() || !program[b].is<Read>()) return a == b;
  const auto x = program[a].as<Read>();
  const auto y = program[b].as<Read>();
  return x.array == y.array && x.indices.size() == 1 && x.indices == y.indices;
}

/// If `start + rest` is `start + (p - start)`, gives `p`.
std::optional<Id> cancelled(const Program& program, Id start, Id rest) {
  const std::optional<Binary> difference = program[rest].binary(Op::subtract);
  return difference && read_alike(program, start, difference->right) ? std::optional(difference->left) : std::nullopt;
}

/// Whether an operation in an element function runs only along arrays that are the same for all elements. Its total
/// work is then the product of two sizes, so it is worth skipping for the elements that do not need it.
bool walks_only_outer_arrays(const Program& program, Id operation, const Ids& whole_arrays) {
  if (!program.varies(operation)) return false;
  bool outer = false;
  bool own = false;
  const auto note = [&](Id array, bool is_walked, bool differs) {
    if (!program.varies(array) && is_walked) (differs ? own : outer) = true;
  };
  for (const Id array : whole_arrays) note(array, true, false);
  int budget = 200; // Bounds the search, because it runs for each operation of a long chain.
  visit(program, {operation}, [&](Id id) {
    if (budget == 0 || !program.varies(id)) return false;
    --budget;
    const auto read = program[id].match<Read>();
    if (!read) return true;
    Ids variables;
    for (const Id at : read->indices) variables = join(std::move(variables), program.free_variables(at));
    std::erase_if(variables, [&](Id variable) { return program.is_host(variable); });
    const auto is_around = [&](Id variable) { return program.uses(operation, variable); };
    note(read->array, !std::ranges::all_of(variables, is_around), std::ranges::any_of(variables, is_around));
    return true;
  });
  return outer && !own;
}

/// The conjunction of `first` with those terms of `condition` that use only variables which `user` uses too.
Id with_terms_for(Builder& builder, Id first, Id condition, Id user) {
  const Program& program = builder.program();
  visit(program, {condition}, [&](Id part) {
    if (!program.uses_all(user, program.free_variables(part))) return program[part].is(Op::bit_and);
    first = builder.both(first, part);
    return false;
  });
  return first;
}

template <class Work> Work with_need(Builder& builder, Work work, Id condition) {
  Program& program = builder.program();
  const Id id = program.intern(encode(work));
  if (is_ragged(program, work) || walks_only_outer_arrays(program, id, arrays_of(work)))
    work.needed = with_terms_for(builder, work.needed, condition, id);
  return work;
}

bool any_varies(const Program& program, const Ids& values) {
  return std::ranges::any_of(values, [&](Id value) { return program.varies(value); });
}

} // namespace

Id row_length(Builder& builder, Id offsets, Id row, Id total) {
  const Id start = builder.read(offsets, {row});
  const Id end = builder.read(offsets, {builder.plus(row, builder.integer(1))});
  return builder.add(Type::i64, RowLength{.start = start, .end = end, .total = total});
}

Id flat_position(Builder& builder, Id offsets, Id row, Id index) {
  return builder.add(Type::i64, FlatPosition{.start = builder.read(offsets, {row}), .within = index});
}

Id row_at(Builder& builder, Id offsets, Id rows, Id position) {
  return builder.add(Type::i64, RowOf{.offsets = offsets, .rows = rows, .position = position});
}

std::optional<Id> simplify_rows(const Program& program, const Instruction& instruction) {
  if (const auto flat = instruction.match<FlatPosition>()) return cancelled(program, flat->start, flat->within);
  if (const auto search = instruction.match<RowOf>()) {
    const auto flat = program[search->position].match<FlatPosition>();
    const auto start = flat ? program[flat->start].match<Read>() : std::nullopt;
    return start && start->array == search->offsets ? std::optional(start->indices[0]) : std::nullopt;
  }
  if (instruction.type != Type::i64) return std::nullopt;
  if (const std::optional<Binary> difference = instruction.binary(Op::subtract)) {
    const auto flat = program[difference->left].match<FlatPosition>();
    if (flat && read_alike(program, flat->start, difference->right)) return flat->within;
  }
  // Rows of equal length cancel in the same way. There, the start of a row is a quotient times that length.
  const std::optional<Binary> sum = instruction.binary(Op::add);
  if (!sum) return std::nullopt;
  for (const auto& [start, rest] : {std::pair(sum->left, sum->right), std::pair(sum->right, sum->left)}) {
    const std::optional<Binary> product = program[start].binary(Op::multiply);
    if (!product || (!unravels(program[product->left]) && !unravels(program[product->right]))) continue;
    if (const std::optional<Id> position = cancelled(program, start, rest)) return position;
  }
  return std::nullopt;
}

Loop search_for_row(Builder& builder, const RowOf& search, const std::function<Id(Id)>& offset) {
  const Id one = builder.integer(1);
  Loop loop{.in_kernel = true, .enter = search.guard, .init = {builder.integer(0), search.rows}};
  loop.state = builder.variables(loop.init);
  const Id first = loop.state[0];
  const Id count = loop.state[1];
  const Id half = builder.apply(Op::shift_right, {count, one});
  const Id middle = builder.plus(first, half);
  loop.test = builder.less(one, count);
  loop.next = {builder.select(builder.less(search.position, offset(middle)), first, middle),
               builder.minus(count, half)};
  return loop;
}

bool is_ragged(const Program& program, const Operation& operation) {
  const Ids written = operation.is<Scatter>() ? program.shape(operation.as<Scatter>().destination[0]) : Ids{};
  return program.varies(operation.needed) || any_varies(program, program.extents(operation.indices)) ||
         any_varies(program, written);
}

bool is_ragged(const Program& program, const LibraryCall& call) {
  return program.varies(call.needed) || any_varies(program, program.shape(arrays_of(call)[0]));
}

Operation needed_if(Builder& builder, Operation operation, Id condition) {
  if (condition == Program::yes || operation.is_view()) return operation;
  // For an element that does not need its filter, the mask may have any value, and a different one in each kernel. The
  // filter and its count must still agree, because the counts of all earlier elements say where a row begins.
  if (operation.keep != Program::yes && (operation.code() == Code::filter || operation.code() == Code::fold))
    operation.keep = with_terms_for(builder, operation.keep, condition, operation.keep);
  return with_need(builder, std::move(operation), condition);
}

LibraryCall needed_if(Builder& builder, LibraryCall call, Id condition) {
  return condition == Program::yes ? call : with_need(builder, std::move(call), condition);
}

} // namespace espalier::detail::ir
