#include "optimize/nesting/segmented.hpp"

#include "ir/rewrite.hpp"
#include "optimize/nesting/sequential.hpp"
#include "optimize/nesting/space.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

class Segmenter {
public:
  Segmenter(Builder builder, const Operation& operation, const Ids& batch)
      : builder_(builder), program_(builder.program()), operation_(operation), batch_(batch),
        spaces_(builder, operation.guard), rows_(spaces_.over(batch)) {
    if (operation.outer_axes != 0) rows_ = spaces_.extend(rows_, operation.outer_indices(), operation.needed);
  }

  Ids generate() {
    const Space space = extended(operation_.indices);
    const Id vector = spaces_.pack(space, operation_.elements[0], {.stored = operation_.marks.stored, .lifted = true});
    return {builder_.view(operation_.indices, spaces_.unpack(space, vector))};
  }

  Ids fold(bool gives_scalars) {
    const Space space = spaces_.extend(rows_, operation_.inner_indices(), operation_.needed, EvenRows::search);
    Operation flat = over(space);
    flat.indices = {rows_.index, space.index};
    flat.outer_axes = 1;
    flat.init = values_at(builder_, operation_.init, rows_.indices, rows_.values);
    flat.combined = values_at(builder_, operation_.combined, rows_.indices, rows_.values);
    flat.bounds = {builder_.read(space.offsets, {rows_.index}),
                   builder_.read(space.offsets, {builder_.plus(rows_.index, builder_.integer(1))})};
    Ids results = results_of(flat, rows_.count);
    for (Id& result : results) {
      result = spaces_.unpack(rows_, result);
      if (!gives_scalars) result = builder_.view(operation_.outer_indices(), result);
    }
    return results;
  }

  // An exclusive scan takes its initial value into the first element, and gives it there instead of what came before.
  Ids scan() {
    const Id k = operation_.inner_indices()[0];
    const Space space = extended({k});
    const Id last = builder_.minus(program_[k].operands[0], builder_.integer(1));
    const Id is_first = builder_.equal(k, operation_.marks.from_right ? last : builder_.integer(0));
    Ids elements = operation_.elements;
    if (!operation_.init.empty()) {
      Rewriter apply =
          substitution(builder_, join(operation_.left, operation_.right), join(operation_.init, elements), is_first);
      elements = builder_.select(is_first, apply(operation_.combined), elements);
    }
    Operation flat = over(space);
    flat.elements = values_at(builder_, elements, space.indices, space.values);
    restart_at_rows(flat, space, is_first);
    Ids results = results_of(flat, space.count);
    results.pop_back();
    for (std::size_t field = 0; field < results.size(); ++field) {
      const Id scanned = spaces_.unpack(space, results[field]);
      results[field] =
          builder_.view(operation_.indices,
                        operation_.init.empty() ? scanned : builder_.select(is_first, operation_.init[field], scanned));
    }
    return results;
  }

  Id filtered(const Operation& lifted, Id count) {
    const Ids kept = builder_.indices({builder_.select(operation_.needed, count, builder_.integer(0))});
    const Space space = spaces_.extend(rows_, kept);
    const Ids all = builder_.indices({count});
    const Id element = spaces_.unpack(space, results_of(lifted, space.count)[0]);
    return builder_.view(all, value_at(builder_, element, kept, all, operation_.needed));
  }

  Ids filter(Id count) {
    const Space space = extended(operation_.indices);
    Operation flat = over(space);
    flat.keep = builder_.both(flat.keep, spaces_.flat(space, operation_.needed));
    return {filtered(flat, count)};
  }

  Ids scatter() {
    const Ids own = builder_.indices(program_.shape(operation_.destination[0]));
    const Space cells = extended(own);
    const Space updates = extended(operation_.indices);
    Operation flat = over(updates);
    flat.keep = builder_.both(flat.keep, spaces_.flat(updates, cells.exists));
    flat.target = {spaces_.flat(updates, value_at(builder_, cells.position, own, operation_.target))};
    flat.combined = values_at(builder_, operation_.combined, updates.indices, updates.values);
    flat.destination = packed(cells, own);
    Ids results = results_of(flat, cells.count);
    for (Id& result : results) result = builder_.view(own, spaces_.unpack(cells, result));
    return results;
  }

