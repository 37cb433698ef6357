// Clusters while they are being rewritten for ranks.
#pragma once

#include "ir/rewrite.hpp"
#include "optimize/cluster.hpp"

namespace espalier::detail::ir {

struct Draft {
  Cluster cluster; ///< Its indices are those of `operations`.
  Id guard = Program::yes;
  std::vector<Operation> operations = {}; ///< One for each member.
  Ids arguments = {};                     ///< Arrays that the runtime looks at.

  /// Without members. It runs where and when this one does.
  [[nodiscard]] Draft beside(Ids indices) const;
  /// Stores all its fields, and gives the output of the first.
  std::size_t add(Operation operation);
  std::size_t add_map(Id element);
  [[nodiscard]] bool is_segmented() const { return !operations.empty() && !operations[0].bounds.empty(); }
  /// All that its members compute.
  [[nodiscard]] Ids work() const;
};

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
  [[nodiscard]] Draft open(const Instruction& cluster) const;
  Id close(Draft draft);
  /// The array of `element`, over some of a draft's indices.
  Id stored(const Draft& draft, const Ids& indices, Id element, Id condition = Program::yes);
  Id is_larger(std::span<const Id> extents, std::int64_t size);

  // reads.cpp
  void exchange_reads(Draft& draft);
  std::optional<Id> exchanged(const Draft& draft, const Instruction& read);
  Id turned(const Draft& draft, const Instruction& read, std::size_t axis);
  std::optional<Id> fetched(const Draft& draft, const Instruction& read);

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

/// Rewrites a scalar so that it prints nothing, and unless `keeps_failures`, fails only within its loops.
Rewriter quiet(Builder builder, bool keeps_failures = false);

/// The reads in `roots` that depend on `indices`, of arrays that do not.
Ids reads_in(const Program& program, const Ids& roots, const Ids& indices);

} // namespace espalier::detail::ir
