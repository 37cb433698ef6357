// Inside a function, work on the side of a `cond` that a row does not choose is not `needed`. Here that condition
// becomes part of the work's guard, and so also of the guard of whatever reads its arrays.
#include "optimize/per_element/one_row.hpp"

#include "ir/bounds.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

Id need_of(const Instruction& work) {
  if (const auto call = work.match<LibraryCall>()) return call->needed;
  const auto operation = work.match<Operation>();
  return operation ? operation->needed : Program::yes;
}

} // namespace

OneRow::OneRow(Builder builder, const Nest& nest, const Ids& exits)
    : builder_(builder), program_(builder.program()), nest_(nest), variables_(nest.batch) {
  nest.visit_owned(program_, exits, [&](Id id) {
    if (is_array_work(program_[id].code) || program_[id].is<Loop>()) work_.push_back(id);
  });
  // A loop comes after the loops inside it.
  std::ranges::sort(work_, std::greater{});
  for (const Id id : work_) {
    const auto loop = program_[id].match<Loop>();
    if (loop && !loop->in_kernel && is_for_whole_row(id) && has_array_work(program_, *loop))
      variables_ = join(std::move(variables_), loop->state);
  }
}

bool OneRow::is_possible() const {
  bool skips_rows = false;
  for (const Id id : work_) {
    visit(program_, {need_of(program_[id])}, [&](Id term) {
      skips_rows = skips_rows || (term != Program::yes && is_for_whole_row(term));
      return program_[term].is(Op::bit_and);
    });
  }
  return !skips_rows || std::ranges::all_of(work_, [&](Id id) {
    return is_for_whole_row(id) || (program_[id].is<Loop>() && !has_array_work(program_, program_[id].as<Loop>()));
  });
}

Rewriter OneRow::at(const Ids& values, Id guard) {
  const auto before = [this, values](Id id) {
    const std::size_t place = position_in(nest_.batch, id);
    if (place < values.size()) return Verdict::replace(values[place]);
    return program_.uses_any(id, variables_) ? Verdict{} : Verdict::replace(id);
  };
  std::map<Bits, Bits> regions;
  for (const Id variable : variables_) regions.emplace(program_.region_of(variable), 0);
  for (auto& [old, fresh] : regions) fresh = builder_.program().new_region();
  const auto after = [this, guard, regions](Id old, Instruction instruction) {
    if (std::ranges::count(variables_, old) == 0) return guarded(std::move(instruction), guard);
    Variable state = instruction.as<Variable>();
    state.number = regions.at(program_.region_of(old)) + static_cast<std::uint32_t>(state.number);
    state.is_host = true;
    return builder_.add(instruction.type, state);
  };
  return {program_, before, after};
}

Id OneRow::exists(Id array, Id guard) const {
  const Id own = program_.varies(array) ? Program::yes : guard_of_array(program_, array).value_or(Program::yes);
  return own == nest_.guard || implies(program_, guard, own) ? Program::yes : own;
}

Id OneRow::guarded(Instruction instruction, Id guard) {
  const auto all_exist = [&](const Ids& arrays) {
    Id all = Program::yes;
    for (const Id array : arrays) all = builder_.both(all, exists(array, guard));
    return all;
  };
  const auto narrow = [&](auto work) {
    const Id needed = program_.varies(work.needed) ? Program::yes : std::exchange(work.needed, Program::yes);
    work.guard = builder_.both(builder_.both(work.guard, guard), builder_.both(needed, all_exist(arrays_of(work))));
    return builder_.add(work);
  };
  if (const auto operation = instruction.match<Operation>()) return narrow(*operation);
  if (const auto call = instruction.match<LibraryCall>()) return narrow(*call);
  if (const auto read = instruction.match<Read>())
    instruction = instruction.with(&Read::guard, builder_.both(read->guard, exists(read->array, guard)));
  if (const auto search = instruction.match<RowOf>())
    instruction = instruction.with(&RowOf::guard, builder_.both(search->guard, exists(search->offsets, guard)));
  auto loop = instruction.match<Loop>();
  if (!loop) return builder_.add(std::move(instruction));
  loop->guard = builder_.both(loop->guard, guard);
  for (const Id first : loop->init) {
    if (program_[first].rank != no_rank) loop->guard = builder_.both(loop->guard, exists(first, guard));
  }
  if (program_.is_host(loop->state[0])) loop->enter = builder_.both(loop->enter, loop->guard);
  for (Id& next : loop->next) {
    if (program_[next].rank == no_rank || implies(program_, loop->enter, exists(next, guard))) continue;
    const Ids at = builder_.indices(program_.shape(next));
    next =
        builder_.generate(at, builder_.read(next, at, exists(next, guard)), loop->guard, {.storage = Storage::stored});
  }
  return builder_.add(*loop);
}

} // namespace espalier::detail::ir
