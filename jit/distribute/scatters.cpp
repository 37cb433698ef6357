// A scatter runs in one of three ways, which its sizes choose. Each rank makes all of a few updates of a small
// destination. For more updates than that has places, it has a blank table, and the tables are folded. Any other
// updates go to the ranks that have their places.
#include "distribute/distributor.hpp"
#include "ir/operators.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

Ids indices_in_operator(const Program& program, const Operation& scatter) {
  Ids used;
  std::ranges::copy_if(scatter.indices, std::back_inserter(used), [&](Id index) {
    return std::ranges::any_of(scatter.combiner().combined, [&](Id field) { return program.uses(field, index); });
  });
  return used;
}

/// A place's first update skips the operator in a blank table, and the fold of the tables has none of the indices.
bool suits_tables(const Program& program, const Operation& scatter) {
  const auto has_effect = [&](Id field) { return program.raises_itself(field) || program.prints_itself(field); };
  return indices_in_operator(program, scatter).empty() && std::ranges::none_of(scatter.combiner().combined, has_effect);
}

/// The scalars of a route: the `Op` that merges each field's updates of one place, or -1 if the later one stays. There
/// are none for any other operator.
Ids merging_operators(Builder builder, const Operation& scatter) {
  Ids codes;
  if (!scatter.combiner().combined.empty() && !has_identities(builder.program(), scatter)) return codes;
  for (std::size_t field = 0; field < scatter.elements.size(); ++field) {
    const std::optional<Op> op = simple_operator(builder.program(), scatter, field);
    codes.push_back(builder.integer(op ? static_cast<std::int64_t>(*op) : -1));
  }
  return codes;
}

/// Adds a field that says whether a place of the table has had an update.
Operation with_flag(Builder builder, const Operation& original) {
  Operation scatter = with_operator(builder, original);
  auto& [left, right, combined, is_commutative] = scatter.as<Scatter>().combiner;
  const Ids flags = builder.variables({Program::yes, Program::yes});
  const Ids operands = join(left, right);
  combined = builder.select(flags[0], substitution(builder, operands, operands, flags[0])(combined), right);
  // A floating sum starts from its identity instead, so that the kernel still knows it as one and keeps it accurate.
  for (std::size_t field = 0; field < original.elements.size(); ++field) {
    if (adds_floats_plainly(builder.program(), original, field)) combined[field] = original.combiner().combined[field];
  }
  combined.push_back(builder.either(flags[0], flags[1]));
  left.push_back(flags[0]);
  right.push_back(flags[1]);
  scatter.elements.push_back(Program::yes);
  scatter.as<Scatter>().destination.push_back(arrays_of(original)[0]);
  return scatter;
}

} // namespace

std::vector<Way> Distributor::ways_to_scatter(const Draft& draft) {
  const Ids extents = program_.extents(draft.cluster.indices);
  const Id are_few =
      extents.empty() ? Program::yes : builder_.negation(is_larger(extents, sharing_.smallest_split - 1));
  Id are_small = Program::yes;
  Id can_merge = Program::yes;
  for (const Operation& scatter : draft.operations) {
    if (scatter.code() != Code::scatter) continue;
    are_small = builder_.both(
        are_small, builder_.negation(is_larger(program_.shape(arrays_of(scatter)[0]), sharing_.largest_table)));
    const Id fills_table = builder_.apply(
        Op::less_equal, {builder_.product(program_.shape(arrays_of(scatter)[0])), builder_.product(extents)});
    can_merge = builder_.both(can_merge, suits_tables(program_, scatter) ? fills_table : Program::no);
  }
  std::vector<Way> ways;
  if (const Id condition = builder_.both(are_small, are_few); condition != Program::no) {
    Draft whole = draft;
    whole.cluster.roles.work = Roles::Work::whole;
    ways.push_back(finish(std::move(whole), condition));
  }
  if (const Id condition = builder_.both(are_small, builder_.both(can_merge, builder_.negation(are_few)));
      condition != Program::no)
    ways.push_back(through_tables(draft, condition));
  if (const Id condition = builder_.negation(builder_.both(are_small, builder_.either(are_few, can_merge)));
      condition != Program::no)
    ways.push_back(by_routing(draft, condition));
  return ways;
}

Way Distributor::through_tables(Draft draft, Id condition) {
  const std::vector<Operation> originals = draft.operations;
  draft.guard = builder_.both(draft.guard, condition);
  draft.cluster.roles = {.work = Roles::Work::divided, .scatters = Roles::Scatters::to_tables};
  for (std::size_t k = 0; k < originals.size(); ++k) {
    if (originals[k].code() != Code::scatter || has_identities(program_, originals[k])) continue;
    draft.operations[k] = with_flag(builder_, originals[k]);
    draft.cluster.members[k].outputs.push_back(draft.cluster.outputs++);
  }
  Way way = finish(draft, Program::yes);
  way.condition = condition;
  for (std::size_t k = 0; k < originals.size(); ++k) {
    if (originals[k].code() != Code::scatter) continue;
    const std::vector<int>& outputs = draft.cluster.members[k].outputs;
    const Ids shape = join({builder_.integer(sharing_.ranks)}, program_.shape(arrays_of(originals[k])[0]));
    Ids tables;
    for (const Id field : draft.operations[k].elements) {
      const Way::Output& table = way.outputs[to_bits(outputs[tables.size()])];
      tables.push_back(builder_.array_result(table.source, table.number, program_[field].type, shape));
    }
    const Id merged = merge_tables(draft, originals[k], tables);
    for (std::size_t field = 0; field < originals[k].elements.size(); ++field)
      way.outputs[to_bits(outputs[field])] = {.source = merged, .number = field};
  }
  return way;
}

