#include "optimize/loops/lockstep.hpp"

#include "ir/polynomial.hpp"
#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

constexpr int most_inlined_reads = 256;

/// Whether a step has no array work but maps, choices between arrays, and scatters that overwrite.
bool has_only_pointwise_work(const Program& program, const Loop& loop) {
  bool only = true;
  visit(program, loop.next, [&](Id id) {
    if (!only || !program.uses_any(id, loop.state)) return false;
    const Instruction& instruction = program[id];
    const bool overwrites = instruction.is<Scatter>() && instruction.as<Operation>().combiner().combined.empty();
    only = is_one_of(instruction.code, Code::apply, Code::read, Code::index, Code::variable, Code::result,
                     Code::select_array) ||
           (instruction.is<Raise>() && !program.prints_itself(id)) ||
           (instruction.is<Generate>() && !is_stored(instruction)) ||
           (instruction.code == Code::kernel_loop ? program.varies(id) : overwrites);
    return only;
  });
  return only;
}

class LockstepFinder {
public:
  LockstepFinder(Builder builder, const Loop& loop) : builder_(builder), program_(builder.program()), loop_(loop) {}

  std::optional<Lockstep> run() {
    for (std::size_t field = 0; field < loop_.state.size(); ++field) {
      const Id variable = loop_.state[field];
      const std::optional<Id> scatter = program_.source_of(loop_.next[field], Code::scatter);
      if (program_[variable].rank == no_rank) {
        step_.next[variable] = loop_.next[field];
      } else if (!(scatter ? add_row(field, program_[*scatter].as<Operation>()) : add_whole(field))) {
        return std::nullopt;
      }
    }
    if (step_.wide.empty()) return std::nullopt;
    Rewriter inline_maps(program_, [this](Id id) { return before_inlining(id); }, simplifying(builder_));
    for (auto& [variable, value] : step_.next) value = inline_maps(value);
    return budget_ >= 0 ? std::optional(step_) : std::nullopt;
  }

private:
  /// Makes `variable` a wide field, whose positions have these extents.
  bool add_wide(Id variable, const Ids& extents) {
    if (step_.wide.empty()) step_.position = builder_.indices(extents);
    step_.wide.push_back(variable);
    return !extents.empty() && extents == program_.extents(step_.position) &&
           std::ranges::none_of(program_.shape(variable),
                                [&](Id extent) { return program_.uses_any(extent, loop_.state); });
  }

  bool add_whole(std::size_t field) {
    const Id variable = loop_.state[field];
    if (!add_wide(variable, program_.shape(variable))) return false;
    step_.next[variable] = builder_.read(loop_.next[field], step_.position);
    return true;
  }

  /// The scatter's target must be one index that is the same for all its positions, and otherwise its own indices in
  /// order, each of which may be shifted.
  bool add_row(std::size_t field, const Operation& scatter) {
    const Id variable = loop_.state[field];
    const std::size_t number = program_[loop_.next[field]].as<Result>().number;
    Ids target = positions_of(scatter);
    Ids extents = program_.shape(variable);
    const auto row = std::ranges::find_if(target, [&](Id index) { return !program_.varies(index); });
    if (arrays_of(scatter)[number] != variable || scatter.guard != loop_.guard || row == target.end() ||
        target.size() != scatter.indices.size() + 1)
      return false;
    UpdatedRow& update = step_.rows[variable] = {.axis = to_bits(row - target.begin()), .row = *row};
    if (!add_mask(scatter, update, extents[update.axis])) return false;
    extents.erase(extents.begin() + (row - target.begin()));
    target.erase(row);
    if (!target.empty() && !add_wide(variable, extents)) return false;
    Ids within;
    for (std::size_t axis = 0; axis < target.size(); ++axis) {
      const Id shift = normalize(builder_, builder_.minus(target[axis], scatter.indices[axis]));
      const Id length = program_.extent_of(scatter.indices[axis]);
      if (program_.varies(shift) || program_.uses_any(shift, loop_.state) || program_.uses_any(length, loop_.state))
        return false;
      within.push_back(builder_.minus(step_.position[axis], shift));
      update.is_written = builder_.both(update.is_written, builder_.apply(Op::inside, {within.back(), length}));
    }
    step_.next[variable] = substitution(builder_, scatter.indices, within, update.is_written)(scatter.elements[number]);
    return true;
  }

  /// The mask may only check that the row is inside the array, or be the same in all steps.
  bool add_mask(const Operation& scatter, UpdatedRow& update, Id rows) {
    Id mask = scatter.keep;
    Rewriter at_start = substitution(builder_, scatter.indices, Ids(scatter.indices.size(), builder_.integer(0)));
    while (auto check = program_[mask].match<Raise>()) {
      if (program_.varies(check->flag)) return false;
      mask = check->value;
      check->flag = builder_.both(check->flag, builder_.none_empty(program_.extents(scatter.indices)));
      check->words = at_start(check->words);
      if (!scatter.indices.empty()) step_.checks.push_back(*check);
    }
    bool is_plain = true;
    visit(program_, {mask}, [&](Id id) {
      if (!program_.varies(id) && !program_.uses_any(id, loop_.state)) {
        update.is_written = builder_.both(update.is_written, id);
        return false;
      }
      is_plain = is_plain && (program_[id].is(Op::bit_and) || id == builder_.apply(Op::inside, {update.row, rows}));
      return program_[id].is(Op::bit_and);
    });
    return is_plain;
  }

  Verdict before_inlining(Id id) {
    if (!program_.uses_any(id, loop_.state) || program_[id].rank != no_rank || program_[id].is<Index>())
      return Verdict::replace(id);
    std::optional<Read> read = program_[id].match<Read>();
    if (!read || !program_.uses_any(read->array, loop_.state) || program_[read->array].is<Variable>() || --budget_ < 0)
      return {};
    if (const auto choice = program_[read->array].match<SelectArray>()) {
      const auto side = [&](Id array, Id is_chosen) {
        return builder_.read(array, read->indices, builder_.both(read->guard, is_chosen));
      };
      const Id chosen = side(choice->if_true, choice->condition);
      return Verdict::redirect(
          builder_.select(choice->condition, chosen, side(choice->if_false, builder_.negation(choice->condition))));
    }
    return program_[read->array].is<Generate>() ? Verdict::redirect(inlined(builder_, program_[id])) : Verdict{};
  }

  Builder builder_;
  const Program& program_;
  const Loop& loop_;
  Lockstep step_;
  int budget_ = most_inlined_reads;
};

} // namespace

std::optional<Lockstep> lockstep_of(Builder builder, const Loop& loop) {
  return has_only_pointwise_work(builder.program(), loop) ? LockstepFinder(builder, loop).run() : std::nullopt;
}

} // namespace espalier::detail::ir
