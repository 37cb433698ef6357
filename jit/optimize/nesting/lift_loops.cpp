// Handles the loops with arrays that are still inside an element function. One that updates its arrays in place runs
// for each element within one kernel. Any other is interchanged with the function:
//
//   for each i: while test(s): s = step(s)   becomes   while any running[i]: s[i] = running[i] ? step(s[i]) : s[i]
#include "ir/rewrite.hpp"
#include "optimize/nesting/batch.hpp"
#include "optimize/nesting/loop_state.hpp"
#include "optimize/passes.hpp"
#include "optimize/per_element/nest_kernel.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

/// Gives the replacement for each result of a loop that has been rewritten.
using LoopResults = std::function<Id(Type type, const Result& result)>;

LoopResults run_for_each(Builder builder, Id id, const Ids& batch) {
  const Program& program = builder.program();
  const auto loop = program[id].as<Loop>();
  Ids exits;
  for (const Id field : loop.state) {
    exits.push_back(builder.add(program[field].type, Result{.source = id,
                                                            .number = exits.size(),
                                                            .is_array = program[field].rank != no_rank,
                                                            .shape = program.shape(field)}));
  }
  return [exits, values = run_nest(builder, {.batch = batch, .guard = loop.guard}, {exits}, Cause::loop)](
             Type, const Result& result) { return values.at(exits[result.number]); };
}

/// Makes a host loop of a loop that is written inside a function, but turns out to be the same for all its elements.
LoopResults run_by_plan(Builder builder, Loop loop) {
  const Program& program = builder.program();
  const Ids state = loop.state;
  Rewriter rewriter(
      program, [&](Id id) { return program.uses_any(id, state) ? Verdict{} : Verdict::replace(id); },
      [&](Id old, Instruction instruction) {
        if (std::ranges::find(state, old) != state.end()) instruction = instruction.with(&Variable::is_host, true);
        return builder.add(std::move(instruction));
      });
  loop.state = rewriter(loop.state);
  loop.test = rewriter(loop.test);
  loop.next = rewriter(loop.next);
  return [builder, whole = builder.add(loop)](Type type, Result result) mutable {
    result.source = whole;
    return builder.add(type, result);
  };
}

/// One host loop over the states of all elements, which runs until every element has finished. The fields keep their
/// numbers. They are followed by a flag for each element that is still running, and by the total length of each ragged
/// field whose shape changes.
class LiftedLoop {
public:
  LiftedLoop(Builder builder, const Loop& inner, const Ids& indices)
      : builder_(builder), inner_(inner), indices_(indices), batch_(builder, indices, inner.guard),
        numbers_(builder.program().new_region()), outer_{.guard = inner.guard, .enter = inner.guard} {
    const std::size_t fields = inner.state.size();
    outer_.init = outer_.state = outer_.next = Ids(fields + 1);
    Ids current = inner.state;
    for (std::size_t k = 0; k < fields; ++k) {
      if (!is_ragged(k)) current[k] = open(k, inner.init[k]);
    }
    const Id was_running = open(fields, inner.enter);
    for (std::size_t k = 0; k < fields; ++k) {
      if (is_ragged(k)) current[k] = open_rows(k, shape_of(k, current));
    }

    const Id test = builder_.both(was_running, substitution(builder_, inner.state, current, was_running)(inner.test));
    outer_.next[fields] = batch_.collect(test);
    const Id runs = batch_.part_of(outer_.next[fields], true);
    outer_.test = builder_.any(batch_.axes(), batch_.on_axes(runs), inner.guard);
    step(current, substitution(builder_, inner.state, current, runs)(inner.next), runs);
    whole_ = builder_.add(outer_);
  }

  Id operator()(Type type, const Result& result) {
    Ids shape = builder_.program().shape(outer_.state[result.number]);
    if (const auto found = totals_.find(result.number); found != totals_.end())
      shape = {builder_.scalar_result(whole_, found->second, Type::i64)};
    const Id array = builder_.array_result(whole_, result.number, type, shape);
    if (!is_ragged(result.number)) return batch_.part_of(array, !result.is_array);
    return layout(result.number, result.shape).view(array);
  }

private:
  [[nodiscard]] bool is_ragged(std::size_t field) const { return has_ragged_shape(builder_.program(), inner_, field); }

  Ids shape_of(std::size_t field, const Ids& state) {
    return substitution(builder_, inner_.state, state)(builder_.program().shape(inner_.state[field]));
  }

