// Decides which clusters run together on each tile, and for how many steps.
#include "ir/rewrite.hpp"
#include "optimize/counted_loop.hpp"
#include "optimize/grids/grid_passes.hpp"
#include "optimize/grids/tile_pipeline.hpp"
#include "tile_shape.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace espalier::detail::ir {
namespace {

constexpr std::size_t most_stages = 8;
// Beyond this many instructions for each byte of its state, a step does not wait for memory, and overlap only costs.
constexpr std::int64_t most_cost_per_byte = 40;
constexpr std::int64_t widest_fixed_margin = 1 << 20;
constexpr double least_useful_share_on_gpu = 0.6;

/// The width of the halo, on both sides together, at which recomputing it costs more than the cache saves.
std::int64_t widest_margin(std::size_t rank) {
  constexpr std::array<std::int64_t, 5> widths{0, 128, 32, 6, 2};
  return rank < widths.size() ? widths.at(rank) : 0;
}

/// Whether a fold has the same bits in any order, and so with any tiles.
bool is_unordered(const Program& program, const Operation& fold) {
  bool is = fold.combiner().is_commutative && !fold.is_segmented();
  for (std::size_t field = 0; field < fold.elements.size(); ++field) {
    const std::optional<Op> op = simple_operator(program, fold, field);
    is = is && (!is_floating(program[fold.elements[field]].type) || op == Op::min || op == Op::max);
  }
  return is;
}

/// Whether a stage of a tile may hold the instruction. It can neither loop nor search for rows.
bool is_pointwise(Code code) { return is_one_of(code, Code::apply, Code::read, Code::load, Code::raise); }

class StencilTiler {
public:
  StencilTiler(Program& program, Clusters& clusters, const TilingOptions& options)
      : program_(program), builder_(program), clusters_(clusters), options_(options) {}

  void run() {
    survey();
    for (const Id loop : loops_) tile_in_time(loop);
    for (const Id stage : std::views::keys(stages_) | std::views::reverse) {
      if (!taken_.contains(stage)) tile_chain(stage);
    }
    replace_all(program_, replacements_, verbatim(program_));
  }

private:
  /// A cluster of maps. The last stage of a chain may have folds too.
  struct Stage {
    Ids indices;
    Id guard = Program::yes;
    std::int64_t cost = 0;
    bool must_be_last = false;
    Ids outputs = {};
    Ids producers = {}; ///< The stages that it reads.
  };
  /// A use of an array. It has a halo if it is a stage's read near that stage's own point.
  struct Use {
    Id user = 0;
    std::optional<Halo> halo;
  };

  std::optional<Stage> as_stage(Id id) {
    const auto launch = program_[id].as<ClusterLaunch>();
    const Cluster& cluster = clusters_.clusters[launch.cluster];
    if (cluster.grid || cluster.outer_axes != 0 || cluster.scans || cluster.filters || cluster.scatters ||
        cluster.roles != Roles{})
      return std::nullopt;
    Stage stage;
    Ids work;
    for (const Id member : launch.members) {
      const Operation operation = program_[member].as<Operation>();
      stage.indices = operation.indices;
      stage.guard = operation.guard;
      if (operation.code() == Code::fold && !is_unordered(program_, operation)) return std::nullopt;
      stage.must_be_last |= operation.is_stored() || operation.code() == Code::fold;
      work = join(std::move(work), body_of(operation));
    }
    bool is_plain = !stage.indices.empty();
    visit(program_, work, [&](Id part) {
      if (!program_.varies(part) || program_[part].code == Code::index) return false;
      is_plain = is_plain && is_pointwise(program_[part].code);
      if (program_[part].code == Code::read) readers_[part] = id;
      if (program_[part].code == Code::apply && program_[program_[part].as<Apply>().operands.front()].type != Type::i64)
        stage.cost += cost_of(program_, part);
      return is_plain;
    });
    return is_plain ? std::optional(stage) : std::nullopt;
  }

