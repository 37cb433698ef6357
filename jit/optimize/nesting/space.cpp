#include "optimize/nesting/space.hpp"

#include "ir/polynomial.hpp"
#include "ir/rewrite.hpp"
#include "ir/rows.hpp"
#include "kernel_interface.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

bool works_for_each(const Program& program, Id scalar, const Ids& indices) {
  bool works = false;
  visit(program, {scalar}, [&](Id id) {
    if (works || !program.needs_work(id) || !program.uses_any(id, indices)) return false;
    const Instruction& instruction = program[id];
    works = instruction.code == Code::host_loop || instruction.code == Code::lambda ||
            (is_array_work(instruction.code) && !is_view(instruction) && !is_in_place(instruction));
    return true;
  });
  return works;
}

} // namespace

Id value_at(Builder& builder, Id scalar, const Ids& indices, const Ids& values, Id guard) {
  const Program& program = builder.program();
  Ids used;
  Ids given;
  for (std::size_t k = 0; k < indices.size(); ++k) {
    if (!program.uses(scalar, indices[k])) continue;
    used.push_back(indices[k]);
    given.push_back(values[k]);
  }
  if (used == given) return scalar;
  if (!works_for_each(program, scalar, used)) return substitution(builder, used, given, guard)(scalar);
  const Type type = program[scalar].type;
  const Id function = builder.add(type, Lambda{.body = scalar, .indices = used});
  return builder.add(type, Call{.lambda = function, .guard = guard, .arguments = given});
}

Ids values_at(Builder& builder, Ids scalars, const Ids& indices, const Ids& values, Id guard) {
  for (Id& scalar : scalars) scalar = value_at(builder, scalar, indices, values, guard);
  return scalars;
}

Space Spaces::over(const Ids& indices) {
  Space space;
  space.count = builder_.integer(1);
  space.position = space.index = builder_.integer(0);
  for (const Id index : indices) space = extend(space, {index});
  return space;
}

std::optional<Id> Spaces::stored_offsets(const Space& outer, Id length) const {
  const Program& program = builder_.program();
  const auto row = program[length].match<RowLength>();
  const auto start = row ? program[row->start].match<Read>() : std::nullopt;
  if (!start || start->guard != Program::yes || start->indices != Ids{outer.index}) return std::nullopt;
  return is_last_index(program, outer.count, program.shape(start->array)[0]) ? std::optional(start->array)
                                                                             : std::nullopt;
}

// A canonical index belongs to no region, so all callers with equal lengths get the same instruction for the offsets.
Id Spaces::rows_and_end(const Space& outer, bool is_canonical) {
  const Id extent = builder_.plus(outer.count, builder_.integer(1));
  return is_canonical ? builder_.add(Type::i64, Index{.extent = extent}) : builder_.indices({extent})[0];
}

// The sum saturates, so that an overflow becomes an error in the kernel that would have too many positions.
Id Spaces::offsets_from(const Space& outer, Id length) {
  const Program& program = builder_.program();
  const Id row = rows_and_end(outer, program.varies_only_with(length, Ids{outer.index}));
  const Id most = builder_.integer(too_many_positions);
  const Id zero = builder_.integer(0);
  const Id is_row = builder_.less(row, outer.count);
  const Id own = builder_.lesser(value_at(builder_, length, {outer.index}, {row}, is_row), most);
  const Id left = builder_.add(Type::i64, Variable{.number = 1});
  const Id right = builder_.add(Type::i64, Variable{.number = 2});
  const Combiner sum{.left = {left},
                     .right = {right},
                     .combined = {builder_.lesser(builder_.plus(left, right), most)},
                     .is_commutative = true};
  const Operation sums{.guard = guard_,
                       .indices = {row},
                       .elements = {builder_.select(is_row, own, zero)},
                       .kind = Scan{.init = {zero}, .combiner = sum, .gives_offsets = true}};
  return builder_.array_result(builder_.add(sums), 0, Type::i64, program.extents(sums.indices));
}

Space Spaces::extend(const Space& outer, const Ids& own, Id needed, RegularRows regular) {
  const Program& program = builder_.program();
  const Ids extents = program.extents(own);
  const Id size = builder_.product(extents);
  const Id within = builder_.position(own, extents);
  Space space{.indices = join(outer.indices, own), .exists = outer.exists, .values = {}, .length = std::nullopt};

  if (!program.uses_any(size, outer.indices) && (own.empty() || !program.varies(needed))) {
    const Id row = rows_and_end(outer, !program.varies(outer.count) && !program.varies(size));
    space.length = size;
    space.offsets = builder_.generate({row}, builder_.times(row, size), guard_, {.storage = Storage::view});
    space.count = outer.indices.empty()
                      ? size
                      : builder_.select(builder_.apply(Op::product_overflows, {outer.count, size}),
                                        builder_.integer(too_many_positions), builder_.times(outer.count, size));
  } else if (const std::optional<Id> stored = stored_offsets(outer, flat(outer, size))) {
    space.offsets = *stored;
    space.count = program[flat(outer, size)].as<RowLength>().total;
  } else {
    space.exists = builder_.both(outer.exists, needed);
    space.offsets = offsets_from(outer, flat(outer, builder_.select(needed, size, builder_.integer(0))));
    space.count = builder_.at_least(builder_.read(space.offsets, {outer.count}), 0);
  }

  space.index = builder_.indices({space.count})[0];
  Id rest = space.index;
  if (outer.indices.empty() && regular == RegularRows::divide) {
    space.position = within;
    space.row = outer.position;
  } else if (space.length && regular == RegularRows::divide) {
    const Ids both = builder_.unravel(space.index, {outer.count, size});
    space.position = builder_.plus(builder_.times(outer.position, size), within);
    space.row = both[0];
    rest = both[1];
  } else {
    space.position =
        builder_.add(Type::i64, FlatPosition{.start = builder_.read(space.offsets, {outer.position}, outer.exists),
                                             .within = within});
    space.row = row_at(builder_, space.offsets, outer.count, space.index);
    rest = builder_.minus(space.index, builder_.read(space.offsets, {space.row}));
  }
  space.values = values_at(builder_, outer.values, {outer.index}, {space.row});
  space.values = join(space.values, builder_.unravel(rest, values_at(builder_, extents, outer.indices, space.values)));
  return space;
}

Id Spaces::pack(const Space& space, Id scalar, Generate options) {
  return builder_.generate({space.index}, flat(space, scalar), guard_, options);
}

} // namespace espalier::detail::ir
