// Turns a library call on each row into one call on the vector of all rows.
#include "optimize/nesting/segmented.hpp"
#include "optimize/nesting/space.hpp"
#include "optimize/per_element/lane_loops.hpp"

namespace espalier::detail::ir {
namespace {

class SegmentedCall {
public:
  SegmentedCall(Builder builder, const LibraryCall& call, const Ids& batch)
      : builder_(builder), program_(builder.program()), call_(call), batch_(batch), spaces_(builder, call.guard),
        rows_(spaces_.over(batch)), own_(builder.indices({call.count})),
        space_(spaces_.extend(rows_, own_, call.needed)) {}

  Ids sort(Sort flat) {
    flat.keys = packed(flat.keys);
    for (Id& array : flat.payload) array = packed(array);
    if (program_.varies(flat.key_bits)) flat.key_bits = builder_.integer(width_of(program_[flat.keys].type));
    flat.rows = {.count = rows_.count, .offsets = space_.offsets};
    const Id whole = on_all_rows(flat);
    Ids results;
    const auto next = [&](Type type) { return spaces_.unpack(space_, vector_of(whole, results.size(), type)); };
    for (const Id array : join({flat.keys}, flat.payload))
      results.push_back(builder_.view(own_, next(program_[array].type)));
    if (flat.gives_positions) results.push_back(builder_.view(own_, builder_.minus(next(Type::i64), row_start())));
    return results;
  }

  // The search runs over the whole vector. If it finds a position outside the row, the row has no smaller value.
  Ids nearest(Nearest flat) {
    flat.keys = packed(flat.keys);
    const Id found = builder_.minus(spaces_.unpack(space_, vector_of(on_all_rows(flat), 0, Type::i64)), row_start());
    return {builder_.view(own_, builder_.lesser(builder_.at_least(found, -1), call_.count))};
  }

  // The number of the row becomes the high half of each key. The codes of a row are then a consecutive range of the
  // codes of the whole vector. A key that is too wide for the low half is encoded first.
  Ids encode(const DictionaryEncode& encoding) {
    Id keys = packed(encoding.keys);
    if (size_of(program_[keys].type) > 4) keys = vector_of(on_all_rows(DictionaryEncode{.keys = keys}), 0, Type::u32);
    const Id row =
        builder_.apply(Op::shift_left, {builder_.cast(space_.row, Type::u64), builder_.constant(Type::u64, 32)});
    const Id key = builder_.cast(builder_.cast(builder_.read(keys, {space_.index}), Type::u32), Type::u64);
    const Id whole = on_all_rows(
        DictionaryEncode{.keys = builder_.generate({space_.index}, builder_.either(row, key), call_.guard)});
    const Id codes = vector_of(whole, 0, Type::u32);

    const Id start = row_start();
    const Id has_keys = builder_.both(space_.exists, builder_.less(builder_.integer(0), call_.count));
    const Id base = builder_.read(codes, {start}, has_keys);
    const Id code = builder_.minus(spaces_.unpack(space_, codes), base);
    const Id count = builder_.select(space_.exists,
                                     largest_in_row(builder_.plus(builder_.cast(code, Type::i64), builder_.integer(1))),
                                     builder_.integer(0));
    const Ids each = builder_.indices({count});
    const Id firsts = builder_.array_result(whole, 1, Type::i64, {builder_.scalar_result(whole, 2, Type::i64)});
    const Id first = builder_.read(firsts, {builder_.plus(builder_.cast(base, Type::i64), each[0])});
    return {builder_.view(own_, code), builder_.view(each, builder_.minus(first, start)), count};
  }

private:
  Id packed(Id array) { return spaces_.pack(space_, inlined_read(builder_, array, own_)); }
  Id row_start() { return value_at(builder_, space_.position, own_, {builder_.integer(0)}); }
  Id vector_of(Id whole, std::size_t number, Type type) {
    return builder_.array_result(whole, number, type, {space_.count});
  }
  Id on_all_rows(decltype(LibraryCall::kind) kind) {
    return builder_.add(LibraryCall{.guard = call_.guard, .kind = std::move(kind), .count = space_.count});
  }

  Id largest_in_row(Id value) {
    const Operation fold{.guard = call_.guard,
                         .needed = call_.needed,
                         .indices = own_,
                         .elements = {value},
                         .kind =
                             Fold{.init = {builder_.integer(0)}, .combiner = builder_.combiner(Op::max, Type::i64)}};
    return segmented_results(builder_, fold, batch_, {})[0];
  }

  Builder builder_;
  Program& program_;
  const LibraryCall& call_;
  const Ids& batch_;
  Spaces spaces_;
  Space rows_;
  Ids own_; ///< The index within one row.
  Space space_;
};

} // namespace

Ids segmented_results(Builder builder, const LibraryCall& call, const Ids& batch) {
  SegmentedCall segmented(builder, call, batch);
  if (call.code() == Code::sort) return segmented.sort(call.as<Sort>());
  return call.code() == Code::nearest ? segmented.nearest(call.as<Nearest>())
                                      : segmented.encode(call.as<DictionaryEncode>());
}

} // namespace espalier::detail::ir
