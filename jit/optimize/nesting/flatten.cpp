// Flattens nested parallelism. An operation inside an element function is lifted, which gives it the axes of that
// function too, or else becomes a kernel loop for each element.
//
//   generate i: (fold over j of a[i, j])   becomes   s = fold over (i, j) of a[i, j], keeping i;  generate i: s[i]
//
// Each array inside a function becomes a `Generate`, which reads the lifted array or runs the loop. Each read of it is
// then replaced by its element, so that no such array is left.
#include "ir/kernel.hpp"
#include "ir/rewrite.hpp"
#include "ir/rows.hpp"
#include "optimize/nesting/batch.hpp"
#include "optimize/nesting/segmented.hpp"
#include "optimize/passes.hpp"
#include "optimize/per_element/lane_loops.hpp"
#include "optimize/updates.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

// A ragged map that costs no more than this is recomputed, because finding an element's row would cost more.
constexpr std::int64_t cheapest_ragged_map = 6;

class Flattener {
public:
  Flattener(Program& program, bool lifts_contractions)
      : program_(program), builder_(program), lifts_contractions_(lifts_contractions) {}

  Id after(Instruction instruction) {
    const Id id = builder_.add(std::move(instruction));
    const Instruction& added = program_[id];
    if (added.code == Code::call) return inlined(builder_, added);
    if (!program_.varies(id)) return id;
    switch (added.code) {
    case Code::read: return inlined_read(builder_, added.as<Read>());
    case Code::row_of: {
      const auto search = added.as<RowOf>();
      return program_.varies(search.offsets) ? search_in_lanes(builder_, search) : id;
    }
    case Code::generate: return generate(id);
    case Code::result: return flattened_result(id);
    case Code::host_loop: return builder_.add(added.with(&Loop::in_kernel, true));
    default: return id;
    }
  }

private:
  /// Gives the batch to lift an operation over, or nothing if it should run sequentially. A fold or a map that is two
  /// functions deep would need an array with the axes of both, which can be far larger than any of the user's. The
  /// outer functions give enough parallelism there, unless they walk ragged rows within rows.
  [[nodiscard]] std::optional<Ids> batch_for(Id id) const {
    const Operation operation = program_[id].as<Operation>();
    std::optional<Ids> batch = batch_of(program_, id);
    if (!batch || operation.is_view()) return std::nullopt;
    if ((operation.code() != Code::generate && operation.code() != Code::fold) || operation.is_stored()) return batch;
    const auto is_inner = [&](Id index) { return program_.region_of(index) != program_.region_of(batch->front()); };
    const auto multiplies = [&](Id index) { return is_inner(index) && !program_.varies(program_.extent_of(index)); };
    const bool is_too_large = is_ragged(program_, operation) ? std::ranges::any_of(*batch, multiplies)
                                                             : std::ranges::any_of(*batch, is_inner);
    return is_too_large && !is_nested_contraction(operation, *batch) ? std::nullopt : batch;
  }

  /// A contraction that is two functions deep is lifted all the same. It is many times faster so, and
  /// `run_products_in_chunks` bounds its memory.
  [[nodiscard]] bool is_nested_contraction(const Operation& fold, const Ids& batch) const {
    const auto is_between = [&](Id index) {
      return !is_one_of(program_.region_of(index), program_.region_of(batch.front()), program_.region_of(batch.back()));
    };
    return lifts_contractions_ && std::ranges::none_of(batch, is_between) && is_contraction_over(program_, fold, batch);
  }

  [[nodiscard]] bool needs_segments(const Operation& operation, const Ids& batch) const {
    const std::size_t rank = std::max(operation.indices.size(), positions_of(operation).size());
    return is_ragged(program_, operation) || batch.size() + rank > largest_rank;
  }

  [[nodiscard]] bool is_cheap(const Operation& map) const {
    std::int64_t cost = 0;
    visit(program_, map.elements, [&](Id id) {
      if (cost > cheapest_ragged_map || !program_.uses_any(id, map.indices) || program_[id].code == Code::index)
        return false;
      cost += program_[id].code == Code::read ? 1 : cost_of(program_, id);
      return true;
    });
    return cost <= cheapest_ragged_map && !map.is_stored();
  }

  /// Stores the results of the loops that an operation needs but that are the same at all of its positions. Once it is
  /// lifted, it would run them again at each.
  Operation with_loops_stored(const Operation& operation) {
    const auto before = [&](Id id) {
      if (!program_.varies(id) || !program_.holds_kernel_loop(id) || program_[id].is<Index>() ||
          program_[id].rank != no_rank)
        return Verdict::replace(id);
      const std::optional<Id> loop = program_.source_of(id, Code::kernel_loop);
      if (!loop) return is_work(program_[id].code) ? Verdict::replace(id) : Verdict{};
      const std::optional<Ids> indices =
          program_.uses_any(id, operation.indices) ? std::nullopt : batch_of(program_, id);
      if (!indices || operation.indices.empty() || indices->size() > largest_rank) return Verdict::replace(id);
      Batch batch(builder_, *indices, guard_of(program_[*loop]));
      const Operation each{.guard = guard_of(program_[*loop]),
                           .indices = batch.axes(),
                           .elements = {batch.on_axes(id)},
                           .kind = Generate{.storage = Storage::stored},
                           .is_lifted = true};
      return Verdict::replace(batch.part_of(builder_.add(each), true));
    };
    return Rewriter(program_, before, simplifying(builder_)).body_of(operation);
  }

