// The class that rewrites each cluster into the alternative ways in which ranks can run it.
#pragma once

#include "distribute/editable_cluster.hpp"

namespace espalier::detail::ir {

/// One way to compute a cluster's outputs. Exactly one of a cluster's alternatives has a true condition.
struct Alternative {
  struct Output {
    Id source = 0;
    std::size_t number = 0;
  };
  Id condition = Program::yes;
  std::vector<Output> outputs = {};
};

class Distributor {
public:
  Distributor(Program& program, Clusters& clusters, const Sharing& sharing)
      : program_(program), builder_(program), clusters_(clusters), sharing_(sharing) {}

  void run();

private:
  // distribute.cpp
  std::vector<Alternative> alternatives_for(const EditableCluster& editable);
  /// Adds the exchanges and the kernels that the cluster needs on ranks, and makes it run only under `condition`.
  Alternative finish(EditableCluster editable, Id condition);
  std::optional<std::pair<EditableCluster, Id>> along_inner_axis(const EditableCluster& editable);
  void add_prefixes(EditableCluster& editable);
  void add_offsets(EditableCluster& editable);

  // editable_cluster.cpp
  [[nodiscard]] EditableCluster open(const ClusterLaunch& cluster) const;
  Id close(EditableCluster editable);
  /// Adds a kernel that stores `element` over some of the cluster's indices, and gives the array.
  Id stored(const EditableCluster& editable, const Ids& indices, Id element, Id condition = Program::yes);
  Id is_larger(std::span<const Id> extents, std::int64_t size);

  // reads.cpp
  void exchange_reads(EditableCluster& editable);
  std::optional<Id> exchanged(const EditableCluster& editable, const Read& read);
  Id through_remote_transpose(const EditableCluster& editable, const Read& read, std::size_t axis);
  std::optional<Id> through_remote_gather(const EditableCluster& editable, const Read& read);

  // scatters.cpp
  std::vector<Alternative> scatter_alternatives(const EditableCluster& editable);
  Alternative through_tables(EditableCluster editable, Id condition);
  Id merge_tables(const EditableCluster& editable, const Operation& scatter, const Ids& tables);
  Alternative through_remote_scatter(const EditableCluster& editable, Id condition);
  Id scatter_received(const EditableCluster& editable, const Operation& scatter, const Ids& updates);

  Program& program_;
  Builder builder_;
  Clusters& clusters_;
  const Sharing& sharing_;
};

} // namespace espalier::detail::ir
