// Checks shapes, and records which extents the checks prove equal.
#include "ir/rewrite.hpp"
#include "optimize/elaborate/elaborator.hpp"

#include <algorithm>

namespace espalier::detail::ir {

// If a requirement needs no kernel and no `cond` can hide it, it is checked before the run. Then no fault has to be
// carried for it, and the extents that it compares can be treated as the same.
Fault Elaborator::require(std::uint32_t entry, Id holds, const Fault& earlier, Reason reason, const Ids& details,
                          const Ids& more) {
  const Fault own = faults_.when(builder_.negation(holds), entry, reason, details, more);
  if (!own || earlier || !raise_before_run(entry, own)) return faults_.first(earlier, own);
  learn_equalities(holds);
  return {};
}

void Elaborator::learn_equalities(Id holds) {
  visit(program_, {holds}, [&](Id id) {
    const Instruction& instruction = program_[id];
    if (const std::optional<Binary> equal = instruction.binary(Op::equal);
        equal && program_[equal->left].type == Type::i64) {
      // The older extent stands for both, since it cannot depend on the newer one.
      Ids pair = canonical({equal->left, equal->right});
      std::ranges::sort(pair, {},
                        [&](Id extent) { return std::pair(program_[extent].code != Code::constant, extent); });
      if (pair[0] != pair[1] && program_[pair[1]].code != Code::constant)
        program_.equal_extents.emplace(pair[1], pair[0]);
    }
    return instruction.is(Op::bit_and);
  });
}

Ids Elaborator::shape_of(const Translated& array, std::size_t rank) const {
  Ids shape = join(program_.extents(array.outer), program_.shape(array.id));
  shape.resize(rank);
  return canonical(shape);
}

CheckedShape Elaborator::sanitized(const Ids& extents, const Fault& fault) {
  return {.extents = builder_.select(fault.flag, Ids(extents.size(), builder_.integer(0)), canonical(extents)),
          .fault = fault};
}

CheckedShape Elaborator::trusted_shape(const Ids& extents, const Fault& fault) {
  Ids sorted = canonical(extents);
  std::ranges::sort(sorted);
  if (!fault) valid_shapes_.insert(sorted);
  return sanitized(extents, fault);
}

CheckedShape Elaborator::checked_shape(std::uint32_t entry, const Ids& extents, Fault fault) {
  const Ids bounds = for_all_groups(extents);
  Ids sorted = canonical(bounds);
  std::ranges::sort(sorted);
  if (!valid_shapes_.contains(sorted)) {
    Id is_negative = Program::no;
    Id overflows = Program::no;
    Id count = builder_.integer(1);
    for (std::size_t axis = 0; axis < bounds.size(); ++axis) {
      const Id factor = builder_.apply(Op::max, {bounds[axis], builder_.integer(1)});
      if (!valid_shapes_.contains({bounds[axis]}))
        is_negative = builder_.either(is_negative, builder_.less(bounds[axis], builder_.integer(0)));
      if (axis > 0) overflows = builder_.either(overflows, builder_.apply(Op::product_overflows, {count, factor}));
      count = builder_.times(count, factor);
    }
    fault = require(entry, builder_.negation(builder_.either(is_negative, overflows)), fault, Reason::bad_shape,
                    builder_.select(is_negative, extents, bounds));
    if (!fault) valid_shapes_.insert(sorted);
  }
  CheckedShape shape = sanitized(bounds, fault);
  for (std::size_t axis = 0; axis < bounds.size(); ++axis) {
    if (bounds[axis] != extents[axis]) shape.extents[axis] = extents[axis];
  }
  return shape;
}

CheckedShape Elaborator::common_shape(std::uint32_t entry, References arrays, std::size_t rank) {
  const auto outer = [&](Reference array) { return shape_of((*this)[array], rank); };
  Fault fault;
  bool alike = true;
  for (const Reference array : arrays) fault = faults_.first(fault, (*this)[array].shape_fault);
  const bool is_map = listing_.node(entry).kind == Kind::zip_with;
  for (std::size_t k = 1; k < arrays.size(); ++k) {
    const Ids first = outer(arrays[0]);
    const Ids other = outer(arrays[k]);
    if (first == other) continue;
    alike = false;
    fault = require(entry, builder_.all_equal(first, other), fault,
                    is_map ? Reason::operands_differ : Reason::shapes_differ,
                    is_map ? join({builder_.integer(static_cast<std::int64_t>(k))}, first) : first, other);
  }
  // Keeping the first operand's extents, even where the check fails, lets the rows keep their offsets.
  if (!alike && is_map && program_.varies(fault.flag))
    return {.extents = outer(arrays[0]), .fault = fault, .agrees = builder_.negation(fault.flag)};
  return alike ? CheckedShape{.extents = outer(arrays[0]), .fault = fault} : sanitized(outer(arrays[0]), fault);
}

} // namespace espalier::detail::ir
