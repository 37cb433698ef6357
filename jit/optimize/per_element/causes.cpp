#include "optimize/per_element/causes.hpp"

#include "ir/operators.hpp"
#include "ir/rewrite.hpp"
#include "optimize/counted_loop.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

class NestSurvey {
public:
  NestSurvey(const Program& program, const Nest& nest, const Ids& exits)
      : program_(program), nest_(nest), exits_(exits) {
    nest.visit_owned(program, exits, [&](Id id) {
      if (is_work(program[id].code) && !program[id].is<Generate>() && !program[id].is<Lambda>() &&
          !program[id].is<Call>())
        work_.push_back(id);
      if (program[id].is<Read>()) note_extents_read_by(program[id].as<Read>());
    });
  }

  [[nodiscard]] std::optional<Cause> cause() const {
    if (std::ranges::any_of(work_, [&](Id id) { return is_costly_loop(id); })) return Cause::loop;
    if (std::ranges::any_of(work_, [&](Id id) { return is_uneven(id); })) return Cause::uneven_loops;
    if (std::ranges::any_of(work_, [&](Id id) { return may_stop_early(id); })) return Cause::early_exit;
    const Ids stored = temporaries();
    if (stored.empty()) return std::nullopt;
    return std::ranges::any_of(stored, [&](Id array) { return are_offsets(array); }) ? Cause::uneven_loops
                                                                                     : Cause::temporary;
  }

  /// Whether the arrays that it stores, taken over all elements, would be larger than any array that it reads.
  [[nodiscard]] bool outgrows_data() const {
    const auto is_new = [&](Id array) {
      const Ids shape = extents_stored_for(array);
      return !shape.empty() && std::ranges::none_of(shape, [&](Id extent) {
        return varies(extent) || std::ranges::count(own_extents_, extent) > 0;
      });
    };
    return std::ranges::any_of(temporaries(), is_new);
  }

private:
  [[nodiscard]] bool varies(Id id) const { return program_.varies(id); }
  [[nodiscard]] bool any_varies(const Ids& ids) const {
    return std::ranges::any_of(ids, [&](Id id) { return varies(id); });
  }

  [[nodiscard]] bool are_offsets(Id array) const {
    const std::optional<Id> scan = program_.source_of(array, Code::scan);
    return scan && program_[*scan].as<Operation>().as<Scan>().gives_offsets;
  }

  [[nodiscard]] Ids extents_stored_for(Id array) const {
    const std::optional<Id> filter = program_.source_of(array, Code::filter);
    return filter ? program_.extents(program_[*filter].as<Operation>().indices) : program_.shape(array);
  }

  void note_extents_read_by(const Read& read) {
    for (const Id at : varies(read.array) ? Ids{} : read.indices) {
      for (const Id variable : program_.free_variables(at)) {
        if (program_[variable].is<Index>() && std::ranges::count(nest_.batch, variable) == 0)
          own_extents_.push_back(program_.extent_of(variable));
      }
    }
  }

  /// Whether a loop would be slow if flattened. It is not if all elements take the same steps on arrays of one shape,
  /// and return those.
  [[nodiscard]] bool is_costly_loop(Id id) const {
    const auto loop = program_[id].match<Loop>();
    if (!loop || !needs_memory(program_, *loop)) return false;
    if (has_role(program_[loop->state[0]], VariableRole::lone_state)) return true;
    const std::optional<Count> count = count_of(program_, *loop);
    const auto is_ragged = [&](Id field) { return any_varies(program_.shape(field)); };
    const auto is_array = [&](Id exit) { return program_[exit].rank != no_rank; };
    return !count || varies(count->limit) || updates_in_place(program_, *loop) ||
           std::ranges::any_of(loop->state, is_ragged) || std::ranges::none_of(exits_, is_array);
  }

  /// Whether ragged work runs inside other inner work. It does not count if it is the same for all positions of regular
  /// loops around it, because those positions then share vectors.
  [[nodiscard]] bool is_uneven(Id id) const {
    const auto operation = program_[id].match<Operation>();
    if (!operation || program_.varies_only_with(id, nest_.batch)) return false;
    const Ids extents = program_.extents(operation->indices);
    const auto is_regular_loop = [&](Id variable) {
      const auto uses_it = [&](Id extent) { return program_.uses(extent, variable); };
      return program_.is_host(variable) || std::ranges::count(nest_.batch, variable) > 0 ||
             (program_[variable].is<Index>() && !varies(program_.extent_of(variable)) &&
              std::ranges::none_of(extents, uses_it));
    };
    return any_varies(extents) && !std::ranges::all_of(program_.free_variables(id), is_regular_loop);
  }

  [[nodiscard]] bool may_stop_early(Id id) const {
    const auto fold = program_[id].match<Operation>();
    const auto may_be_long = [&](Id extent) { return !program_.constant_value(extent); };
    return fold && deciding_value(program_, *fold, fold->indices) &&
           std::ranges::any_of(program_.extents(fold->inner_indices()), may_be_long);
  }

  /// The arrays that have to be stored, and that a scalar exit or other work than a map reads.
  [[nodiscard]] Ids temporaries() const {
    Ids readers;
    for (const Id id : work_) readers = join(std::move(readers), program_[id].operands);
    std::ranges::copy_if(exits_, std::back_inserter(readers), [&](Id exit) { return program_[exit].rank == no_rank; });
    Ids arrays;
    nest_.visit_owned(program_, readers, [&](Id id) {
      const std::optional<Id> source = program_.source_of(id);
      if (!source || !nest_.owns(program_, *source)) return;
      const Instruction& maker = program_[*source];
      if (maker.is<Loop>() ? program_[id].rank != no_rank : properties_of(maker.code).needs_memory)
        arrays.push_back(id);
    });
    return arrays;
  }

  const Program& program_;
  const Nest& nest_;
  const Ids& exits_;
  Ids work_;        ///< Its loops, library calls, and operations other than maps.
  Ids own_extents_; ///< Those along which each element reads data of its own.
};

} // namespace

std::optional<Cause> cause_for(const Program& program, const Nest& nest, const Ids& exits,
                               NestingPolicy::Choice choice) {
  using enum NestingPolicy::Choice;
  if (choice == flatten) return std::nullopt;
  if (choice == per_element || choice == alternate) return Cause::requested;
  const NestSurvey survey(program, nest, exits);
  return choice == best || survey.outgrows_data() ? survey.cause() : std::nullopt;
}

} // namespace espalier::detail::ir