  void survey() {
    Ids all;
    visit(program_, program_.roots(), [&](Id id) {
      all.push_back(id);
      if (program_[id].code == Code::host_loop) loops_.push_back(id);
      if (program_[id].code != Code::cluster) return true;
      if (const std::optional<Stage> stage = as_stage(id)) stages_.emplace(id, *stage);
      return true;
    });
    for (const Id id : stages_.empty() ? Ids{} : all) {
      const Instruction& instruction = program_[id];
      if (const std::optional<Id> source = program_.source_of(id); source && stages_.contains(*source))
        stages_.at(*source).outputs.push_back(id);
      for (const Id operand : instruction.operands) {
        if (program_[operand].rank != no_rank && program_[operand].code != Code::generate) note_use(operand, id);
      }
    }
    for (const Id result : program_.results) uses_[result].push_back({});
  }

  void note_use(Id array, Id user) {
    const auto reader = readers_.find(user);
    const auto stage = reader == readers_.end() ? stages_.end() : stages_.find(reader->second);
    if (stage == stages_.end() || program_.shape(array) != program_.extents(stage->second.indices)) {
      uses_[array].push_back({.user = user, .halo = std::nullopt});
      return;
    }
    uses_[array].push_back({.user = stage->first, .halo = halo_of(program_, user, stage->second.indices)});
    if (const std::optional<Id> source = program_.source_of(array); source && stages_.contains(*source))
      stage->second.producers.push_back(*source);
  }

  /// Adds to `need` where the stages so far read `array`. Fails if anything else but `loop` uses it.
  bool add_array(Pipeline& pipeline, Id array, Halo& need, std::optional<Id> loop) {
    TiledArray tiled{.array = array};
    for (const Use& use : uses_[array]) {
      if (use.user == loop) continue;
      const auto reader = to_bits(std::ranges::find(pipeline.stages, use.user) - pipeline.stages.begin());
      if (!use.halo || reader == pipeline.stages.size()) return false;
      need.include(pipeline.needs[reader].beyond(*use.halo));
      tiled.last_reader = std::max(tiled.last_reader, reader);
    }
    pipeline.arrays.push_back(tiled);
    return true;
  }

  /// Puts a stage before all others.
  bool prepend(Pipeline& pipeline, Id id, std::optional<Id> loop) {
    const Stage& stage = stages_.at(id);
    const Stage& last = stages_.at(pipeline.stages.empty() ? id : pipeline.stages.back());
    if (stage.must_be_last || stage.guard != last.guard ||
        program_.extents(stage.indices) != program_.extents(last.indices))
      return false;
    for (TiledArray& tiled : pipeline.arrays) ++tiled.last_reader;
    pipeline.stages.insert(pipeline.stages.begin(), id);
    pipeline.needs.insert(pipeline.needs.begin(), {.margins = Margins(stage.indices.size())});
    return std::ranges::all_of(stage.outputs,
                               [&](Id output) { return add_array(pipeline, output, pipeline.needs[0], loop); });
  }

  [[nodiscard]] TileTraits traits_of(const Pipeline& pipeline) const {
    TileTraits traits = tile_traits(program_, pipeline);
    traits.tile = options_.tile;
    return traits;
  }

  [[nodiscard]] bool is_possible(const TileTraits& traits, bool is_fixed) const {
    const std::size_t rank = traits.growth.size();
    const std::optional<std::vector<std::int64_t>> tile = options_.may_use_gpu ? gpu_tile(traits) : std::nullopt;

    for (std::size_t axis = 0; axis < rank; ++axis) {
      if (traits.widest(axis).width() > (is_fixed ? widest_fixed_margin : widest_margin(rank))) return false;
    }
    return !options_.may_use_gpu || (tile && (is_fixed || useful_share(traits, *tile) >= least_useful_share_on_gpu));
  }

  Id add_kernel(const Pipeline& pipeline, TileTraits traits, std::optional<Id> steps) {
    if (options_.may_use_gpu) traits.tile_on_gpu = gpu_tile(traits).value();
    return add_pipeline(builder_, clusters_, pipeline, traits, steps);
  }

