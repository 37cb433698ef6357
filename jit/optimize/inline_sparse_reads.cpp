// Avoids storing a large array of which few elements are read.
//
// A formula is an array that is computed from its position, such as random numbers or an outer product. It can be far
// larger than any input, and than the number of its reads. Fusion would store it if it is costly and is read more than
// once or out of order. After this pass, the Plan compares the size of the array with the number of reads:
//
//   formula[p]   becomes   select(size < reads, stored[p], the element computed at p)
#include "ir/kernel.hpp"
#include "ir/reuse.hpp"
#include "ir/rewrite.hpp"
#include "optimize/counted_loop.hpp"
#include "optimize/fusion/inlining.hpp"
#include "optimize/passes.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace espalier::detail::ir {
namespace {

// The limit on a formula's instructions, with everything that it reads inlined, summed over all its reads.
constexpr std::int64_t longest_formula = 4000;
// If the number of reads is not known, a formula is stored only if it has fewer elements than this.
constexpr std::int64_t largest_table = 1 << 23;

/// A `Generate` whose elements are computed from their position.
struct Formula {
  std::int64_t length = 0, cost = 0;
  bool loops = false; ///< It contains a loop, so one element may cost as much as all the others.
};

/// One instruction that reads a formula.
struct Use {
  Id reader = 0;
  Ids factors = {};  ///< The known factors of the number of times that the read runs.
  Ids canceled = {}; ///< The factors that are also extents of the formula. Both sides of the comparison leave them out.
  bool is_counted = true; ///< Whether all factors are known.
  bool covers = false;    ///< Whether the reader's space has every extent of the formula.
};

/// How a formula is read.
struct Reads {
  std::vector<Use> uses = {};
  Reading reading = {};
  bool is_whole = false; ///< Whether something needs the whole array in memory.
  Ids canceled = {};     ///< The extents that all uses cancel.
  Id count = 0;          ///< The number of reads over all uses, as a floating-point value.
};

class SparseReads {
public:
  explicit SparseReads(Program& program) : program_(program), builder_(program) {}

  void run() {
    Ids all;
    visit(program_, program_.roots(), [&](Id id) {
      all.push_back(id);
      return program_.needs_work(id);
    });
    std::ranges::sort(all);
    for (const Id id : all) {
      if (program_[id].code == Code::generate) find_formula(id);
      if (is_loop(program_[id].code)) note_steps(program_[id].as<Loop>());
    }
    if (formulas_.empty()) return;
    for (const Id result : program_.results) note_whole(result);
    for (const Id id : all) note_uses(id);
    count_reads();
    if (!reads_.empty())
      rewrite_work(program_, [&](Id old, Instruction instruction) { return after(old, std::move(instruction)); });
  }

private:
  /// A map is not a formula if it reads memory with all of its indices, since it is then no larger than that data. A
  /// map that reads memory in a loop is not one either.
  void find_formula(Id id) {
    const Operation map = program_[id].as<Operation>();
    if (map.is_stored() || map.indices.empty() || map.elements.size() != 1 || program_.varies(id) ||
        program_.prints_itself(map.elements[0]))
      return;
    Formula formula;
    bool is_formula = true;
    visit(program_, map.elements, [&](Id part) {
      const Instruction& instruction = program_[part];
      if (!is_formula || !program_.varies(part) || instruction.code == Code::index) return false;
      formula.length += 1;
      formula.loops |= is_sequential(instruction.code);
      formula.cost += cost_of(program_, part);
      if (instruction.code != Code::read) return true;
      if (const auto source = formulas_.find(instruction.as<Read>().array); source != formulas_.end()) {
        formula.length += source->second.length;
        formula.cost += source->second.cost;
        formula.loops |= source->second.loops;
      } else {
        is_formula = !program_.uses_all(part, map.indices) && program_.varies_only_with(part, map.indices);
      }
      return true;
    });
    if (is_formula && formula.length <= longest_formula) formulas_.emplace(id, formula);
  }

