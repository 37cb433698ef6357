#include "optimize/nesting/local_loops.hpp"

#include "ir/rewrite.hpp"
#include "optimize/compensate_sums.hpp"
#include "optimize/nesting/kernel_loops.hpp"
#include "optimize/nesting/loop_state.hpp"
#include "optimize/nesting/sequential.hpp"
#include "optimize/updates.hpp"

#include <algorithm>
#include <map>
#include <memory>

namespace espalier::detail::ir {
namespace {

bool changes_shape(const Program& program, const Loop& loop) {
  return std::ranges::any_of(loop.state, [&](Id field) {
    return std::ranges::any_of(program.shape(field), [&](Id extent) { return program.uses_any(extent, loop.state); });
  });
}

class Localizer {
public:
  Localizer(Builder builder, const Ids& batch) : builder_(builder), program_(builder.program()), batch_(batch) {}

  /// Turns the loop into a kernel loop, with its folds and maps made sequential too.
  std::optional<Loop> sequential(const Loop& loop) {
    Rewriter rewriter(
        program_, [this](Id id) { return is_inside(id) ? Verdict{} : Verdict::replace(id); },
        [this](Id, Instruction instruction) { return sequential(std::move(instruction)); });
    Loop inner = loop;
    inner.test = rewriter(loop.test);
    inner.next = rewriter(loop.next);
    return is_possible_ ? as_kernel_loop(builder_, inner) : std::nullopt;
  }

  LoopResults over_batch(Loop loop) {
    for (std::size_t k = 0; k < loop.state.size(); ++k) {
      if (program_[loop.state[k]].rank == no_rank) continue;
      const auto layout = layouts_[loop.state[k]] =
          std::make_shared<StateLayout>(builder_, batch_, loop, k, program_.shape(loop.state[k]));
      loop.init[k] = layout->pack([&](const Ids& at) { return builder_.read(loop.init[k], at); });
    }
    const Ids state = loop.state;
    Rewriter rewriter(
        program_, [this](Id id) { return before_layout(id); },
        [this](Id old, Instruction instruction) { return laid_out(old, std::move(instruction)); });
    loop.state = rewriter(loop.state);
    loop.test = rewriter(loop.test);
    loop.next = rewriter(loop.next);
    const Space space = Spaces(builder_, loop.guard).over(batch_);
    loop.indices = batch_;
    loop.extents = {space.count};
    return [builder = builder_, whole = builder_.add(loop), layouts = layouts_, state,
            space](Type type, const Result& result) mutable {
      if (!result.is_array)
        return builder.read(builder.array_result(whole, result.number, type, {space.count}), {space.position});
      StateLayout& layout = *layouts.at(state[result.number]);
      return layout.view(builder.array_result(whole, result.number, type, {layout.count()}));
    };
  }

private:
  /// Whether `id` can differ between the steps of one element's loop.
  [[nodiscard]] bool is_inside(Id id) const { return !program_.varies_only_with(id, batch_); }

  [[nodiscard]] bool is_state(Id array) const {
    const Instruction& instruction = program_[array];
    return is_inside(array) && (instruction.code == Code::variable || instruction.code == Code::result);
  }

  Id sequential(Instruction instruction) {
    if (!is_possible_) return program_.intern(std::move(instruction));
    if (is_update(instruction)) {
      auto update = instruction.as<Operation>();
      update.as<Scatter>().in_place = is_state(arrays_of(update)[0]);
      return builder_.add(update);
    }
    if (instruction.is<Generate>()) {
      is_possible_ = !is_stored(instruction);
      return builder_.add(instruction.with(&Operation::kind, Generate{.storage = Storage::view}));
    }
    if (instruction.is<Scatter>() || instruction.code == Code::host_loop) {
      const std::optional<Loop> inner = instruction.is<Scatter>() ? one_by_one(instruction.as<Operation>())
                                                                  : as_kernel_loop(builder_, instruction.as<Loop>());
      const auto is_own = [&](Id init) { return program_[init].rank != no_rank && !is_state(init); };
      is_possible_ = inner && std::ranges::none_of(inner->init, is_own);
      return inner ? builder_.add(*inner) : builder_.add(std::move(instruction));
    }
    if (const auto read = instruction.match<Read>(); read && is_inside(read->array))
      return inlined_read(builder_, *read);
    if (const auto result = instruction.match<Result>(); result && program_[result->source].is<Operation>() &&
                                                         !is_in_place(program_[result->source]) &&
                                                         is_inside(result->source))
      return result_of(*result);
    const auto search = instruction.match<RowOf>();
    is_possible_ = !properties_of(instruction.code).needs_memory && !instruction.is<Lambda>() &&
                   !(search && is_inside(search->offsets));
    return builder_.add(std::move(instruction));
  }

