// Translates the nodes that work on keys: sorts, nearest smaller values, dictionary encoding and grouping.
#include "optimize/elaborate/elaborator.hpp"
#include "optimize/groups/group_members.hpp"

#include <algorithm>

namespace espalier::detail::ir {

Id Elaborator::add_call(std::uint32_t entry, decltype(LibraryCall::kind) kind, Id count) {
  const LibraryCall call{.guard = guard(entry), .kind = std::move(kind), .count = count};
  return builder_.add(needed_if(builder_, call, needed(entry)));
}

Elaborator::Results Elaborator::sort(std::uint32_t entry) {
  const Node& node = listing_.node(entry);
  const auto operands = listing_.operands(entry);
  const SortParts parts(listing_, entry);
  const CheckedShape shape = common_shape(entry, operands, 1);
  const Sort sort{.keys = (*this)[parts.keys].id,
                  .payload = ids(parts.payload),
                  .key_bits = builder_.integer(node.axis),
                  .gives_positions = node.outputs.size() > operands.size()};
  const Id whole = add_call(entry, sort, shape.extents[0]);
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
  const Translated& keys = (*this)[only_operand(listing_, entry)];
  const Ids shape = shape_of(keys.id);
  const Nearest search{.keys = keys.id, .from_right = node.from_right, .or_equal = node.op == Op::less_equal};
  return {.id = builder_.array_result(add_call(entry, search, shape[0]), 0, Type::i64, shape),
          .fault = keys.fault,
          .shape_fault = keys.shape_fault};
}

Elaborator::Results Elaborator::dictionary_encode(std::uint32_t entry) {
  const Translated& keys = (*this)[only_operand(listing_, entry)];
  const Ids shape = shape_of(keys.id);
  const Id whole = add_call(entry, DictionaryEncode{.keys = keys.id}, shape[0]);
  const Id count = builder_.count_result(whole, 2);
  return {
      {.id = builder_.array_result(whole, 0, Type::u32, shape), .fault = keys.fault, .shape_fault = keys.shape_fault},
      {.id = builder_.array_result(whole, 1, Type::i64, {count}), .fault = keys.fault, .shape_fault = keys.fault}};
}

// A stable sort by group number brings the members of each group together. `fuse_groups` recognizes this exact form.
Elaborator::Results Elaborator::group(std::uint32_t entry) {
  const GroupParts parts(listing_, entry);
  const Translated& count = (*this)[parts.count];
  const Id numbers = (*this)[parts.numbers].id;
  const Ids vectors = ids(parts.vectors);
  const CheckedShape shape = common_shape(entry, parts.per_element, 1);

  const Ids each = builder_.indices(shape.extents);
  const Combiner sum = builder_.combiner(Op::add, Type::i64);
  const Id zeros = builder_.generate(builder_.indices({count.id}), builder_.integer(0), guard(entry));
  const Ids target{builder_.cast(builder_.read(numbers, each), Type::i64)};
  const bool is_host = contexts_.is_host(scopes_[entry]);
  const Operation counting{
      .guard = guard(entry),
      .keep = is_host ? Program::yes : builder_.all_inside(target, {count.id}),
      .indices = each,
      .elements = {builder_.integer(1)},
      .kind = Scatter{.combiner = sum, .destination = {zeros}, .target = target, .counts_groups = true}};
  const Id sizes = builder_.array_result(add(entry, counting), 0, Type::i64, {count.id});

  const bool carries_values = vectors.size() == 1 && size_of(program_[vectors[0]].type) >= 4;
  const Sort sort{.keys = numbers,
                  .payload = carries_values ? vectors : Ids{},
                  .key_bits = builder_.minus(builder_.integer(64), builder_.apply(Op::leading_zeros, {count.id})),
                  .gives_positions = !carries_values,
                  .builds_groups = true};
  const Id sorted = builder_.array_result(add_call(entry, sort, shape.extents[0]), 1,
                                          carries_values ? program_[vectors[0]].type : Type::i64, shape.extents);

  const Ids group = builder_.indices({count.id});
  const Ids member = builder_.indices({builder_.read(sizes, group)});
  Spaces spaces(builder_, guard(entry));
  const Id place = spaces.extend(spaces.over(group), member).position;
  // Inside a function, the arrays that an element does not need may hold garbage, so reads need bounds checks.
  const auto read = [&](Id vector, Id position) {
    return builder_.read(vector, {position},
                         is_host || vector == sorted ? Program::yes : builder_.all_inside({position}, shape.extents));
  };
  Results results;
  for (const Id vector : vectors) {
    const Id element = carries_values ? read(sorted, place) : read(vector, read(sorted, place));
    results.push_back({.id = builder_.view(member, element),
                       .fault = faults_.first(shape.fault, fault_of(listing_.operands(entry))),
                       .shape_fault = count.fault,
                       .outer = group,
                       .rows_fault = shape.fault});
  }
  return results;
}

/// If one extent of a shape is the size of a group, gives the shape with the number of all elements in its place. That
/// shape is checked once for all groups. So the other extents stay the same for all groups, and the group's size keeps
/// the form that `fuse_groups` recognizes.
Ids Elaborator::for_all_groups(const Ids& extents) {
  const auto counts_members = [&](Id extent) { return sizes_of_groups(program_, extent).has_value(); };
  if (extents.size() < 2 || std::ranges::count_if(extents, counts_members) != 1) return extents;
  Ids bounds = extents;
  Id& size = *std::ranges::find_if(bounds, counts_members);
  const Ids group = program_[size].as<Read>().indices;
  size = Grouping(builder_, *sizes_of_groups(program_, size)).size();
  return std::ranges::any_of(bounds, [&](Id extent) { return program_.uses_any(extent, group); }) ? extents : bounds;
}

} // namespace espalier::detail::ir
