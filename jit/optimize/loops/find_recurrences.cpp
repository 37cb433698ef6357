// Interchanges a loop with the positions of its arrays, where those never depend on each other. The whole loop then is
// one kernel, in which each lane takes all the steps for its position. That kernel is a scan or a fold that runs in
// order, so it also fuses with the maps before and after it.
//
//   for k: y[k, i] = x[k, i] + c * y[k - 1, i]   becomes   y = recurrence over k, for each i, of x[k, i] + c * previous
//
// A recurrence walks all rows of the arrays that the loop updates, and passes on those that the loop leaves alone. So a
// row that an earlier step wrote is always an earlier state, and any other row is still that of the first array.
#include "ir/access_map.hpp"
#include "ir/bounds.hpp"
#include "ir/rewrite.hpp"
#include "optimize/loops/lockstep.hpp"
#include "optimize/passes.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

constexpr std::int64_t longest_delay = 4;
constexpr std::int64_t most_skipped_rows = 16;

/// Removes each field whose state nothing reads, and whose value is that of an earlier field, as where a loop records
/// its state in an array. A field whose last value is a result must start equal too, since there may be no steps. Gives
/// the new number of each field.
std::vector<std::size_t> drop_repeated_fields(const Program& program, Operation& recurrence,
                                              const std::function<bool(std::size_t)>& gives_last) {
  const Operation all = recurrence;
  Fold& fold = recurrence.as<Fold>();
  for (Ids* list : {&recurrence.elements, &fold.init, &fold.combiner.left, &fold.combiner.right}) list->clear();
  std::vector<std::size_t> numbers;
  for (std::size_t k = 0; k < all.elements.size(); ++k) {
    const Id state = all.combiner().left[k];
    numbers.push_back(position_in(recurrence.elements, all.elements[k]));
    const auto reads_state = [&](Id element) { return program.uses(element, state); };
    const bool repeats =
        numbers[k] < recurrence.elements.size() && (!gives_last(k) || fold.init[numbers[k]] == all.init()[k]);
    if (repeats && std::ranges::none_of(all.elements, reads_state)) continue;
    numbers[k] = recurrence.elements.size();
    recurrence.elements.push_back(all.elements[k]);
    fold.init.push_back(all.init()[k]);
    fold.combiner.left.push_back(state);
    fold.combiner.right.push_back(all.combiner().right[k]);
  }
  fold.combiner.combined = fold.combiner.right;
  return numbers;
}

class RecurrenceMaker {
public:
  RecurrenceMaker(Builder builder, const Loop& loop, const Lockstep& step, Id steps)
      : builder_(builder), program_(builder.program()), loop_(loop), step_(step), number_(builder.indices({steps})[0]),
        at_step_(
            program_, [this](Id id) { return before(id); },
            [this](Id, Instruction each) { return add_in_step(std::move(each)); }) {}

  /// Sets the results of the wide fields. Gives false if some position reads another's elements.
  bool run(Ids& results, bool on_ranks) {
    const auto updated = std::ranges::find_if(step_.wide, [&](Id variable) { return step_.rows.contains(variable); });
    if (updated != step_.wide.end() && !find_rows(*updated)) return false;
    for (const Id variable : step_.wide) state_of(variable, 1);
    // Each field may add further ones, which it reads.
    for (std::size_t k = 0; is_possible_ && k < fields_.size(); ++k) {
      const Field field = fields_[k];
      const Id next = field.delay > 1 ? state_of(field.variable, field.delay - 1)
                                      : if_entered(at_step_(step_.next.at(field.variable)));
      fields_[k].next = next;
    }
    if (!is_possible_) return false;
    Operation fold = rows_ ? over_rows() : over_steps();
    const std::vector<std::size_t> numbers =
        drop_repeated_fields(program_, fold, [&](std::size_t k) { return !step_.rows.contains(fields_[k].variable); });
    if (on_ranks && (!rows_ || rows_->axis == 0)) return false;
    Operation scan = fold;
    scan.kind = Scan{
        .init = fold.init(), .combiner = fold.combiner(), .outer_axes = fold.outer_axes(), .from_right = is_backward_};
    Operation last = fold;
    if (is_backward_)
      last = substitution(
                 builder_, {rows_->index},
                 {builder_.minus(builder_.minus(program_.extent_of(rows_->index), builder_.integer(1)), rows_->index)})
                 .body_of(fold);
    for (std::size_t k = 0; const Id variable : step_.wide)
      results[position_in(loop_.state, variable)] =
          builder_.array_result(builder_.add(step_.rows.contains(variable) ? scan : last), numbers[k++],
                                program_[variable].type, program_.shape(variable));
    return true;
  }

private:
  /// A field of the recurrence: a field of the loop's state at one position, or an updated row from `delay` steps ago.
  struct Field {
    Id variable = 0;
    std::int64_t delay = 1;
    Id state = 0, next = 0;
  };
  struct Rows {
    Ids shape;
    std::size_t axis = 0;
    Id row = 0;   ///< The row that a step updates, as a function of its number.
    Id first = 0; ///< The row of the first step.
    Id index = 0; ///< It runs over all rows.
  };

