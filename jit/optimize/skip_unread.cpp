// Skips work that nothing will read. Work that is hoisted out of an element function or a loop's step has a kernel of
// its own, which need not run if there are no elements or no steps. This pass adds that condition to its guard:
//
//   s = sum(b);  map(a, x + s)   becomes   s = sum(b) if size(a) > 0;  map(a, x + s)
//
// It runs after fusion, because kernels with different guards do not fuse. A kernel is skipped only where each kernel
// that reads its arrays is skipped too, or does not reach that read. The Plan itself may read an array that does not
// exist, and then gets 0.
#include "ir/rewrite.hpp"
#include "optimize/passes.hpp"

#include <algorithm>
#include <map>

namespace espalier::detail::ir {
namespace {

constexpr std::size_t most_readers = 4;
constexpr std::size_t most_premises = 8;

/// The conditions that must all hold for one reader to run, sorted by id. A loop means that it takes a step, an extent
/// means that it is not 0, and a guard means that it is true.
using Premises = Ids;
/// A value is read only if all premises of at least one of these readers hold.
using Readers = std::vector<Premises>;

Premises with_premises(Premises premises, const Ids& more) {
  for (const Id premise : more) {
    const auto place = std::ranges::lower_bound(premises, premise);
    if (premises.size() < most_premises && (place == premises.end() || *place != premise))
      premises.insert(place, premise);
  }
  return premises;
}

void add_reader(Readers& readers, Premises premises) {
  if (std::ranges::any_of(readers, [&](const Premises& known) { return std::ranges::includes(premises, known); }))
    return;
  if (readers.size() == most_readers) {
    std::erase_if(premises, [&](Id premise) { return !std::ranges::binary_search(readers.back(), premise); });
  }
  std::erase_if(readers, [&](const Premises& known) { return std::ranges::includes(known, premises); });
  readers.push_back(std::move(premises));
}

bool is_launch(Code code) {
  return code == Code::cluster || is_library_call(code) || is_loop(code) || code == Code::per_element;
}

class UnreadSkipper {
public:
  explicit UnreadSkipper(Program& program) : program_(program), builder_(program) {}

  void run() {
    for (const Id root : program_.roots()) need(root, {{}});
    // Each instruction comes after its operands, so going backward finds all of its readers before it.
    while (!pending_.empty()) {
      auto [id, readers] = std::move(*std::prev(pending_.end()));
      pending_.erase(id);
      const Code code = program_[id].code;
      if (is_launch(code)) {
        launch(id, readers);
      } else {
        // The Plan cannot search for a row, so a `RowOf` gets a kernel. That has no guard, and always needs its
        // operands.
        for (const Id operand : program_[id].operands) need(operand, code == Code::row_of ? Readers{{}} : readers);
      }
    }
    replace_all(program_, replacements_, verbatim(program_));
  }

private:
  void need(Id id, const Readers& readers, const Ids& more = {}) {
    if (!program_.needs_work(id)) return;
    for (const Premises& premises : readers) add_reader(pending_[id], with_premises(premises, more));
  }

  /// Records what a kernel reads to compute `roots`. An instruction that uses an index runs only if the extent of that
  /// index is not 0.
  void need_in_kernel(const Ids& roots, const Readers& readers, const Ids& premises) {
    const auto is_inside = [&](Id id) {
      return program_.varies(id) || (program_[id].rank == no_rank && program_.raises_itself(id));
    };
    for (const Id root : roots) {
      if (!is_inside(root)) need(root, readers, premises);
    }
    visit(program_, roots, [&](Id id) {
      if (!is_inside(id) || !program_.needs_work(id)) return false;
      if (is_planned_index(program_, id)) {
        need(program_.extent_of(id), readers);
        return false;
      }
      Ids own = program_.varies(id) ? premises : Ids{};
      for (const Id variable : program_.free_variables(id)) {
        if (is_planned_index(program_, variable)) own.push_back(program_.extent_of(variable));
      }
      for (const Id operand : program_[id].operands) {
        if (!is_inside(operand)) need(operand, readers, own);
      }
      return true;
    });
  }

