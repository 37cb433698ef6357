// Keeps scatters into a loop's state in place. A scatter can reuse the memory of its destination only if nothing reads
// an element after it has been overwritten. Fusion could break that, by inlining reads of the old state into the
// scatter's kernel or a later one, so this pass stores just those values first. Whatever a fold consumes before the
// scatter stays fused, and so does a read of the very element that a position updates.
//
//   a[i, j] = a[i, j] - a[i, k] * b[j]   becomes   t[i] = a[i, k] (stored);  a[i, j] = a[i, j] - t[i] * b[j] (in place)
//   v[p[i]] = v[q[i]]                    becomes   t[i] = v[q[i]] (stored);  v[p[i]] = t[i] (in place)
#include "ir/rewrite.hpp"
#include "optimize/loops/state_readers.hpp"
#include "optimize/passes.hpp"

#include <algorithm>
#include <climits>

namespace espalier::detail::ir {
namespace {

bool updates_state(const Program& program, Id id) {
  if (!program[id].is<Scatter>()) return false;
  const Id destination = arrays_of(program[id].as<Operation>())[0];
  return !program.varies(destination) && !program.free_variables(destination).empty();
}

/// The destinations of those scatters, and the arrays whose memory they share.
Overwriters overwriters_in(const Program& program, const Ids& work) {
  Overwriters overwriters;
  for (const Id id : work) {
    for (Id array : updates_state(program, id) ? arrays_of(program[id].as<Operation>()) : Ids{}) {
      for (overwriters.emplace(array, id); program[array].is<Reshape>(); overwriters.emplace(array, id))
        array = program[array].as<Reshape>().array;
    }
  }
  return overwriters;
}

class Isolator {
public:
  Isolator(Program& program, StateReaders readers, bool reads_in_place)
      : program_(program), builder_(program), readers_(std::move(readers)), reads_in_place_(reads_in_place) {}

  std::unordered_map<Id, Id> run(const Ids& work) {
    std::unordered_map<Id, Id> latest_updates; // The last update of the same step that an instruction waits for.
    for (const Id id : work) {
      const Instruction& instruction = program_[id];
      const Program::Attribution attribution(program_, program_.origin_of(id));
      Id latest = updates_state(program_, id) ? id : 0;
      for (const Id operand : instruction.is<Loop>() ? Ids{} : instruction.operands)
        latest = std::max(latest, latest_updates[operand]);
      readers_.move_to(latest_updates[id] = latest);
      if (latest == id) {
        replace(id, in_place(instruction.as<Operation>()));
      } else if (latest != 0 && instruction.is<Operation>()) {
        for (const Id read : readers_.reads_in(body_of(instruction.as<Operation>())))
          store(program_[read].as<Read>().array);
      } else if (latest != 0 && instruction.is<Read>() && !program_.varies(id)) {
        store(instruction.as<Read>().array);
      }
    }
    return std::move(replacements_);
  }

private:
  void replace(Id id, const Operation& operation) { replacements_[id] = builder_.add(operation); }

  /// The fewest axes that must be stored to protect a map: its own, or those of the maps that it reads.
  [[nodiscard]] int cheapest_rank(Id array, int depth) const {
    if (!program_[array].is<Generate>() || depth == 0) return INT_MAX;
    int below = 0;
    for (const Id read : readers_.reads_in(program_[array].as<Operation>().elements))
      below = std::max(below, cheapest_rank(program_[read].as<Read>().array, depth - 1));
    return std::min(program_[array].rank, below == 0 ? INT_MAX : below);
  }

  /// Storing a map that is as large as the state costs as much as copying the state, so that case is left to fusion.
  void store(Id array) {
    constexpr int deepest_search = 4;
    if (!program_[array].is<Generate>() || !readers_.is_harmed(array)) return;
    auto map = program_[array].as<Operation>();
    if (cheapest_rank(array, deepest_search) < program_[array].rank) {
      for (const Id read : readers_.reads_in(map.elements)) store(program_[read].as<Read>().array);
      return;
    }
    const auto is_as_large = [&](Id read) {
      const Id source = program_[read].as<Read>().array;
      return !program_[source].is<Generate>() && program_.shape(source) == program_.shape(array);
    };
    if (std::ranges::all_of(readers_.reads_in(map.elements), is_as_large)) return;
    map.as<Generate>().storage = Storage::before_update;
    replace(array, map);
  }

  /// A map of `value` over the scatter's positions. Reports name it after the map that `read` takes the value from.
  Id stored(const Operation& scatter, Id value, Id read) {
    const Id source = program_[read].as<Read>().array;
    const Program::Attribution attribution(program_,
                                           program_[source].is<Generate>() ? program_.origin_of(source) : no_origin);
    return builder_.generate(scatter.indices, value, scatter.guard, {.storage = Storage::before_update});
  }

  Operation in_place(const Operation& original) {
    const auto isolate = [&](Id& value) {
      const Ids reads = readers_.reads_in({value});
      if (reads.empty() || original.indices.empty()) return;
      const std::optional<Id> safe = reads_in_place_ ? readers_.protect(original, value) : std::nullopt;
      value = safe ? *safe : builder_.read(stored(original, value, reads[0]), original.indices);
    };
    Operation scatter = original;
    scatter.as<Scatter>().in_place = true;
    isolate(scatter.keep);
    std::ranges::for_each(scatter.elements, isolate);
    std::ranges::for_each(scatter.as<Scatter>().target, isolate);
    return scatter;
  }

  Program& program_;
  Builder builder_;
  StateReaders readers_;
  bool reads_in_place_;
  std::unordered_map<Id, Id> replacements_;
};

} // namespace

void isolate_updates(Program& program, bool fuses, bool reads_in_place) {
  const Ids work = all_work(program);
  Overwriters overwriters = overwriters_in(program, work);
  if (overwriters.empty()) return;
  const Builder builder(program);
  Isolator isolator(program, StateReaders(builder, work, std::move(overwriters), fuses), reads_in_place);
  replace_all(program, isolator.run(work), simplifying(builder));
}

} // namespace espalier::detail::ir
