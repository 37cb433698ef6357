#include "optimize/nesting/sequential.hpp"

#include "ir/operators.hpp"
#include "ir/rewrite.hpp"
#include "ir/rows.hpp"
#include "kernel_interface.hpp"
#include "optimize/compensate_sums.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

/// A total or an element that may be absent. Its fields have meaning only where `valid` holds.
struct OptionalFields {
  Id valid = Program::no;
  Ids fields;
};

class SequentialFold {
public:
  /// Takes a fold or a scan. For a scan, it computes the total.
  SequentialFold(Builder builder, Operation fold)
      : builder_(builder), program_(builder.program()), fold_(std::move(fold)) {}

  /// Folds over the inner axes. If the operator is `associative`, floating-point sums go block by block, for accuracy.
  Ids run(bool associative) {
    const Id zero = builder_.integer(0);
    const Id length = builder_.product(program_.extents(fold_.inner_indices()));
    const OptionalFields start =
        fold_.init().empty() ? nothing() : OptionalFields{.valid = Program::yes, .fields = fold_.init()};
    const auto element = [&](Id position) { return element_at(position); };
    if (!associative ||
        std::ranges::none_of(fold_.elements, [&](Id field) { return is_floating(program_[field].type); })) {
      return accumulate(start, zero, length, 1, element).fields;
    }
    const FieldNumbers sums = floating_sums(program_, fold_);
    const auto with_errors = [&](OptionalFields total) {
      total.fields.resize(total.fields.size() + sums.size(), builder_.constant(Type::f64, 0));
      return total;
    };
    const auto block = [&](Id first) {
      const Id end = builder_.apply(Op::min, {builder_.plus(first, builder_.integer(longest_plain_sum)), length});
      return with_errors(accumulate(nothing(), first, end, 1, element));
    };
    SequentialFold blocks(builder_, with_error_fields(builder_, fold_, sums));
    Ids totals = blocks.accumulate(with_errors(start), zero, length, longest_plain_sum, block).fields;
    const Id is_long = builder_.less(builder_.integer(longest_plain_sum), length);
    for (std::size_t errors = fold_.elements.size(); const std::size_t sum : sums)
      totals[sum] = builder_.select(is_long, compensated(builder_, totals[sum], totals[errors++]), totals[sum]);
    totals.resize(fold_.elements.size());
    return totals;
  }

private:
  OptionalFields nothing() {
    OptionalFields none;
    for (const Id field : fold_.elements) none.fields.push_back(builder_.constant(program_[field].type, 0));
    return none;
  }

  OptionalFields element_at(Id position) {
    const Ids inner = fold_.inner_indices();
    const Ids extents = program_.extents(inner);
    if (fold_.from_right())
      position = builder_.minus(builder_.minus(builder_.product(extents), builder_.integer(1)), position);
    Rewriter at = substitution(builder_, inner, builder_.unravel(position, extents));
    return {.valid = at(fold_.keep), .fields = at(fold_.elements)};
  }

  OptionalFields accumulate(const OptionalFields& start, Id begin, Id end, std::int64_t step,
                            const std::function<OptionalFields(Id)>& next) {
    Loop loop{.in_kernel = true,
              .guard = fold_.guard,
              .enter = builder_.both(fold_.guard, fold_.needed),
              .init = join({begin, start.valid}, start.fields)};
    loop.state = builder_.variables(loop.init);
    const Id valid = start.valid == Program::yes ? Program::yes : loop.state[1];
    const Ids total(loop.state.begin() + 2, loop.state.end());
    const OptionalFields more = next(loop.state[0]);
    const Combiner& combiner = fold_.combiner();
    const Ids combined = substitution(builder_, join(combiner.left, combiner.right), join(total, more.fields),
                                      builder_.both(valid, more.valid))(combiner.combined);
    loop.test = builder_.less(loop.state[0], end);
    loop.next = join({builder_.plus(loop.state[0], builder_.integer(step)), builder_.either(valid, more.valid)},
                     builder_.select(more.valid, builder_.select(valid, combined, more.fields), total));
    const Id whole = builder_.add(loop);
    OptionalFields result{.valid = builder_.scalar_result(whole, 1, Type::boolean), .fields = {}};
    for (std::size_t k = 2; k < loop.state.size(); ++k)
      result.fields.push_back(builder_.scalar_result(whole, k, program_[loop.state[k]].type));
    return result;
  }

  Builder builder_;
  Program& program_;
  Operation fold_;
};

Ids scan_element(Builder builder, Operation scan, const Ids& indices) {
  const auto axis = static_cast<std::size_t>(std::countr_one(scan.outer_axes()));
  const Id k = scan.indices[axis];
  const Op comparison = scan.init().empty() ? Op::less_equal : Op::less;
  scan.keep =
      scan.from_right() ? builder.apply(comparison, {indices[axis], k}) : builder.apply(comparison, {k, indices[axis]});
  Operation at_result = scan;
  at_result.indices = indices;
  return substitution(builder, scan.outer_indices(),
                      at_result.outer_indices())(SequentialFold(builder, scan).run(true));
}

Ids scatter_element(Builder builder, const Operation& scatter, const Ids& indices) {
  Ids old;
  for (const Id array : arrays_of(scatter)) old.push_back(inlined_read(builder, array, indices));
  Operation fold = scatter;
  fold.keep = builder.both(scatter.keep, builder.all_equal(positions_of(scatter), indices));
  fold.kind = Fold{.init = old, .combiner = with_operator(builder, scatter).combiner()};
  return SequentialFold(builder, fold).run(/*associative=*/!floating_sums(builder.program(), scatter).empty());
}