  StateLayout layout(std::size_t field, const Ids& shape) { return {builder_, indices_, inner_, field, shape}; }

  Id variable(std::size_t field, const Ids& shape) {
    const Instruction& init = builder_[outer_.init[field]];
    return outer_.state[field] = builder_.add(
               init.type,
               Variable{.number = numbers_ + field, .is_host = true, .is_array = init.rank != no_rank, .shape = shape});
  }

  Id open(std::size_t field, Id init) {
    outer_.init[field] = batch_.collect(init);
    return batch_.part_of(variable(field, builder_.program().shape(outer_.init[field])),
                          builder_[init].rank == no_rank);
  }

  Id open_rows(std::size_t field, const Ids& shape) {
    StateLayout first = layout(field, shape_of(field, inner_.init));
    outer_.init[field] = first.pack([&](const Ids& at) { return builder_.read(inner_.init[field], at); });
    Id total = first.count();
    if (shape != builder_.program().shape(inner_.state[field])) {
      totals_[field] = outer_.state.size();
      for (Ids* list : {&outer_.init, &outer_.state, &outer_.next}) list->push_back(total);
      total = variable(totals_[field], {});
    }
    return layout(field, shape).view(variable(field, {total}));
  }

  void step(const Ids& current, const Ids& next, Id runs) {
    const auto chosen = [&](std::size_t field, const Ids& at) {
      if (builder_[next[field]].rank == no_rank) return builder_.select(runs, next[field], current[field]);
      const bool changes = totals_.contains(field);
      const Id stepped = builder_.read(next[field], at, changes ? runs : Program::yes);
      return builder_.select(runs, stepped,
                             builder_.read(current[field], at, changes ? builder_.negation(runs) : Program::yes));
    };
    Ids after = current;
    for (std::size_t k = 0; k < next.size(); ++k) {
      if (is_ragged(k)) continue;
      const Ids at = builder_.indices(builder_.program().shape(current[k]));
      const bool is_scalar = builder_[current[k]].rank == no_rank;
      outer_.next[k] = batch_.collect(is_scalar ? chosen(k, at) : builder_.view(at, chosen(k, at)));
      after[k] = batch_.part_of(outer_.next[k], is_scalar);
    }
    for (std::size_t k = 0; k < next.size(); ++k) {
      if (!is_ragged(k)) continue;
      StateLayout then = layout(k, shape_of(k, after));
      outer_.next[k] = then.pack([&](const Ids& at) { return chosen(k, at); });
      if (totals_.contains(k)) outer_.next[totals_[k]] = then.count();
    }
  }

  Builder builder_;
  Loop inner_;
  Ids indices_;
  Batch batch_;
  Bits numbers_;
  Loop outer_;
  /// Maps a ragged field to the field that holds its total length.
  std::unordered_map<std::size_t, std::size_t> totals_;
  Id whole_ = 0;
};

class LoopLifter {
public:
  explicit LoopLifter(Program& program) : program_(program), builder_(program) {}

  // Loops are lifted from the outside in. Once a loop's state has become arrays, its inner loops depend only on
  // indices.
  Verdict before(Id id) {
    if (!program_.needs_work(id)) return Verdict::replace(id);
    const std::optional<Id> loop = program_.source_of(id, Code::host_loop);
    if (!loop) return {};
    const auto [place, added] = lifted_.try_emplace(*loop);
    if (added) place->second = try_to_lift(*loop);
    return place->second ? Verdict::redirect((*place->second)(program_[id].type, program_[id].as<Result>()))
                         : Verdict{};
  }

private:
  std::optional<LoopResults> try_to_lift(Id id) {
    const Loop loop = program_[id].as<Loop>();
    if (!program_.varies(id)) {
      if (program_.is_host(loop.state[0]) || !needs_memory(program_, loop)) return std::nullopt;
      return run_by_plan(builder_, loop);
    }
    const std::optional<Ids> batch = batch_of(program_, id);
    if (!batch || !needs_memory(program_, loop)) return std::nullopt;
    if (updates_in_place(program_, loop)) return run_for_each(builder_, id, *batch);
    return LiftedLoop(builder_, loop, *batch);
  }

  Program& program_;
  Builder builder_;
  std::unordered_map<Id, std::optional<LoopResults>> lifted_;
};

} // namespace

void lift_loops(Program& program) {
  LoopLifter lifter(program);
  rewrite_roots(program, {program, [&](Id id) { return lifter.before(id); }, simplifying(Builder(program))});
}

} // namespace espalier::detail::ir
