// Decides which operations share a kernel. A map is either inlined into its readers or placed in a cluster, and every
// other operation is placed in a cluster.
//
//   b = map(a, f);  sum(b);  max(b)   becomes   one cluster with two folds of f(a[i])
//
// Operations are placed from the results backward. So by the time that one is placed, all of its reads are known, each
// in terms of the indices of the kernel that makes that read. Each kernel has a level, and feeds only kernels of lower
// levels, so no choice can close a cycle.
#include "ir/reuse.hpp"
#include "ir/rewrite.hpp"
#include "optimize/fusion/cluster.hpp"
#include "optimize/fusion/frontier.hpp"
#include "optimize/fusion/inlining.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

namespace espalier::detail::ir {
namespace {

// A longer chain is cut into several kernels, because compile time and register pressure grow faster than the chain.
constexpr std::size_t most_instructions = 1200;
constexpr std::size_t most_arrays = 48;
constexpr std::size_t most_neighbors_tried = 8;

/// A part of one kernel that needs the result of an operation.
struct Consumer {
  std::size_t cluster = 0;
  bool before_scan = false; ///< Whether it computes the elements of a scan or a filter.
  std::size_t rank = 0;     ///< The rank of the space that it runs over. After a fold, that is less than the cluster's.
  /// If the cluster needs the result through a kernel loop that has a kernel of its own, this is that loop.
  Id loop = Program::no;

  /// Parts of a kernel that run at different times each make their own demand for a value that they share.
  [[nodiscard]] Bits key_for(Id id) const { return (Bits{id} << 32U) | (rank << 1U) | to_bits(before_scan); }
};

/// A consumer's need for one result of an operation: for one element if `read` is set, and otherwise for all of it.
struct Demand {
  Consumer consumer;
  std::size_t field = 0;
  std::optional<Id> read;
  bool once = false; ///< Whether the consumer reads each element about once.
  Origin reader = no_origin;
};

/// A value that a consumer needs, and the origin of the operation that needs it.
struct Root {
  Id id = 0;
  Origin reader = no_origin;
};

/// Why something cannot be fused. It is empty if nothing is in the way.
using OptionalObstacle = std::optional<Obstacle>;

struct KernelSize {
  std::size_t instructions = 0;
  std::unordered_set<Id> arrays = {};
};

/// What is known of a cluster while it can still grow.
struct OpenCluster {
  int level = 0;
  bool has_producer = false; ///< Whether a producer has been placed above it, which fixes its level.
  bool closed = false;       ///< Whether it refuses horizontal fusion, with operations that it does not consume.
  std::map<Id, KernelSize> sizes = {{Program::no, {}}}; ///< The size of the kernel for each `Consumer::loop`.
  std::unordered_set<Bits> visited = {};

  [[nodiscard]] bool has_room(Id loop = Program::no) const {
    return sizes.at(loop).instructions < most_instructions && sizes.at(loop).arrays.size() < most_arrays;
  }
};

Obstacle obstacle_of(Storage storage) {
  if (storage == Storage::transposed) return Obstacle::transposed;
  return storage == Storage::before_update ? Obstacle::before_update : Obstacle::stored;
}

/// Why work of this kind never joins a cluster.
OptionalObstacle obstacle_of(Code code) {
  if (is_loop(code)) return Obstacle::loop;
  if (code == Code::per_element) return Obstacle::per_element;
  return is_library_call(code) ? std::optional(Obstacle::library_call) : std::nullopt;
}

/// Why a cluster does not admit an operation.
Obstacle obstacle_of_form(const Cluster& cluster, const Operation& operation) {
  if (cluster.contracts || operation.is_contraction()) return Obstacle::contraction;
  if (operation.is_recurrence() != cluster.recurs) return Obstacle::recurrence;
  if (operation.outer_axes() != cluster.outer_axes) return Obstacle::axes;
  return operation.from_right() != cluster.from_right ? Obstacle::directions : Obstacle::fold_with_scan;
}

class Fusion {
public:
  Fusion(Program& program, const FusionPolicy& policy) : program_(program), builder_(program), policy_(policy) {}