  Ids sort() {
    const Ids own = builder_.indices({operation_.target[0]});
    const Space space = extended(own);
    Operation flat = routine(packed(space, own), space);
    const Id bits = operation_.target[1];
    flat.target.push_back(program_.varies(bits) ? builder_.integer(width_of(program_[flat.destination[0]].type))
                                                : bits);
    flat.bounds = {rows_.count, space.offsets};
    const Id whole = builder_.add(flat);
    Ids results;
    const auto next = [&](Type type) {
      return spaces_.unpack(space, builder_.array_result(whole, results.size(), type, {space.count}));
    };
    for (const Id array : flat.destination) results.push_back(builder_.view(own, next(program_[array].type)));
    if (flat.marks.positions)
      results.push_back(builder_.view(own, builder_.minus(next(Type::i64), start_of(space, own))));
    return results;
  }

  // What the whole vector's search finds outside a row is nothing to that row.
  Ids nearest() {
    const Ids own = builder_.indices({operation_.target[0]});
    const Space space = extended(own);
    const Id all = builder_.array_result(builder_.add(routine(packed(space, own), space)), 0, Type::i64, {space.count});
    const Id found = builder_.minus(spaces_.unpack(space, all), start_of(space, own));
    return {builder_.view(own, builder_.lesser(builder_.at_least(found, -1), operation_.target[0]))};
  }

  // With its row as part of each key, a row's numbers are a run of those of the whole vector.
  Ids classify() {
    const Ids own = builder_.indices({operation_.target[0]});
    const Space space = extended(own);
    const auto numbers_of = [&](Id whole) { return builder_.array_result(whole, 0, Type::u32, {space.count}); };
    Id keys = packed(space, own)[0];
    if (size_of(program_[keys].type) > 4) keys = numbers_of(builder_.add(routine({keys}, space)));
    const Id row =
        builder_.apply(Op::shift_left, {builder_.cast(space.row, Type::u64), builder_.constant(Type::u64, 32)});
    const Id key = builder_.cast(builder_.cast(builder_.read(keys, {space.index}), Type::u32), Type::u64);
    const Id whole =
        builder_.add(routine({builder_.generate({space.index}, builder_.either(row, key), operation_.guard)}, space));

    const Id start = start_of(space, own);
    const Id has_keys = builder_.both(space.exists, builder_.less(builder_.integer(0), operation_.target[0]));
    const Id base = builder_.read(numbers_of(whole), {start}, has_keys);
    const Id number = builder_.minus(spaces_.unpack(space, numbers_of(whole)), base);
    const Id count = builder_.select(space.exists,
                                     largest(own, builder_.plus(builder_.cast(number, Type::i64), builder_.integer(1))),
                                     builder_.integer(0));
    const Ids each = builder_.indices({count});
    const Id firsts = builder_.array_result(whole, 1, Type::i64, {builder_.scalar_result(whole, 2, Type::i64)});
    const Id first = builder_.read(firsts, {builder_.plus(builder_.cast(base, Type::i64), each[0])});
    return {builder_.view(own, number), builder_.view(each, builder_.minus(first, start)), count};
  }

private:
  Space extended(const Ids& own) { return spaces_.extend(rows_, own, operation_.needed); }
  Id start_of(const Space& space, const Ids& own) {
    return value_at(builder_, space.position, own, {builder_.integer(0)});
  }

  /// The operation at each position of `space`, still without what depends on its rows.
  Operation over(const Space& space) {
    Operation flat{.code = operation_.code,
                   .marks = operation_.marks,
                   .guard = operation_.guard,
                   .keep = spaces_.flat(space, operation_.keep),
                   .indices = {space.index},
                   .elements = values_at(builder_, operation_.elements, space.indices, space.values),
                   .left = operation_.left,
                   .right = operation_.right};
    flat.marks.lifted = true;
    return flat;
  }

