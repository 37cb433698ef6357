// Rewrites each cluster as the ways in which ranks can share it.
#pragma once

#include "distribute/draft.hpp"

namespace espalier::detail::ir {

/// One way to compute a cluster's outputs. The conditions of its ways exclude each other, and one holds.
struct Way {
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
  std::vector<Way> ways_for(const Draft& draft);
  /// Adds what the draft needs to be shared, and runs it under `condition`.
  Way finish(Draft draft, Id condition);
  std::optional<std::pair<Draft, Id>> along_inner_axis(const Draft& draft);
  void add_prefixes(Draft& draft);
  void add_offsets(Draft& draft);

  // draft.cpp
  [[nodiscard]] Draft open(const ClusterLaunch& cluster) const;
  Id close(Draft draft);
  /// The array of `element`, over some of a draft's indices.
  Id stored(const Draft& draft, const Ids& indices, Id element, Id condition = Program::yes);
  Id is_larger(std::span<const Id> extents, std::int64_t size);

  // reads.cpp
  void exchange_reads(Draft& draft);
  std::optional<Id> exchanged(const Draft& draft, const Read& read);
  Id turned(const Draft& draft, const Read& read, std::size_t axis);
  std::optional<Id> fetched(const Draft& draft, const Read& read);

  // scatters.cpp
  std::vector<Way> ways_to_scatter(const Draft& draft);
  Way through_tables(Draft draft, Id condition);
  Id merge_tables(const Draft& draft, const Operation& scatter, const Ids& tables);
  Way by_routing(const Draft& draft, Id condition);
  Id scatter_routed(const Draft& draft, const Operation& scatter, const Ids& updates);

  Program& program_;
  Builder builder_;
  Clusters& clusters_;
  const Sharing& sharing_;
};

} // namespace espalier::detail::ir