  Clusters run() {
    const Ids roots = program_.roots();
    const Ids operations = survey(roots);
    const InliningPolicy policy(program_, operations);
    demand_from({.cluster = open_cluster({}, {}, 0)}, roots, {}, no_origin);
    // Going level by level lets an operation fuse with its neighbors before a producer fixes their levels.
    Frontier frontier(program_, roots, operations, [&](Id id) { return level_above(demands_[id]); });
    while (const std::optional<Id> id = frontier.next()) {
      auto demands = demands_.extract(*id);
      if (demands.mapped().empty()) continue;
      const Program::Attribution attribution(program_, program_.origin_of(*id));
      const bool is_map = program_[*id].code == Code::generate;
      const OptionalObstacle not_inlined = is_map ? obstacle_to_inlining(*id, demands.mapped(), policy) : std::nullopt;
      if (is_map && !not_inlined) {
        inline_into(*id, demands.mapped());
      } else {
        place(*id, demands.mapped(), not_inlined);
      }
    }
    return std::move(result_);
  }

private:
  using Demands = std::vector<Demand>;
  using Refusals = std::map<std::size_t, Obstacle>;

  /// An update inside a kernel loop is part of that loop's kernel, and needs none of its own.
  [[nodiscard]] bool needs_kernel(Id id) const { return program_[id].is<Operation>() && !program_.varies(id); }

  [[nodiscard]] std::optional<Id> offsets_of(const Operation& operation) const {
    if (!operation.is_segmented()) return std::nullopt;
    // If the read of the offsets has been inlined, the expression for the row's start identifies these rows instead.
    const Id begin = operation.as<Fold>().row->begin;
    const auto read = program_[begin].match<Read>();
    return read ? read->array : begin;
  }

  /// A kernel that walks ragged rows knows which row it is in, so this replaces a `RowOf` by that row.
  bool forward_row(const Cluster& cluster, Id id) {
    const auto search = program_[id].match<RowOf>();
    if (!search || search->offsets != cluster.offsets || search->position != cluster.indices[1]) return false;
    result_.forwarded[id] = cluster.indices[0];
    return true;
  }

  Ids survey(const Ids& roots) {
    Ids operations;
    visit(program_, roots, [&](Id id) {
      if (needs_kernel(id)) operations.push_back(id);
      if (program_[id].code != Code::host_loop) return program_.needs_work(id);
      const Loop loop = program_[id].as<Loop>();
      visit(program_, {loop.test}, [&](Id part) {
        if (loop_around(part) == program_.region_of(loop.state[0])) in_tests_.insert(part);
        return program_.needs_work(part) && !program_.free_variables(part).empty();
      });
      return true;
    });
    std::ranges::sort(operations);
    return operations;
  }

  [[nodiscard]] Bits loop_around(Id id) const {
    Bits region = 0;
    for (const Id variable : program_.free_variables(id)) {
      if (program_.is_host(variable)) region = std::max(region, program_.region_of(variable));
    }
    return region;
  }

  std::size_t open_cluster(const Place& place, const Ids& extents, int level) {
    result_.clusters.push_back({.place = place, .indices = builder_.indices(extents)});
    open_clusters_.push_back({.level = level});
    return open_clusters_.size() - 1;
  }

  /// Records what `roots` need of the operations that are not yet placed.
  void demand_from(Consumer consumer, const Ids& roots, const std::unordered_set<Id>& read_once, Origin reader) {
    Ids loops;
    demand_within_kernel(consumer, roots, read_once, reader, loops);
    while (!loops.empty()) {
      consumer.loop = loops.back();
      loops.pop_back();
      Ids needs = program_[consumer.loop].operands;
      if (const auto each = program_[consumer.loop].match<PerElement>()) {
        for (const Id variable : each->variables) needs = join(needs, program_[variable].operands);
      }
      demand_within_kernel(consumer, needs, {}, program_.origin_of(consumer.loop), loops);
    }
  }