  [[nodiscard]] Id init_of(Id variable) const { return loop_.init[position_in(loop_.state, variable)]; }

  /// A loop on one side of a `cond` has that choice as its guard. Inside a kernel, only its `enter` can hold a choice.
  Id add_in_step(Instruction each) {
    if (!each.is<Loop>() || !program_.varies(guard_of(each))) return add_normalized(builder_, std::move(each));
    return add_guarded(builder_, each.with(&Loop::guard, Program::yes), guard_of(each));
  }

  /// Work that was hoisted out of the loop is skipped if the loop is. A kernel may read its result before the first
  /// step, so such a read needs a guard.
  Id if_entered(Id element) {
    const auto before = [&](Id id) {
      return program_.varies(id) && program_.needs_work(id) && !program_[id].is<Index>() ? Verdict{}
                                                                                         : Verdict::replace(id);
    };
    const auto after = [&](Id old, Instruction each) {
      const bool is_early =
          each.is<Read>() && !program_.uses(old, number_) && program_.needs_work(each.as<Read>().array);
      return add_guarded(builder_, std::move(each), is_early ? loop_.enter : Program::yes);
    };
    return Rewriter(program_, before, after)(element);
  }

  bool find_rows(Id variable) {
    const UpdatedRow& update = step_.rows.at(variable);
    const Id row = at_step_(update.row);
    const AffineIndex line = affine_index(program_, row, {number_});
    if (!fields_.empty() || !line.is_affine() || !is_one_of(line.constant_stride(0).value_or(0), 1, -1)) return false;
    is_backward_ = line.constant_stride(0) == -1;
    const Ids shape = program_.shape(variable);
    rows_ = {.shape = shape,
             .axis = update.axis,
             .row = row,
             .first = value_of(builder_, line.offset),
             .index = builder_.indices({shape[update.axis]})[0]};
    return true;
  }

  /// Whether all steps update this array in the same rows as the others.
  bool follows_rows(Id variable) {
    const UpdatedRow& update = step_.rows.at(variable);
    const Ids shape = program_.shape(variable);
    return rows_ && distance(in_steps(update.row), rows_->row) == 0 &&
           (shape.size() == 1 || (shape == rows_->shape && update.axis == rows_->axis));
  }

  /// An index with each counter written as a function of the step's number.
  Id in_steps(Id index) {
    Ids values = loop_.state;
    for (std::size_t field = 0; field < values.size(); ++field)
      values[field] = counter_after(builder_, loop_, field, number_).value_or(values[field]);
    return substitution(builder_, loop_.state, values)(index);
  }

  [[nodiscard]] std::optional<std::int64_t> distance(Id to, Id from) const {
    return constant_of(add_scaled(expand(program_, to), expand(program_, from), -1));
  }

  Id state_of(Id variable, std::int64_t delay) {
    const auto known = std::ranges::find_if(
        fields_, [&](const Field& field) { return field.variable == variable && field.delay == delay; });
    if (known != fields_.end()) return known->state;
    is_possible_ = is_possible_ && (!step_.rows.contains(variable) || follows_rows(variable));
    const Id state = builder_.add(program_[variable].type, Variable{.number = numbers_ + fields_.size()});
    return fields_.emplace_back(Field{.variable = variable, .delay = delay, .state = state}).state;
  }