  /// The extents that must all be above 0 for a member to do any work. A fold has work for each row, even an empty one.
  [[nodiscard]] Ids extents_of_work(const Operation& member) const {
    return program_.extents(member.outer_axes() == 0 ? member.indices : member.outer_indices());
  }

  void read_by_cluster(Id id, const Readers& readers) {
    const auto cluster = program_[id].as<ClusterLaunch>();
    for (const Id each : cluster.members) {
      const auto member = program_[each].as<Operation>();
      need_in_kernel(join(join({member.keep}, member.elements), positions_of(member)), readers,
                     extents_of_work(member));
      need_in_kernel(totals_of(member), readers, {});
      if (member.is_segmented())
        need_in_kernel({member.as<Fold>().row->begin, member.as<Fold>().row->end}, readers, {});
      for (const Id whole : join(program_.extents(member.indices), arrays_of(member))) need(whole, readers);
    }
    for (const Id argument : cluster.arguments) need(argument, readers);
  }

  /// Whether the Plan can evaluate the loop's first test in advance, without a kernel and without any effect.
  [[nodiscard]] bool has_plain_test(const Loop& loop) const {
    bool is_plain = true;
    visit(program_, {loop.test}, [&](Id id) {
      if (!program_.uses_any(id, loop.state)) return false;
      const Code code = program_[id].code;
      is_plain = is_plain && !is_launch(code) && code != Code::row_of && code != Code::raise;
      return is_plain;
    });
    return is_plain;
  }

  void read_by_loop(Id id, const Readers& readers) {
    const Loop loop = program_[id].as<Loop>();
    const Ids steps = has_plain_test(loop) ? Ids{id} : Ids{};
    need_in_kernel(join({loop.enter, loop.test}, loop.init), readers, {});
    need_in_kernel(loop.next, readers, steps);
  }

  [[nodiscard]] bool is_inside_of(Id id, Id premise) const {
    return is_loop(program_[premise].code) && program_.uses_any(id, program_[premise].as<Loop>().state);
  }

  /// Whether the Plan can evaluate `premise` before `id` and in the same loop. An instruction with a lower id cannot
  /// depend on `id`.
  [[nodiscard]] bool is_known_before(Id id, Id premise) const {
    Ids parts{premise};
    Ids own;
    if (is_loop(program_[premise].code)) {
      const Loop loop = program_[premise].as<Loop>();
      parts = {loop.enter, loop.test};
      own = loop.state;
      for (std::size_t k = 0; k < own.size(); ++k) {
        if (program_.uses(loop.test, own[k])) parts.push_back(loop.init[k]);
      }
    }
    const auto is_visible = [&](Id variable) {
      const auto is_beside = [&](Id used) { return program_.region_of(used) == program_.region_of(variable); };
      return std::ranges::count(own, variable) > 0 || std::ranges::any_of(program_.free_variables(id), is_beside);
    };
    return std::ranges::all_of(parts, [&](Id part) {
      return (part < id || !program_.needs_work(part)) &&
             std::ranges::all_of(program_.free_variables(part), is_visible);
    });
  }

  /// Drops the premises that can neither be tested before `id` nor be assumed, as the step of a loop around it can.
  [[nodiscard]] Readers known_to(Id id, const Readers& readers, const Ids& ignored) const {
    Readers known;
    for (Premises premises : readers) {
      std::erase_if(premises, [&](Id premise) {
        return std::ranges::count(ignored, premise) > 0 || !(is_inside_of(id, premise) || is_known_before(id, premise));
      });
      add_reader(known, std::move(premises));
    }
    return known;
  }

  Id takes_a_step(Id id) {
    if (const auto found = first_tests_.find(id); found != first_tests_.end()) return found->second;
    const Loop loop = program_[id].as<Loop>();
    const auto after = [&](Id, Instruction instruction) {
      return instruction.code == Code::apply ? builder_.add(std::move(instruction))
                                             : program_.intern(std::move(instruction));
    };
    const Id test = Rewriter(program_, replacing(program_, loop.state, loop.init), after)(loop.test);
    return first_tests_[id] = builder_.both(loop.enter, test);
  }