  /// Records the demands of one kernel. If it meets kernel loops that have kernels of their own, it adds them to
  /// `loops`.
  void demand_within_kernel(Consumer consumer, const Ids& first, const std::unordered_set<Id>& read_once, Origin reader,
                            Ids& loops) {
    OpenCluster& state = open_clusters_[consumer.cluster];
    KernelSize& size = state.sizes[consumer.loop];
    std::vector<Root> roots;
    const auto need = [&](std::span<const Id> ids) {
      for (const Id id : ids) roots.push_back({.id = id, .reader = reader});
    };
    const auto note = [&](Id array, std::optional<Id> read) {
      const auto result = program_[array].match<Result>();
      if (result ? !needs_kernel(result->source) : !program_[array].is<Generate>()) return false;
      demands_[result ? result->source : array].push_back({.consumer = consumer,
                                                           .field = result ? result->number : 0,
                                                           .read = read,
                                                           .once = read && read_once.contains(*read),
                                                           .reader = reader});
      if (result) need(result->shape);
      return true;
    };
    for (need(first); !roots.empty();) {
      const Id id = roots.back().id;
      reader = roots.back().reader;
      roots.pop_back();
      const Instruction& instruction = program_[id];
      if (instruction.code == Code::index || (!program_.needs_work(id) && !program_.varies(id)) ||
          !state.visited.insert(consumer.key_for(id)).second || note(id, std::nullopt) ||
          forward_row(result_.clusters[consumer.cluster], id)) {
        continue;
      }
      const OptionalObstacle apart = program_.varies(id) ? std::nullopt : obstacle_of(instruction.code);
      const bool is_apart = apart.has_value();
      if (apart) separate(id, reader, *apart);
      if (is_sequential(instruction.code) && is_apart) {
        loops.push_back(id);
        continue;
      }
      if (instruction.is<InnerPass>()) need(program_.extents(instruction.as<InnerPass>().indices));
      const auto read = instruction.match<Read>();
      if ((is_apart || (read && program_.varies(id))) && program_.origin_of(id) != no_origin)
        reader = program_.origin_of(id);
      if (program_.varies(id)) ++size.instructions;
      if (read && program_.varies(id) && !program_[read->array].is<Generate>()) size.arrays.insert(read->array);
      need(read && note(read->array, id) ? join({read->guard}, read->indices) : instruction.operands);
    }
  }

  void separate(Id first, Origin second, Obstacle obstacle) {
    if (policy_.fuses)
      result_.separations.push_back({.first = program_.origin_of(first), .second = second, .obstacle = obstacle});
  }

  /// The reads of `operation` that take each element about once, as `at` rewrites them. A contraction packs each of its
  /// sides, so there it is enough to be read once within a side.
  std::unordered_set<Id> reads_made_once(const Operation& operation, Rewriter& at) const {
    std::unordered_set<Id> reads;
    const auto add_reads = [&](const Ids& roots, const Ids& walked) {
      visit(program_, roots, [&](Id id) {
        if (!program_.uses_any(id, operation.indices) || program_[id].code == Code::index) return false;
        if (program_[id].code == Code::read && reads_each_once(program_, id, walked)) reads.insert(at(id));
        return true;
      });
    };
    add_reads(body_of(operation), operation.is_segmented() ? operation.inner_indices() : operation.indices);
    const auto axes = operation.is<Fold>() ? operation.as<Fold>().contraction : std::nullopt;
    if (const std::optional<Contraction> parts = axes ? split_contraction(program_, operation, *axes) : std::nullopt) {
      for (const ContractionSide& side : {parts->rows, parts->columns})
        add_reads(side.operands, join(join(parts->batch, side.indices), parts->summed));
    }
    return reads;
  }

  /// Whether each element of a function reads just one element of its own inner array, so that most of that array is
  /// never needed.
  [[nodiscard]] bool reads_one_per_row(Id id, const Demand& demand) const {
    const Cluster& cluster = result_.clusters[demand.consumer.cluster];
    const Ids rows = demand.consumer.rank < cluster.indices.size() ? cluster.outer_indices() : cluster.indices;
    if (!program_[id].as<Operation>().is_lifted || rows.empty() || !program_.varies_only_with(*demand.read, rows))
      return false;
    const Ids at = program_[*demand.read].as<Read>().indices;
    if (at.size() > rows.size()) return std::ranges::equal(std::span(at).first(rows.size()), rows);
    const auto place = at.empty() ? std::nullopt : program_[at[0]].match<FlatPosition>();
    const auto start = place ? program_[place->start].match<Read>() : std::nullopt;
    return start && start->indices == rows;
  }

