#include "optimize/per_element/streams.hpp"

#include "ir/polynomial.hpp"
#include "ir/rewrite.hpp"
#include "kernel_interface.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

/// An extent without the tests that make it 0 after a fault.
struct PlainExtent {
  Id value = 0;
  Ids faults = {};
};

PlainExtent plain_extent(const Program& program, Id extent) {
  PlainExtent plain{.value = extent};
  for (auto choice = program[extent].select(); choice && program.constant_value(choice->if_true) == Bits{0};
       choice = program[plain.value].select()) {
    plain.faults.push_back(choice->condition);
    plain.value = choice->if_false;
  }
  return plain;
}

Ids parts_of(const InnerPass& pass) {
  return join(join(body_of(pass.work), pass.keeps), std::span(pass.indices).subspan(1));
}

/// Rewrites everything but the first index.
InnerPass rewritten(InnerPass pass, Rewriter rewriter) {
  pass.work = rewriter.body_of(pass.work);
  pass.keeps = rewriter(pass.keeps);
  for (Id& index : std::span(pass.indices).subspan(1)) index = rewriter(index);
  return pass;
}

/// What is left of a stream's index, once its reads are replaced, is the number of earlier steps. The loop counts those
/// only if it has no condition of its own.
std::optional<InnerPass> with_counter_for(Builder builder, const InnerPass& pass, Id position, bool has_condition) {
  const Program& program = builder.program();
  bool is_used = false;
  const auto before = [&](Id id) {
    is_used = is_used || id == position;
    if (id == position) return Verdict::replace(pass.positions[0]);
    return program.uses_all(id, program.free_variables(position)) ? Verdict{} : Verdict::replace(id);
  };
  InnerPass counted = rewritten(pass, {program, before, simplifying(builder)});
  return is_used && has_condition ? std::nullopt : std::optional(std::move(counted));
}

/// Adds a fold that runs in order, and whose elements are its next state as `step` gives that.
Id add_recurrence(Builder builder, Operation fold, const Ids& init, const std::function<Ids(const Ids&)>& step) {
  const Ids right = builder.variables(init);
  const Combiner combiner{.left = builder.variables(init), .right = right, .combined = right, .is_recurrence = true};
  fold.elements = step(combiner.left);
  fold.kind = Fold{.init = init, .combiner = combiner};
  return builder.add(fold);
}

} // namespace

bool Streams::is_own_offsets(Id array) const {
  const std::optional<Id> scan = program_.source_of(array, Code::scan);
  return scan && nest_.owns(program_, array) && program_[*scan].as<Operation>().as<Scan>().gives_offsets;
}

std::optional<Id> Streams::offsets_with_total(Id extent) const {
  const std::optional<Binary> larger = program_[extent].binary(Op::max);
  const auto read =
      program_[larger && program_.constant_value(larger->right) == Bits{0} ? larger->left : extent].match<Read>();
  return read && is_own_offsets(read->array) &&
                 is_last_index(program_, read->indices[0], program_.shape(read->array)[0])
             ? std::optional(read->array)
             : std::nullopt;
}

bool Streams::is_length(Id extent) const {
  while (true) {
    extent = plain_extent(program_, extent).value;
    const std::optional<Id> count = program_.source_of(extent, Code::fold);
    if (!count || !is_size(program_[extent])) return offsets_with_total(extent).has_value();
    extent = program_.extent_of(program_[*count].as<Operation>().indices[0]);
  }
}

bool Streams::are_costly_when_shared(const Ids& exits, bool in_turn) const {
  const auto is_inner_index = [&](Id variable) {
    return program_[variable].is<Index>() && std::ranges::count(nest_.batch, variable) == 0;
  };
  bool are_costly = false;
  nest_.visit_owned(program_, exits, [&](Id id) {
    const auto work = program_[id].match<Operation>();
    if (!work || work->indices.empty() || (in_turn && std::ranges::any_of(program_.free_variables(id), is_inner_index)))
      return;
    const Id extent = program_.extent_of(work->indices[0]);
    // Offsets have one more position than there are rows.
    const std::optional<Binary> rows =
        work->is<Scan>() && work->as<Scan>().gives_offsets ? program_[extent].binary(Op::add) : std::nullopt;
    are_costly = are_costly || (rows ? is_length(rows->left) : is_length(extent) && (work->is<Filter>() || !in_turn));
  });
  return are_costly;
}

