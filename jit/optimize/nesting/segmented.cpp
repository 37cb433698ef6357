#include "optimize/nesting/segmented.hpp"

#include "ir/rewrite.hpp"
#include "optimize/nesting/space.hpp"
#include "optimize/per_element/lane_loops.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

class Segmenter {
public:
  Segmenter(Builder builder, const Operation& operation, const Ids& batch)
      : builder_(builder), program_(builder.program()), operation_(operation), spaces_(builder, operation.guard),
        rows_(spaces_.over(batch)) {
    if (operation.outer_axes() != 0) rows_ = spaces_.extend(rows_, operation.outer_indices(), operation.needed);
  }

  Ids generate() {
    const Space space = extended(operation_.indices);
    const Id vector = builder_.add(Operation{.guard = operation_.guard,
                                             .indices = {space.index},
                                             .elements = {spaces_.flat(space, operation_.elements[0])},
                                             .kind = Generate{.storage = operation_.as<Generate>().storage},
                                             .is_lifted = true});
    return {builder_.view(operation_.indices, spaces_.unpack(space, vector))};
  }

  Ids fold(bool gives_scalars) {
    const Space space = spaces_.extend(rows_, operation_.inner_indices(), operation_.needed, RegularRows::search);
    Operation flat = over(space);
    flat.indices = {rows_.index, space.index};
    Fold& fold = flat.as<Fold>();
    fold.outer_axes = 1;
    fold.init = values_at(builder_, fold.init, rows_.indices, rows_.values);
    fold.combiner.combined = values_at(builder_, fold.combiner.combined, rows_.indices, rows_.values);
    fold.row = {.begin = builder_.read(space.offsets, {rows_.index}),
                .end = builder_.read(space.offsets, {builder_.plus(rows_.index, builder_.integer(1))})};
    Ids results = results_of(flat, rows_.count);
    for (Id& result : results) {
      result = spaces_.unpack(rows_, result);
      if (!gives_scalars) result = builder_.view(operation_.outer_indices(), result);
    }
    return results;
  }

  // An exclusive scan combines its initial value with the first element of each row. At that element, its result is the
  // initial value instead of the total of the row before.
  Ids scan() {
    const Id k = operation_.inner_indices()[0];
    const Space space = extended({k});
    const Id last = builder_.minus(program_.extent_of(k), builder_.integer(1));
    const Id is_first = builder_.equal(k, operation_.from_right() ? last : builder_.integer(0));
    const Combiner& combiner = operation_.combiner();
    Ids elements = operation_.elements;
    if (!operation_.init().empty()) {
      Rewriter apply =
          substitution(builder_, join(combiner.left, combiner.right), join(operation_.init(), elements), is_first);
      elements = builder_.select(is_first, apply(combiner.combined), elements);
    }
    Operation flat = over(space);
    flat.elements = values_at(builder_, elements, space.indices, space.values);
    restart_at_rows(flat, space, is_first);
    Ids results = results_of(flat, space.count);
    results.pop_back();
    for (std::size_t field = 0; field < results.size(); ++field) {
      const Id scanned = spaces_.unpack(space, results[field]);
      results[field] = builder_.view(
          operation_.indices,
          operation_.init().empty() ? scanned : builder_.select(is_first, operation_.init()[field], scanned));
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
    const Ids own = builder_.indices(program_.shape(arrays_of(operation_)[0]));
    const Space cells = extended(own);
    const Space updates = extended(operation_.indices);
    Operation flat = over(updates);
    flat.keep = builder_.both(flat.keep, spaces_.flat(updates, cells.exists));
    Scatter& scatter = flat.as<Scatter>();
    scatter.target = {spaces_.flat(updates, value_at(builder_, cells.position, own, scatter.target))};
    scatter.combiner.combined = values_at(builder_, scatter.combiner.combined, updates.indices, updates.values);
    for (Id& array : scatter.destination) array = spaces_.pack(cells, inlined_read(builder_, array, own));
    Ids results = results_of(flat, cells.count);
    for (Id& result : results) result = builder_.view(own, spaces_.unpack(cells, result));
    return results;
  }

private:
  Space extended(const Ids& own) { return spaces_.extend(rows_, own, operation_.needed); }

  /// Restates the operation over the positions of `space`. The caller still has to restate the fields of its kind.
  Operation over(const Space& space) {
    return {.guard = operation_.guard,
            .keep = spaces_.flat(space, operation_.keep),
            .indices = {space.index},
            .elements = values_at(builder_, operation_.elements, space.indices, space.values),
            .kind = operation_.kind,
            .is_lifted = true};
  }

  Ids results_of(const Operation& flat, Id extent) {
    const Id whole = builder_.add(flat);
    Ids results;
    for (const Id element : flat.elements)
      results.push_back(builder_.array_result(whole, results.size(), program_[element].type, {extent}));
    return results;
  }

  /// Makes a scan segmented by adding a field. That is a flag which marks the start of a row, or the number of the row
  /// if the operator depends on it.
  void restart_at_rows(Operation& flat, const Space& space, Id is_first) {
    Scan& scan = flat.as<Scan>();
    Combiner& combiner = scan.combiner;
    const bool by_row =
        std::ranges::any_of(combiner.combined, [&](Id id) { return program_.uses_any(id, rows_.indices); });
    Id mark = by_row ? space.row : spaces_.flat(space, is_first);
    // Only a walk from the left can track the rows without searching, so a scan from the right reads stored marks.
    if (flat.from_right())
      mark =
          builder_.read(builder_.generate(flat.indices, mark, flat.guard, {.storage = Storage::stored}), flat.indices);
    const Id earlier = builder_.variables({mark})[0];
    const Id later = builder_.variables({mark})[0];
    const Id continues = by_row ? builder_.equal(earlier, later) : builder_.negation(later);
    const Ids values = values_at(builder_, rows_.values, {rows_.index}, {by_row ? later : rows_.index}, continues);
    const Ids operands = join(combiner.left, combiner.right);
    Rewriter guarded =
        substitution(builder_, join(operands, by_row ? rows_.indices : Ids{}), join(operands, values), continues);
    combiner.combined = builder_.select(continues, guarded(combiner.combined), combiner.right);
    combiner.combined.push_back(by_row ? later : builder_.either(earlier, later));
    combiner.left.push_back(earlier);
    combiner.right.push_back(later);
    flat.elements.push_back(mark);
    combiner.is_commutative = false;
    scan.outer_axes = 0;
    scan.gives_offsets = false;
    if (std::exchange(scan.init, {}).empty()) return;
    for (const Id element : flat.elements) scan.init.push_back(builder_.constant(program_[element].type, 0));
    if (by_row) scan.init.back() = builder_.integer(-1);
  }

  Builder builder_;
  Program& program_;
  const Operation& operation_;

  Spaces spaces_;
  Space rows_; ///< The space of the batch, extended by the axes that a fold keeps or that a scan does not run along.
};

} // namespace

Ids segmented_results(Builder builder, const Operation& operation, const Ids& batch, const Result& result) {
  Segmenter segmenter(builder, operation, batch);
  switch (operation.code()) {
  case Code::generate: return segmenter.generate();
  case Code::fold: return segmenter.fold(!result.is_array);
  case Code::scan: return segmenter.scan();
  case Code::filter: return segmenter.filter(result.shape[0]);
  default: return segmenter.scatter();
  }
}

Id filtered_row(Builder builder, const Operation& lifted, const Ids& batch, Id count) {
  return Segmenter(builder, lifted, batch).filtered(lifted, count);
}

} // namespace espalier::detail::ir