  [[nodiscard]] OptionalObstacle obstacle_to_inlining(Id id, const Demands& demands,
                                                      const InliningPolicy& policy) const {
    const auto map = program_[id].as<Operation>();
    if (!policy_.fuses && !map.is_view()) return Obstacle::stored;
    if (map.is_stored()) return obstacle_of(map.as<Generate>().storage);
    Reading reading;
    bool crosses_loop = false;
    std::unordered_set<Id> counted;
    for (const Demand& demand : demands) {
      if (!demand.read) return Obstacle::whole_array;
      const bool is_single = !program_.varies(*demand.read);
      if (counted.insert(*demand.read).second) ++(is_single ? reading.singly : reading.in_kernels);
      if (is_single) continue;
      if (!map.is_view() && !open_clusters_[demand.consumer.cluster].has_room(demand.consumer.loop))
        return Obstacle::too_large;
      crosses_loop |= result_.clusters[demand.consumer.cluster].place.loop != loop_around(id);
      const Cluster& cluster = result_.clusters[demand.consumer.cluster];
      reading.is_packed |= cluster.contracts && demand.consumer.rank == cluster.indices.size();
      reading.repeatedly |= !(demand.once || reads_one_per_row(id, demand)) || crosses_loop;
    }
    if (map.is_view() || policy.inlines(id, reading)) return std::nullopt;
    return crosses_loop ? Obstacle::loop : reading.repeatedly ? Obstacle::reread : Obstacle::many_readers;
  }

  void inline_into(Id id, const Demands& demands) {
    const Operation producer = program_[id].as<Operation>();
    for (const Demand& demand : demands) {
      const Id read = demand.read.value_or(0);
      const auto where = program_[read].as<Read>();
      Rewriter at = substitution(builder_, producer.indices, where.indices, where.guard);
      const Id element = result_.forwarded[read] = at(producer.elements[0]);
      if (program_.varies(read)) result_.clusters[demand.consumer.cluster].origins.push_back(program_.origin_of(id));
      demand_from(demand.consumer, {element}, demand.once ? reads_made_once(producer, at) : std::unordered_set<Id>{},
                  program_.origin_of(id));
    }
  }

  /// Whether the consumer can take the value from a register, if `operation` joins its cluster.
  [[nodiscard]] bool is_forwardable(const Operation& operation, const Demand& demand) const {
    const Cluster& cluster = result_.clusters[demand.consumer.cluster];
    const bool is_final = demand.consumer.rank < cluster.indices.size();
    if (!demand.read || demand.consumer.rank == 0 || operation.is_stored() ||
        (!policy_.forwards_totals && !operation.is<Generate>()) ||
        program_[*demand.read].as<Read>().indices != (is_final ? cluster.outer_indices() : cluster.indices)) {
      return false;
    }
    if (operation.code() == Code::fold) return is_final || cluster.can_follow(operation);
    return !is_final &&
           (operation.code() == Code::generate || (operation.code() == Code::scan && !demand.consumer.before_scan));
  }

  /// Why a consumer cannot take the value from a register.
  [[nodiscard]] Obstacle obstacle_to_forwarding(const Operation& operation, const Demand& demand) const {
    if (operation.code() == Code::scatter) return Obstacle::scattered;
    if (operation.code() == Code::filter) return Obstacle::filtered;
    if (operation.code() == Code::fold) return operation.finds_fault() ? Obstacle::whole_check : Obstacle::whole_fold;
    if (!demand.read || demand.consumer.rank == 0) return Obstacle::whole_array;
    if (!policy_.forwards_totals && operation.code() == Code::scan) return Obstacle::exchange;
    if (!demand.consumer.before_scan || operation.code() != Code::scan) return Obstacle::other_positions;
    return result_.clusters[demand.consumer.cluster].scans ? Obstacle::scan_after_scan : Obstacle::filter_after_scan;
  }

