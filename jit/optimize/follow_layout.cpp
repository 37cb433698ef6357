// A transpose or a column-major view is cheap to read only along an axis other than its last. A map of it lies the same
// way, and a kernel that only stores can turn it a square at a time. Any other kernel would take a cache line for each
// element. So a fold walks in the order of memory instead, and for all else the array is stored first.
#include "ir/access_map.hpp"
#include "ir/kernel.hpp"
#include "ir/reuse.hpp"
#include "ir/rewrite.hpp"
#include "optimize/passes.hpp"

#include <algorithm>
#include <set>

namespace espalier::detail::ir {
namespace {

constexpr std::int64_t cheapest_stored_map = 8;
// Storing one map changes how its other readers lie. What is left after so many rounds is only slower.
constexpr int most_layout_rounds = 4;

/// How the reads of one operation lie in its space.
struct Grain {
  std::set<std::size_t> axes;     ///< Along which one is contiguous that spans the whole space.
  std::map<Id, int> turned_reads; ///< Of each map that lies along another axis than the last.
  std::set<Id> awkward;           ///< Such maps that lie along no axis of the space, or are read again and again.
  std::int64_t cost = 0;
  bool raises = false;
};

/// Whether moving the grain's axis to the end keeps the order of the results, and that of the operands if it matters.
bool can_walk_along(const Operation& fold, const Grain& grain) {
  if (fold.code() != Code::fold || grain.axes.size() != 1 || grain.raises) return false;
  const std::size_t axis = *grain.axes.begin();
  if (fold.is_outer(axis)) return fold.outer_indices().back() == fold.indices[axis];
  return fold.inner_indices().size() == 1 ||
         (fold.combiner().is_commutative && !fold.finds_fault() && !fold.is_outer(fold.indices.size() - 1));
}

void move_to_end(Operation& fold, std::size_t axis) {
  const Ids outer = fold.outer_indices();
  const auto moved = fold.indices.begin() + static_cast<std::ptrdiff_t>(axis);
  std::rotate(moved, moved + 1, fold.indices.end());
  std::uint64_t& outer_axes = fold.as<Fold>().outer_axes = 0;
  for (std::size_t k = 0; k < fold.indices.size(); ++k)
    outer_axes |= to_bits(std::ranges::count(outer, fold.indices[k])) << k;
}

class Layouts {
public:
  explicit Layouts(const Program& program) : program_(program) {
    const Ids roots = program.roots();
    needed_whole_.insert(roots.begin(), roots.end());
    visit(program, roots, [&](Id id) {
      const Instruction& instruction = program[id];
      for (const Id operand : instruction.operands) {
        if (program[operand].code != Code::generate) continue;
        if (instruction.code == Code::read) {
          ++reads_[operand];
        } else {
          needed_whole_.insert(operand);
        }
      }
      if (instruction.is<Operation>() && !program.varies(id) && !instruction.as<Operation>().is_lifted)
        operations_.push_back(id);
      return program.needs_work(id);
    });
    std::ranges::sort(operations_);
    for (int round = 0; round < most_layout_rounds; ++round) {
      const std::size_t known = stored.size();
      axes_of_.clear();
      walks.clear();
      for (const Id id : operations_) decide(id);
      if (stored.size() == known) break;
    }
  }

  std::set<Id> stored;
  std::map<Id, std::size_t> walks; ///< The axis that a fold moves to the end.

private:
  void decide(Id id) {
    const Operation operation = program_[id].as<Operation>();
    if (operation.is_segmented() || operation.indices.empty() || (axes_of_.empty() && operation.indices.size() == 1))
      return;
    const Grain grain = grain_of(id, operation);
    const bool is_map = operation.code() == Code::generate;
    const bool can_walk = can_walk_along(operation, grain);
    const std::size_t known = stored.size();
    stored.insert(grain.awkward.begin(), grain.awkward.end());
    for (const auto& [array, reads] : grain.turned_reads) {
      if (is_map ? reads > 1 : !can_walk) stored.insert(array);
    }
    if (stored.size() > known || grain.axes.size() == grain.axes.count(operation.indices.size() - 1)) return;
    if (can_walk) walks[id] = *grain.axes.begin();
    if (!is_map || operation.is_stored()) return;
    // One that fusion may store anyway has to be known to lie as arrays in memory do.
    const bool may_be_stored =
        needed_whole_.contains(id) ? reads_[id] > 0 : reads_[id] > 1 && grain.cost >= cheapest_stored_map;
    if (may_be_stored && !operation.is_view()) stored.insert(id);
    axes_of_[id] = grain.axes;
  }

  [[nodiscard]] Grain grain_of(Id reader, const Operation& operation) const {
    Grain grain;
    visit(program_, body_of(operation), [&](Id id) {
      if (!program_.uses_any(id, operation.indices) || program_[id].code == Code::index) return false;
      grain.cost += cost_of(program_, id);
      grain.raises |= program_[id].code == Code::raise;
      if (program_[id].code == Code::read) add_read(grain, reader, operation.indices, id);
      return program_[id].code != Code::kernel_loop;
    });
    return grain;
  }

  void add_read(Grain& grain, Id reader, const Ids& indices, Id read) const {
    const auto [array, guard, at] = program_[read].as<Read>();
    if (at.empty() || !program_.uses(read, indices.back())) return;
    const AccessMap map = access_map(program_, at, indices);
    const bool is_turned = axes_of_.contains(array) && !stored.contains(array);
    const bool in_each_step = program_.free_variables(array).empty() && !program_.free_variables(reader).empty();
    for (const std::size_t own : is_turned ? axes_of_.at(array) : std::set{at.size() - 1}) {
      if (!program_.uses_any(at[own], indices)) continue;
      const std::optional<std::size_t> axis = contiguous_axis(map, own);
      const bool crosses = is_turned && axis != indices.size() - 1;
      if (axis && program_.uses_all(read, indices) && !(crosses && in_each_step)) {
        grain.axes.insert(*axis);
        if (crosses) ++grain.turned_reads[array];
      } else if (crosses && (axis || reads_each_once(program_, read, indices))) {
        grain.awkward.insert(array);
      }
    }
  }

  const Program& program_;
  Ids operations_;
  std::set<Id> needed_whole_;
  std::unordered_map<Id, int> reads_;
  std::unordered_map<Id, std::set<std::size_t>> axes_of_; ///< Of the maps that are turned.
};

} // namespace

void follow_layout(Program& program) {
  const Layouts layouts(program);
  if (layouts.stored.empty() && layouts.walks.empty()) return;
  Builder builder(program);
  const auto after = [&](Id old, Instruction instruction) {
    if (!layouts.stored.contains(old) && !layouts.walks.contains(old)) return builder.add(std::move(instruction));
    auto operation = instruction.as<Operation>();
    if (operation.is<Generate>()) {
      operation.as<Generate>().storage = Storage::stored;
    } else {
      move_to_end(operation, layouts.walks.at(old));
    }
    return builder.add(operation);
  };
  rewrite_work(program, after);
}

} // namespace espalier::detail::ir
