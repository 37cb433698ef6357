#include "distribute/distribute.hpp"

#include "distribute/distributor.hpp"
#include "distribute/motion.hpp"

#include <algorithm>
#include <ranges>

namespace espalier::detail::ir {

void Distributor::run() {
  std::unordered_map<Id, std::vector<Way>> ways;
  const auto chosen = [&](const std::vector<Way>& all, const Instruction& get) {
    std::optional<Id> result;
    for (const Way& way : all | std::views::reverse) {
      auto own = get.as<Result>();
      const Way::Output& output = way.outputs[own.number];
      own.source = output.source;
      own.number = output.number;
      const Id value = program_.intern(get.with(own));
      result = !result               ? value
               : get.rank == no_rank ? builder_.select(way.condition, value, *result)
                                     : builder_.select_array(way.condition, value, *result, program_.shape(value));
    }
    return result.value();
  };
  const auto after = [&](Id, Instruction instruction) {
    if (const auto result = instruction.match<Result>(); result && ways.contains(result->source))
      return chosen(ways.at(result->source), instruction);
    const Id id = program_.intern(std::move(instruction));
    if (program_[id].code == Code::cluster && !ways.contains(id))
      ways.emplace(id, ways_for(open(program_[id].as<ClusterLaunch>())));
    return id;
  };
  rewrite_work(program_, after);
}

std::vector<Way> Distributor::ways_for(const Draft& draft) {
  if (draft.cluster.scatters) return ways_to_scatter(draft);
  const std::optional<std::pair<Draft, Id>> other = along_inner_axis(draft);
  if (!other) return {finish(draft, Program::yes)};
  return {finish(other->first, other->second), finish(draft, builder_.negation(other->second))};
}

Way Distributor::finish(Draft draft, Id condition) {
  draft.guard = builder_.both(draft.guard, condition);
  if (!draft.cluster.indices.empty()) exchange_reads(draft);
  if (draft.cluster.scans && (draft.cluster.outer_axes & 1U) == 0) add_prefixes(draft);
  if (draft.is_segmented()) add_offsets(draft);
  Way way{.condition = condition, .outputs = std::vector<Way::Output>(to_bits(draft.cluster.outputs))};
  const Id cluster = close(std::move(draft));
  for (std::size_t k = 0; k < way.outputs.size(); ++k) way.outputs[k] = {.source = cluster, .number = k};
  return way;
}

// Folds that give a few results from the rows of large arrays, as the product of a tall matrix's transpose and itself
// does, are cut along the axis that walks those rows. Gives that form, and when to choose it.
std::optional<std::pair<Draft, Id>> Distributor::along_inner_axis(const Draft& draft) {
  const Ids& indices = draft.cluster.indices;
  const std::size_t axis = to_bits(std::countr_one(draft.cluster.outer_axes));
  const auto is_fold = [](const Operation& operation) { return operation.code() == Code::fold; };
  if (axis == 0 || axis == indices.size() || draft.is_segmented() || !std::ranges::all_of(draft.operations, is_fold))
    return std::nullopt;
  bool follows_outer = false;
  Id any_follows = Program::no;
  Id large_follows = Program::no;
  for (const Id read : reads_in(program_, draft.work(), indices)) {
    const auto [array, guard, at] = program_[read].as<Read>();
    follows_outer |= motion_of(program_, at[0], indices[0]) == Motion::follows;
    if (motion_of(program_, at[0], indices[axis]) != Motion::follows) continue;
    any_follows = builder_.less(program_.extent_of(indices[0]), program_.extent_of(indices[axis]));
    large_follows = builder_.either(large_follows, is_larger(program_.shape(array), sharing_.largest_table));
  }
  const Id condition =
      builder_.both(follows_outer ? large_follows : builder_.either(any_follows, large_follows),
                    builder_.negation(is_larger(program_.extents(draft.cluster.outer_indices()), sharing_.small_size)));
  if (condition == Program::no) return std::nullopt;
  Draft other = draft;
  const auto place = other.cluster.indices.begin() + static_cast<std::ptrdiff_t>(axis);
  std::rotate(other.cluster.indices.begin(), place, place + 1);
  other.cluster.outer_axes += (Bits{1} << axis) - 1;
  for (Operation& fold : other.operations) fold.set_outer_axes(other.cluster.outer_axes);
  return std::pair(std::move(other), condition);
}

// A first pass folds what the scans take, and each rank gets the total of those before it.
void Distributor::add_prefixes(Draft& draft) {
  const Ids& indices = draft.cluster.indices;
  for (const Id read : reads_in(program_, draft.work(), indices)) {
    const auto [array, guard, at] = program_[read].as<Read>();
    if (at[0] == indices[0] && program_.shape(array)[0] == program_.extent_of(indices[0]))
      draft.arguments.push_back(array);
  }
  draft.cluster.roles.work = Roles::Work::paired;
  Draft totals = draft.beside(indices);
  totals.arguments = draft.arguments;
  totals.cluster.from_right = draft.cluster.from_right;
  totals.cluster.roles = {.work = Roles::Work::paired, .gives_prefix = true};
  Rewriter silent = quiet(builder_, /*keeps_failures=*/true);
  for (const Operation& scan : draft.operations) {
    if (scan.code() != Code::scan) continue;
    Operation fold = silent.body_of(scan);
    fold.kind = Fold{.init = fold.init(), .combiner = fold.combiner(), .outer_axes = fold.outer_axes()};
    totals.add(std::move(fold));
  }
  const Ids rows = draft.cluster.outer_indices();
  const Id cluster = close(std::move(totals));
  for (std::size_t output = 0; Operation & scan : draft.operations) {
    for (const Id field : scan.code() == Code::scan ? scan.elements : Ids{})
      scan.as<Scan>().prefix.push_back(
          builder_.read(builder_.array_result(cluster, output++, program_[field].type, program_.extents(rows)), rows));
  }
}

// The runtime looks up where each rank's rows end.
void Distributor::add_offsets(Draft& draft) {
  const Id row = draft.cluster.indices[0];
  const RowBounds own = draft.operations[0].as<Fold>().row.value();
  const Ids bounds = quiet(builder_)(Ids{own.begin, own.end});
  if (const auto start = program_[bounds[0]].match<Read>(); start && start->indices == Ids{row}) {
    draft.arguments = {start->array};
    return;
  }
  const Id one = builder_.integer(1);
  const Id end = builder_.indices({builder_.plus(program_.extent_of(row), one)})[0];
  const Id has_row = builder_.less(builder_.integer(0), end);
  const Id offset = substitution(builder_, {row}, {builder_.minus(end, one)}, has_row)(bounds[1]);
  draft.arguments = {stored(draft, {end}, builder_.select(has_row, offset, builder_.integer(0)))};
}

void distribute(Program& program, Clusters& clusters, const Sharing& sharing) {
  Distributor(program, clusters, sharing).run();
}

} // namespace espalier::detail::ir