  void tile_chain(Id last) {
    const auto place_of = [&](Id stage) {
      return clusters_.clusters[program_[stage].as<ClusterLaunch>().cluster].place;
    };
    Pipeline pipeline;
    pipeline.stages = {last};
    pipeline.needs = {{.margins = Margins(stages_.at(last).indices.size())}};
    // The latest producer goes first, so that every reader of a stage has been considered before that stage.
    for (std::set<Id> candidates(stages_.at(last).producers.begin(), stages_.at(last).producers.end());
         !candidates.empty() && pipeline.stages.size() < most_stages;) {
      const Id stage = candidates.extract(std::prev(candidates.end())).value();
      Pipeline longer = pipeline;
      if (place_of(stage) != place_of(last) || !prepend(longer, stage, std::nullopt) ||
          !is_possible(traits_of(longer), !options_.tile.empty()))
        continue;
      pipeline = std::move(longer);
      candidates.insert(stages_.at(stage).producers.begin(), stages_.at(stage).producers.end());
    }
    if (std::ranges::all_of(pipeline.needs, [](const Halo& need) { return need.widest() == 0; })) return;
    taken_.insert(pipeline.stages.begin(), pipeline.stages.end());
    replacements_[last] = add_kernel(pipeline, traits_of(pipeline), std::nullopt);
  }

  /// Sorts the state into arrays that change and counters. Any other scalar is a fault that no step decides.
  bool add_state(Pipeline& pipeline, const Loop& loop, const Count& count) const {
    for (std::size_t k = 0; k < loop.state.size(); ++k) {
      const std::optional<Id> increment = increment_of(program_, loop, k);
      if (loop.next[k] == loop.state[k]) continue;
      if (program_[loop.state[k]].rank != no_rank) {
        pipeline.state.push_back(loop.state[k]);
        pipeline.next.push_back(loop.next[k]);
        pipeline.copied.push_back(copies_.contains(loop.next[k]) ? copies_.at(loop.next[k]) : Program::no);
      } else if (increment && !program_.uses_any(*increment, loop.state)) {
        pipeline.counters.push_back(loop.state[k]);
        pipeline.increments.push_back(*increment);
      } else if (!has_role(program_[loop.state[k]], VariableRole::fault) ||
                 program_.uses_any(loop.next[k], loop.state)) {
        return false;
      }
    }
    const Ids changing = join(pipeline.state, pipeline.counters);
    return program_.constant_value(*increment_of(program_, loop, count.field)) == Bits{1} &&
           std::ranges::none_of(count.other_tests, [&](Id test) { return program_.uses_any(test, changing); });
  }

  /// Gives the stages of a loop's step, latest first, unless the step does other work too.
  [[nodiscard]] std::optional<Ids> stages_in(const Loop& loop) const {
    Ids found;
    bool is_plain = true;
    visit(program_, loop.next, [&](Id id) {
      if (!program_.uses_any(id, loop.state)) return false;
      const Code code = program_[id].code;
      if (code == Code::cluster) found.push_back(id);
      is_plain =
          is_plain &&
          (code == Code::cluster ? stages_.contains(id) && !program_.uses_any(stages_.at(id).guard, loop.state)
                                 : is_one_of(code, Code::result, Code::generate, Code::variable) || is_pointwise(code));
      return is_plain;
    });
    std::ranges::sort(found, std::greater{});
    return is_plain ? std::optional(found) : std::nullopt;
  }

  [[nodiscard]] std::optional<Pipeline> pipeline_of(Id id, const Loop& loop, const Count& count) {
    Pipeline pipeline;
    const std::optional<Ids> stages = stages_in(loop);
    if (!stages || stages->size() > most_stages || !add_state(pipeline, loop, count)) return std::nullopt;
    const auto is_made_once = [&](Id next) {
      return std::ranges::count(*stages, program_.source_of(next).value_or(Program::no)) == 1 &&
             std::ranges::count(pipeline.next, next) == 1;
    };
    const bool is_closed =
        std::ranges::all_of(pipeline.next, is_made_once) &&
        std::ranges::all_of(*stages, [&](Id stage) { return prepend(pipeline, stage, id); }) &&
        std::ranges::all_of(pipeline.state, [&](Id array) { return add_array(pipeline, array, pipeline.growth, id); });
    return is_closed && pipeline.growth.widest() > 0 ? std::optional(pipeline) : std::nullopt;
  }

