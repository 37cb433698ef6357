// The translation of sorting, searching, classifying and grouping.
#include "optimize/elaborate/elaborator.hpp"
#include "optimize/groups/group_members.hpp"

#include <algorithm>

namespace espalier::detail::ir {

Operation Elaborator::routine(std::uint32_t entry, Code code, const Ids& arrays, Id count) {
  return {.code = code, .guard = guard(entry), .destination = arrays, .target = {count}};
}

Elaborator::Results Elaborator::sort(std::uint32_t entry) {
  const Node& node = listing_.node(entry);
  const auto operands = listing_.operands(entry);
  const CheckedShape shape = common_shape(entry, operands, 1);
  Operation sort = routine(entry, Code::sort, ids(operands), shape.extents[0]);
  sort.marks.positions = node.outputs.size() > operands.size();
  sort.target.push_back(builder_.integer(node.axis));
  const Id whole = add(entry, sort);
  Results results;
  for (const Signature& output : node.outputs) {
    results.push_back({.id = builder_.array_result(whole, results.size(), output.type, shape.extents),
                       .fault = faults_.first(shape.fault, fault_of(operands)),
                       .shape_fault = shape.fault});
  }
  return results;
}

Translated Elaborator::nearest(std::uint32_t entry) {
  const Node& node = listing_.node(entry);
  const Translated& keys = (*this)[listing_.operands(entry)[0]];
  const Ids shape = shape_of(keys.id);
  Operation search = routine(entry, Code::nearest, {keys.id}, shape[0]);
  search.marks = {.from_right = node.from_right, .or_equal = node.op == Op::less_equal};
  return {.id = builder_.array_result(add(entry, search), 0, Type::i64, shape),
          .fault = keys.fault,
          .shape_fault = keys.shape_fault};
}

/// The low 32 bits of `position`, if that is read from a `nearest`. Nothing fuses with a routine, so it does the cast.
std::optional<Id> Elaborator::narrowed(Id position) {
  const Instruction& read = program_[position];
  if (read.code != Code::read || program_[read.operands[0]].code != Code::get) return std::nullopt;
  const Id source = program_[read.operands[0]].operands[0];
  if (program_[source].code != Code::nearest || program_.varies(source)) return std::nullopt;
  Operation search = operation_of(program_[source]);
  search.marks.narrow = true;
  return builder_.read(builder_.array_result(builder_.add(search), 0, Type::i32, search.target), {read.operands[2]},
                       read.operands[1]);
}

Elaborator::Results Elaborator::classify(std::uint32_t entry) {
  const Translated& keys = (*this)[listing_.operands(entry)[0]];
  const Ids shape = shape_of(keys.id);
  const Id whole = add(entry, routine(entry, Code::classify, {keys.id}, shape[0]));
  const Id count = builder_.add(
      {.code = Code::get, .type = Type::i64, .marks = {.non_negative = true}, .number = 2, .operands = {whole}});
  return {
      {.id = builder_.array_result(whole, 0, Type::u32, shape), .fault = keys.fault, .shape_fault = keys.shape_fault},
      {.id = builder_.array_result(whole, 1, Type::i64, {count}), .fault = keys.fault, .shape_fault = keys.fault}};
}

// A stable sort by the groups' numbers brings their members together. `fuse_groups` knows this form.
Elaborator::Results Elaborator::group(std::uint32_t entry) {
  const auto operands = listing_.operands(entry);
  const Translated& count = (*this)[operands[0]];
  const Id numbers = (*this)[operands[1]].id;
  const Ids vectors = ids(operands.subspan(2));
  const CheckedShape shape = common_shape(entry, operands.subspan(1), 1);
  const Ids one{builder_.integer(1)};

  Operation counting{.code = Code::scatter,
                     .marks = {.commutative = true, .groups = true},
                     .guard = guard(entry),
                     .indices = builder_.indices(shape.extents),
                     .elements = one};
  builder_.combine_by(counting, Op::add);
  counting.destination = {builder_.generate(builder_.indices({count.id}), builder_.integer(0), guard(entry))};
  counting.target = {builder_.cast(builder_.read(numbers, counting.indices), Type::i64)};
  const bool is_host = contexts_.is_host(scopes_[entry]);
  counting.keep = is_host ? Program::yes : builder_.all_inside(counting.target, {count.id});
  const Id sizes = builder_.array_result(add(entry, counting), 0, Type::i64, {count.id});

  const bool carries_values = vectors.size() == 1 && size_of(program_[vectors[0]].type) >= 4;
  Operation sort = routine(entry, Code::sort, join({numbers}, carries_values ? vectors : Ids{}), shape.extents[0]);
  sort.marks = {.positions = !carries_values, .groups = true};
  sort.target.push_back(builder_.minus(builder_.integer(64), builder_.apply(Op::leading_zeros, {count.id})));
  const Id sorted =
      builder_.array_result(add(entry, sort), 1, carries_values ? program_[vectors[0]].type : Type::i64, shape.extents);

  const Ids group = builder_.indices({count.id});
  const Ids member = builder_.indices({builder_.read(sizes, group)});
  Spaces spaces(builder_, guard(entry));
  const Id place = spaces.extend(spaces.over(group), member).position;
  // Inside a function, arrays that an element does not need may mean nothing.
  const auto read = [&](Id vector, Id position) {
    return builder_.read(vector, {position},
                         is_host || vector == sorted ? Program::yes : builder_.all_inside({position}, shape.extents));
  };
  Results results;
  for (const Id vector : vectors) {
    const Id element = carries_values ? read(sorted, place) : read(vector, read(sorted, place));
    results.push_back({.id = builder_.view(member, element),
                       .fault = faults_.first(shape.fault, fault_of(operands)),
                       .shape_fault = count.fault,
                       .outer = group,
                       .rows_fault = shape.fault});
  }
  return results;
}

/// A shape in which one extent is the size of a group is checked once, with the number of all elements in its place.
/// So the other extents stay the same for all groups, and that one stays as `fuse_groups` knows it.
Ids Elaborator::for_all_groups(const Ids& extents) {
  const auto counts_members = [&](Id extent) { return sizes_of_groups(program_, extent).has_value(); };
  if (extents.size() < 2 || std::ranges::count_if(extents, counts_members) != 1) return extents;
  Ids bounds = extents;
  Id& size = *std::ranges::find_if(bounds, counts_members);
  const Ids group{program_[size].operands[2]};
  size = Grouping(builder_, *sizes_of_groups(program_, size)).size();
  return std::ranges::any_of(bounds, [&](Id extent) { return program_.uses_any(extent, group); }) ? extents : bounds;
}

} // namespace espalier::detail::ir
