// The work is lowered from the outside in, so that a pass still sees its streams in their original form.
//
// The variables of a pass or a loop are numbered by its depth. Two passes over the same extents therefore have the same
// indices, so that they can share their loops and their common subexpressions.
#include "optimize/per_element/lower_nest.hpp"

#include "ir/bounds.hpp"
#include "ir/operators.hpp"
#include "ir/rewrite.hpp"
#include "optimize/compensate_sums.hpp"
#include "optimize/per_element/appends.hpp"
#include "optimize/per_element/demand.hpp"
#include "optimize/per_element/inner_maps.hpp"
#include "optimize/per_element/streams.hpp"
#include "optimize/per_element/tables.hpp"
#include "optimize/updates.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

LaneUse lanes_for(const Program& program, const InnerPass& pass) {
  const Operation& work = pass.work;
  const bool keeps_order = work.is<Scan>() ? !has_identities(program, work)
                                           : work.is<Fold>() && !work.combiner().is_commutative && !work.finds_fault();
  if (pass.indices.size() == pass.outer_loops || pass.keeps.back() != Program::yes || work.is<Scatter>() ||
      keeps_order || (!work.finds_fault() && !is_plain_arithmetic(program, work.combiner())))
    return LaneUse::none;
  LaneUse use = LaneUse::whole_vectors;
  const Ids last{pass.indices.back(), pass.positions.back()};
  visit(program, body_of(work), [&](Id id) {
    const Instruction& instruction = program[id];
    if (!program.uses_any(id, last) || use == LaneUse::none) return false;
    if (instruction.op() && is_math(*instruction.op())) use = LaneUse::masked;
    if (is_work(instruction.code) && (!instruction.is<Loop>() || has_array_work(program, instruction.as<Loop>())))
      use = LaneUse::none;
    return true;
  });
  return use;
}

class NestLowering {
public:
  NestLowering(Builder builder, const Nest& nest)
      : builder_(builder), program_(builder.program()), nest_(nest), streams_(builder, nest),
        region_(builder.program().new_region()), owner_(builder.add(Type::boolean, Variable{.number = region_})) {}

  PerElement run(const Ids& values, const Ids& rows) {
    Ids roots = skip_unchosen_work(builder_, nest_, fuse_inner_maps(builder_, nest_, join(values, rows)));
    for (std::size_t k = values.size(); k < roots.size(); ++k) {
      InnerPass pass = pass_for(program_[roots[k]].as<Operation>());
      pass.output = k;
      pass.size = builder_.integer(0);
      roots[k] = builder_.add(encode(pass));
    }
    roots = Rewriter(program_, [this](Id id) { return before(id); }, simplifying(builder_))(roots);
    const auto first_row = roots.begin() + std::ssize(values);
    return {
        .guard = nest_.guard, .owner = owner_, .values = {roots.begin(), first_row}, .rows = {first_row, roots.end()}};
  }

private:
  Verdict before(Id id) {
    if (!nest_.owns(program_, id) || !program_.needs_work(id)) return Verdict::replace(id);
    const Instruction& instruction = program_[id];
    if (const std::optional<Id> found = streams_.by_fold(id)) return Verdict::redirect(*found);
    if (const auto call = instruction.match<Call>(); call && nest_.owns(program_, call->lambda))
      return Verdict::redirect(inlined(builder_, instruction));
    if (auto read = instruction.match<Read>(); read && is_pending(read->array))
      return Verdict::redirect(
          builder_.read(lowered(read->array), read->indices, builder_.both(read->guard, exists(read->array))));
    if (auto search = instruction.match<RowOf>(); search && is_pending(search->offsets)) {
      const Id offsets = in_memory(search->offsets, Program::yes);
      search->guard = builder_.both(search->guard, exists(offsets));
      search->offsets = lowered(offsets);
      return Verdict::redirect(builder_.add(Type::i64, *search));
    }
    return is_pending(id) ? Verdict::redirect(lowered(id)) : Verdict{};
  }