  /// Lets `operation` join a cluster, or says why it cannot. The cluster's level may have to rise above those of the
  /// operation's other consumers.
  OptionalObstacle try_join(std::size_t number, const Operation& operation, const Place& place,
                            const Demands& demands) {
    const Cluster& cluster = result_.clusters[number];
    OpenCluster& state = open_clusters_[number];
    int level = state.level;
    bool consumes = false;
    for (const Demand& demand : demands) {
      consumes |= demand.consumer.cluster == number;
      if (demand.consumer.cluster != number) level = std::max(level, open_clusters_[demand.consumer.cluster].level + 1);
      if (demand.consumer.cluster == number && !is_forwardable(operation, demand))
        return obstacle_to_forwarding(operation, demand);
    }
    const bool follows = consumes && cluster.can_follow(operation);
    if (number == 0) return Obstacle::whole_array;
    if (cluster.place != place) return cluster.place.guard == place.guard ? Obstacle::loop : Obstacle::condition;
    if (program_.extents(cluster.indices) != program_.extents(follows ? operation.outer_indices() : operation.indices))
      return Obstacle::shapes;
    if (!follows && cluster.offsets != offsets_of(operation)) return Obstacle::rows;
    if (!follows && !cluster.admits(operation)) return obstacle_of_form(cluster, operation);
    if (!policy_.mixes_scans_and_scatters &&
        ((cluster.scans && operation.code() == Code::scatter) || (cluster.scatters && operation.code() == Code::scan)))
      return Obstacle::scan_with_scatter;
    if (policy_.fuses && !state.has_room()) return Obstacle::too_large;
    if (state.closed && !consumes) return Obstacle::in_place;
    if (level > state.level && state.has_producer) return Obstacle::kernel_between;
    state.level = level;
    if (follows) extend_for_fold(number, operation);
    return std::nullopt;
  }

  /// Makes the members so far run once per row, and gives the cluster the fold's inner axes.
  void extend_for_fold(std::size_t number, const Operation& fold) {
    Cluster& cluster = result_.clusters[number];
    Ids indices = builder_.indices(program_.extents(fold.indices));
    for (std::size_t axis = 0, outer = 0; axis < indices.size(); ++axis) {
      if (fold.is_outer(axis)) indices[axis] = cluster.indices[outer++];
    }
    cluster.indices = std::move(indices);
    for (ClusterMember& member : cluster.members) member.final = true;
    neighbors_[{cluster.place, program_.extents(cluster.indices)}].push_back(number);
  }

  [[nodiscard]] int level_above(const Demands& demands) const {
    int level = 0;
    for (const Demand& demand : demands) level = std::max(level, open_clusters_[demand.consumer.cluster].level + 1);
    return level;
  }

  /// Finds or opens a cluster for the operation. `refusals` gets the reason of each cluster that did not take it.
  std::size_t choose_cluster(const Operation& operation, const Place& place, const Demands& demands,
                             Refusals& refusals) {
    std::set<std::size_t> consumers;
    for (const Demand& demand : demands) consumers.insert(demand.consumer.cluster);
    // Without fusion, only the fields of one node go together, and they share their indices.
    std::vector<std::size_t>& neighbors =
        neighbors_[{place, policy_.fuses ? program_.extents(operation.indices) : operation.indices}];
    const bool alone = operation.is_in_place() || operation.indices.empty();
    const auto joins = [&](std::size_t number) {
      const OptionalObstacle obstacle = alone ? Obstacle::in_place : try_join(number, operation, place, demands);
      if (obstacle) refusals.emplace(number, *obstacle);
      return !obstacle;
    };
    for (const std::size_t consumer : consumers) {
      if (policy_.fuses && joins(consumer)) return consumer;
    }
    for (std::size_t k = 0; k < std::min(neighbors.size(), most_neighbors_tried) && !alone; ++k) {
      const std::size_t neighbor = neighbors[neighbors.size() - 1 - k];
      if (!consumers.contains(neighbor) && joins(neighbor)) return neighbor;
    }
    const std::size_t last = open_clusters_.size() - 1;
    if (last > 0 && !alone && open_clusters_[last].level == level_above(demands) &&
        result_.clusters[last].place == place)
      refusals.emplace(last, Obstacle::shapes);
    neighbors.push_back(open_cluster(place, program_.extents(operation.indices), level_above(demands)));
    open_clusters_.back().closed = alone;
    return neighbors.back();
  }

