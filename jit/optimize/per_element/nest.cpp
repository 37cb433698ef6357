#include "optimize/per_element/nest.hpp"

#include "ir/rewrite.hpp"
#include "optimize/updates.hpp"

#include <algorithm>
#include <ranges>

namespace espalier::detail::ir {
namespace {

/// Work that depends only on the state of an inner loop counts too.
bool step_holds(const Program& program, const Loop& loop, bool (*is_wanted)(Code)) {
  bool found = has_array_state(program, loop);
  IdMap changing;
  for (const Id variable : loop.state) changing.insert(variable);
  const auto changes = [&](Id variable) { return changing.find(variable) != nullptr; };
  visit(program, join({loop.test}, loop.next), [&](Id id) {
    if (found || !program.needs_work(id) || !program.varies(id) ||
        std::ranges::none_of(program.free_variables(id) | std::views::reverse, changes))
      return false;
    const auto inner = program[id].match<Loop>();
    for (const Id variable : inner ? inner->state : Ids{}) changing.insert(variable);
    found = is_wanted(program[id].code) || (inner && has_array_state(program, *inner));
    return !found;
  });
  return found;
}

} // namespace

bool Nest::owns(const Program& program, Id id) const {
  const auto is_inner_variable = [&](Id variable) {
    return !program[variable].is<Index>() && !program.is_host(variable);
  };
  return (!batch.empty() && program.uses_all(id, batch)) ||
         std::ranges::any_of(program.free_variables(id), is_inner_variable);
}

void Nest::visit_owned(const Program& program, const Ids& roots, const std::function<void(Id)>& enter) const {
  visit(program, roots, [&](Id id) {
    if (!owns(program, id)) return false;
    enter(id);
    return true;
  });
}

Ids Nest::with_rarer(const Program& program, Ids variables, Id user) const {
  const auto loop_of = [&](Id variable) {
    return program[variable].is<Index>() ? std::nullopt : std::optional(program.number_of(variable) >> depth_shift);
  };
  for (const Id variable : program.free_variables(user)) {
    if (loop_of(variable) && std::ranges::count(variables, loop_of(variable), loop_of) > 0)
      variables.push_back(variable);
  }
  return join(std::move(variables), batch);
}

bool Nest::is_as_rare(const Program& program, Id a, Id b) const {
  return program.varies_only_with(a, with_rarer(program, program.free_variables(b), a));
}

bool has_array_state(const Program& program, const Loop& loop) {
  return std::ranges::any_of(loop.state, [&](Id variable) { return program[variable].rank != no_rank; });
}

bool needs_memory(const Program& program, const Loop& loop) {
  return step_holds(program, loop, [](Code code) { return properties_of(code).needs_memory; });
}

bool has_array_work(const Program& program, const Loop& loop) {
  return step_holds(program, loop, [](Code code) { return is_array_work(code) || is_inner(code); });
}

bool is_only_updated(const Program& program, const Loop& loop, std::size_t field) {
  return program[loop.state[field]].rank != no_rank && first_version(program, loop.next[field]) == loop.state[field] &&
         program.shape(loop.init[field]) == program.shape(loop.state[field]);
}

bool updates_in_place(const Program& program, const Loop& loop) {
  for (std::size_t k = 0; k < loop.state.size(); ++k) {
    if (program[loop.state[k]].rank != no_rank && !is_only_updated(program, loop, k)) return false;
  }
  return has_array_state(program, loop);
}

std::optional<Id> guard_of_array(const Program& program, Id array) {
  while (program[array].is<Reshape>() || program[array].is<Slice>()) array = program[array].operands[0];
  if (category_of(program[array].code) == Category::name) return Program::yes;
  if (program[array].is<SelectArray>()) return std::nullopt;
  return guard_of(program[program.source_of(array).value_or(array)]);
}

Id need_for(const Program& program, Id array) {
  const Instruction& maker = program[program.source_of(array).value_or(array)];
  if (const auto loop = maker.match<Loop>()) {
    const bool is_ragged = std::ranges::any_of(program.shape(array), [&](Id extent) { return program.varies(extent); });
    return is_ragged ? loop->enter : Program::yes;
  }
  return maker.is<LibraryCall>() ? maker.as<LibraryCall>().needed : maker.as<Operation>().needed;
}

} // namespace espalier::detail::ir