  /// Gives a stage that copies one grid of the state, for a field that keeps that grid as its history.
  Id add_copy(Id grid, Id guard) {
    const Ids indices = builder_.indices(program_.shape(grid));
    const Id read = builder_.read(grid, indices);
    const Id copy = builder_.add(Operation{.guard = guard, .indices = indices, .elements = {read}, .is_member = true});
    const Id stage = program_.intern(encode(ClusterLaunch{.cluster = clusters_.clusters.size(), .members = {copy}}));
    clusters_.clusters.push_back({.place = {.guard = guard},
                                  .indices = indices,
                                  .members = {{.operation = copy, .outputs = {0}}},
                                  .outputs = 1});
    const Id result = builder_.array_result(stage, 0, program_[grid].type, program_.shape(grid));
    stages_.emplace(stage, Stage{.indices = indices, .guard = guard, .outputs = {result}});
    taken_.insert(stage);
    copies_[result] = grid;
    uses_[grid].push_back({.user = stage, .halo = halo_of(program_, read, indices)});
    return result;
  }

  void tile_in_time(Id id) {
    Loop loop = program_[id].as<Loop>();
    for (std::size_t k = 0; k < loop.state.size(); ++k) {
      const std::size_t source = position_in(loop.state, loop.next[k]);
      const bool is_history = source < loop.state.size() && loop.next[source] != loop.state[source];
      if (is_history && program_[loop.next[k]].rank > 0) loop.next[k] = add_copy(loop.next[k], loop.guard);
    }
    const std::optional<Count> count = count_of(program_, loop);
    const std::optional<Pipeline> pipeline = count ? pipeline_of(id, loop, *count) : std::nullopt;
    if (!pipeline) return;
    std::int64_t room = 0;
    for (const Id array : pipeline->state) room += most_cost_per_byte * size_of(program_[array].type);
    for (const Id stage : pipeline->stages) room -= stages_.at(stage).cost;
    TileTraits traits = traits_of(*pipeline);
    const bool is_fixed = options_.depth != 0;
    // The margin grows by at least 1 a step, so no depth beyond its limit is possible.
    const auto deepest = static_cast<int>(widest_margin(traits.growth.size()));
    traits.depth = is_fixed ? options_.depth : room < 0 ? 1 : deepest;
    while (traits.depth > 1 && !is_possible(traits, is_fixed)) --traits.depth;
    if (traits.depth <= 1) return;

    // No launch takes all the steps, so that a loop holds the same memory for any number of them.
    const Id most = builder_.lesser(builder_.at_least(builder_.minus(count->limit, builder_.integer(1)), 1),
                                    builder_.integer(traits.depth));
    const Id steps = builder_.lesser(builder_.minus(count->limit, loop.state[count->field]), most);
    const Id kernel = add_kernel(*pipeline, traits, steps);
    for (std::size_t k = 0, array = 0, counter = 0; k < loop.state.size(); ++k) {
      const Type type = program_[loop.state[k]].type;
      if (std::ranges::count(pipeline->state, loop.state[k]) > 0)
        loop.next[k] = builder_.array_result(kernel, array++, type, program_.shape(loop.state[k]));
      if (std::ranges::count(pipeline->counters, loop.state[k]) > 0)
        loop.next[k] =
            builder_.plus(loop.state[k], builder_.times(builder_.cast(steps, type), pipeline->increments[counter++]));
    }
    taken_.insert(pipeline->stages.begin(), pipeline->stages.end());
    replacements_[id] = program_.intern(encode(loop));
  }

  Program& program_;
  Builder builder_;
  Clusters& clusters_;
  const TilingOptions& options_;
  std::map<Id, Stage> stages_;
  Ids loops_;
  std::unordered_map<Id, Id> readers_; ///< The cluster of each read.
  std::unordered_map<Id, std::vector<Use>> uses_;
  std::unordered_map<Id, Id> copies_; ///< The grid that each result of `add_copy` copies.
  std::set<Id> taken_;
  std::unordered_map<Id, Id> replacements_;
};

} // namespace

void tile_stencils(Program& program, Clusters& clusters, const TilingOptions& options) {
  StencilTiler(program, clusters, options).run();
}

} // namespace espalier::detail::ir