  Verdict before(Id id) {
    if (!program_.uses_any(id, loop_.state)) return Verdict::replace(id);
    if (program_[id].rank != no_rank) return refuse(id);
    if (const std::size_t field = position_in(loop_.state, id); field < loop_.state.size()) {
      const std::optional<Id> counter = counter_after(builder_, loop_, field, number_);
      return Verdict::replace(counter ? *counter : state_of(id, 1));
    }
    const auto read = program_[id].match<Read>();
    return read && position_in(loop_.state, read->array) < loop_.state.size() ? read_state(id, *read) : Verdict{};
  }

  Verdict refuse(Id id) {
    is_possible_ = false;
    return Verdict::replace(id);
  }

  Verdict read_state(Id id, const Read& read) {
    Ids column = read.indices;
    const auto update = step_.rows.find(read.array);
    std::optional<std::int64_t> delay = 1;
    if (update != step_.rows.end()) {
      if (!follows_rows(read.array)) return refuse(id);
      const Id row = in_steps(column[update->second.axis]);
      delay = is_backward_ ? distance(row, rows_->row) : distance(rows_->row, row);
      column.erase(column.begin() + static_cast<std::ptrdiff_t>(update->second.axis));
    }
    const auto is_same = [&](Id a, Id b) { return distance(a, b) == 0; };
    if (!delay || *delay > longest_delay) return refuse(id);
    if (*delay <= 0) return Verdict::redirect(builder_.read(init_of(read.array), read.indices, read.guard));
    const bool is_own = column.empty() || std::ranges::equal(column, step_.position, is_same);
    return is_own ? Verdict::replace(state_of(read.array, *delay)) : refuse(id);
  }

  /// The recurrence of these next states, with its steps along `axis`.
  Operation recurrence(Id index, std::size_t axis, const Ids& elements) {
    Operation fold{.guard = loop_.guard, .indices = step_.position, .elements = elements, .kind = Fold{}};
    fold.indices.insert(fold.indices.begin() + static_cast<std::ptrdiff_t>(axis), index);
    Fold& own = fold.as<Fold>();
    own.outer_axes = ((std::uint64_t{1} << fold.indices.size()) - 1) ^ (std::uint64_t{1} << axis);
    for (const Field& field : fields_) {
      const Id init = init_of(field.variable);
      own.combiner.left.push_back(field.state);
      own.init.push_back(step_.rows.contains(field.variable) ? builder_.constant(program_[init].type, 0)
                         : program_[init].rank == no_rank    ? init
                                                             : builder_.read(init, step_.position));
    }
    own.combiner.combined = own.combiner.right = builder_.variables(own.combiner.left);
    own.combiner.is_recurrence = true;
    return fold;
  }

  /// The steps go last if some array lies along them, and otherwise first, so that neighboring vectors take turns.
  Operation over_steps() {
    Ids elements;
    for (const Field& field : fields_) elements.push_back(field.next);
    bool goes_last = false;
    visit(program_, elements, [&](Id id) {
      const auto read = program_[id].match<Read>();
      goes_last |= read && read->indices.size() > 1 && program_.uses(read->indices.back(), number_) &&
                   program_.uses(id, step_.position.back());
      return program_.varies(id);
    });
    return recurrence(number_, goes_last ? step_.position.size() : 0, elements);
  }

  Operation over_rows() {
    const Rows& rows = rows_.value();
    const Id number = is_backward_ ? builder_.minus(rows.first, rows.index) : builder_.minus(rows.index, rows.first);
    const Id is_step = builder_.apply(Op::inside, {number, program_.extent_of(number_)});
    Rewriter at_row(program_, replacing(program_, {number_}, {number}),
                    [&](Id, Instruction each) { return add_normalized(builder_, std::move(each), is_step); });
    Ids elements;
    for (const Field& field : fields_) {
      const auto update = step_.rows.find(field.variable);
      if (update == step_.rows.end() || field.delay > 1) {
        elements.push_back(field.delay > 1 ? field.next
                                           : builder_.select(is_step, at_row(only_in_steps(field.next)), field.state));
        continue;
      }
      const Id init = init_of(field.variable);
      Ids at = program_[init].rank == 1 ? Ids{} : step_.position;
      at.insert(at.begin() + static_cast<std::ptrdiff_t>(update->second.axis), rows.index);
      const Id old = builder_.read(init, at, builder_.all_inside(at, program_.shape(init)));
      elements.push_back(
          builder_.select(builder_.both(is_step, update->second.is_written), at_row(only_in_steps(field.next)), old));
    }
    return recurrence(rows.index, rows.axis, elements);
  }