  Id generate(Id id) {
    const std::optional<Ids> indices = batch_for(id);
    const Operation written = program_[id].as<Operation>();
    const Operation map = indices ? with_loops_stored(written) : written;
    if (!indices || (is_ragged(program_, map) && is_cheap(map))) return builder_.view(map.indices, map.elements[0]);
    if (needs_segments(map, *indices)) return segmented_results(builder_, map, *indices, {})[0];
    Batch batch(builder_, *indices, map.guard);
    return batch.part_of(builder_.add(with_batch(map, batch)), false);
  }

  Operation with_batch(Operation operation, Batch& batch) {
    const auto on_axes = [&](Id scalar) { return batch.on_axes(scalar); };
    operation.keep = on_axes(operation.keep);
    const auto all_on_axes = [&](Ids scalars) {
      std::ranges::transform(scalars, scalars.begin(), on_axes);
      return scalars;
    };
    operation.elements = all_on_axes(operation.elements);
    operation.is_lifted = true;
    operation.indices = join(batch.axes(), operation.indices);
    if (operation.is<Generate>()) operation.as<Generate>().packs_rows = false;
    if (operation.is<Generate>() || operation.is<Filter>()) return operation;
    if (!operation.is<Scatter>()) {
      operation.set_init(all_on_axes(operation.init()));
      operation.set_outer_axes(((operation.outer_axes() + 1) << batch.axes().size()) - 1);
    }
    Combiner combiner = operation.combiner();
    combiner.combined = all_on_axes(combiner.combined);
    operation.set_combiner(std::move(combiner));
    if (auto* scatter = std::get_if<Scatter>(&operation.kind)) {
      scatter->target = join(batch.axes(), all_on_axes(scatter->target));
      for (Id& destination : scatter->destination) {
        const Ids inner = builder_.indices(program_.shape(destination));
        destination = builder_.generate(join(batch.axes(), inner), on_axes(inlined_read(builder_, destination, inner)),
                                        operation.guard);
      }
    }
    return operation;
  }

  Id flattened_result(Id id) {
    const auto result = program_[id].as<Result>();
    const Instruction& source = program_[result.source];
    if (!is_array_work(source.code) || !program_.varies(result.source) || is_in_place(source)) return id;
    const auto [place, added] = results_.try_emplace(result.source);
    if (added)
      place->second = source.is<LibraryCall>() ? results_of_call(result.source) : results_of(result.source, result);
    return place->second[result.number];
  }

  Ids results_of_call(Id source) {
    const auto call = program_[source].as<LibraryCall>();
    return segmented_results(builder_, call, batch_of(program_, source).value());
  }

  Ids results_of(Id source, const Result& result) {
    const std::optional<Ids> indices = batch_for(source);
    if (!indices) return fold_in_lanes(builder_, program_[source].as<Operation>(), result);
    const Operation operation = with_loops_stored(program_[source].as<Operation>());
    if (is_update(program_[source])) {
      // The update becomes a map, so that the destination is copied only if fusion finds that worthwhile.
      const Ids at = builder_.indices(program_.shape(arrays_of(operation)[0]));
      const Id is_here = builder_.both(operation.keep, builder_.all_equal(positions_of(operation), at));
      const Id element =
          builder_.select(is_here, operation.elements[0], inlined_read(builder_, arrays_of(operation)[0], at));
      const Operation map{.guard = operation.guard, .indices = at, .elements = {element}};
      return {after(encode(needed_if(builder_, map, operation.needed)))};
    }
    if (needs_segments(operation, *indices)) return segmented_results(builder_, operation, *indices, result);
    Batch batch(builder_, *indices, operation.guard);
    const Operation lifted = with_batch(operation, batch);
    if (operation.code() == Code::filter) return {filtered_row(builder_, lifted, *indices, result.shape[0])};
    const Id whole = builder_.add(lifted);
    const Ids shape = join(program_.extents(batch.axes()), result.shape);
    Ids results;
    for (const Id element : operation.elements) {
      const Id array = builder_.array_result(whole, results.size(), program_[element].type, shape);
      results.push_back(batch.part_of(array, !result.is_array));
    }
    return results;
  }

  Program& program_;
  Builder builder_;
  bool lifts_contractions_;
  std::unordered_map<Id, Ids> results_;
};

} // namespace

void flatten_nesting(Program& program, bool lifts_contractions) {
  Flattener flattener(program, lifts_contractions);
  rewrite_work(program, [&](Id, Instruction instruction) { return flattener.after(std::move(instruction)); });
}

} // namespace espalier::detail::ir
