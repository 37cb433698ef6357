#include "ir/rewrite.hpp"
#include "optimize/batch.hpp"
#include "optimize/passes.hpp"

#include <espalier/error.hpp>

#include <algorithm>

namespace espalier::detail::ir {
namespace {

bool has_array_state(const Program& program, const Loop& loop) {
  return std::ranges::any_of(loop.state, [&](Id variable) { return program[variable].rank != no_rank; });
}

/// Whether the loop holds or makes arrays that cannot be computed an element at a time.
bool needs_memory(const Program& program, const Loop& loop) {
  bool found = has_array_state(program, loop);
  visit(program, join({loop.test}, loop.next), [&](Id id) {
    if (!program.needs_work(id) || !program.varies(id)) return false;
    const Code code = program[id].code;
    const bool stores = code == Code::scan || code == Code::scatter ||
                        (code == Code::loop && has_array_state(program, loop_of(program[id])));
    found = found || (stores && program.uses_any(id, loop.state));
    return !found;
  });
  return found;
}

/// Runs until every element has finished. The last field of the new state says which have not.
Id lift(Builder builder, const Loop& inner, const Ids& batch) {
  Program& program = builder.program();
  Loop outer{.guard = inner.guard, .enter = inner.guard};
  const Bits numbers = program.new_region();
  Ids current;
  for (const Id init : join(inner.init, Ids{inner.enter})) {
    const Id array = outer.init.emplace_back(over_batch(builder, init, batch, inner.guard));
    outer.state.push_back(builder.variable(numbers + current.size(), program[array].type, true, program[array].rank,
                                           program.shape(array)));
    current.push_back(at_batch(builder, outer.state.back(), batch, program[init].rank == no_rank));
  }
  const Id was_running = current.back();
  current.pop_back();
  const Id test = builder.both(was_running, substitution(builder, inner.state, current, was_running)(inner.test));
  const Id running = over_batch(builder, test, batch, inner.guard);
  const Id runs = builder.read(running, batch);
  const Ids next = substitution(builder, inner.state, current, runs)(inner.next);
  for (std::size_t k = 0; k < next.size(); ++k) {
    const Ids indices = builder.indices(program.shape(current[k]));
    const auto element = [&](Id value) {
      return program[value].rank == no_rank ? value : builder.read(value, indices);
    };
    outer.next.push_back(builder.generate(join(batch, indices),
                                          builder.select(runs, element(next[k]), element(current[k])), inner.guard));
  }
  outer.next.push_back(running);
  Operation any{.code = Code::fold,
                .marks = {.commutative = true},
                .guard = inner.guard,
                .keep = Program::yes,
                .indices = batch,
                .elements = {runs},
                .init = {Program::no},
                .left = builder.variables({runs}),
                .right = builder.variables({runs})};
  any.combined = {builder.either(any.left[0], any.right[0])};
  outer.test = builder.scalar_result(builder.add(any), 0, Type::boolean);
  return builder.add(outer);
}

class LoopLifter {
public:
  explicit LoopLifter(Program& program) : program_(program), builder_(program) {}

  // From the outside in: once a loop's state is arrays, the loops inside it depend on indices alone.
  Verdict before(Id id) {
    if (!program_.needs_work(id)) return Verdict::replace(id);
    const Instruction& result = program_[id];
    if (result.code != Code::get || program_[result.operands[0]].code != Code::loop ||
        !program_.varies(result.operands[0]))
      return {};
    const std::optional<Ids> batch = batch_of(program_, result.operands[0]);
    const auto [place, added] = lifted_.try_emplace(result.operands[0]);
    if (added) place->second = try_to_lift(loop_of(program_[result.operands[0]]), batch);
    const std::optional<Id> outer = place->second;
    if (!outer || !batch) return {};
    const Ids shape = program_.shape(loop_of(program_[*outer]).state[result.number]);
    return Verdict::redirect(at_batch(builder_, builder_.array_result(*outer, result.number, result.type, shape),
                                      *batch, result.rank == no_rank));
  }

private:
  std::optional<Id> try_to_lift(const Loop& loop, const std::optional<Ids>& batch) {
    const auto is_even = [&](Id variable) {
      return std::ranges::none_of(program_.shape(variable), [&](Id extent) { return program_.varies(extent); });
    };
    if (batch && std::ranges::all_of(loop.state, is_even) && needs_memory(program_, loop))
      return lift(builder_, loop, *batch);
    if (has_array_state(program_, loop)) {
      throw ShapeError(
          "a loop inside an element function has an array in its state whose shape may differ between elements, "
          "or that depends on the operands of a fold's operator; give it one shape for every element");
    }
    return std::nullopt;
  }

  Program& program_;
  Builder builder_;
  std::unordered_map<Id, std::optional<Id>> lifted_;
};

} // namespace

void lift_loops(Program& program) {
  LoopLifter lifter(program);
  rewrite_roots(program, {program, [&](Id id) { return lifter.before(id); },
                          [&](Id, Instruction instruction) { return Builder(program).add(std::move(instruction)); }});
}

} // namespace espalier::detail::ir
