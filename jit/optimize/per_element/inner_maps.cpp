#include "optimize/per_element/inner_maps.hpp"

#include "ir/kernel.hpp"
#include "ir/reuse.hpp"
#include "ir/rewrite.hpp"
#include "optimize/elaborate/merge_scatters.hpp"
#include "optimize/per_element/streams.hpp"
#include "optimize/updates.hpp"

#include <algorithm>
#include <set>

namespace espalier::detail::ir {
namespace {

// Scratch memory is in the first-level cache, so only the cheapest elements are worth computing twice.
constexpr std::int64_t costliest_repeated_element = 6;
constexpr std::int64_t cost_of_work = 256;
constexpr std::int64_t costliest_inlined_element = 1 << 13;
constexpr int most_single_reads = 8;

Rewriter::Before only_owned(const Program& program, const Nest& nest) {
  return [&](Id id) { return nest.owns(program, id) && program.needs_work(id) ? Verdict{} : Verdict::replace(id); };
}

std::optional<ArrayChoice> choice_of_versions(const Program& program, const Operation& map) {
  const std::optional<Select> choice = program[map.elements[0]].select();
  if (!choice || program.uses_any(choice->condition, map.indices)) return std::nullopt;
  const auto a = program[choice->if_true].match<Read>();
  const auto b = program[choice->if_false].match<Read>();
  if (!a || !b || a->indices != map.indices || b->indices != map.indices) return std::nullopt;
  const Id state = first_version(program, a->array);
  if (!program[state].is<Variable>() || program.is_host(state) || first_version(program, b->array) != state ||
      program.shape(state) != program.extents(map.indices))
    return std::nullopt;
  return ArrayChoice{.condition = choice->condition,
                     .if_true = a->array,
                     .if_false = b->array,
                     .guard = map.guard,
                     .is_in_scratch = true};
}

class InnerMaps {
public:
  InnerMaps(Builder builder, const Nest& nest)
      : builder_(builder), program_(builder.program()), nest_(nest), streams_(builder, nest) {}

  Ids run(const Ids& roots) {
    nest_.visit_owned(program_, roots, [&](Id id) { survey(id); });
    for (const auto& [map, reads] : reads_) decide(map, reads);
    const auto after = [&](Id old, Instruction instruction) {
      if (const auto call = instruction.match<Call>(); call && nest_.owns(program_, call->lambda))
        return inlined(builder_, instruction);
      return builder_.add(inlined_costs_.contains(old)
                              ? instruction.with(&Operation::kind, Generate{.storage = Storage::view})
                              : std::move(instruction));
    };
    return Rewriter(program_, only_owned(program_, nest_), after)(roots);
  }

private:
  void survey(Id id) {
    const Instruction& instruction = program_[id];
    for (const Id variable : bound_by(instruction)) binders_[variable].push_back(id);
    for (const Id operand : instruction.operands) {
      if (program_[operand].is<Generate>() && nest_.owns(program_, operand)) reads_[operand].push_back(id);
    }
  }

  [[nodiscard]] std::int64_t cost_of_element(const Operation& map) const {
    std::int64_t cost = program_.prints_itself(map.elements[0]) ? cost_of_work : 0;
    visit(program_, map.elements, [&](Id id) {
      const Instruction& instruction = program_[id];
      if (!program_.uses_any(id, map.indices) || instruction.is<Index>()) return false;
      const auto read = instruction.match<Read>();
      const auto producer = read ? inlined_costs_.find(read->array) : inlined_costs_.end();
      cost += is_work(instruction.code)          ? cost_of_work
              : producer != inlined_costs_.end() ? producer->second
              : read                             ? 1
                                                 : cost_of(program_, id);
      return !is_work(instruction.code);
    });
    return cost;
  }