  /// Turns a scatter into the state into a loop of single updates. The first results of the loop are the scatter's.
  std::optional<Loop> one_by_one(const Operation& scatter) {
    if (!std::ranges::all_of(arrays_of(scatter), [&](Id array) { return is_state(array); })) return std::nullopt;
    Loop loop{
        .guard = scatter.guard, .enter = scatter.guard, .init = join(arrays_of(scatter), Ids{builder_.integer(0)})};
    loop.state = builder_.variables(loop.init);
    const Ids extents = program_.extents(scatter.indices);
    Operation one =
        substitution(builder_, scatter.indices, builder_.unravel(loop.state.back(), extents)).body_of(scatter);
    one.as<Scatter>().destination.assign(loop.state.begin(), loop.state.end() - 1);
    loop.next = as_updates(builder_, one, /*in_place=*/true);
    loop.next.push_back(builder_.plus(loop.state.back(), builder_.integer(1)));
    loop.test = builder_.less(loop.state.back(), builder_.product(extents));
    return as_kernel_loop(builder_, loop);
  }

  Id result_of(const Result& result) {
    const auto [place, added] = results_.try_emplace(result.source);
    if (added) place->second = sequential_results(builder_, program_[result.source].as<Operation>(), result);
    return place->second[result.number];
  }

  /// The layout of the field of the state that `array` is a version of.
  std::shared_ptr<StateLayout> layout_of(Id array) {
    while (program_[array].is<Result>()) array = before_write(program_, array);
    return layouts_.at(array);
  }

  Verdict before_layout(Id id) {
    if (!is_inside(id)) return Verdict::replace(id);
    if (program_[id].code != Code::kernel_loop) return {};
    const Loop inner = program_[id].as<Loop>();
    for (std::size_t k = 0; k < inner.state.size(); ++k) {
      if (program_[inner.state[k]].rank != no_rank) layouts_[inner.state[k]] = layout_of(inner.init[k]);
    }
    return {};
  }

  Id laid_out(Id old, Instruction instruction) {
    if (instruction.rank != no_rank) {
      const Ids shape{layout_of(old)->count()};
      return builder_.add(instruction.is<Result>() ? instruction.with(&Result::shape, shape)
                                                   : instruction.with(&Variable::shape, shape));
    }
    if (const auto read = instruction.match<Read>(); read && is_state(program_[old].as<Read>().array))
      return builder_.read(read->array, {layout_of(program_[old].as<Read>().array)->position(read->indices)},
                           read->guard);
    if (!instruction.is<Scatter>()) return builder_.add(std::move(instruction));
    auto update = instruction.as<Operation>();
    Ids& target = update.as<Scatter>().target;
    target = {layout_of(arrays_of(program_[old].as<Operation>())[0])->position(target)};
    return builder_.add(update);
  }

  Builder builder_;
  Program& program_;
  const Ids& batch_;
  bool is_possible_ = true;
  std::unordered_map<Id, Ids> results_;
  std::map<Id, std::shared_ptr<StateLayout>> layouts_; ///< The key is the variable of the state.
};

} // namespace

std::optional<LoopResults> localize(Builder builder, const Loop& loop, const Ids& batch) {
  if (changes_shape(builder.program(), loop)) return std::nullopt;
  // Compensation reads a scatter's indices a second time, and they may come from an array that is overwritten by then.
  // In that case, the loop runs without compensation.
  for (const Loop& form : {with_compensated_scatters(builder, loop), loop}) {
    Localizer localizer(builder, batch);
    if (const std::optional<Loop> kernel_loop = localizer.sequential(form)) return localizer.over_batch(*kernel_loop);
    if (form.state == loop.state) break;
  }
  return std::nullopt;
}

} // namespace espalier::detail::ir