  /// Records, for `explain`, why an operation in cluster `number` is not with its consumers or its neighbors.
  void explain_place(Id id, std::size_t number, const Demands& demands, OptionalObstacle not_inlined,
                     Refusals refusals) {
    const Operation operation = program_[id].as<Operation>();
    for (const Demand& demand : demands) {
      if (demand.consumer.cluster == number) continue;
      const auto refusal = refusals.find(demand.consumer.cluster);
      separate(id, demand.reader,
               not_inlined                          ? *not_inlined
               : !is_forwardable(operation, demand) ? obstacle_to_forwarding(operation, demand)
               : refusal != refusals.end()          ? refusal->second
                                                    : Obstacle::kernel_between);
    }
    for (const Demand& demand : demands) refusals.erase(demand.consumer.cluster);
    for (const auto& [neighbor, obstacle] : refusals) {
      if (result_.clusters[number].members.empty() && open_clusters_[neighbor].level == open_clusters_[number].level)
        separate(id, result_.clusters[neighbor].origins.front(), obstacle);
    }
  }

  void place(Id id, const Demands& demands, OptionalObstacle not_inlined) {
    const Operation original = program_[id].as<Operation>();
    const Place where{.guard = original.guard, .loop = loop_around(id), .in_test = in_tests_.contains(id)};
    Refusals refusals;
    const std::size_t number = choose_cluster(original, where, demands, refusals);
    explain_place(id, number, demands, not_inlined, std::move(refusals));
    Cluster& cluster = result_.clusters[number];
    cluster.origins.push_back(program_.origin_of(id));
    cluster.adapt_to(original);
    cluster.offsets = offsets_of(original);
    Rewriter at = substitution(builder_, original.indices, cluster.indices);
    Operation operation = at.body_of(original);
    operation.indices = cluster.indices;
    operation.is_member = true;

    const std::size_t fields = operation.code() == Code::generate ? 1 : operation.elements.size();
    ClusterMember member{
        .operation = builder_.add(operation), .final = false, .outputs = std::vector(fields, not_stored)};
    Consumer self{.cluster = number,
                  .before_scan = operation.code() == Code::scan || operation.code() == Code::filter,
                  .rank = cluster.indices.size()};
    for (const Demand& demand : demands) {
      if (demand.consumer.cluster == number && demand.read) {
        result_.forwarded[*demand.read] = forwarded_value(operation, cluster.members.size(), demand.field);
        self.before_scan |= demand.consumer.before_scan && operation.code() == Code::generate;
      } else {
        open_clusters_[demand.consumer.cluster].has_producer = true;
        if (member.outputs[demand.field] == not_stored) member.outputs[demand.field] = cluster.outputs++;
      }
    }
    for (int& output : member.outputs) {
      if (output == not_stored && operation.code() == Code::scatter) output = cluster.outputs++;
    }
    result_.homes[id] = {.cluster = number, .member = cluster.members.size()};
    cluster.members.push_back(std::move(member));
    open_clusters_[number].sizes[Program::no].arrays.insert(id);
    demand_from(self,
                join(join(body_of(operation), arrays_of(operation)),
                     join(program_.extents(operation.indices), Ids{operation.guard})),
                reads_made_once(original, at), program_.origin_of(id));
    // The operator also runs after the kernel's main pass, so nothing that it reads can be forwarded in a register.
    demand_from({.cluster = number, .before_scan = true, .rank = 0}, totals_of(operation), {}, program_.origin_of(id));
  }

  Id forwarded_value(const Operation& member, std::size_t number, std::size_t field) {
    if (member.code() == Code::generate) return member.elements[0];
    const Ids indices = member.code() == Code::fold ? member.outer_indices() : member.indices;
    return builder_.add(program_[member.elements[field]].type,
                        MemberValue{.member = number,
                                    .field = field,
                                    .position = builder_.position(indices, program_.extents(indices))});
  }

  Program& program_;
  Builder builder_;
  FusionPolicy policy_;
  Clusters result_; ///< The first cluster stands for the Plan itself, and has no members.
  std::deque<OpenCluster> open_clusters_;
  std::unordered_map<Id, Demands> demands_;
  std::map<std::pair<Place, Ids>, std::vector<std::size_t>> neighbors_;
  std::unordered_set<Id> in_tests_;
};

} // namespace

Clusters fuse(Program& program, const FusionPolicy& policy) { return Fusion(program, policy).run(); }

} // namespace espalier::detail::ir