  /// Whether `id` is a map of the nest, or a result of its other array work.
  bool is_pending(Id id) {
    const Id work = program_.source_of(id).value_or(id);
    if (!program_[id].is<Generate>() && !program_[id].is<Result>()) return false;
    if (!nest_.owns(program_, work)) return false;
    if (!program_[work].is<Loop>()) return is_array_work(program_[work].code);
    const auto [place, added] = has_array_work_.try_emplace(work);
    if (added) place->second = has_array_work(program_, program_[work].as<Loop>());
    return place->second;
  }

  Id lowered(Id id) {
    const Id work = program_.source_of(id).value_or(id);
    if (!lowered_.contains(work)) {
      const Instruction& instruction = program_[work];
      const Program::Attribution attribution(program_, program_.origin_of(work));
      const Instruction inner = instruction.is<Loop>()          ? encode(loop_for(work))
                                : instruction.is<LibraryCall>() ? encode(call_for(instruction.as<LibraryCall>()))
                                                                : encode(pass_or_append_for(work));
      lowered_[work] = builder_.add(inner);
    }
    return work == id ? builder_.array_result(lowered_.at(work), 0, program_[id].type, program_.shape(id))
                      : builder_.add(program_[id].with(&Result::source, lowered_.at(work)));
  }

  Id condition_of(Id guard, Id needed) { return guard == nest_.guard ? needed : builder_.both(guard, needed); }

  [[nodiscard]] bool is_in_memory(Id array) const {
    if (!program_.varies(array) || program_[array].is<Variable>()) return true;
    return nest_.owns(program_, program_.source_of(array).value_or(array)) && !is_view(program_[array]) &&
           !program_[array].is<Reshape>();
  }

  Id copy_of(Id array, Id needed) {
    const Ids indices = builder_.indices(program_.shape(array));
    const Id copy = builder_.program().intern(encode(Operation{.guard = nest_.guard,
                                                               .needed = needed,
                                                               .indices = indices,
                                                               .elements = {builder_.read(array, indices)},
                                                               .kind = Generate{.storage = Storage::stored}}));
    if (const auto field = fields_made_.extract(array)) fields_made_[copy] = field.mapped();
    if (nest_.owns(program_, copy)) return copy;
    // Neighboring elements have equal copies, but each needs one in its own memory.
    const Id own = lowered(copy);
    exists_[own] = needed;
    return own;
  }

  /// The array itself if it is in memory, and otherwise a copy that is made where it is `needed`.
  Id in_memory(Id array, Id needed) { return is_in_memory(array) ? array : copy_of(array, needed); }

  /// The condition under which an array that is in memory may be read.
  Id exists(Id array) {
    Ids versions;
    std::optional<Id> condition;
    while (!condition) {
      const auto known = exists_.find(array);
      if (known != exists_.end()) {
        condition = known->second;
      } else if (!program_.varies(array) || program_[array].is<Variable>()) {
        condition = Program::yes;
      } else if ((program_.source_of(array, Code::scatter) || program_.source_of(array, Code::host_loop)) &&
                 is_in_memory(before_write(program_, array))) {
        versions.push_back(std::exchange(array, before_write(program_, array)));
      } else {
        condition =
            condition_of(guard_of(program_[program_.source_of(array).value_or(array)]), need_for(program_, array));
      }
    }
    for (const Id version : versions) exists_[version] = *condition;
    return *condition;
  }

  Id size_if(Id condition, Id array) {
    return builder_.select(condition, builder_.product(program_.shape(array)), builder_.integer(0));
  }

