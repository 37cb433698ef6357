// Replaces each cluster by its distributed alternatives, and adds what folds and scans need to run on ranks.
#include "distribute/distribute.hpp"

#include "distribute/distributor.hpp"
#include "distribute/motion.hpp"

#include <algorithm>
#include <ranges>

namespace espalier::detail::ir {

void Distributor::run() {
  std::unordered_map<Id, std::vector<Alternative>> alternatives;
  const auto chosen = [&](const std::vector<Alternative>& all, const Instruction& original) {
    std::optional<Id> result;
    for (const Alternative& alternative : all | std::views::reverse) {
      auto own = original.as<Result>();
      const Alternative::Output& output = alternative.outputs[own.number];
      own.source = output.source;
      own.number = output.number;
      const Id value = program_.intern(original.with(own));
      result = !result ? value
               : original.rank == no_rank
                   ? builder_.select(alternative.condition, value, *result)
                   : builder_.select_array(alternative.condition, value, *result, program_.shape(value));
    }
    return result.value();
  };
  const auto after = [&](Id, Instruction instruction) {
    if (const auto result = instruction.match<Result>(); result && alternatives.contains(result->source))
      return chosen(alternatives.at(result->source), instruction);
    const Id id = program_.intern(std::move(instruction));
    if (program_[id].code == Code::cluster && !alternatives.contains(id))
      alternatives.emplace(id, alternatives_for(open(program_[id].as<ClusterLaunch>())));
    return id;
  };
  rewrite_work(program_, after);
}

std::vector<Alternative> Distributor::alternatives_for(const EditableCluster& editable) {
  if (editable.cluster.scatters) return scatter_alternatives(editable);
  const std::optional<std::pair<EditableCluster, Id>> other = along_inner_axis(editable);
  if (!other) return {finish(editable, Program::yes)};
  return {finish(other->first, other->second), finish(editable, builder_.negation(other->second))};
}

Alternative Distributor::finish(EditableCluster editable, Id condition) {
  editable.guard = builder_.both(editable.guard, condition);
  if (!editable.cluster.indices.empty()) exchange_reads(editable);
  if (editable.cluster.scans && (editable.cluster.outer_axes & 1U) == 0) add_prefixes(editable);
  if (editable.is_segmented()) add_offsets(editable);
  Alternative alternative{.condition = condition,
                          .outputs = std::vector<Alternative::Output>(to_bits(editable.cluster.outputs))};
  const Id cluster = close(std::move(editable));
  for (std::size_t k = 0; k < alternative.outputs.size(); ++k)
    alternative.outputs[k] = {.source = cluster, .number = k};
  return alternative;
}

// Some folds give a few results from the rows of large arrays, such as the product of a tall matrix's transpose with
// that matrix. They are better divided along the axis that walks those rows. This gives that form, and the condition
// under which to choose it.
std::optional<std::pair<EditableCluster, Id>> Distributor::along_inner_axis(const EditableCluster& editable) {
  const Ids& indices = editable.cluster.indices;
  const std::size_t axis = to_bits(std::countr_one(editable.cluster.outer_axes));
  const auto is_fold = [](const Operation& operation) { return operation.code() == Code::fold; };
  if (axis == 0 || axis == indices.size() || editable.is_segmented() ||
      !std::ranges::all_of(editable.operations, is_fold))
    return std::nullopt;
  bool follows_outer = false;
  Id any_follows = Program::no;
  Id large_follows = Program::no;
  for (const Id read : reads_in(program_, editable.work(), indices)) {
    const auto [array, guard, at] = program_[read].as<Read>();
    follows_outer |= motion_of(program_, at[0], indices[0]) == Motion::follows;
    if (motion_of(program_, at[0], indices[axis]) != Motion::follows) continue;
    any_follows = builder_.less(program_.extent_of(indices[0]), program_.extent_of(indices[axis]));
    large_follows = builder_.either(large_follows, is_larger(program_.shape(array), sharing_.largest_table));
  }
  const Id condition = builder_.both(
      follows_outer ? large_follows : builder_.either(any_follows, large_follows),
      builder_.negation(is_larger(program_.extents(editable.cluster.outer_indices()), sharing_.small_size)));
  if (condition == Program::no) return std::nullopt;
  EditableCluster other = editable;
  const auto place = other.cluster.indices.begin() + static_cast<std::ptrdiff_t>(axis);
  std::rotate(other.cluster.indices.begin(), place, place + 1);
  other.cluster.outer_axes += (Bits{1} << axis) - 1;
  for (Operation& fold : other.operations) fold.set_outer_axes(other.cluster.outer_axes);
  return std::pair(std::move(other), condition);
}

// Makes a scan distributed: a first kernel folds the scan's elements, and each rank gets the total of the ranks before
// it.
void Distributor::add_prefixes(EditableCluster& editable) {
  const Ids& indices = editable.cluster.indices;
  for (const Id read : reads_in(program_, editable.work(), indices)) {
    const auto [array, guard, at] = program_[read].as<Read>();
    if (at[0] == indices[0] && program_.shape(array)[0] == program_.extent_of(indices[0]))
      editable.arguments.push_back(array);
  }
  editable.cluster.roles.work = Roles::Work::paired;
  EditableCluster totals = editable.beside(indices);
  totals.arguments = editable.arguments;
  totals.cluster.from_right = editable.cluster.from_right;
  totals.cluster.roles = {.work = Roles::Work::paired, .gives_prefix = true};
  Rewriter silent = quiet(builder_, /*keeps_failures=*/true);
  for (const Operation& scan : editable.operations) {
    if (scan.code() != Code::scan) continue;
    Operation fold = silent.body_of(scan);
    fold.kind = Fold{.init = fold.init(), .combiner = fold.combiner(), .outer_axes = fold.outer_axes()};
    totals.add(std::move(fold));
  }
  const Ids rows = editable.cluster.outer_indices();
  const Id cluster = close(std::move(totals));
  for (std::size_t output = 0; Operation & scan : editable.operations) {
    for (const Id field : scan.code() == Code::scan ? scan.elements : Ids{})
      scan.as<Scan>().prefix.push_back(
          builder_.read(builder_.array_result(cluster, output++, program_[field].type, program_.extents(rows)), rows));
  }
}

// Passes the offsets of a segmented fold to the runtime, which looks up where the rows of each rank end.
void Distributor::add_offsets(EditableCluster& editable) {
  const Id row = editable.cluster.indices[0];
  const RowBounds own = editable.operations[0].as<Fold>().row.value();
  const Ids bounds = quiet(builder_)(Ids{own.begin, own.end});
  if (const auto start = program_[bounds[0]].match<Read>(); start && start->indices == Ids{row}) {
    editable.arguments = {start->array};
    return;
  }
  const Id one = builder_.integer(1);
  const Id end = builder_.indices({builder_.plus(program_.extent_of(row), one)})[0];
  const Id has_row = builder_.less(builder_.integer(0), end);
  const Id offset = substitution(builder_, {row}, {builder_.minus(end, one)}, has_row)(bounds[1]);
  editable.arguments = {stored(editable, {end}, builder_.select(has_row, offset, builder_.integer(0)))};
}

void distribute(Program& program, Clusters& clusters, const Sharing& sharing) {
  Distributor(program, clusters, sharing).run();
}

} // namespace espalier::detail::ir
