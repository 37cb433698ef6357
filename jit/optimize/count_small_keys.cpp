// Sorts keys of a few bits by counting them. The sorted vector is then never stored, unless its readers need that.
//
//   sort(keys)   becomes   offsets = scan(histogram(keys));  generate p: the row of p in offsets
#include "ir/rewrite.hpp"
#include "ir/rows.hpp"
#include "optimize/passes.hpp"

#include <climits>

namespace espalier::detail::ir {
namespace {

/// Keys that are wider than a byte are counted only if there are far more of them than bins.
constexpr Bits widest_counted_key = 16;
constexpr std::int64_t fewest_keys_per_wide_bin = 4;

Id by_counting(Builder builder, const LibraryCall& call, Bits bits) {
  const Id keys = call.as<Sort>().keys;
  const Id zero = builder.integer(0);
  const Id values = builder.integer(std::int64_t{1} << bits);
  const Ids each = builder.indices({call.count});
  // One more entry makes room for the total.
  const Ids bins = builder.indices({builder.plus(values, builder.integer(1))});
  const Ids shape = builder.program().extents(bins);
  const Combiner sum = builder.combiner(Op::add, Type::i64);
  const Id key =
      builder.both(builder.cast(builder.read(keys, each), Type::i64), builder.minus(values, builder.integer(1)));
  const Operation histogram{
      .guard = call.guard,
      .indices = each,
      .elements = {builder.integer(1)},
      .kind = Scatter{.combiner = sum, .destination = {builder.generate(bins, zero, call.guard)}, .target = {key}}};
  const Operation offsets{
      .guard = call.guard,
      .indices = bins,
      .elements = {builder.read(builder.array_result(builder.add(histogram), 0, Type::i64, shape), bins)},
      .kind = Scan{.init = {zero}, .combiner = sum}};
  const Id row = row_at(builder, builder.array_result(builder.add(offsets), 0, Type::i64, shape), values, each[0]);
  return builder.generate(each, builder.cast(row, builder[keys].type), call.guard);
}

Id by_counting_if_many(Builder builder, const LibraryCall& call, Bits bits) {
  const Id are_few = builder.less(call.count, builder.integer(fewest_keys_per_wide_bin << bits));
  LibraryCall few = call;
  LibraryCall many = call;
  few.guard = builder.both(call.guard, are_few);
  many.guard = builder.both(call.guard, builder.negation(are_few));
  const Id sorted = builder.array_result(builder.add(few), 0, builder[call.as<Sort>().keys].type, {call.count});
  return builder.select_array(are_few, sorted, by_counting(builder, many, bits), {call.count});
}

} // namespace

void count_small_keys(Program& program) {
  Builder builder(program);
  rewrite_work(program, [&](Id, Instruction instruction) {
    const Id id = builder.add(std::move(instruction));
    const std::optional<Id> source = program.source_of(id, Code::sort);
    if (!source || program.varies(id)) return id;
    const auto call = program[*source].as<LibraryCall>();
    const Sort& sort = call.as<Sort>();
    const Bits bits = program.constant_value(sort.key_bits).value_or(64);
    if (bits > widest_counted_key || !sort.payload.empty() || sort.gives_positions || sort.rows) return id;
    return (bits <= CHAR_BIT ? by_counting : by_counting_if_many)(builder, call, bits);
  });
}

} // namespace espalier::detail::ir