  /// Makes each check depend on the step's number, so that it too is left out in the rows that no step updates.
  Id only_in_steps(Id value) {
    const Id is_step =
        program_.intern(encode(Apply{.op = Op::inside, .operands = {number_, program_.extent_of(number_)}}));
    const auto moves = [&](Id id) {
      return program_.varies(id) || program_.raises_itself(id) ? Verdict{} : Verdict::replace(id);
    };
    return Rewriter(program_, moves, [&](Id, Instruction each) {
      const bool may_harm = each.is<Raise>() || each.is<Loop>();
      return may_harm ? add_guarded(builder_, std::move(each), is_step) : builder_.add(std::move(each));
    })(value);
  }

  Builder builder_;
  Program& program_;
  const Loop& loop_;
  const Lockstep& step_;
  Id number_; ///< The number of a step, as an index.
  Bits numbers_ = program_.new_region();
  Rewriter at_step_;
  std::vector<Field> fields_; ///< The wide fields come first.
  std::optional<Rows> rows_;
  bool is_backward_ = false;
  bool is_possible_ = true;
};

/// A recurrence costs all rows of its arrays. That is too much for a few steps on an array that an outer loop updates
/// in place, and no more than making any other array.
bool repays_all_rows(const Program& program, const Loop& loop, const Lockstep& step, Id limit) {
  return std::ranges::all_of(step.rows, [&](const auto& update) {
    const Id init = loop.init[position_in(loop.state, update.first)];
    const bool is_outer_state = !program.free_variables(init).empty() && !program[init].template is<Generate>() &&
                                !program.source_of(init, Code::scan);
    const Id rows = program.shape(init)[update.second.axis];
    const std::optional<std::int64_t> skipped = usual_shortfall(program, limit, rows);
    return !is_outer_state || (skipped && *skipped <= most_skipped_rows);
  });
}

/// Puts the first value in the place of each field that the step leaves unchanged, and a dummy in the state. An extent
/// of an array in the state stays.
Loop without_constant_fields(Builder builder, const Loop& loop) {
  Loop changing = loop;
  Ids values = loop.state;
  for (std::size_t field = 0; field < loop.state.size(); ++field) {
    const auto is_shaped_by_it = [&](Id other) {
      return std::ranges::count(builder.program().shape(other), loop.state[field]) > 0;
    };
    if (loop.next[field] != loop.state[field] || std::ranges::any_of(loop.state, is_shaped_by_it)) continue;
    values[field] = loop.init[field];
    changing.init[field] = Program::no;
    changing.state[field] =
        builder.add(Type::boolean, Variable{.number = builder.program().number_of(loop.state[field]), .is_host = true});
  }
  if (values == loop.state) return loop;
  Rewriter fixed = substitution(builder, loop.state, values);
  changing.test = fixed(loop.test);
  for (std::size_t field = 0; field < loop.state.size(); ++field)
    changing.next[field] = loop.next[field] == loop.state[field] ? changing.state[field] : fixed(loop.next[field]);
  return changing;
}

std::optional<Ids> as_recurrences(Builder builder, const Loop& original, bool on_ranks) {
  const Program& program = builder.program();
  if (!unit_count_of(program, original)) return std::nullopt;
  const Loop loop = without_constant_fields(builder, original);
  const std::optional<Count> count = unit_count_of(program, loop);
  const std::optional<Lockstep> step = count ? lockstep_of(builder, loop) : std::nullopt;
  if (!step || !repays_all_rows(program, loop, *step, count->limit)) return std::nullopt;
  std::optional<LoopControl> control = control_of(builder, loop, *count, step->wide, step->checks);
  if (!control || !RecurrenceMaker(builder, loop, *step, control->steps).run(control->results, on_ranks))
    return std::nullopt;
  for (std::size_t field = 0; field < loop.state.size(); ++field) {
    if (original.next[field] == original.state[field]) control->results[field] = original.init[field];
  }
  return control->results;
}

} // namespace

void find_recurrences(Program& program, bool on_ranks) {
  replace_loops(program, [&](const Loop& loop) { return as_recurrences(Builder(program), loop, on_ranks); });
}

} // namespace espalier::detail::ir
