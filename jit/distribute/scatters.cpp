// Distributes scatters. The sizes at run time choose one of three alternatives:
//
//   - If the destination is small and there are few updates, every rank makes all of them.
//   - If it is small and has no more elements than there are updates, each rank scatters into a blank table, and
//     the tables are then folded.
//   - Otherwise, a remote scatter sends each update to the rank that holds its position.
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

/// Whether a scatter can go through tables. Its operator must have no effects, because the first update of a cell in a
/// blank table skips it. It must not use the scatter's indices either, because the fold of the tables lacks them.
bool suits_tables(const Program& program, const Operation& scatter) {
  const auto has_effect = [&](Id field) { return program.raises_itself(field) || program.prints_itself(field); };
  return indices_in_operator(program, scatter).empty() && std::ranges::none_of(scatter.combiner().combined, has_effect);
}

/// Gives `RemoteScatter::merging_ops`: for each field, the `Op` that merges updates of one position, or -1 if the later
/// update wins. The list is empty for any other operator.
Ids merging_operators(Builder builder, const Operation& scatter) {
  Ids codes;
  if (!scatter.combiner().combined.empty() && !has_identities(builder.program(), scatter)) return codes;
  for (std::size_t field = 0; field < scatter.elements.size(); ++field) {
    const std::optional<Op> op = simple_operator(builder.program(), scatter, field);
    codes.push_back(builder.integer(op ? static_cast<std::int64_t>(*op) : -1));
  }
  return codes;
}