  void note_steps(const Loop& loop) {
    const std::optional<Count> count = count_of(program_, loop);
    if (count && program_.is_early(count->limit)) steps_.emplace(program_.region_of(loop.state[0]), count->limit);
  }

  void note_whole(Id array) {
    if (formulas_.contains(array)) reads_[array].is_whole = true;
  }

  void note_uses(Id id) {
    const Instruction& instruction = program_[id];
    for (const Id operand : instruction.is<Read>() ? Ids{} : instruction.operands) note_whole(operand);
    if (program_.varies(id)) return;
    if (instruction.code == Code::read) note_read(id, id, {});
    if (!is_operation(instruction.code) && !is_sequential(instruction.code)) return;
    Ids indices;
    if (const auto each = instruction.match<PerElement>()) indices = each->indices;
    if (const auto operation = instruction.match<Operation>()) indices = operation->indices;
    visit(program_, instruction.operands, [&](Id part) {
      if (program_[part].code == Code::read && program_.varies(part)) note_read(part, id, indices);
      return program_.varies(part) && program_.needs_work(part) && !is_planned_index(program_, part);
    });
  }

  void note_read(Id read, Id reader, const Ids& indices) {
    const Id array = program_[read].as<Read>().array;
    if (!formulas_.contains(array)) return;
    Reads& reads = reads_[array];
    Use use{.reader = reader, .factors = program_.extents(indices)};
    Ids sorted = use.factors;
    Ids shape = program_.shape(array);
    std::ranges::sort(sorted);
    std::ranges::sort(shape);
    use.covers = std::ranges::includes(sorted, shape);

    const std::set<Bits> loops = loops_between(array, read, reader);
    for (const Bits loop : loops) {
      const auto steps = steps_.find(loop);
      if (steps == steps_.end()) use.is_counted = false;
      if (steps != steps_.end()) use.factors.push_back(steps->second);
    }
    // An extent that is known only after some kernel has run cancels out if the formula has it too.
    std::erase_if(use.factors, [&](Id factor) {
      if (program_.is_early(factor)) return false;
      if (const auto own = std::ranges::find(shape, factor); own != shape.end()) {
        shape.erase(own);
        use.canceled.push_back(factor);
      } else {
        use.is_counted = false;
      }
      return true;
    });
    reads.uses.push_back(std::move(use));
    if (!program_.varies(read)) return;
    ++reads.reading.in_kernels;
    if (!loops.empty() || !reads_each_once(program_, read, indices)) reads.reading.repeatedly = true;
  }

  /// The regions of the loops that contain a read, but not the computation of its array.
  [[nodiscard]] std::set<Bits> loops_between(Id array, Id read, Id reader) const {
    std::set<Bits> loops;
    for (const Id variable : join(program_.free_variables(read), program_.free_variables(reader))) {
      if (program_[variable].code == Code::variable) loops.insert(program_.region_of(variable));
    }
    for (const Id variable : program_.free_variables(array)) loops.erase(program_.region_of(variable));
    return loops;
  }

  /// Counts the reads of each formula, starting with the last, since a formula may read earlier ones. A formula is left
  /// to fusion if a kernel that is certain to run has a position for each of its elements.
  void count_reads() {
    for (const Id array : std::views::keys(formulas_) | std::views::reverse) {
      const auto found = reads_.find(array);
      if (found == reads_.end()) continue;
      Reads& reads = found->second;
      const auto is_dense = [&](const Use& use) { return use.covers && !reads_.contains(use.reader); };
      if (reads.is_whole || std::ranges::any_of(reads.uses, is_dense) ||
          std::cmp_greater(reads.reading.in_kernels * to_bits(formulas_.at(array).length), longest_formula)) {
        reads_.erase(found);
        continue;
      }
      reads.count = builder_.constant(Type::f64, to_bits(0.0));
      const auto cancels_alike = [&](const Use& use) { return use.canceled == reads.uses[0].canceled; };
      if (!reads.uses.empty() && std::ranges::all_of(reads.uses, cancels_alike))
        reads.canceled = reads.uses[0].canceled;
      for (const Use& use : reads.uses) reads.count = builder_.plus(reads.count, count_of_use(use));
    }
  }

