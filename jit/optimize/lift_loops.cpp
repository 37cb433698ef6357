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

/// Runs until every element has finished, or if the shapes change, as long as the `shared` part does. The fields keep
/// their positions, and one more says which elements are still running.
Id lift(Builder builder, const Loop& inner, const Ids& batch, const SharedPart& shared) {
  Program& program = builder.program();
  Loop outer{.guard = inner.guard, .enter = shared.fields.empty() ? inner.guard : shared.loop.enter};
  outer.init = outer.next = join(inner.init, Ids{inner.enter});
  outer.state = join(inner.state, Ids{inner.enter});
  Ids replaced;
  for (std::size_t k = 0; const std::size_t field : shared.fields) {
    replaced.push_back(std::exchange(outer.state[field], shared.loop.state[k]));
    outer.next[field] = shared.loop.next[k++];
  }
  const auto is_own = [&](std::size_t k) { return std::ranges::count(shared.fields, k) == 0; };
  const Bits numbers = shared.fields.empty() ? program.new_region() : program.region_of(shared.loop.state[0]) << 32U;
  Ids current = outer.state;
  for (std::size_t k = 0; k < current.size(); ++k) {
    if (!is_own(k)) continue;
    const Ids shape = substitution(builder, replaced, shared.loop.state)(program.shape(current[k]));
    const Id array = outer.init[k] = over_batch(builder, outer.init[k], batch, inner.guard);
    outer.state[k] = builder.variable(numbers + k, program[array].type, true, program[array].rank,
                                      join(program.extents(batch), shape));
    current[k] = at_batch(builder, outer.state[k], batch, program[current[k]].rank == no_rank);
  }
  const Id was_running = current.back();
  current.pop_back();
  const Id test = builder.both(was_running, substitution(builder, inner.state, current, was_running)(inner.test));
  const Id running = outer.next.back() = over_batch(builder, test, batch, inner.guard);
  const Id runs = builder.read(running, batch);
  const Ids next = substitution(builder, inner.state, current, runs)(inner.next);
  for (std::size_t k = 0; k < next.size(); ++k) {
    if (!is_own(k)) continue;
    const Ids shape = substitution(builder, replaced, shared.loop.next)(program.shape(inner.state[k]));
    const Ids indices = builder.indices(shape);
    const auto element = [&](Id value, Id guard) {
      return program[value].rank == no_rank ? value : builder.read(value, indices, guard);
    };
    const Id chosen = shape == program.shape(current[k])
                          ? builder.select(runs, element(next[k], Program::yes), element(current[k], Program::yes))
                          : element(next[k], runs);
    outer.next[k] = builder.generate(join(batch, indices), chosen, inner.guard);
  }
  outer.test = shared.fields.empty() ? builder.any(batch, runs, inner.guard) : shared.loop.test;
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
    const Ids shape = join(program_.extents(*batch), program_.shape(id));
    return Verdict::redirect(at_batch(builder_, builder_.array_result(*outer, result.number, result.type, shape),
                                      *batch, result.rank == no_rank));
  }

private:
  std::optional<Id> try_to_lift(const Loop& loop, const std::optional<Ids>& batch) {
    const auto is_even = [&](Id variable) {
      return std::ranges::none_of(program_.shape(variable), [&](Id extent) { return program_.varies(extent); });
    };
    if (batch && changes_shape(program_, loop)) {
      if (const std::optional<SharedPart> shared = shared_part(builder_, loop))
        return lift(builder_, loop, *batch, *shared);
    }
    if (batch && std::ranges::all_of(loop.state, is_even) && needs_memory(program_, loop))
      return lift(builder_, loop, *batch, {});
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
