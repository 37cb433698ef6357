// Translates the operations over a space: maps, folds, scans, filters and scatters.
#include "ir/rewrite.hpp"
#include "optimize/elaborate/elaborator.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

bool commutes(Builder builder, const Combiner& combiner) {
  Rewriter swapped = substitution(builder, join(combiner.left, combiner.right), join(combiner.right, combiner.left));
  return swapped(combiner.combined) == combiner.combined;
}

/// Whether the extents belong to different axes of one array.
bool are_of_one_array(const Listing& listing, References extents) {
  std::set<int> axes;
  return std::ranges::all_of(extents, [&](Reference extent) {
    const Node& node = listing.node(extent.entry);
    return node.kind == Kind::extent && axes.insert(node.axis).second &&
           only_operand(listing, extent.entry) == only_operand(listing, extents[0].entry);
  });
}

} // namespace

void Elaborator::open(std::uint32_t entry) {
  const Node& node = listing_.node(entry);
  if (node.kind == Kind::loop) {
    open_loop(entry);
    return;
  }
  const auto operands = listing_.operands(entry);
  const auto variables = listing_.variables(entry);
  Region& region = regions_[entry];
  if (node.kind == Kind::generate || node.kind == Kind::scatter) {
    const References extents = node.kind == Kind::scatter ? ScatterReferences(listing_, entry).extents : operands;
    // The extents of another array are safe even if that array has failed. Leaving them unchanged lets later passes see
    // that the two arrays have the same shape.
    if (are_of_one_array(listing_, extents)) {
      region.shape = {.extents = ids(extents), .fault = fault_of(extents)};
    } else {
      region.shape = node.bounds == Bounds::trusted ? trusted_shape(ids(extents), fault_of(extents))
                                                    : checked_shape(entry, ids(extents), fault_of(extents));
    }
  } else if (node.kind == Kind::zip_with) {
    region.shape = common_shape(entry, operands, static_cast<std::size_t>(node.axis));
  } else {
    const References arrays = FoldParts(listing_, entry).arrays;
    region.shape = common_shape(entry, arrays, static_cast<std::size_t>(listing_.signature(arrays.front()).rank));
  }
  region.indices = builder_.indices(region.shape.extents);
  // Ragged rows are already functions of some indices. Reusing those makes a chain of maps over them act as one map.
  // That is not possible inside another function, where they are in use, nor if this function captures a nested array,
  // which may have the same indices.
  const bool may_share =
      node.kind == Kind::zip_with && contexts_.is_host(scopes_[entry]) && !contexts_.captures_rows(entry);
  for (std::size_t k = operands.size(); k-- > 0 && may_share;) {
    Ids own = (*this)[operands[k]].outer;
    own.resize(std::min(own.size(), region.indices.size()));
    if (program_.extents(own) == region.shape.extents) region.indices = own;
  }
  const Bits numbers = program_.new_region();
  for (std::size_t k = 0; k < variables.size(); ++k) {
    Translated& variable = values_[variables[k].entry].emplace_back();
    if (node.kind != Kind::zip_with) {
      const bool is_index = node.kind != Kind::fold && node.kind != Kind::scan && k < region.indices.size();
      variable.id =
          is_index ? region.indices[k] : builder_.add(node.variables[k].type(), Variable{.number = numbers + k});
      continue;
    }
    const Translated& array = (*this)[operands[k]];
    variable = part_of(array, region.indices, k == 0 ? Program::yes : region.shape.agrees);
    variable.fault = array.fault;
  }
}

Elaborator::Results Elaborator::map(std::uint32_t entry) {
  const Region& region = regions_.at(entry);
  const Fault operand_fault = faults_.first(region.shape.fault, fault_of(listing_.operands(entry)));
  Results results;
  for (const Reference field : listing_.body(entry)) {
    const Translated& row = (*this)[field];
    Fault fault = operand_fault;
    const bool is_array = program_[row.id].rank != no_rank;
    // A row may be empty, and then has no position at which to raise its fault.
    if (is_array) fault = faults_.first(fault, first_in(entry, region.indices, row.fault));
    Translated& result = results.emplace_back(
        stacked(entry, region.indices,
                is_array ? row : Translated{.id = raise_or_carry(entry, region.indices, row.id, row.fault, fault)}));
    result.fault = fault;
    result.shape_fault = region.shape.fault;
    if (!is_array) continue;
    result.rows_fault = first_in(entry, region.indices, faults_.first(row.shape_fault, row.rows_fault));
    for (const Reference operand : listing_.operands(entry))
      result.rows_fault = faults_.first(result.rows_fault, (*this)[operand].rows_fault);
  }
  return results;
}