  /// Builds the condition that one of the readers runs, in a form that can be tested before `id`.
  Id is_read(Id id, const Readers& readers) {
    const auto is_assumed = [&](Id premise) { return is_inside_of(id, premise); };
    if (std::ranges::any_of(readers,
                            [&](const Premises& premises) { return std::ranges::all_of(premises, is_assumed); }))
      return Program::yes;
    Id any = Program::no;
    for (const Premises& premises : readers) {
      Id all = Program::yes;
      for (const Id premise : premises) {
        if (is_assumed(premise)) continue;
        all = builder_.both(all, is_loop(program_[premise].code)           ? takes_a_step(premise)
                                 : program_[premise].type == Type::boolean ? premise
                                                                           : builder_.none_empty({premise}));
      }
      any = builder_.either(any, all);
    }
    return any;
  }

  /// Gives the launch's guard, followed by the extents that make it do nothing anyway if they are 0.
  [[nodiscard]] Ids own_premises(Id id) const {
    const auto cluster = program_[id].match<ClusterLaunch>();
    if (!cluster) return {guard_of(program_[id])};
    const auto first = program_[cluster->members[0]].as<Operation>();
    const auto only_fills_space = [&](Id member) {
      return !program_[member].is<Fold>() && !program_[member].is<Scatter>();
    };
    return std::ranges::all_of(cluster->members, only_fills_space)
               ? join({first.guard}, program_.extents(first.indices))
               : Ids{first.guard};
  }

  template <class Kind> Id narrowed(Id id, Id Kind::* guard, Id condition) {
    const Program::Attribution attribution(program_, program_.origin_of(id));
    return program_.intern(program_[id].with(guard, builder_.both(program_[id].as<Kind>().*guard, condition)));
  }

  Id with_guard(Id id, Id condition) {
    const Instruction& instruction = program_[id];
    if (condition == Program::yes) return id;
    if (instruction.is<LibraryCall>()) return narrowed(id, &LibraryCall::guard, condition);
    if (instruction.is<PerElement>()) return narrowed(id, &PerElement::guard, condition);
    if (instruction.is<Loop>())
      return narrowed(id, instruction.code == Code::host_loop ? &Loop::enter : &Loop::guard, condition);
    Ids members = instruction.as<ClusterLaunch>().members;
    for (Id& member : members) member = narrowed(member, &Operation::guard, condition);
    return program_.intern(instruction.with(&ClusterLaunch::members, members));
  }

  void launch(Id id, const Readers& given) {
    const Ids own = own_premises(id);
    Readers readers = known_to(id, given, own);
    if (const Id guarded = with_guard(id, is_read(id, readers)); guarded != id) replacements_.emplace(id, guarded);

    const Id guard = own[0];
    need(guard, readers);
    // A host loop tests only `enter`, so its guard is no premise of what it reads.
    for (Premises& premises : readers) {
      if (guard != Program::yes && program_[id].code != Code::host_loop) premises = with_premises(premises, {guard});
    }
    if (program_[id].code == Code::cluster) {
      read_by_cluster(id, readers);
    } else if (is_loop(program_[id].code)) {
      read_by_loop(id, readers);
    } else if (const auto each = program_[id].match<PerElement>()) {
      for (const Id extent : program_.extents(each->indices)) need(extent, readers);
      need_in_kernel(program_[id].operands, readers, {});
    } else {
      for (const Id operand : program_[id].operands) need(operand, readers);
    }
  }

  Program& program_;
  Builder builder_;
  std::map<Id, Readers> pending_;
  std::unordered_map<Id, Id> first_tests_, replacements_;
};

} // namespace

void skip_unread(Program& program) { UnreadSkipper(program).run(); }

} // namespace espalier::detail::ir
