#include "distribute/editable_cluster.hpp"

#include "distribute/distributor.hpp"

namespace espalier::detail::ir {

EditableCluster EditableCluster::beside(Ids indices) const {
  return {.cluster = {.place = cluster.place, .indices = std::move(indices), .origins = cluster.origins},
          .guard = guard};
}

std::size_t EditableCluster::add(Operation operation) {
  const std::size_t first = to_bits(cluster.outputs);
  ClusterMember& member = cluster.members.emplace_back();
  const std::size_t fields = operation.code() == Code::generate ? 1 : operation.elements.size();
  while (member.outputs.size() < fields) member.outputs.push_back(cluster.outputs++);
  operation.is_member = true;
  operation.indices = cluster.indices;
  cluster.adapt_to(operation);
  operations.push_back(std::move(operation));
  return first;
}

std::size_t EditableCluster::add_map(Id element) { return add({.elements = {element}}); }

Ids EditableCluster::work() const {
  Ids all;
  for (const Operation& operation : operations) all = join(join(std::move(all), body_of(operation)), operation.init());
  return all;
}

EditableCluster Distributor::open(const ClusterLaunch& cluster) const {
  EditableCluster editable{.cluster = clusters_.clusters[cluster.cluster]};
  for (const Id member : cluster.members) editable.operations.push_back(program_[member].as<Operation>());
  editable.cluster.indices = editable.operations[0].indices;
  editable.guard = editable.operations[0].guard;
  return editable;
}

// The cluster gets new indices, because later passes tell clusters apart by their indices.
Id Distributor::close(EditableCluster editable) {
  const Ids own = builder_.indices(program_.extents(editable.cluster.indices));
  Rewriter at = substitution(builder_, std::exchange(editable.cluster.indices, own), own);
  ClusterLaunch whole{.cluster = clusters_.clusters.size(), .arguments = editable.arguments};
  for (ClusterMember& member : editable.cluster.members) {
    Operation operation = at.body_of(editable.operations[whole.members.size()]);
    operation.indices = own;
    operation.guard = editable.guard;
    whole.members.push_back(member.operation = program_.intern(encode(operation)));
  }

  clusters_.clusters.push_back(std::move(editable.cluster));
  return program_.intern(encode(whole));
}

Id Distributor::stored(const EditableCluster& editable, const Ids& indices, Id element, Id condition) {
  EditableCluster map = editable.beside(indices);
  map.guard = builder_.both(map.guard, condition);
  map.add_map(quiet(builder_)(element));
  return builder_.array_result(close(std::move(map)), 0, program_[element].type, program_.extents(indices));
}

Id Distributor::is_larger(std::span<const Id> extents, std::int64_t size) {
  return builder_.less(builder_.integer(size), builder_.product(extents));
}

Rewriter quiet(Builder builder, bool keeps_failures) {
  const Program& program = builder.program();
  const auto before = [builder, &program, keeps_failures](Id id) {
    const Instruction& instruction = program[id];
    if (!program.prints_itself(id) && (keeps_failures || !program.raises_itself(id))) return Verdict::replace(id);
    // With other extents, these would be another index, which nothing binds, or another array.
    if (instruction.is<Index>() || (instruction.rank != no_rank && !program.varies(id))) return Verdict::replace(id);
    if (is_sequential(instruction.code) && !keeps_failures) return Verdict::replace(quiet(builder, true)(id));
    const auto raise = instruction.match<Raise>();
    return raise && (raise->only_prints || !keeps_failures) ? Verdict::redirect(raise->value) : Verdict{};
  };
  return {program, before, simplifying(builder)};
}

Ids reads_in(const Program& program, const Ids& roots, const Ids& indices) {
  Ids reads;
  visit(program, roots, [&](Id id) {
    if (!program.uses_any(id, indices)) return false;
    if (const auto read = program[id].match<Read>(); read && !read->indices.empty() && !program.varies(read->array))
      reads.push_back(id);
    return true;
  });
  return reads;
}

} // namespace espalier::detail::ir