/// Gives the operation its operator, adds it to the program, and returns a result for each field. The results are
/// arrays of `shape`, or scalars if there is no shape.
Elaborator::Results Elaborator::finish(std::uint32_t entry, Operation operation, const std::optional<Ids>& shape,
                                       Fault fault, const Fault& shape_fault) {
  const Node& node = listing_.node(entry);
  const std::size_t fields = operation.elements.size();
  if (node.kind != Kind::scatter || ScatterParts(node).combines) {
    Combiner combiner{.left = ids(listing_.variables(entry).last(2 * fields).first(fields)),
                      .right = ids(listing_.variables(entry).last(fields)),
                      .combined = ids(listing_.body(entry).last(fields))};
    combiner.is_commutative = node.commutative || commutes(builder_, combiner);
    combiner.is_repeatable = node.repeatable;
    if (is_one_of(node.op, Op::min, Op::max)) combiner.extreme = node.op;
    if (node.from_right) std::swap(combiner.left, combiner.right);
    operation.set_combiner(combiner);
    const Fault own = fault_of(listing_.body(entry).last(fields));
    const Ids variables = join(combiner.left, combiner.right);
    if (std::ranges::none_of(own.fields(), [&](Id field) { return program_.uses_any(field, variables); })) {
      fault = faults_.first(fault, first_in(entry, operation.indices, own));
    } else if (const std::optional<Fault> raised =
                   raised_in_kernel(entry, own, join(operation.indices, operation.elements))) {
      for (Id& combined : combiner.combined) combined = faults_.raise(*raised, combined);
      operation.set_combiner(std::move(combiner));
    } else {
      faults_.carry_through(operation, own);
    }
  }
  const Id whole = add(entry, operation);
  const Ids indices = builder_.indices(shape.value_or(Ids{}));
  Results results;
  Ids carried;
  for (std::size_t k = 0; k < operation.elements.size(); ++k) {
    const Type type = program_[operation.elements[k]].type;
    const Id result = shape ? builder_.array_result(whole, k, type, *shape) : builder_.scalar_result(whole, k, type);
    if (k < fields) results.push_back({.id = result, .shape_fault = shape_fault});
    if (k >= fields) carried.push_back(shape ? builder_.read(result, indices) : result);
  }
  if (!carried.empty()) fault = faults_.first(fault, first_in(entry, indices, Fault::from(carried)));
  for (Translated& result : results) result.fault = fault;
  return results;
}

Elaborator::Results Elaborator::combine(std::uint32_t entry) {
  const Node& node = listing_.node(entry);
  const Region& region = regions_.at(entry);
  const FoldParts parts(listing_, entry);
  Operation operation{.guard = guard(entry), .indices = region.indices, .kind = Fold{}};
  if (node.kind == Kind::scan) operation.kind = Scan{.from_right = node.from_right};
  operation.set_init(ids(parts.init));
  if (node.axis != every_axis)
    operation.set_outer_axes(((std::uint64_t{1} << region.indices.size()) - 1) ^ (std::uint64_t{1} << node.axis));
  for (const Id array : ids(parts.arrays)) operation.elements.push_back(builder_.read(array, region.indices));
  Fault fault = faults_.first(region.shape.fault, fault_of(listing_.operands(entry)));
  if (node.kind == Kind::scan) return finish(entry, operation, region.shape.extents, fault, region.shape.fault);
  const Ids kept = program_.extents(operation.outer_indices());
  if (operation.init().empty()) {
    const Id empty = builder_.both(builder_.none_empty(kept),
                                   builder_.negation(builder_.none_empty(program_.extents(operation.inner_indices()))));
    fault = faults_.first(fault, faults_.when(empty, entry, Reason::empty, region.shape.extents));
  }
  return finish(entry, operation, node.axis == every_axis ? std::nullopt : std::optional(kept), fault,
                region.shape.fault);
}

