// Clusters, which are the operations that share one kernel, and the rules for what may join one.
#pragma once

#include "ir/halo.hpp"
#include "ir/kernel.hpp"
#include "optimize/fusion/obstacle.hpp"
#include "split.hpp"

#include <deque>

namespace espalier::detail::ir {

/// Where in the Plan something runs. Operations in different places never share a kernel.
struct Place {
  Id guard = Program::yes;
  Bits loop = 0;        ///< The region of the innermost host loop that it depends on.
  bool in_test = false; ///< Whether it is part of a loop's test, which runs once more than the step.
  auto operator<=>(const Place&) const = default;
};

struct ClusterMember {
  Id operation = 0; ///< The operation, restated over the cluster's indices.
  bool final = false;
  std::vector<int> outputs;
  std::size_t tile_stage = 0;
  std::optional<std::size_t> buffer = std::nullopt; ///< This and `tile_stage` are as in `Member`.
};

/// The form of a cluster that is a tiled pipeline or a wavefront.
struct GridForm {
  Form form;
  Halo halo = {};
};

struct Cluster {
  Place place;
  Ids indices;
  std::uint64_t outer_axes = 0;
  std::optional<Id> offsets = std::nullopt; ///< The offsets of the rows that its folds run over, if those are ragged.
  std::vector<ClusterMember> members = {};
  int outputs = 0;
  bool folds = false, scans = false, filters = false, scatters = false, from_right = false, recurs = false;
  bool contracts = false; ///< Its fold is a contraction, which shares its kernel only with the work that follows it.
  std::optional<GridForm> grid = std::nullopt;
  Origins origins = {}; ///< The origins of its members, and of what is inlined into them.
  Roles roles = {};

  /// Whether `operation`, whose extents and place are the cluster's, can run beside its members.
  [[nodiscard]] bool admits(const Operation& operation) const;
  /// Whether the members can run once for each result of `fold`, given that their extents are those that it keeps.
  [[nodiscard]] bool can_follow(const Operation& fold) const;
  /// Records what `operation` requires of the kernel's form.
  void adapt_to(const Operation& operation);
  [[nodiscard]] Ids outer_indices() const;
};

/// The outcome of fusion. It is a set of replacements, which `form_clusters` applies.
struct Clusters {
  struct Home {
    std::size_t cluster = 0, member = 0;
  };
  std::deque<Cluster> clusters;
  std::unordered_map<Id, Home> homes;   ///< The cluster and the member of each operation that is not inlined.
  std::unordered_map<Id, Id> forwarded; ///< The value of each read that does not go through memory.
  std::vector<Separation> separations;
};

/// What fusion may do. The defaults allow everything, and ranks forbid some of it.
struct FusionPolicy {
  bool fuses = true;           ///< Otherwise each array node of the user's graph gets a kernel.
  bool forwards_totals = true; ///< A consumer may take the value of a scan or a fold from the same kernel.
  bool mixes_scans_and_scatters = true;
};

/// Fuses producers into consumers, consumers into the scans and folds before them, and operations side by side.
Clusters fuse(Program& program, const FusionPolicy& policy);

/// Makes the replacements that `clusters` lists. Afterward each operation is a member of a `ClusterLaunch`.
void form_clusters(Program& program, const Clusters& clusters);

} // namespace espalier::detail::ir
