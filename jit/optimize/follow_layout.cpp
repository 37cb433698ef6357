// Makes operations read in the order of memory, in whatever order their functions were nested.
//
// A transpose or a column-major view is contiguous along an axis other than its last, and so is a map of it. A kernel
// that only stores maps can read it in transpose tiles, but any other would load a cache line for each element. So a
// fold interchanges its loops where it can, and for every other reader the array is stored first.
//
//   fold over (i, j) of a[j, i]   becomes   fold over (j, i) of a[j, i]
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
// Storing one map changes the layout that its other readers see, so the analysis repeats. Stopping early only costs
// speed.
constexpr int most_layout_rounds = 4;

/// How the reads of one operation are laid out in its space.
struct ReadLayout {
  std::set<std::size_t> axes; ///< The axes along which some read that uses all indices is contiguous.
  std::map<Id, int>
      transposed_reads; ///< Counts the reads of each map that is contiguous along another axis than the last.
  /// The transposed maps that are contiguous along no axis of the space, or that are read repeatedly.
  std::set<Id> must_store;
  std::int64_t cost = 0;
  bool raises = false;
};

/// Whether a fold can move its contiguous axis to the end. That must keep the order of the results, and also the order
/// of the operands if the operator depends on it.
bool can_walk_along(const Operation& fold, const ReadLayout& layout) {
  if (fold.code() != Code::fold || layout.axes.size() != 1 || (layout.raises && !fold.is_contraction())) return false;
  const std::size_t axis = *layout.axes.begin();
  if (fold.is_outer(axis)) return fold.outer_indices().back() == fold.indices[axis];
  return fold.inner_indices().size() == 1 || (fold.combiner().is_commutative && !fold.finds_fault() &&
                                              !fold.is_contraction() && !fold.is_outer(fold.indices.size() - 1));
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
      if (instruction.is<Operation>() && !program.varies(id)) operations_.push_back(id);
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
  std::map<Id, std::size_t> walks; ///< For each fold that changes its order, the axis that it moves to the end.

private:
  void decide(Id id) {
    const Operation operation = program_[id].as<Operation>();
    if (operation.is_segmented() || operation.indices.empty() || (axes_of_.empty() && operation.indices.size() == 1))
      return;
    const ReadLayout layout = read_layout_of(id, operation);
    const bool is_map = operation.code() == Code::generate;
    const bool can_walk = can_walk_along(operation, layout);
    const std::size_t known = stored.size();
    // A contraction packs its operands from any layout. An array of an element function may be too large to store.
    const auto store = [&](Id array) {
      if (!operation.is_contraction() && !operation.is_lifted && !program_[array].as<Operation>().is_lifted)
        stored.insert(array);
    };
    std::ranges::for_each(layout.must_store, store);
    for (const auto& [array, reads] : layout.transposed_reads) {
      if (is_map ? reads > 1 : !can_walk) store(array);
    }
    if (stored.size() > known || layout.axes.size() == layout.axes.count(operation.indices.size() - 1)) return;
    if (can_walk) walks[id] = *layout.axes.begin();
    if (!is_map || operation.is_stored()) return;
    // If fusion might store this map anyway, store it now, so that its readers know that it is row-major.
    const bool may_be_stored =
        needed_whole_.contains(id) ? reads_[id] > 0 : reads_[id] > 1 && layout.cost >= cheapest_stored_map;
    if (may_be_stored && !operation.is_view()) store(id);
    axes_of_[id] = layout.axes;
  }

  [[nodiscard]] ReadLayout read_layout_of(Id reader, const Operation& operation) const {
    ReadLayout layout;
    visit(program_, body_of(operation), [&](Id id) {
      if (!program_.uses_any(id, operation.indices) || program_[id].code == Code::index) return false;
      layout.cost += cost_of(program_, id);
      layout.raises |= program_[id].code == Code::raise;
      if (program_[id].code == Code::read) add_read(layout, reader, operation, id);
      return !is_sequential(program_[id].code);
    });
    return layout;
  }

  // A contraction that is too thin for tiles is mostly a pass over its second side, so only that side counts.
  void add_read(ReadLayout& layout, Id reader, const Operation& operation, Id read) const {
    const Ids& indices = operation.indices;
    const Ids deciding =
        operation.is_contraction() ? Ids{operation.inner_indices().back(), operation.outer_indices().back()} : indices;
    const auto [array, guard, at] = program_[read].as<Read>();
    if (at.empty() || !program_.uses(read, deciding.back())) return;
    const AccessMap map = access_map(program_, at, indices);
    const bool is_transposed = axes_of_.contains(array) && !stored.contains(array);
    const bool in_each_step = program_.free_variables(array).empty() && !program_.free_variables(reader).empty();
    for (const std::size_t own : is_transposed ? axes_of_.at(array) : std::set{at.size() - 1}) {
      if (!program_.uses_any(at[own], indices)) continue;
      const std::optional<std::size_t> axis = contiguous_axis(map, own);
      const bool crosses = is_transposed && axis != indices.size() - 1;
      if (axis && program_.uses_all(read, deciding) && !(crosses && in_each_step)) {
        layout.axes.insert(*axis);
        if (crosses) ++layout.transposed_reads[array];
      } else if (crosses && (axis || reads_each_once(program_, read, indices))) {
        layout.must_store.insert(array);
      }
    }
  }

  const Program& program_;
  Ids operations_;
  std::set<Id> needed_whole_;
  std::unordered_map<Id, int> reads_;
  std::unordered_map<Id, std::set<std::size_t>> axes_of_; ///< The contiguous axes of each map that is transposed.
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
      operation.as<Generate>().storage = Storage::transposed;
    } else {
      move_to_end(operation, layouts.walks.at(old));
    }
    return builder.add(operation);
  };
  rewrite_work(program, after);
}

} // namespace espalier::detail::ir