// The count is a fold of its own, so that it survives when the filter is fused away.
Elaborator::Results Elaborator::filter(std::uint32_t entry) {
  const FilterParts parts(listing_, entry);
  std::vector<Reference> vectors_first(parts.vectors.begin(), parts.vectors.end());
  vectors_first.push_back(parts.mask);
  const CheckedShape shape = common_shape(entry, vectors_first, 1);
  const Fault fault = faults_.first(shape.fault, fault_of(listing_.operands(entry)));
  const Ids index = builder_.indices(shape.extents);
  const Translated& mask = (*this)[parts.mask];
  Id keep = builder_.read(mask.id, index);
  // A mask that has failed may have any value, so the filter and its count might disagree. That would shift the rows of
  // other elements, whose results may still matter.
  if (program_.varies(mask.fault.flag)) keep = builder_.both(keep, builder_.negation(mask.fault.flag));
  const Operation counting{.guard = guard(entry),
                           .keep = keep,
                           .indices = index,
                           .elements = {builder_.integer(1)},
                           .kind =
                               Fold{.init = {builder_.integer(0)}, .combiner = builder_.combiner(Op::add, Type::i64)}};
  const Id count = builder_.count_result(add(entry, counting), 0);
  Results results;
  for (const Id vector : ids(parts.vectors)) {
    const Id kept = add(entry, {.guard = guard(entry),
                                .keep = keep,
                                .indices = index,
                                .elements = {builder_.read(vector, index)},
                                .kind = Filter{}});
    results.push_back(
        {.id = builder_.array_result(kept, 0, program_[vector].type, {count}), .fault = fault, .shape_fault = fault});
  }
  return results;
}

// A trusted target is inside, with two exceptions in which the result does not matter: a cutoff may have emptied the
// destination, and a loop inside a function also takes steps for the elements that have finished. Neither happens to an
// unguarded update, which is in a loop that changes its state in place.
Id Elaborator::is_target_inside(std::uint32_t entry, const Ids& shape) {
  const Node& node = listing_.node(entry);
  if (node.sweeps || node.bounds == Bounds::unguarded) return Program::yes;
  if (node.bounds != Bounds::trusted || !contexts_.is_host(scopes_[entry]))
    return builder_.all_inside(ids(ScatterReferences(listing_, entry).target), shape);
  const auto cutoff = cutoffs_.find(entry);
  return cutoff == cutoffs_.end() ? Program::yes : cutoff->second.is_kept;
}

Elaborator::Results Elaborator::scatter(std::uint32_t entry) {
  const ScatterParts parts(listing_.node(entry));
  const Region& region = regions_.at(entry);
  const ScatterReferences given(listing_, entry);
  const CheckedShape shape = common_shape(entry, given.destinations, given.target.size());
  const Translated& mask = (*this)[given.mask];
  const bool sweeps = listing_.node(entry).sweeps;
  const Id inside = is_target_inside(entry, shape.extents);
  // A destination whose shape has failed is empty, and that failure is the one to report.
  const Id fails = listing_.node(entry).bounds == Bounds::trusted
                       ? Program::no
                       : builder_.negation(builder_.either(inside, shape.fault.flag));
  const Fault outside = faults_.when(fails, entry, Reason::outside, ids(given.target), shape.extents);
  const Fault own = faults_.first(
      mask.fault,
      faults_.only_if(mask.id, faults_.first(faults_.first(fault_of(given.target), outside), fault_of(given.values))));
  Fault fault = faults_.first(faults_.first(shape.fault, fault_of(given.destinations)), region.shape.fault);
  // A fault in the state of a sweep would make each point wait for the one before it.
  const std::optional<Fault> raised = sweeps ? raised_in_kernel(entry, own, ids(given.destinations)) : std::nullopt;
  const Id keep = raised ? faults_.raise(*raised, mask.id)
                         : raise_or_carry(entry, region.indices, builder_.both(mask.id, inside), own, fault);
  const Operation operation{.guard = guard(entry),
                            .keep = keep,
                            .indices = region.indices,
                            .elements = ids(given.values),
                            .kind = Scatter{.destination = ids(given.destinations), .target = ids(given.target)}};
  if (!region.indices.empty() || parts.combines) return finish(entry, operation, shape.extents, fault, shape.fault);
  // One update cannot collide with another, so the fields are independent.
  Results results;
  for (std::size_t k = 0; k < parts.fields; ++k) {
    Operation single = operation;
    single.elements = {operation.elements[k]};
    single.as<Scatter>().destination = {arrays_of(operation)[k]};
    results.push_back(finish(entry, single, shape.extents, fault, shape.fault)[0]);
  }
  return results;
}

} // namespace espalier::detail::ir