/// Adds a field that says whether a cell of the table has had an update.
Operation with_flag(Builder builder, const Operation& original) {
  Operation scatter = with_operator(builder, original);
  auto& [left, right, combined, is_commutative, is_recurrence, extreme, is_repeatable] = scatter.as<Scatter>().combiner;
  const Ids flags = builder.variables({Program::yes, Program::yes});
  const Ids operands = join(left, right);
  combined = builder.select(flags[0], substitution(builder, operands, operands, flags[0])(combined), right);
  // A floating-point sum starts from its identity instead, so that the kernel still recognizes it and keeps it
  // accurate.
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

std::vector<Alternative> Distributor::scatter_alternatives(const EditableCluster& editable) {
  const Ids extents = program_.extents(editable.cluster.indices);
  const Id are_few =
      extents.empty() ? Program::yes : builder_.negation(is_larger(extents, sharing_.smallest_split - 1));
  Id are_small = Program::yes;
  Id can_merge = Program::yes;
  for (const Operation& scatter : editable.operations) {
    if (scatter.code() != Code::scatter) continue;
    are_small = builder_.both(
        are_small, builder_.negation(is_larger(program_.shape(arrays_of(scatter)[0]), sharing_.largest_table)));
    const Id fills_table = builder_.apply(
        Op::less_equal, {builder_.product(program_.shape(arrays_of(scatter)[0])), builder_.product(extents)});
    can_merge = builder_.both(can_merge, suits_tables(program_, scatter) ? fills_table : Program::no);
  }
  std::vector<Alternative> alternatives;
  if (const Id condition = builder_.both(are_small, are_few); condition != Program::no) {
    EditableCluster whole = editable;
    whole.cluster.roles.work = Roles::Work::whole;
    alternatives.push_back(finish(std::move(whole), condition));
  }
  if (const Id condition = builder_.both(are_small, builder_.both(can_merge, builder_.negation(are_few)));
      condition != Program::no)
    alternatives.push_back(through_tables(editable, condition));
  if (const Id condition = builder_.negation(builder_.both(are_small, builder_.either(are_few, can_merge)));
      condition != Program::no)
    alternatives.push_back(through_remote_scatter(editable, condition));
  return alternatives;
}

Alternative Distributor::through_tables(EditableCluster editable, Id condition) {
  const std::vector<Operation> originals = editable.operations;
  editable.guard = builder_.both(editable.guard, condition);
  editable.cluster.roles = {.work = Roles::Work::divided, .scatters = Roles::Scatters::to_tables};
  for (std::size_t k = 0; k < originals.size(); ++k) {
    if (originals[k].code() != Code::scatter || has_identities(program_, originals[k])) continue;
    editable.operations[k] = with_flag(builder_, originals[k]);
    editable.cluster.members[k].outputs.push_back(editable.cluster.outputs++);
  }
  Alternative alternative = finish(editable, Program::yes);
  alternative.condition = condition;
  for (std::size_t k = 0; k < originals.size(); ++k) {
    if (originals[k].code() != Code::scatter) continue;
    const std::vector<int>& outputs = editable.cluster.members[k].outputs;
    const Ids shape = join({builder_.integer(sharing_.ranks)}, program_.shape(arrays_of(originals[k])[0]));
    Ids tables;
    for (const Id field : editable.operations[k].elements) {
      const Alternative::Output& table = alternative.outputs[to_bits(outputs[tables.size()])];
      tables.push_back(builder_.array_result(table.source, table.number, program_[field].type, shape));
    }
    const Id merged = merge_tables(editable, originals[k], tables);
    for (std::size_t field = 0; field < originals[k].elements.size(); ++field)
      alternative.outputs[to_bits(outputs[field])] = {.source = merged, .number = field};
  }
  return alternative;
}

Id Distributor::merge_tables(const EditableCluster& editable, const Operation& scatter, const Ids& tables) {
  EditableCluster merge = editable.beside(builder_.indices(program_.shape(tables[0])));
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

Alternative Distributor::through_remote_scatter(const EditableCluster& editable, Id condition) {
  EditableCluster maps = editable.beside(editable.cluster.indices);
  maps.guard = builder_.both(maps.guard, condition);
  Alternative alternative{.condition = condition,
                          .outputs = std::vector<Alternative::Output>(to_bits(editable.cluster.outputs))};
  std::vector<std::size_t> first_outputs;
  std::vector<Ids> fields;
  for (const Operation& operation : editable.operations) {
    first_outputs.push_back(to_bits(maps.cluster.outputs));
    if (operation.code() != Code::scatter) {
      if (operation.code() != Code::generate || editable.cluster.members[fields.size()].outputs[0] != not_stored)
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
  for (std::size_t k = 0; k < editable.operations.size(); ++k) {
    Ids updates;
    for (const Id field : fields[k])
      updates.push_back(builder_.array_result(cluster, first_outputs[k] + updates.size(), program_[field].type,
                                              program_.extents(editable.cluster.indices)));
    const Id source = updates.empty() ? cluster : scatter_received(maps, editable.operations[k], updates);
    for (std::size_t number = updates.empty() ? first_outputs[k] : 0;
         const int output : editable.cluster.members[k].outputs) {
      if (output != not_stored) alternative.outputs[to_bits(output)] = {.source = source, .number = number};
      ++number;
    }
  }
  return alternative;
}

/// Sends the updates to their ranks, and scatters those that arrive. `updates` has the arrays of the positions, of the
/// values, and of the indices that the operator uses.
Id Distributor::scatter_received(const EditableCluster& editable, const Operation& scatter, const Ids& updates) {
  const Id exchange =
      builder_.add(LibraryCall{.guard = editable.guard,
                               .kind = RemoteScatter{.updates = updates,
                                                     .destination = arrays_of(scatter)[0],
                                                     .merging_ops = merging_operators(builder_, scatter)},
                               .count = builder_.product(program_.shape(updates[0]))});
  const Id count = builder_.scalar_result(exchange, updates.size(), Type::i64);
  EditableCluster own = editable.beside(builder_.indices({count}));
  own.cluster.roles = {.work = Roles::Work::divided, .scatters = Roles::Scatters::received};
  Ids arrived;
  for (const Id array : updates)
    arrived.push_back(builder_.read(builder_.array_result(exchange, arrived.size(), program_[array].type, {count}),
                                    own.cluster.indices));
  const auto indices = arrived.begin() + 1 + std::ssize(scatter.elements);
  Operation received = scatter;
  received.keep = Program::yes;
  received.as<Scatter>().target = builder_.unravel(arrived[0], program_.shape(arrays_of(scatter)[0]));
  received.elements.assign(arrived.begin() + 1, indices);
  received.as<Scatter>().combiner.combined = substitution(builder_, indices_in_operator(program_, scatter),
                                                          {indices, arrived.end()})(scatter.combiner().combined);
  own.add(std::move(received));
  return close(std::move(own));
}

} // namespace espalier::detail::ir