  /// Whether a read walks the map once. If it must be `in_order`, its indices are those of loops over the same extents,
  /// so that whatever is the same for a whole row is computed once for it.
  [[nodiscard]] bool is_one_walk(Id map, Id read, bool in_order) const {
    Ids own = program_.free_variables(read);
    const Ids of_map = nest_.with_rarer(program_, program_.free_variables(map), read);
    std::erase_if(own,
                  [&](Id variable) { return program_.is_host(variable) || std::ranges::count(of_map, variable) > 0; });
    const Ids around = join(program_.free_variables(map), own);
    const auto runs_once = [&](Id binder) {
      const auto operation = program_[binder].match<Operation>();
      return program_.varies_only_with(binder, nest_.with_rarer(program_, around, binder)) &&
             !(in_order && operation && operation->from_right());
    };
    const auto is_walked = [&](Id variable) {
      return program_[variable].is<Index>() && binders_.contains(variable) &&
             std::ranges::all_of(binders_.at(variable), runs_once);
    };
    if (!std::ranges::all_of(own, is_walked)) return false;
    const Ids at = program_[read].as<Read>().indices;
    if (!std::ranges::is_permutation(at, own)) return !in_order && reads_each_once(program_, read, own);
    const auto sums_lengths = [&](Id binder) {
      return program_[binder].is<Scan>() && program_[binder].as<Operation>().as<Scan>().gives_offsets;
    };
    return !in_order || at.size() > 1 || streams_.is_length(program_.extent_of(at[0])) ||
           std::ranges::all_of(binders_.at(at[0]), sums_lengths);
  }

  void decide(Id id, const Ids& readers) {
    const auto map = program_[id].as<Operation>();
    if (map.is_stored()) return;
    const std::int64_t cost = cost_of_element(map);
    const bool is_stream = !map.indices.empty() && streams_.is_length(program_.extent_of(map.indices[0]));
    const bool in_order = is_stream || (cost >= cost_of_work && map.indices.size() > 1);
    int walks = 0;
    int singles = 0;
    bool repeats = false;
    for (const Id reader : readers) {
      if (program_[reader].is<Read>() && nest_.is_as_rare(program_, reader, id)) {
        ++singles;
      } else {
        ++walks;
        // A reshape has no loop over the rows, so it would compute what a row shares again for each position.
        repeats = repeats || (program_[reader].is<Read>()
                                  ? !is_one_walk(id, reader, in_order)
                                  : program_[reader].is<RowOf>() || (in_order && program_[reader].is<Reshape>()));
      }
    }
    const bool is_read_once = !repeats && (walks <= 1 || is_stream) && singles <= most_single_reads &&
                              cost * (walks + singles) <= costliest_inlined_element;
    if (map.is_view() || cost <= costliest_repeated_element || is_read_once) inlined_costs_[id] = cost;
  }

  Builder builder_;
  const Program& program_;
  const Nest& nest_;
  Streams streams_;
  std::map<Id, Ids> reads_; ///< The users of each map. Producers come before their consumers.
  std::unordered_map<Id, Ids> binders_;
  std::unordered_map<Id, std::int64_t> inlined_costs_; ///< Of one element of each map that is inlined.
};

} // namespace

Ids merge_chosen_versions(Builder builder, const Nest& nest, const Ids& roots) {
  const Program& program = builder.program();
  LoopReplacements loops;
  const auto after = [&](Id, Instruction instruction) {
    const auto choice = instruction.is<Generate>() && !is_stored(instruction)
                            ? choice_of_versions(program, instruction.as<Operation>())
                            : std::nullopt;
    const std::optional<Id> merged = choice ? merge_scatters(builder, *choice, loops) : std::nullopt;
    return merged ? *merged : builder.add(std::move(instruction));
  };
  Ids merged = Rewriter(program, only_owned(program, nest), after)(roots);
  const auto before = [&](Id id) {
    return loops.contains(id) ? Verdict::redirect(loops.at(id)) : only_owned(program, nest)(id);
  };
  return loops.empty() ? merged : Rewriter(program, before, simplifying(builder))(merged);
}

Ids fuse_inner_maps(Builder builder, const Nest& nest, const Ids& roots) {
  return InnerMaps(builder, nest).run(merge_chosen_versions(builder, nest, roots));
}

} // namespace espalier::detail::ir