bool Streams::is_filtered_stream(Id array) const {
  const std::optional<Id> filter = program_.source_of(array, Code::filter);
  return filter && nest_.owns(program_, array) &&
         is_length(program_.extent_of(program_[*filter].as<Operation>().indices[0]));
}

std::pair<Id, Id> Streams::rows_of(Id offsets, Id exists) {
  const auto scan = program_[program_.source_of(offsets).value()].as<Operation>();
  const Id zero = builder_.integer(0);
  const Id count = normalize(builder_, builder_.minus(program_.extent_of(scan.indices[0]), builder_.integer(1)));
  const Id row = builder_.indices({builder_.select(exists, count, zero)})[0];
  // The scan also has a position after the last row, and limits each length so that the sum cannot overflow.
  const std::optional<Select> padded = program_[scan.elements[0]].select();
  const Id is_row = padded ? padded->condition : Program::no;
  const auto before = [&, at = replacing(program_, scan.indices, {row})](Id id) {
    return padded && id == is_row ? Verdict::replace(Program::yes) : at(id);
  };
  const Id length = Rewriter(program_, before, simplifying(builder_))(scan.elements[0]);
  const std::optional<Binary> limited = program_[length].binary(Op::min);
  return {row, limited && limited->right == builder_.integer(too_many_positions) ? limited->left : length};
}

void Streams::open(InnerPass& pass) {
  for (bool goes_on = !pass.indices.empty() && pass.outer_loops == 0 && !pass.work.from_right(); goes_on;) {
    const PlainExtent extent = plain_extent(program_, program_.extent_of(pass.indices[0]));
    Id exists = Program::yes;
    for (const Id fault : extent.faults) exists = builder_.both(exists, builder_.negation(fault));
    const std::optional<Id> offsets = offsets_with_total(extent.value);
    goes_on = offsets ? open_rows(pass, *offsets, exists) : is_length(extent.value) && open_filter(pass, exists);
  }
}

bool Streams::open_rows(InnerPass& pass, Id offsets, Id exists) {
  const auto [row, length] = rows_of(offsets, exists);
  const Id within = builder_.indices({length})[0];
  const Id position = builder_.add(Type::i64, FlatPosition{.start = builder_.read(offsets, {row}), .within = within});
  const std::optional<InnerPass> opened =
      with_counter_for(builder_, rewritten(pass, substitution(builder_, {pass.indices[0]}, {position})), position,
                       pass.keeps[0] != Program::yes);
  if (!opened) return false;
  pass = *opened;
  pass.indices[0] = within;
  pass.indices.insert(pass.indices.begin(), row);
  pass.keeps.insert(pass.keeps.begin(), Program::yes);
  pass.positions.insert(pass.positions.begin(), builder_.variables({row})[0]);
  return true;
}