Id Distributor::merge_tables(const Draft& draft, const Operation& scatter, const Ids& tables) {
  Draft merge = draft.beside(builder_.indices(program_.shape(tables[0])));
  merge.cluster.roles.work = Roles::Work::divided;
  const Ids& indices = merge.cluster.indices;
  Fold totals{.combiner = with_operator(builder_, scatter).combiner(), .outer_axes = (Bits{1} << indices.size()) - 2};
  totals.combiner.is_commutative = false; // The tables are folded in the order of the ranks.
  Operation fold{.keep =
                     tables.size() > scatter.elements.size() ? builder_.read(tables.back(), indices) : Program::yes};
  for (const Id destination : arrays_of(scatter)) {
    fold.elements.push_back(builder_.read(tables[fold.elements.size()], indices));
    totals.init.push_back(builder_.read(destination, {indices.begin() + 1, indices.end()}));
  }
  fold.kind = std::move(totals);
  merge.add(std::move(fold));
  return close(std::move(merge));
}

Way Distributor::by_routing(const Draft& draft, Id condition) {
  Draft maps = draft.beside(draft.cluster.indices);
  maps.guard = builder_.both(maps.guard, condition);
  Way way{.condition = condition, .outputs = std::vector<Way::Output>(to_bits(draft.cluster.outputs))};
  std::vector<std::size_t> first_outputs;
  std::vector<Ids> fields;
  for (const Operation& operation : draft.operations) {
    first_outputs.push_back(to_bits(maps.cluster.outputs));
    if (operation.code() != Code::scatter) {
      if (operation.code() != Code::generate || draft.cluster.members[fields.size()].outputs[0] != not_stored)
        maps.add(operation);
      fields.emplace_back();
      continue;
    }
    const Id position = builder_.position(positions_of(operation), program_.shape(arrays_of(operation)[0]));
    fields.push_back(join(join({builder_.select(operation.keep, position, builder_.integer(-1))}, operation.elements),
                          indices_in_operator(program_, operation)));
    for (const Id field : fields.back()) maps.add_map(field);
  }
  const Id cluster = finish(maps, Program::yes).outputs[0].source;
  for (std::size_t k = 0; k < draft.operations.size(); ++k) {
    Ids updates;
    for (const Id field : fields[k])
      updates.push_back(builder_.array_result(cluster, first_outputs[k] + updates.size(), program_[field].type,
                                              program_.extents(draft.cluster.indices)));
    const Id source = updates.empty() ? cluster : scatter_routed(maps, draft.operations[k], updates);
    for (std::size_t number = updates.empty() ? first_outputs[k] : 0;
         const int output : draft.cluster.members[k].outputs) {
      if (output != not_stored) way.outputs[to_bits(output)] = {.source = source, .number = number};
      ++number;
    }
  }
  return way;
}

/// `updates` has the positions, the values, and the indices that the operator uses.
Id Distributor::scatter_routed(const Draft& draft, const Operation& scatter, const Ids& updates) {
  const Id route = builder_.add(LibraryCall{.guard = draft.guard,
                                            .kind = RemoteScatter{.updates = updates,
                                                                  .destination = arrays_of(scatter)[0],
                                                                  .merging_ops = merging_operators(builder_, scatter)},
                                            .count = builder_.product(program_.shape(updates[0]))});
  const Id count = builder_.scalar_result(route, updates.size(), Type::i64);
  Draft own = draft.beside(builder_.indices({count}));
  own.cluster.roles = {.work = Roles::Work::divided, .scatters = Roles::Scatters::routed};
  Ids arrived;
  for (const Id array : updates)
    arrived.push_back(builder_.read(builder_.array_result(route, arrived.size(), program_[array].type, {count}),
                                    own.cluster.indices));
  const auto indices = arrived.begin() + 1 + std::ssize(scatter.elements);
  Operation routed = scatter;
  routed.keep = Program::yes;
  routed.as<Scatter>().target = builder_.unravel(arrived[0], program_.shape(arrays_of(scatter)[0]));
  routed.elements.assign(arrived.begin() + 1, indices);
  routed.as<Scatter>().combiner.combined = substitution(builder_, indices_in_operator(program_, scatter),
                                                        {indices, arrived.end()})(scatter.combiner().combined);
  own.add(std::move(routed));
  return close(std::move(own));
}

} // namespace espalier::detail::ir
