#include "optimize/per_element/exits.hpp"

#include "ir/rewrite.hpp"
#include "optimize/nesting/batch.hpp"

#include <algorithm>
#include <set>

namespace espalier::detail::ir {
namespace {

/// What a value inside a function is computed from.
struct Sources {
  bool has_own_work = false; ///< It needs array work that uses all of its variables.
  std::optional<Id> work_guard = std::nullopt;
  Id array_guard = Program::yes; ///< That of the arrays that it reads from outside the functions.
  bool has_conflict = false;     ///< Those do not all have the same guard.

  void add(const Sources& other) {
    has_conflict = has_conflict || other.has_conflict ||
                   (work_guard && other.work_guard && work_guard != other.work_guard) ||
                   (array_guard != Program::yes && !is_one_of(other.array_guard, Program::yes, array_guard));
    if (other.work_guard) work_guard = other.work_guard;
    if (other.array_guard != Program::yes) array_guard = other.array_guard;
  }

  /// Whether one kernel, with the guard of the work, can compute it.
  [[nodiscard]] bool fits_one_kernel() const {
    return has_own_work && !has_conflict && (array_guard == Program::yes || array_guard == work_guard);
  }
};

class ExitFinder {
public:
  explicit ExitFinder(const Program& program) : program_(program) {
    for (const Id id : all_work(program)) sources_[id] = sources_of(id);
  }

  Exits run() {
    for (Ids pending = program_.roots(); !pending.empty();) {
      const Id id = pending.back();
      pending.pop_back();
      if (!program_.needs_work(id) || exits_.needs.contains(id)) continue;
      const std::optional<Nest> nest = nest_of(id);
      if (nest) exits_.of_nests[*nest].push_back(id);
      const Ids& needs = exits_.needs[id] = nest ? needs_of(*nest, id) : program_[id].operands;
      pending.insert(pending.end(), needs.begin(), needs.end());
    }
    for (auto& [nest, exits] : exits_.of_nests) {
      std::set<Id> terms;
      for (const Id exit : exits) need_terms_of_layout(exit, terms);
      std::erase_if(terms, [&](Id term) { return std::ranges::count(exits, term) == 0; });
      std::erase_if(exits, [&](Id exit) { return derive_from(terms, exit); });
    }
    return std::move(exits_);
  }

private:
  /// Whether the function of a map or a loop does array work in each call, or reads the results of some.
  [[nodiscard]] bool has_working_calls(const Ids& results, const Ids& variables) const {
    bool works = false;
    visit(program_, results, [&](Id id) {
      if (works || !program_.needs_work(id) || !program_.uses_any(id, variables) || program_[id].is<Index>())
        return false;
      const auto read = program_[id].match<Read>();
      const bool is_made = read && program_.varies(read->array) && program_.needs_work(read->array);
      works = (is_made && sources_.at(read->array).has_own_work) || is_own_work(id);
      return !works;
    });
    return works;
  }

  [[nodiscard]] bool is_own_work(Id id) const {
    const Instruction& instruction = program_[id];
    if (const auto loop = instruction.match<Loop>())
      return has_array_work(program_, *loop) || has_working_calls(loop->next, loop->state);
    if (!instruction.is<Generate>()) return is_array_work(instruction.code);
    const auto map = instruction.as<Operation>();
    return has_working_calls(map.elements, map.indices);
  }

  [[nodiscard]] Sources sources_of(Id id) const {
    const Instruction& instruction = program_[id];
    if (!program_.varies(id)) {
      if (instruction.rank == no_rank) return {.has_conflict = instruction.is<Lambda>()};
      const std::optional<Id> guard = guard_of_array(program_, id);
      return {.array_guard = guard.value_or(Program::yes), .has_conflict = !guard};
    }
    if (instruction.is<Index>()) return {};
    if (is_own_work(id)) return {.has_own_work = true, .work_guard = guard_of(instruction)};
    Sources sources;
    for (const Id operand : instruction.is<Result>() ? Ids{instruction.as<Result>().source} : instruction.operands) {
      if (!program_.needs_work(operand)) continue;
      sources.add(sources_.at(operand));
      sources.has_own_work = sources.has_own_work || (sources_.at(operand).has_own_work &&
                                                      program_.varies_only_with(id, program_.free_variables(operand)));
    }
    if (instruction.is<Generate>() || instruction.is<Reshape>()) sources.has_own_work = false;
    return sources;
  }

  [[nodiscard]] std::optional<Nest> nest_of(Id id) const {
    const Instruction& instruction = program_[id];
    const Sources& sources = sources_.at(id);
    const bool is_value = instruction.is<Generate>() || instruction.is<Call>() || !is_work(instruction.code);
    const std::optional<Ids> batch = is_value && sources.fits_one_kernel() ? batch_of(program_, id) : std::nullopt;
    if (!batch) return std::nullopt;
    Nest nest{.batch = *batch, .guard = sources.work_guard.value()};
    for (const Id variable : program_.free_variables(id))
      nest.host_loop = std::max(nest.host_loop, program_.is_host(variable) ? program_.region_of(variable) : 0);
    return nest;
  }

  /// The values that decide where an exit is stored.
  [[nodiscard]] Ids layout_of(Id exit) const {
    return program_[exit].rank == no_rank ? Ids{} : join(program_.shape(exit), Ids{need_for(program_, exit)});
  }

  /// The offsets of an output are simplified, so they may read a term of a length in place of the length itself.
  void need_terms_of_layout(Id exit, std::set<Id>& terms) {
    visit(program_, layout_of(exit), [&](Id id) {
      if (exits_.needs.contains(id)) exits_.needs.at(exit).push_back(id);
      terms.insert(id);
      return program_.varies(id) && program_[id].is<Apply>();
    });
  }

  /// Returns whether an exit is plain arithmetic on `terms`, as the product of two extents is, and if so makes it need
  /// them. It must then be computed outside the nest, or the offsets of an output could depend on that output's kernel.
  bool derive_from(const std::set<Id>& terms, Id exit) {
    Ids parts;
    bool is_derived = program_[exit].is<Apply>();
    visit(program_, is_derived ? program_[exit].operands : Ids{}, [&](Id id) {
      if (terms.contains(id)) parts.push_back(id);
      if (terms.contains(id) || !program_.needs_work(id) || !program_.varies(id) || !sources_.at(id).has_own_work)
        return false;
      return is_derived = is_derived && program_[id].is<Apply>();
    });
    if (!is_derived || parts.empty()) return false;
    exits_.needs.at(exit) = join(exits_.needs.at(exit), parts);
    return true;
  }

  [[nodiscard]] Ids needs_of(const Nest& nest, Id exit) const {
    Ids needs = layout_of(exit);
    visit(program_, {exit}, [&](Id id) {
      if (!nest.owns(program_, id)) needs.push_back(id);
      return nest.owns(program_, id) && program_.needs_work(id);
    });
    return needs;
  }

  const Program& program_;
  std::unordered_map<Id, Sources> sources_;
  Exits exits_;
};

} // namespace

Exits find_exits(const Program& program) { return ExitFinder(program).run(); }

} // namespace espalier::detail::ir
