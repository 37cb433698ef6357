#include "optimize/loops/state_readers.hpp"

#include "ir/overlap.hpp"
#include "ir/reuse.hpp"
#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

constexpr int most_exposed_reads = 32;

} // namespace

StateReaders::StateReaders(Builder builder, const Ids& work, Overwriters overwriters, bool fuses)
    : builder_(builder), program_(builder.program()), overwriters_(std::move(overwriters)) {
  for (const Id id : work) {
    const Instruction& instruction = program_[id];
    if (!instruction.is<Generate>() || program_.free_variables(id).empty()) continue;
    const auto map = instruction.as<Operation>();
    for (const Id read : (fuses ? !map.is_stored() : map.is_view()) ? reads_in(map.elements) : Ids{}) {
      const Id update = overwriters_.at(program_[read].as<Read>().array);
      Id& first = overwriters_.try_emplace(id, update).first->second;
      first = std::min(first, update);
    }
  }
}

bool StateReaders::is_harmed(Id array) const {
  const auto found = overwriters_.find(array);
  return found != overwriters_.end() && found->second <= now_;
}

Ids StateReaders::reads_in(const Ids& roots) const {
  Ids reads;
  visit(program_, roots, [&](Id id) {
    if (!program_.varies(id) || is_planned_index(program_, id)) return false;
    const auto read = program_[id].match<Read>();
    if (read && is_harmed(read->array)) reads.push_back(id);
    return true;
  });
  return reads;
}

std::optional<Id> StateReaders::exposed(const Operation& scatter, Id value) const {
  const auto is_wanted = [&](Id read) {
    const Id array = program_[read].as<Read>().array;
    return is_harmed(array) && std::ranges::count(arrays_of(scatter), array) == 0 && program_.varies(read) &&
           reads_each_once(program_, read, scatter.indices);
  };
  const std::optional<Ids> values = with_maps_inlined(builder_, {value}, is_wanted, most_exposed_reads);
  return values ? std::optional(values->front()) : std::nullopt;
}

std::optional<Id> StateReaders::protect(const Operation& scatter, Id value) const {
  const std::optional<Id> plain = exposed(scatter, value);
  if (!plain) return std::nullopt;
  const Ids reads = reads_in({*plain});
  bool is_possible = true;
  const auto before = [&](Id id) {
    if (!program_.varies(id) || is_planned_index(program_, id)) return Verdict::replace(id);
    if (std::ranges::count(reads, id) == 0 || is_unharmed(program_, scatter, program_[id].as<Read>())) return Verdict{};
    Ids used = scatter.indices;
    std::erase_if(used, [&](Id index) { return !program_.uses(id, index); });
    is_possible = is_possible && used.size() < scatter.indices.size() && program_.varies_only_with(id, used);
    if (!is_possible) return Verdict::replace(id);
    // An index may be inside its array only because the scatter has some position.
    const Ids own = builder_.indices(program_.extents(used));
    const Id element = substitution(builder_, used, own, builder_.none_empty(program_.extents(scatter.indices)))(id);
    return Verdict::replace(
        builder_.read(builder_.generate(own, element, scatter.guard, {.storage = Storage::before_update}), used));
  };
  const Id safe = Rewriter(program_, before, simplifying(builder_))(*plain);
  return is_possible ? std::optional(safe) : std::nullopt;
}

} // namespace espalier::detail::ir
