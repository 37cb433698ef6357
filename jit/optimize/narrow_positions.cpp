// Nothing fuses with a library call, so a cast of its result would take a pass of its own over twice the memory. If
// every reader of nearest smaller values narrows them to 32 bits, the search stores them that way instead.
#include "ir/rewrite.hpp"
#include "optimize/passes.hpp"

#include <unordered_set>

namespace espalier::detail::ir {
namespace {

/// If `id` is the result of a search for nearest smaller values, or an element of it, gives that search.
std::optional<Id> search_behind(const Program& program, Id id) {
  const std::optional<Id> search =
      program.source_of(program[id].is<Read>() ? program[id].as<Read>().array : id, Code::nearest);
  return search && !program.varies(*search) ? search : std::nullopt;
}

bool narrows(const Instruction& instruction) { return instruction.is(Op::cast) && instruction.type == Type::i32; }

/// The searches whose results something uses without narrowing them.
std::unordered_set<Id> wide_searches(const Program& program) {
  std::unordered_set<Id> wide;
  const auto use_whole = [&](const Ids& values) {
    for (const Id value : values) {
      if (const std::optional<Id> search = search_behind(program, value)) wide.insert(*search);
    }
  };
  use_whole(program.roots());
  visit(program, program.roots(), [&](Id id) {
    if (!program.needs_work(id)) return false;
    if (const auto read = program[id].match<Read>()) {
      use_whole(read->indices);
    } else if (!narrows(program[id])) {
      use_whole(program[id].operands);
    }
    return true;
  });
  return wide;
}

} // namespace

void narrow_positions(Program& program) {
  const std::unordered_set<Id> wide = wide_searches(program);
  Builder builder(program);
  rewrite_work(program, [&](Id old, Instruction instruction) {
    const std::optional<Id> search =
        narrows(instruction) ? search_behind(program, *program[old].unary(Op::cast)) : std::nullopt;
    const auto read = search ? program[*instruction.unary(Op::cast)].match<Read>() : std::nullopt;
    if (!read || wide.contains(*search)) return builder.add(std::move(instruction));
    auto call = program[program.source_of(read->array).value()].as<LibraryCall>();
    call.as<Nearest>().position_type = Type::i32;
    return builder.read(builder.array_result(builder.add(call), 0, Type::i32, {call.count}), read->indices,
                        read->guard);
  });
}

} // namespace espalier::detail::ir