/// Counts the kept elements, and remembers the one whose number is `index`.
Ids filter_element(Builder builder, Operation filter, Id index) {
  filter.elements.push_back(builder.integer(1));
  const Ids left = builder.variables(filter.elements);
  const Ids right = builder.variables(filter.elements);
  const Ids combined{builder.select(builder.equal(left[1], index), right[0], left[0]), builder.plus(left[1], right[1])};
  filter.kind = Fold{.init = {builder.constant(builder[filter.elements[0]].type, 0), builder.integer(0)},
                     .combiner = {.left = left, .right = right, .combined = combined}};
  return SequentialFold(builder, filter).run(false);
}

using Predicate = std::function<Id(Id)>;

/// Computes one element of a library call's result by counting and searching the keys, without any memory.
class SequentialCall {
public:
  SequentialCall(Builder builder, const LibraryCall& call) : builder_(builder), call_(call) {}

  Ids sort() {
    const auto rank = [&](Id i) {
      return count([&](Id j) {
        return builder_.select(builder_.equal(key(j), key(i)), builder_.less(j, i), builder_.less(key(j), key(i)));
      });
    };
    const Ids at = builder_.indices({call_.count});
    const Id source = first([&](Id i) { return builder_.equal(rank(i), at[0]); });
    Ids results;
    for (const Id array : arrays_of(call_))
      results.push_back(builder_.view(at, inlined_read(builder_, array, {source})));
    return join(results, Ids{builder_.view(at, source)});
  }

  Ids nearest() {
    const Nearest& search = call_.as<Nearest>();
    const Ids at = builder_.indices({call_.count});
    const auto qualifies = [&](Id j) {
      return builder_.both(search.from_right ? builder_.less(at[0], j) : builder_.less(j, at[0]),
                           builder_.apply(search.or_equal ? Op::less_equal : Op::less, {key(j), key(at[0])}));
    };
    return {builder_.view(at, search.from_right ? fold(Op::min, call_.count, qualifies)
                                                : fold(Op::max, builder_.integer(-1), qualifies))};
  }

  Ids dictionary_encode() {
    const auto first_equal = [&](Id i) { return first([&](Id j) { return builder_.equal(key(j), key(i)); }); };
    const auto is_first = [&](Id i) { return builder_.equal(first_equal(i), i); };
    const auto before = [&](Id i) {
      return count([&](Id j) { return builder_.both(builder_.less(j, i), is_first(j)); });
    };
    const Id distinct = count(is_first);
    const Ids at = builder_.indices({call_.count});
    const Ids number = builder_.indices({distinct});
    return {builder_.view(at, builder_.cast(before(first_equal(at[0])), Type::u32)),
            builder_.view(
                number, first([&](Id i) { return builder_.both(is_first(i), builder_.equal(before(i), number[0])); })),
            distinct};
  }

private:
  Id key(Id position) { return inlined_read(builder_, arrays_of(call_)[0], {position}); }

  Id fold(Op op, Id init, const Predicate& keep) {
    Operation fold{.guard = call_.guard, .indices = builder_.indices({call_.count})};
    fold.keep = keep(fold.indices[0]);
    fold.elements = {op == Op::add ? builder_.integer(1) : fold.indices[0]};
    fold.kind = Fold{.init = {init}, .combiner = builder_.combiner(op, Type::i64)};
    return SequentialFold(builder_, fold).run(false)[0];
  }
  Id count(const Predicate& holds) { return fold(Op::add, builder_.integer(0), holds); }
  Id first(const Predicate& holds) {
    return fold(Op::min, builder_.at_least(builder_.minus(call_.count, builder_.integer(1)), 0), holds);
  }

  Builder builder_;
  const LibraryCall& call_;
};

Ids sequential_elements(Builder builder, const Operation& operation, const Ids& indices) {
  if (operation.code() == Code::scan) return scan_element(builder, operation, indices);
  if (operation.code() == Code::scatter) return scatter_element(builder, operation, indices);
  if (operation.code() == Code::filter) return filter_element(builder, operation, indices[0]);
  return substitution(builder, operation.outer_indices(), indices)(SequentialFold(builder, operation).run(true));
}

} // namespace

Id inlined_read(Builder builder, Id array, const Ids& indices, Id guard) {
  const Program& program = builder.program();
  const Id id = builder.read(array, indices, guard);
  const auto read = program[id].match<Read>();
  if (!read || !program[read->array].is<Generate>() || !program.varies(read->array)) return id;
  return inlined(builder, program[id]);
}

Id sequential_search(Builder builder, const RowOf& search) {
  const auto offset = [&](Id row) { return inlined_read(builder, search.offsets, {row}); };
  return builder.scalar_result(builder.add(search_for_row(builder, search, offset)), 0, Type::i64);
}

Ids sequential_results(Builder builder, const LibraryCall& call) {
  SequentialCall sequential(builder, call);
  if (call.code() == Code::sort) return sequential.sort();
  return call.code() == Code::nearest ? sequential.nearest() : sequential.dictionary_encode();
}

Ids sequential_results(Builder builder, const Operation& operation, const Result& result) {
  const Ids indices = builder.indices(result.shape);
  Ids results = sequential_elements(builder, operation, indices);
  if (!result.is_array) return results;
  for (Id& field : results) field = builder.generate(indices, field, operation.guard, {.storage = Storage::view});
  return results;
}

} // namespace espalier::detail::ir