bool Streams::open_filter(InnerPass& pass, Id exists) {
  const Id index = pass.indices[0];
  const Id count = plain_extent(program_, program_.extent_of(index)).value;
  const auto filter_read_by = [&](Id id) {
    const auto read = program_[id].match<Read>();
    return read && read->indices == Ids{index} && is_filtered_stream(read->array) &&
                   program_.shape(read->array) == Ids{count}
               ? std::optional(program_[program_.source_of(read->array).value()].as<Operation>())
               : std::nullopt;
  };
  std::optional<Operation> first;
  visit(program_, parts_of(pass), [&](Id id) {
    if (!first) first = filter_read_by(id);
    return !first && program_.uses(id, index);
  });
  if (!first) return false;
  const Id source =
      builder_.indices({builder_.select(exists, program_.extent_of(first->indices[0]), builder_.integer(0))})[0];
  const auto before = [&](Id id) {
    if (const std::optional<Operation> filter = filter_read_by(id); filter && filter->indices.size() == 1)
      return Verdict::replace(substitution(builder_, filter->indices, {source})(filter->elements[0]));
    return program_.uses(id, index) && id != index ? Verdict{} : Verdict::replace(id);
  };
  const std::optional<InnerPass> opened = with_counter_for(
      builder_, rewritten(pass, {program_, before, simplifying(builder_)}), index, pass.keeps[0] != Program::yes);
  if (!opened || opened->keeps[0] != Program::yes) return false;
  pass = *opened;
  pass.indices[0] = source;
  pass.keeps[0] = substitution(builder_, first->indices, {source})(first->keep);
  return true;
}

Id Streams::total_of(Id offsets) {
  const auto [place, added] = searches_.try_emplace({offsets, Program::no});
  if (!added) return place->second;
  const auto [row, length] = rows_of(offsets);
  const auto scan = program_[program_.source_of(offsets).value()].as<Operation>();
  const Operation sum{.guard = scan.guard,
                      .needed = scan.needed,
                      .indices = {row},
                      .elements = {builder_.lesser(length, builder_.integer(too_many_positions))},
                      .kind = Fold{.init = scan.init(), .combiner = scan.combiner()}};
  return place->second = builder_.scalar_result(builder_.add(sum), 0, Type::i64);
}

/// The fold's results are the sum of all lengths, the row, and its start.
Id Streams::find_row(Id offsets, Id position) {
  const auto [place, added] = searches_.try_emplace({offsets, position});
  if (!added) return place->second;
  const auto [row, length] = rows_of(offsets);
  const auto scan = program_[program_.source_of(offsets).value()].as<Operation>();
  const auto step = [&](const Ids& state) {
    const Id is_reached = builder_.apply(Op::less_equal, {state[0], position});
    return join({builder_.plus(state[0], length)},
                builder_.select(is_reached, Ids{row, state[0]}, Ids{state[1], state[2]}));
  };
  return place->second = add_recurrence(builder_, {.guard = scan.guard, .needed = scan.needed, .indices = {row}},
                                        Ids(3, builder_.integer(0)), step);
}

Id Streams::find_kept(Id array, Id position) {
  const auto filter = program_[program_.source_of(array).value()].as<Operation>();
  const auto step = [&](const Ids& state) {
    return Ids{builder_.plus(state[0], builder_.integer(1)),
               builder_.select(builder_.equal(state[0], position), filter.elements[0], state[1])};
  };
  const Type type = program_[array].type;
  return builder_.scalar_result(
      add_recurrence(builder_, filter, {builder_.integer(0), builder_.constant(type, 0)}, step), 1, type);
}

std::optional<Id> Streams::by_fold(Id id) {
  const auto single_search = [&](Id value) {
    const auto search = program_[value].match<RowOf>();
    return search && is_own_offsets(search->offsets) && nest_.is_as_rare(program_, search->position, search->offsets)
               ? search
               : std::nullopt;
  };
  if (const auto search = single_search(id))
    return builder_.scalar_result(find_row(search->offsets, search->position), 1, Type::i64);
  const auto read = program_[id].match<Read>();
  if (!read || read->indices.size() != 1) return std::nullopt;
  if (offsets_with_total(id)) return total_of(read->array);
  if (const auto search = single_search(read->indices[0]); search && search->offsets == read->array)
    return builder_.scalar_result(find_row(search->offsets, search->position), 2, Type::i64);
  if (!is_filtered_stream(read->array) || !nest_.is_as_rare(program_, read->indices[0], read->array))
    return std::nullopt;
  const auto [place, added] = searches_.try_emplace({read->array, read->indices[0]});
  if (added) place->second = find_kept(read->array, read->indices[0]);
  return place->second;
}

} // namespace espalier::detail::ir
