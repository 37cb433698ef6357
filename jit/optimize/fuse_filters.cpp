// Fuses a filter with its consumers, by running them over the space before the filter, under its mask.
//
//   sum(map(filter(v, mask), f))   becomes   a fold of f(v[i]) over the i for which mask[i] holds
//
// A map of a filter becomes a filter of a map.
#include "ir/rewrite.hpp"
#include "optimize/passes.hpp"

#include <algorithm>
#include <unordered_set>

namespace espalier::detail::ir {
namespace {

/// Each joined filter adds a mask, and fusion has to store the masks that do not fit in one kernel.
constexpr int most_joined_filters = 32;

/// How many filters have been joined to make `keep`.
int filters_in(const Program& program, Id keep) {
  int count = 1;
  visit(program, {keep}, [&](Id id) {
    const bool joins = program[id].is(Op::bit_and);
    count += joins ? 1 : 0;
    return joins;
  });
  return count;
}

/// If `id` reads a filter's result at `index`, and `index` runs over all of that result, gives the filter.
std::optional<Operation> filter_read_by(const Program& program, Id id, Id index) {
  const auto read = program[id].match<Read>();
  if (!read || read->indices != Ids{index}) return std::nullopt;
  const std::optional<Id> filter = program.source_of(read->array, Code::filter);
  if (!filter || program.shape(read->array)[0] != program.extent_of(index) || program.uses(read->array, index))
    return std::nullopt;
  return program[*filter].as<Operation>();
}

/// Restates `filter` over other indices.
Operation over(Builder builder, const Operation& filter, const Ids& indices) {
  Operation renamed = substitution(builder, filter.indices, indices).body_of(filter);
  renamed.indices = indices;
  return renamed;
}

/// Restates `consumer` over the space before the filter, if it uses its index only to read that filter's results.
std::optional<Operation> before_filter(Builder builder, const Operation& consumer, bool is_nested) {
  Operation source; // Until a read of the filter is found, `source.keep` is true and guards nothing.
  const Program& program = builder.program();
  const Id index = consumer.indices[0];
  const auto before = [&](Id id) {
    const std::optional<Operation> filter = filter_read_by(program, id, index);
    // The function around a nested consumer may run over the same filter and take its index, so this needs a new one.
    if (filter && source.indices.empty())
      source = is_nested ? over(builder, *filter, builder.indices(program.extents(filter->indices))) : *filter;
    if (filter && program.extents(filter->indices) == program.extents(source.indices)) {
      const Operation same = filter->indices == source.indices ? *filter : over(builder, *filter, source.indices);
      if (same.keep == source.keep) return Verdict::replace(same.elements[0]);
    }
    return program.uses_any(id, consumer.indices) && id != index ? Verdict{} : Verdict::replace(id);
  };
  Operation moved = Rewriter(program, before, [&](Id, Instruction instruction) {
                      return add_guarded(builder, std::move(instruction), source.keep);
                    }).body_of(consumer);
  if (source.indices.empty() ||
      std::ranges::any_of(body_of(moved), [&](Id id) { return program.uses_any(id, consumer.indices); }))
    return std::nullopt;
  if (!is_nested && moved.keep != Program::yes && filters_in(program, source.keep) >= most_joined_filters)
    return std::nullopt;
  moved.indices = source.indices;
  moved.keep = builder.both(source.keep, moved.keep);
  return moved;
}

Id fuse_with_filter(Builder builder, Instruction instruction, bool is_nested) {
  const Operation consumer = instruction.as<Operation>();
  const bool follows_filter =
      consumer.indices.size() == 1 && builder[builder.program().extent_of(consumer.indices[0])].is<Result>();
  std::optional<Operation> moved =
      follows_filter && !consumer.is_stored() ? before_filter(builder, consumer, is_nested) : std::nullopt;
  if (!moved) return builder.add(std::move(instruction));
  // The new elements are an array of their own, so that fusion can share them and a chain stays linear.
  const auto as_array = [&](Id value) {
    return builder.read(builder.generate(moved->indices, value, moved->guard), moved->indices);
  };
  if (consumer.code() != Code::generate) return builder.add(*moved);
  moved->kind = Filter{};
  moved->elements = {as_array(moved->elements[0])};
  return builder.array_result(builder.add(*moved), 0, builder[moved->elements[0]].type,
                              builder.program().extents(consumer.indices));
}

/// The lengths of the filtered vectors that still have to be stored, because something uses them.
std::unordered_set<Id> lengths_in_memory(const Program& program, const Ids& roots) {
  std::unordered_set<Id> lengths;
  visit(program, roots, [&](Id id) {
    for (const Id operand : program[id].operands) {
      if (program.source_of(operand, Code::filter)) lengths.insert(program.shape(operand)[0]);
    }
    return program.needs_work(id);
  });
  return lengths;
}

} // namespace

// If a filter has to be stored anyway, its consumers stay after it, where they have fewer elements. A trial rewrite
// shows which filters those are.
void fuse_filters(Program& program, bool only_nested) {
  Builder builder(program);
  std::unordered_set<Id> lengths; // The lengths of the filters that have consumers.
  std::unordered_set<Id> stored;
  const auto length_of = [&](Id consumer) {
    const Ids extents = program.extents(program[consumer].as<Operation>().indices);
    return extents.empty() ? Program::no : extents[0];
  };
  const auto after = [&](Id old, Instruction instruction) {
    const bool is_nested = program.varies(old);
    if (!is_operation(instruction.code) || instruction.code == Code::scan ||
        (!is_nested && (only_nested || stored.contains(length_of(old)))))
      return builder.add(std::move(instruction));
    if (program[length_of(old)].code == Code::result) lengths.insert(length_of(old));
    return fuse_with_filter(builder, std::move(instruction), is_nested);
  };
  Rewriter trial(program, only_work(program), after);
  const std::unordered_set<Id> in_memory = lengths_in_memory(program, trial(program.roots()));
  std::ranges::copy_if(lengths, std::inserter(stored, stored.end()),
                       [&](Id length) { return in_memory.contains(trial(length)); });
  rewrite_roots(program, stored.empty() ? std::move(trial) : Rewriter(program, only_work(program), after));
}

} // namespace espalier::detail::ir