  Operation routine(const Ids& arrays, const Space& space) {
    return {.code = operation_.code,
            .marks = operation_.marks,
            .guard = operation_.guard,
            .destination = arrays,
            .target = {space.count}};
  }

  Ids packed(const Space& space, const Ids& own) {
    Ids vectors;
    for (const Id array : operation_.destination)
      vectors.push_back(spaces_.pack(space, inlined_read(builder_, array, own)));
    return vectors;
  }

  Ids results_of(const Operation& flat, Id extent) {
    const Id whole = builder_.add(flat);
    Ids results;
    for (const Id element : flat.elements)
      results.push_back(builder_.array_result(whole, results.size(), program_[element].type, {extent}));
    return results;
  }

  /// Adds a field to a scan, which says that a row has begun, or for an operator that depends on the row, which.
  void restart_at_rows(Operation& flat, const Space& space, Id is_first) {
    const bool by_row =
        std::ranges::any_of(operation_.combined, [&](Id id) { return program_.uses_any(id, rows_.indices); });
    Id mark = by_row ? space.row : spaces_.flat(space, is_first);
    // Only a walk from the left follows the rows without searching.
    if (flat.marks.from_right)
      mark = builder_.read(builder_.generate(flat.indices, mark, flat.guard, {.stored = true}), flat.indices);
    const Id earlier = builder_.variables({mark})[0];
    const Id later = builder_.variables({mark})[0];
    const Id continues = by_row ? builder_.equal(earlier, later) : builder_.negation(later);
    const Ids values = values_at(builder_, rows_.values, {rows_.index}, {by_row ? later : rows_.index}, continues);
    const Ids operands = join(flat.left, flat.right);
    Rewriter guarded =
        substitution(builder_, join(operands, by_row ? rows_.indices : Ids{}), join(operands, values), continues);
    flat.combined = builder_.select(continues, guarded(operation_.combined), flat.right);
    flat.combined.push_back(by_row ? later : builder_.either(earlier, later));
    flat.left.push_back(earlier);
    flat.right.push_back(later);
    flat.elements.push_back(mark);
    flat.marks.commutative = false;
    if (operation_.init.empty()) return;
    for (const Id element : flat.elements) flat.init.push_back(builder_.constant(program_[element].type, 0));
    if (by_row) flat.init.back() = builder_.integer(-1);
  }

  Id largest(const Ids& own, Id value) {
    Operation fold{.code = Code::fold,
                   .marks = {.commutative = true},
                   .guard = operation_.guard,
                   .needed = operation_.needed,
                   .indices = own,
                   .elements = {value},
                   .init = {builder_.integer(0)}};
    builder_.combine_by(fold, Op::max);
    return Segmenter(builder_, fold, batch_).fold(/*gives_scalars=*/true)[0];
  }

  Builder builder_;
  Program& program_;
  const Operation& operation_;
  const Ids& batch_;
  Spaces spaces_;
  Space rows_; ///< The batch, and the axes that a fold keeps or that a scan does not run along.
};

} // namespace

Ids segmented_results(Builder builder, const Operation& operation, const Ids& batch, const Instruction& get) {
  Segmenter segmenter(builder, operation, batch);
  switch (operation.code) {
  case Code::generate: return segmenter.generate();
  case Code::fold: return segmenter.fold(get.rank == no_rank);
  case Code::scan: return segmenter.scan();
  case Code::filter: return segmenter.filter(get.operands[1]);
  case Code::scatter: return segmenter.scatter();
  case Code::sort: return segmenter.sort();
  case Code::nearest: return segmenter.nearest();
  default: return segmenter.classify();
  }
}

Id filtered_row(Builder builder, const Operation& lifted, const Ids& batch, Id count) {
  return Segmenter(builder, lifted, batch).filtered(lifted, count);
}

} // namespace espalier::detail::ir
