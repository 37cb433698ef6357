#include "optimize/products/rowwise_work.hpp"

#include "ir/rewrite.hpp"

#include <algorithm>
#include <bit>
#include <unordered_set>

namespace espalier::detail::ir {

// The rows of a contraction are the first axis along which only one side changes, so that chunks have the most in
// common.
RowwiseWork::RowwiseWork(const Program& program, const Ids& all, Id source, Id model)
    : program_(program), source_(source), guard_(guard_of(program[model])), place_(program.free_variables(model)),
      shape_(program.shape(source)) {
  if (source == model) {
    const auto product = program[source].as<Operation>();
    if (const std::optional<ContractionAxes> axes = product.as<Fold>().contraction)
      axis_ = to_bits(std::countr_zero(axes->rows));
    shape_ = program.extents(product.outer_indices());
    indices_.emplace(source, product.outer_indices()[axis_]);
  }
  follow(std::span(std::ranges::upper_bound(all, source), all.end()));
  for (const Id root : program.roots()) note_outside_use(root);
}

bool RowwiseWork::folds_rows(Id operation) const {
  const auto own = program_[operation].as<Operation>();
  return own.is<Fold>() && std::ranges::count(own.inner_indices(), indices_.at(operation)) > 0;
}

std::size_t RowwiseWork::axis_of(Id array) const {
  if (array == source_) return axis_;
  const auto maker = indices_.find(maker_of(program_, array));
  const auto operation = program_[maker->first].as<Operation>();
  return position_in(operation.is<Fold>() ? operation.outer_indices() : operation.indices, maker->second);
}

// An instruction is `chunked` if it is, or reads, an array of this work. It is `late` if it needs all chunks.
void RowwiseWork::follow(std::span<const Id> later) {
  std::unordered_set<Id> chunked{source_};
  std::unordered_set<Id> late;
  for (const Id id : later) {
    const Instruction& instruction = program_[id];
    const auto has = [&](const std::unordered_set<Id>& set) {
      return std::ranges::any_of(instruction.operands, [&](Id operand) { return set.contains(operand); });
    };
    if (!has(chunked)) {
      if (has(late)) late.insert(id);
      continue;
    }
    const bool is_part = instruction.is<Result>() || program_.varies(id);
    if (!has(late) && (is_part || join_work(id))) {
      const bool is_total = instruction.is<Result>() && !program_.varies(id) && folds_rows(maker_of(program_, id));
      (is_total ? late : chunked).insert(id);
      if (is_total) exits_.insert(id);
    } else {
      late.insert(id);
      visit(program_, instruction.operands,
            [&](Id part) { return part != source_ && chunked.contains(part) && !note_outside_use(part); });
    }
  }
}

bool RowwiseWork::note_outside_use(Id id) {
  const bool is_ours = indices_.contains(maker_of(program_, id));
  if (is_ours) exits_.insert(id);
  return is_ours;
}

// Adds an operation if it reads only its own row of each of our arrays.
bool RowwiseWork::join_work(Id id) {
  const auto operation = program_[id].match<Operation>();
  if (!operation || operation->indices.empty() || operation->guard != guard_ || operation->is_stored() ||
      operation->is<Scatter>() || operation->is<Filter>() || operation->is_segmented() ||
      program_.free_variables(id) != place_)
    return false;
  const auto index = std::ranges::find_if(operation->indices, [&](Id each) { return reads_row(*operation, each); });
  if (index == operation->indices.end()) return false;
  const Ids inner = operation->is<Generate>() ? Ids{} : operation->inner_indices();
  // Chunks must keep the order that the operator needs, and without an initial value, each must have a total.
  const bool has_totals = operation->is<Fold>() && (*index == inner.front() || operation->combiner().is_commutative) &&
                          (operation->keep == Program::yes || !operation->init().empty());
  if (std::ranges::count(inner, *index) > 0 && !has_totals) return false;
  indices_.emplace(id, *index);
  return true;
}

bool RowwiseWork::reads_row(const Operation& operation, Id index) const {
  bool reads = counts_rows(program_.extent_of(index));
  visit(program_, join(body_of(operation), totals_of(operation)), [&](Id id) {
    if (!reads || !program_.varies(id)) return false;
    const auto read = program_[id].match<Read>();
    const auto is_ours = [&](Id operand) {
      return operand == source_ || indices_.contains(maker_of(program_, operand));
    };
    if (std::ranges::any_of(program_[id].operands, is_ours))
      reads = read && position_in(read->indices, index) == axis_of(read->array);
    return reads;
  });
  return reads;
}

} // namespace espalier::detail::ir
