// Translates nested arrays. If all rows have the same shape, the array is a plain one with more axes. A ragged array is
// represented by one row, as a function of the outer indices. So rearranging rows moves no data until something lays
// them end to end.
#include "ir/rewrite.hpp"
#include "optimize/elaborate/elaborator.hpp"

#include <algorithm>
#include <stdexcept>

namespace espalier::detail::ir {
namespace {

constexpr int longest_extent = 200; // In instructions.

/// Subtracts from `budget` the number of instructions in `scalars`, with each `Call` inlined. It stops at 0.
void spend_on(const Program& program, const Ids& scalars, int& budget) {
  visit(program, scalars, [&](Id id) {
    const Instruction& instruction = program[id];
    if (budget <= 0 || !program.varies(id) || instruction.code == Code::index || instruction.code == Code::lambda ||
        is_array_work(instruction.code) || is_loop(instruction.code))
      return false;
    --budget;
    if (const auto call = instruction.match<Call>())
      spend_on(program, {program[call->lambda].as<Lambda>().body}, budget);
    return true;
  });
}

} // namespace

/// The element or row at the given leading indices, without any fault. Where `guard` is false, ragged extents are 0.
Translated Elaborator::part_of(const Translated& array, const Ids& indices, Id guard) {
  const auto same = std::min(array.outer.size(), indices.size());
  const bool is_renamed = !std::ranges::equal(std::span(array.outer).first(same), std::span(indices).first(same));
  if (!is_renamed && !array.outer.empty() && indices.size() <= array.outer.size())
    return {.id = array.id, .outer = {array.outer.begin() + std::ssize(indices), array.outer.end()}};

  const Ids inner = builder_.indices(shape_of(array.id));
  const Ids axes = join(array.outer, inner);
  Ids values = indices;
  for (const Id axis : std::span(axes).subspan(indices.size())) {
    const Ids before(axes.begin(), axes.begin() + std::ssize(values));
    const Id own = program_.extent_of(axis);
    const Id extent = value_at(builder_, own, before, values, guard);
    values.push_back(builder_.indices({extent == own ? own : builder_.select(guard, extent, builder_.integer(0))})[0]);
  }
  const Id element = array.outer.empty() ? builder_.read(array.id, values, guard)
                                         : value_at(builder_, builder_.read(array.id, inner), axes, values, guard);
  if (values.size() == indices.size()) return {.id = element};
  const auto first_inner = values.begin() + std::max(std::ssize(indices), std::ssize(array.outer));
  return {.id = builder_.view({first_inner, values.end()}, element),
          .outer = {values.begin() + std::ssize(indices), first_inner}};
}

/// The array that has `row`, which may also be a scalar, at each position of `indices`.
Translated Elaborator::stacked(std::uint32_t entry, const Ids& indices, const Translated& row, Generate options) {
  if (std::ranges::find_first_of(indices, row.outer) != indices.end())
    throw std::logic_error("espalier: internal error: two axes of a nested array share an index");
  const Ids inner = builder_.indices(shape_of(row.id));
  const auto is_ragged = [&](Id extent) { return program_.uses_any(extent, indices); };
  if (!row.outer.empty() || std::ranges::any_of(program_.extents(join(indices, inner)), is_ragged))
    return {.id = row.id, .outer = join(indices, row.outer)};
  const Id element = program_[row.id].rank == no_rank ? row.id : builder_.read(row.id, inner);
  options.packs_rows = options.packs_rows && inner.empty();
  return {.id = add(entry,
                    {.guard = guard(entry), .indices = join(indices, inner), .elements = {element}, .kind = options})};
}

Ids Elaborator::axes_of(const Translated& array, std::size_t count) {
  Ids axes = join(array.outer, builder_.indices(shape_of(array.id)));
  axes.resize(count);
  return axes;
}

Translated Elaborator::row(std::uint32_t entry) {
  const Bounds bounds = listing_.node(entry).bounds;
  const SubscriptParts parts(listing_, entry);
  const Translated& array = (*this)[parts.array];
  const Ids indices = ids(parts.indices);
  const Ids shape = shape_of(array, indices.size());
  const Id inside = bounds == Bounds::trusted ? Program::yes : builder_.all_inside(indices, shape);
  Fault own = fault_of(parts.indices);
  if (bounds == Bounds::checked)
    own = faults_.first(own, faults_.when(builder_.negation(inside), entry, Reason::outside, indices, shape));

  Translated part = part_of(array, indices, inside);
  part.fault = faults_.first(array.fault, own);
  part.shape_fault = faults_.first(array.shape_fault, array.rows_fault);
  if (!array.outer.empty()) part.shape_fault = faults_.first(part.shape_fault, own);
  return part;
}

// Each rearrangement that reads a nested array twice, as `concat` does, doubles the size of the expressions for the
// rows' extents. Storing the long ones lets a chain of such operations compile in linear time.
void Elaborator::store_long_extents(std::uint32_t entry, Translated& rows) {
  if (rows.outer.empty() || !has_guard(listing_.node(entry))) return;
  const Ids inner = builder_.indices(shape_of(rows.id));
  const Ids axes = join(rows.outer, inner);
  int budget = longest_extent;
  spend_on(program_, program_.extents(axes), budget);
  if (budget > 0) return;

  Spaces spaces(builder_, guard(entry));
  Space space = spaces.over({});
  Ids stored;
  for (const Id axis : axes) {
    const Ids before(axes.begin(), axes.begin() + std::ssize(stored));
    Id extent = program_.extent_of(axis);
    if (program_.uses_any(extent, before)) {
      const Id all = spaces.pack(space, value_at(builder_, extent, before, stored), {.storage = Storage::stored});
      extent = builder_.at_least(builder_.select(space.exists, spaces.unpack(space, all), builder_.integer(0)), 0);
    }
    stored.push_back(builder_.indices({extent})[0]);
    if (stored.size() < axes.size()) space = spaces.extend(space, {stored.back()}, needed(entry));
  }
  const Id element = value_at(builder_, builder_.read(rows.id, inner), axes, stored);
  const auto first_inner = stored.begin() + std::ssize(rows.outer);
  rows.id = builder_.view({first_inner, stored.end()}, element);
  rows.outer = {stored.begin(), first_inner};
}

Translated Elaborator::choose_rows(std::uint32_t entry, Id condition, Translated a, Translated b) {
  Ids indices;
  while (!a.outer.empty() || !b.outer.empty()) {
    const Ids index = builder_.indices(builder_.select(condition, shape_of(a, 1), shape_of(b, 1)));
    a = part_of(a, index, condition);
    b = part_of(b, index, builder_.negation(condition));
    indices.push_back(index[0]);
  }
  return stacked(entry, indices, {.id = choose(entry, condition, a.id, b.id, false)});
}

/// Numbers the positions of the first two levels of the operand. If the offsets check themselves as they are read, this
/// reads them all, and adds the outcome to `fault`.
Space Elaborator::space_of_rows(std::uint32_t entry, Fault& fault) {
  const Reference nested = only_operand(listing_, entry);
  const int outer = listing_.signature(nested).outer_rank();
  const Ids axes = axes_of((*this)[nested], to_bits(outer + listing_.signature(nested).inner().outer_rank()));
  Spaces spaces(builder_, guard(entry));
  const Space rows = spaces.extend(spaces.over({}), {axes.begin(), axes.begin() + outer});
  Space space = spaces.extend(rows, {axes.begin() + outer, axes.end()}, needed(entry));
  // Inside a function, equal offsets do not become one instruction by themselves, so the fields of a tuple share
  // theirs.
  if (const Translated& array = (*this)[nested];
      program_.varies(space.count) && axes.size() == array.outer.size() + to_bits(program_[array.id].rank)) {
    const Ids key = join(join({guard(entry), needed(entry)}, array.outer), shape_of(array.id));
    space = row_spaces_.try_emplace({outer, key}, space).first->second;
  }
  const Node& node = listing_.node(entry);
  const bool are_checked =
      program_[space.offsets].is<Generate>() && program_[space.offsets].as<Operation>().as<Generate>().checks_offsets;
  if (are_checked && node.kind != Kind::offsets && node.bounds == Bounds::checked) {
    const Ids each = builder_.indices(program_.shape(space.offsets));
    const Id never =
        builder_.any(each, builder_.less(builder_.read(space.offsets, each), builder_.integer(0)), guard(entry));
    fault = faults_.first(fault, faults_.when(never, entry, Reason::no_offsets, {}));
  }
  return space;
}

Translated Elaborator::concat(std::uint32_t entry) {
  const Reference operand = only_operand(listing_, entry);
  const Translated& nested = (*this)[operand];
  Fault shape_fault = faults_.first(nested.shape_fault, nested.rows_fault);
  Translated joined;
  if (nested.outer.empty()) {
    Ids shape = shape_of(nested.id);
    const auto rest = shape.end() - (listing_.node(entry).outputs[0].rank - 1);
    shape = join({builder_.product({shape.begin(), rest})}, {rest, shape.end()});
    joined.id = builder_.reshape(nested.id, shape);
  } else {
    const Space space = space_of_rows(entry, shape_fault);
    joined = stacked(entry, {space.index}, part_of(nested, space.values), {.packs_rows = true});
  }
  joined.fault = faults_.first(nested.fault, shape_fault);
  joined.shape_fault = shape_fault;
  return joined;
}

Translated Elaborator::offsets(std::uint32_t entry) {
  const Translated& nested = (*this)[only_operand(listing_, entry)];
  Fault fault = nested.fault;
  const Space space = space_of_rows(entry, fault);
  const bool is_abbreviated = listing_.node(entry).bounds == Bounds::lenient && space.length;
  return {.id = is_abbreviated ? *space.length : space.offsets, .fault = fault, .shape_fault = nested.shape_fault};
}

/// Translates `stack`, which fails unless every row has the shape of the first.
Translated Elaborator::stack(std::uint32_t entry) {
  const Signature signature = listing_.signature(only_operand(listing_, entry));
  Translated nested = (*this)[only_operand(listing_, entry)];
  nested.shape_fault = faults_.first(nested.shape_fault, std::exchange(nested.rows_fault, {}));
  const Ids axes = axes_of(nested, to_bits(signature.outer_rank() + signature.inner().outer_rank()));
  const Ids outer(axes.begin(), axes.begin() + signature.outer_rank());
  const Ids shape = program_.extents(outer);
  const Ids own = program_.extents(std::span(axes).subspan(outer.size()));
  if (std::ranges::none_of(own, [&](Id extent) { return program_.uses_any(extent, outer); })) return nested;

  const Id has_rows = builder_.none_empty(shape);
  const Ids zeros(own.size(), builder_.integer(0));
  const Ids first =
      builder_.select(has_rows, values_at(builder_, own, outer, Ids(outer.size(), zeros[0]), has_rows), zeros);
  const Ids indices = builder_.indices(shape);
  const Ids found = values_at(builder_, own, outer, indices);
  const Fault each = faults_.when(builder_.negation(builder_.all_equal(first, found)), entry, Reason::rows_differ,
                                  join({builder_.position(indices, shape)}, first), found);
  const Fault differs = first_in(entry, indices, each);
  const Id is_regular = builder_.negation(differs.flag);
  const Ids all = join(indices, builder_.indices(builder_.select(is_regular, first, zeros)));

  Translated result = stacked(entry, all, part_of(nested, all));
  if (signature.inner().nesting == 0) {
    Fault unused;
    const Space space = space_of_rows(entry, unused);
    const Id flat = stacked(entry, {space.index}, part_of(nested, space.values), {.packs_rows = true}).id;
    // If the rows already lie end to end, the result is a reshape of their vector.
    if (program_[flat].code != Code::generate && !program_.varies(flat))
      result.id = builder_.reshape(flat, program_.extents(all));
  }
  result.fault = faults_.first(nested.fault, differs);
  result.shape_fault = faults_.first(nested.shape_fault, differs);
  return result;
}

// Reading an offset checks the row that it ends, so a kernel that walks the rows needs no checking pass before it.
RowOffsets Elaborator::checked_offsets(std::uint32_t entry, Id size, Fault& fault) {
  const Id given = (*this)[SplitParts(listing_, entry).offsets].id;
  const Id zero = builder_.integer(0);
  const Id one = builder_.integer(1);
  const Id exists = builder_.less(zero, shape_of(given)[0]);
  const Fault missing = require(entry, exists, {}, Reason::no_offsets, {});
  const auto offset = [&](Id k) { return builder_.read(given, {k}, missing ? exists : Program::yes); };
  const auto clamped = [&](Id value, Id low, Id high) {
    return builder_.lesser(builder_.apply(Op::max, {value, low}), high);
  };

  RowOffsets layout{.rows = builder_.at_least(builder_.minus(shape_of(given)[0], one), 0),
                    .first = clamped(offset(zero), zero, size)};
  const Id last = clamped(offset(layout.rows), layout.first, size);
  layout.total = builder_.at_least(builder_.minus(last, layout.first), 0);

  const Ids each = builder_.indices({builder_.plus(layout.rows, one)});
  const Id row = builder_.at_least(builder_.minus(each[0], one), 0);
  const Id begin = offset(row);
  const Id end = offset(each[0]);
  const auto is_above = [&](Id a, Id b) {
    return builder_.less(builder_.cast(b, Type::u64), builder_.cast(a, Type::u64));
  };
  const Id is_wrong =
      builder_.both(builder_.either(is_above(begin, end), is_above(end, size)), builder_.less(zero, layout.rows));
  const Id shown_end = offset(builder_.lesser(builder_.plus(row, one), layout.rows));
  const Fault wrong = faults_.when(is_wrong, entry, Reason::bad_row, {row, begin, shown_end, size});
  Fault found;
  const Id value =
      raise_or_carry(entry, each, builder_.minus(clamped(end, layout.first, last), layout.first), wrong, found);
  layout.offsets = builder_.generate(each, value, guard(entry), {.storage = Storage::view, .checks_offsets = true});
  layout.is_certain = !found;
  fault = faults_.first(faults_.first(fault, missing), found);
  return layout;
}

RowOffsets Elaborator::trusted_offsets(std::uint32_t entry, Id size, Fault& shape_fault) {
  const Id zero = builder_.integer(0);
  RowOffsets layout{.offsets = (*this)[SplitParts(listing_, entry).offsets].id,
                    .first = zero,
                    .total = size,
                    .is_certain = !shape_fault};
  layout.rows = builder_.minus(shape_of(layout.offsets)[0], builder_.integer(1));
  if (shape_fault || program_.varies(layout.rows)) layout.rows = builder_.at_least(layout.rows, 0);
  if (listing_.node(entry).bounds == Bounds::lenient) {
    const Fault no_rows = require(entry, builder_.either(builder_.less(zero, layout.rows), builder_.equal(size, zero)),
                                  {}, Reason::no_rows, {size});
    layout.total = builder_.select(no_rows.flag, zero, size);
    shape_fault = faults_.first(shape_fault, no_rows);
  }
  return layout;
}

Elaborator::Results Elaborator::split(std::uint32_t entry) {
  const SplitParts parts(listing_, entry);
  const Id size = shape_of((*this)[parts.vectors.front()], 1)[0];
  Fault shape_fault = faults_.first((*this)[parts.offsets].shape_fault, (*this)[parts.vectors.front()].shape_fault);
  const RowOffsets layout = listing_.node(entry).bounds == Bounds::checked ? checked_offsets(entry, size, shape_fault)
                                                                           : trusted_offsets(entry, size, shape_fault);

  // Inside a function, the offsets that an element does not need may hold garbage.
  const bool is_certain = layout.is_certain && contexts_.is_host(scopes_[entry]);
  const Id row = builder_.indices({layout.rows})[0];
  const Id start = builder_.read(layout.offsets, {row});
  const Id end = builder_.read(layout.offsets, {builder_.plus(row, builder_.integer(1))});
  const Id length = is_certain ? row_length(builder_, layout.offsets, row, layout.total)
                               : builder_.at_least(builder_.lesser(builder_.minus(end, start), layout.total), 0);
  const Id k = builder_.indices({length})[0];
  const Id position = builder_.plus(
      is_certain ? flat_position(builder_, layout.offsets, row, k) : builder_.plus(start, k), layout.first);

  Results results;
  for (const Reference operand : parts.vectors) {
    const Translated& vector = (*this)[operand];
    const bool is_sound = is_certain && !vector.shape_fault;
    Translated& result = results.emplace_back(stacked(
        entry, {k},
        part_of(vector, {position}, is_sound ? Program::yes : builder_.all_inside({position}, shape_of(vector, 1))),
        {.storage = Storage::view}));
    result.outer.insert(result.outer.begin(), row);
    result.fault = faults_.first(faults_.first(shape_fault, vector.fault), (*this)[parts.offsets].fault);
    result.shape_fault = shape_fault;
    result.rows_fault = faults_.first((*this)[parts.offsets].fault, vector.rows_fault);
  }
  return results;
}

} // namespace espalier::detail::ir