  // A reader that is itself a formula computes no more elements than are read from it.
  Id count_of_use(const Use& use) {
    const Id count = use.is_counted ? size_of_space(use.factors) : at_least_a_table(size_of_space(use.factors));
    const auto reader = reads_.find(use.reader);
    if (reader == reads_.end()) return count;
    const Reads& asked = reader->second;
    const bool is_comparable = asked.canceled == use.canceled;
    return builder_.lesser(count, is_comparable ? asked.count : at_least_a_table(asked.count));
  }

  Id at_least_a_table(Id count) {
    return builder_.apply(Op::max, {count, builder_.constant(Type::f64, to_bits(double{largest_table}))});
  }

  /// Multiplies the extents in floating-point arithmetic, which does not overflow.
  Id size_of_space(const Ids& extents) {
    Id size = builder_.constant(Type::f64, to_bits(1.0));
    for (const Id extent : extents) size = builder_.times(size, builder_.cast(extent, Type::f64));
    return size;
  }

  Id is_worth_storing(Id old, Id array) {
    const Reads& reads = reads_.at(old);
    if (is_cheaper_than_memory(formulas_.at(old).cost, reads.reading)) return Program::no;
    const Id count = formulas_.at(old).loops ? at_least_a_table(reads.count) : reads.count;
    Ids extents = program_.shape(array);
    Ids old_extents = program_.shape(old);
    for (const Id extent : reads.canceled) {
      const auto axis = std::ranges::find(old_extents, extent);
      extents.erase(extents.begin() + (axis - old_extents.begin()));
      old_extents.erase(axis);
    }
    return builder_.less(size_of_space(extents), count);
  }

  Id after(Id old, Instruction instruction) {
    const auto read = instruction.match<Read>();
    const Id old_array = read ? program_[old].as<Read>().array : Program::no;
    if (!reads_.contains(old_array) || !program_[read->array].is<Generate>())
      return builder_.add(std::move(instruction));
    const Reads& reads = reads_.at(old_array);
    // Fusion inlines a single read like this one too, and then still knows which of the formula's own reads repeat.
    if (reads.uses.size() == 1 && !reads.reading.repeatedly && !reads_.contains(reads.uses[0].reader))
      return builder_.add(std::move(instruction));
    const auto [place, added] = is_stored_.try_emplace(read->array);
    if (added) place->second = is_worth_storing(old_array, read->array);
    const Id is_stored = place->second;
    // Repeated reads get an explicitly stored array below, because fusion would not see that they repeat once their
    // reader is inlined.
    if (is_stored == Program::yes && !reads.reading.repeatedly) return builder_.add(std::move(instruction));

    const Id computed =
        inlined(builder_, instruction.with(&Read::guard, builder_.both(read->guard, builder_.negation(is_stored))));
    if (is_stored == Program::no) return computed;
    const Program::Attribution attribution(program_, program_.origin_of(read->array));
    auto table = program_[read->array].as<Operation>();
    table.kind = Generate{.storage = Storage::stored};
    table.guard = builder_.both(table.guard, is_stored);
    const Id found = builder_.read(builder_.add(table), read->indices, builder_.both(read->guard, is_stored));
    return builder_.select(is_stored, found, computed);
  }

  Program& program_;
  Builder builder_;
  std::map<Id, Formula> formulas_;
  std::unordered_map<Bits, Id> steps_; ///< The largest number of steps of each counted loop, by its region.
  std::unordered_map<Id, Reads> reads_;
  std::unordered_map<Id, Id> is_stored_;
};

} // namespace

void inline_sparse_reads(Program& program) { SparseReads(program).run(); }

} // namespace espalier::detail::ir