  /// Gives the variables of some work the numbers of its depth, and rewrites what depends on them.
  Rewriter renumbering(Id work, const Ids& variables) {
    Bits depth = 0;
    for (const Id variable : program_.free_variables(work)) {
      const Bits number = program_.number_of(variable);
      if (program_.region_of(variable) == program_.region_of(owner_))
        depth = std::max(depth, (number - region_) >> depth_shift);
    }
    const Bits first = region_ + ((depth + 1) << depth_shift);
    return {program_,
            [this, variables](Id id) { return program_.uses_any(id, variables) ? Verdict{} : Verdict::replace(id); },
            [this, variables, first](Id old, Instruction instruction) {
              const std::size_t place = position_in(variables, old);
              if (place == variables.size()) return builder_.add(std::move(instruction));
              return builder_.add(instruction.is<Index>() ? instruction.with(&Index::number, first + place)
                                                          : instruction.with(&Variable::number, first + place));
            }};
  }

  /// A scatter that reads its own destination, or an earlier version of it, gets all its updates ready first, and can
  /// then make them in place.
  void read_before_writing(Operation& scatter) {
    Ids destination = arrays_of(scatter);
    for (std::size_t k = 0; k < destination.size(); ++k) {
      if (program_.source_of(destination[k], Code::scatter) && nest_.owns(program_, destination[k]))
        destination.push_back(before_write(program_, destination[k]));
    }
    bool reads = false;
    visit(program_, body_of(scatter), [&](Id id) {
      if (!program_.uses_any(id, scatter.indices)) return false;
      reads = reads || std::ranges::find_first_of(program_[id].operands, destination) != program_[id].operands.end();
      return !reads;
    });
    const auto store = [&](Id& value) {
      if (reads && program_.uses_any(value, scatter.indices) && !program_[value].is<Index>())
        value = builder_.read(
            copy_of(builder_.generate(scatter.indices, value, nest_.guard, {.storage = Storage::view}), scatter.needed),
            scatter.indices);
    };
    std::ranges::for_each(scatter.elements, store);
    std::ranges::for_each(scatter.as<Scatter>().target, store);
    store(scatter.keep);
  }

  void place_results(InnerPass& pass) {
    Operation& work = pass.work;
    const Ids stored_at = work.is<Fold>() ? work.outer_indices() : work.indices;
    pass.size = builder_.product(program_.extents(stored_at));
    pass.updates = builder_.integer(0);
    if (!work.is<Scatter>()) {
      if (!work.output_position && !work.is<Filter>())
        work.output_position = builder_.position(stored_at, program_.extents(stored_at));
      return;
    }
    if (!floating_sums(program_, work).empty()) pass.updates = pass.size;
    read_before_writing(work);
    Scatter& scatter = work.as<Scatter>();
    scatter.target = {builder_.position(scatter.target, program_.shape(scatter.destination[0]))};
    Id all_exist = Program::yes;
    for (Id& array : scatter.destination)
      all_exist = builder_.both(all_exist, exists(array = in_memory(array, work.needed)));
    pass.size = size_if(all_exist, scatter.destination[0]);
    work.needed = builder_.both(work.needed, all_exist);
  }

  InnerPass pass_for(Operation work) {
    work.needed = condition_of(std::exchange(work.guard, Program::yes), work.needed);
    if (work.is<Generate>()) work.kind = Generate{};
    InnerPass pass{.owner = owner_,
                   .indices = join(work.outer_indices(), work.inner_indices()),
                   .outer_loops = work.outer_indices().size(),
                   .work = work};
    place_results(pass);
    if (work.from_right()) {
      const Id index = pass.indices.back();
      const Id last = builder_.minus(program_.extent_of(index), builder_.integer(1));
      pass.work = substitution(builder_, {index}, {builder_.minus(last, index)}).body_of(pass.work);
    }
    pass.work.indices.clear();
    if (work.outer_axes() != 0) pass.work.set_outer_axes(0);
    pass.keeps.assign(pass.indices.size(), Program::yes);
    pass.positions = builder_.variables(pass.indices);
    streams_.open(pass);
    look_up_math(builder_, nest_, pass);
    pass.lanes = lanes_for(program_, pass);
    Instruction instruction = encode(pass);
    instruction.operands =
        renumbering(builder_.program().intern(instruction), bound_by(instruction))(instruction.operands);
    return instruction.as<InnerPass>();
  }

