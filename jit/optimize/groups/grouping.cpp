#include "optimize/groups/grouping.hpp"

#include "ir/rewrite.hpp"
#include "optimize/nesting/space.hpp"
#include "optimize/updates.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

// The elements are split into runs that each have a table. There are at least this many elements for each cell.
constexpr std::int64_t elements_per_cell = 8;
constexpr std::int64_t shortest_run = 4096;
constexpr std::int64_t most_runs = 256;

} // namespace

std::optional<Sort> group_sort_of(const Program& program, Id array) {
  const std::optional<Id> source = program.source_of(array, Code::sort);
  if (!source) return std::nullopt;
  const Sort sort = program[*source].as<LibraryCall>().as<Sort>();
  return sort.builds_groups ? std::optional(sort) : std::nullopt;
}

bool is_group_sizes(const Program& program, Id array) {
  const std::optional<Id> source = program.source_of(array, Code::scatter);
  return source && program[*source].as<Operation>().as<Scatter>().counts_groups;
}

std::optional<SortedRead> SortedRead::match(const Program& program, const Instruction& read) {
  const auto element = read.match<Read>();
  const std::optional<Sort> sort = element ? group_sort_of(program, element->array) : std::nullopt;
  const auto place = sort ? program[element->indices[0]].match<FlatPosition>() : std::nullopt;
  const auto start = place ? program[place->start].match<Read>() : std::nullopt;
  if (!start) return std::nullopt;
  return SortedRead{.sort = *sort, .offsets = start->array, .group = start->indices[0], .member = place->within};
}

Id SortedRead::value(Builder builder, Id position, Id guard) const {
  return sort.gives_positions ? position : builder.read(sort.payload[0], {position}, guard);
}

Grouping::Grouping(Builder builder, Id sizes)
    : builder_(builder), program_(builder.program()), sizes_(sizes),
      counting_(program_[program_.source_of(sizes).value()].as<Operation>()) {}

bool Grouping::is_fixed(Id variable) const { return program_.is_host(variable) || program_.uses(sizes_, variable); }

bool Grouping::is_index(Id id) const {
  return program_[id].code == Code::index && program_.extent_of(id) == count() && !is_fixed(id);
}

Id Grouping::run_length(Id cells, Id width) {
  const Id table = builder_.times(count(), builder_.times(cells, builder_.integer(elements_per_cell)));
  const Id least = builder_.apply(Op::divide, {builder_.integer(shortest_run), builder_.at_least(width, 1)});
  return builder_.at_least(builder_.apply(Op::max, {table, least}), 1);
}

Id Grouping::run_count(Id length) {
  return builder_.lesser(builder_.at_least(builder_.apply(Op::divide, {size(), length}), 1),
                         builder_.integer(most_runs));
}

// Each run numbers its own members of each group, and a scan adds the counts of the runs before it. The length of a run
// is a power of two, so that an element can find its run without a division.
Id Grouping::position_in_group() {
  if (position_) return *position_;
  const Id zero = builder_.integer(0);
  const Id one = builder_.integer(1);
  const Id guard = counting_.guard;
  const Id even = builder_.at_least(builder_.apply(Op::divide, {size(), run_count(run_length(one, one))}), 1);
  const Id bits = builder_.minus(builder_.integer(63), builder_.apply(Op::leading_zeros, {even}));
  const Id length = builder_.apply(Op::shift_left, {one, bits});
  const Id runs = builder_.apply(Op::shift_right, {builder_.plus(size(), builder_.minus(length, one)), bits});

  const Ids at = builder_.indices({runs, count()});
  const Id begin = builder_.times(at[0], length);
  const auto zeros = [&](Id extent) { return builder_.generate(builder_.indices({extent}), zero, guard); };
  const auto step = [&](Id position, const Ids& tables) {
    Rewriter here = substitution(builder_, {element()}, {position});
    const Id seen = builder_.read(tables[0], {here(group())}, here(exists()));
    return Ids{updated(builder_, tables[0], {here(group())}, builder_.plus(seen, one), here(exists()), guard),
               updated(builder_, tables[1], {builder_.minus(position, begin)}, seen, Program::yes, guard)};
  };
  const Loop run = run_in_order(builder_, guard, begin, builder_.lesser(builder_.plus(begin, length), size()),
                                {zeros(count()), zeros(length)}, step);

  const Operation sums{.guard = guard,
                       .indices = at,
                       .elements = {read_table(builder_, run, 0, {at[1]})},
                       .kind = Scan{.init = {zero}, .combiner = counting_.combiner(), .outer_axes = 2}};
  const Id earlier = builder_.array_result(builder_.add(sums), 0, Type::i64, program_.extents(at));
  const Id own = builder_.apply(Op::shift_right, {element(), bits});
  const Ids within = builder_.indices({length});
  const Id in_run = value_at(builder_, read_table(builder_, run, 1, within), {at[0], within[0]},
                             {own, builder_.minus(element(), builder_.times(own, length))});
  return *(position_ = builder_.plus(builder_.read(earlier, {own, group()}, exists()), in_run));
}

/// Builds the array that has, for each group, the position of the last element for which `condition` holds.
Id Grouping::last_where(Id condition) {
  Operation search = counting_;
  Scatter& scatter = search.as<Scatter>();
  scatter.counts_groups = false;
  search.keep = builder_.both(exists(), condition);
  search.elements = {element()};
  scatter.combiner.combined = {builder_.apply(Op::max, join(scatter.combiner.left, scatter.combiner.right))};
  return builder_.array_result(builder_.add(search), 0, Type::i64, {count()});
}

std::optional<Id> Grouping::find_member(Id group, Id member, Id guard, bool may_run_in_order) {
  const std::optional<Id> encoding = program_.source_of(numbers(), Code::dictionary_encode);
  if (member == builder_.integer(0) && encoding)
    return builder_.read(builder_.array_result(*encoding, 1, Type::i64, {count()}), {group}, guard);
  if (member == builder_.minus(builder_.read(sizes_, {group}), builder_.integer(1)))
    return builder_.read(last_where(Program::yes), {group}, guard);
  // If the member changed with the steps of a loop, each step would need a pass of its own.
  const auto is_settled = [&](Id variable) {
    return (variable == group && is_index(group)) || program_.uses(sizes_, variable);
  };
  if (!may_run_in_order || !std::ranges::all_of(program_.free_variables(member), is_settled)) return std::nullopt;
  const Id wanted = is_index(group) ? value_at(builder_, member, {group}, {this->group()}, exists()) : member;
  return builder_.read(last_where(builder_.equal(position_in_group(), wanted)), {group}, guard);
}

Loop run_in_order(Builder builder, Id guard, Id begin, Id end, const Ids& tables,
                  const std::function<Ids(Id, const Ids&)>& step) {
  Loop loop{.guard = guard, .enter = guard, .init = join({begin}, tables)};
  loop.state = builder.variables(loop.init);
  loop.test = builder.less(loop.state[0], end);
  loop.next = join({builder.plus(loop.state[0], builder.integer(1))},
                   step(loop.state[0], {loop.state.begin() + 1, loop.state.end()}));
  return loop;
}

Id read_table(Builder builder, const Loop& run, std::size_t table, const Ids& indices) {
  const Id state = run.state[table + 1];
  return builder.read(
      builder.array_result(builder.add(run), table + 1, builder[state].type, builder.program().shape(state)), indices);
}

} // namespace espalier::detail::ir