  InnerPass pass_or_append_for(Id id) {
    const auto work = program_[id].as<Operation>();
    const auto field = fields_made_.find(id);
    const std::optional<Append> append =
        field == fields_made_.end() ? std::nullopt : as_append(builder_, work, field->second.first);
    if (!append || exists(append->array) != Program::yes) return pass_for(work);
    InnerPass pass = pass_for(append->rest);
    pass.size = program_.extent_of(work.indices[0]);
    pass.extended = append->array;
    pass.field = field->second.second;
    pass.kept = append->kept;
    return pass;
  }

  InnerCall call_for(LibraryCall call) {
    const Id needed = call.needed = condition_of(std::exchange(call.guard, Program::yes), call.needed);
    const auto store = [&](Id& array) {
      array = in_memory(array, needed);
      call.needed = builder_.both(call.needed, exists(array));
    };
    std::visit(
        [&](auto& kind) {
          if constexpr (requires { kind.keys; }) store(kind.keys);
          if constexpr (requires { kind.payload; }) std::ranges::for_each(kind.payload, store);
        },
        call.kind);
    return {.owner = owner_, .call = call};
  }

  InnerLoop loop_for(Id id) {
    InnerLoop inner{.owner = owner_, .loop = program_[id].as<Loop>()};
    Loop& loop = inner.loop;
    for (std::size_t k = 0; k < loop.state.size(); ++k)
      inner.keeps_buffer.push_back(is_only_updated(program_, loop, k) ? Program::yes : Program::no);
    Rewriter renumbered = renumbering(id, loop.state);
    loop.state = renumbered(loop.state);
    loop.test = renumbered(loop.test);
    loop.next = renumbered(loop.next);
    const Id guard = std::exchange(loop.guard, Program::yes);
    const Id enter = loop.enter;
    loop.enter = condition_of(guard, enter);
    inner.first_sizes = inner.next_sizes = Ids(loop.state.size(), builder_.integer(0));
    for (std::size_t k = 0; k < loop.state.size(); ++k) {
      if (program_[loop.state[k]].rank == no_rank) continue;
      const bool is_ragged =
          std::ranges::any_of(program_.shape(loop.state[k]), [&](Id extent) { return program_.varies(extent); });
      loop.init[k] = in_memory(loop.init[k], condition_of(guard, is_ragged ? enter : Program::yes));
      loop.enter = builder_.both(loop.enter, exists(loop.init[k]));
      inner.first_sizes[k] = size_if(exists(loop.init[k]), loop.init[k]);
      if (!is_in_memory(loop.next[k]) || !implies(program_, loop.enter, exists(loop.next[k])))
        loop.next[k] = copy_of(loop.next[k], Program::yes);
      inner.next_sizes[k] = size_if(Program::yes, loop.next[k]);
    }
    const auto first_of = [&](Id array) { return first_version(program_, array); };
    for (std::size_t k = 0; k < loop.state.size(); ++k) {
      const Id map = first_of(loop.next[k]);
      if (program_[map].is<Generate>() && std::ranges::count(loop.next, map, first_of) == 1)
        fields_made_[map] = {loop.state[k], k};
    }
    return inner;
  }

  Builder builder_;
  const Program& program_;
  const Nest& nest_;
  Streams streams_;
  Bits region_;
  Id owner_;
  std::unordered_map<Id, Id> lowered_, exists_;
  /// For each map that becomes the next value of a field of a loop's state: that field's variable and number.
  std::unordered_map<Id, std::pair<Id, std::size_t>> fields_made_;
  std::unordered_map<Id, bool> has_array_work_;
};

} // namespace

PerElement lower_nest(Builder builder, const Nest& nest, const Ids& values, const Ids& rows) {
  return NestLowering(builder, nest).run(values, rows);
}

} // namespace espalier::detail::ir
