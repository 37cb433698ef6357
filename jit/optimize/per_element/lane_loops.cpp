#include "optimize/per_element/lane_loops.hpp"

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
  SequentialFold(Builder builder, Operation fold)
      : builder_(builder), program_(builder.program()), fold_(std::move(fold)) {}

  /// Folds over the inner axes. Floating-point sums go block by block, for accuracy.
  Ids run() {
    const Id zero = builder_.integer(0);
    const Id length = builder_.product(program_.extents(fold_.inner_indices()));
    const OptionalFields start =
        fold_.init().empty() ? nothing() : OptionalFields{.valid = Program::yes, .fields = fold_.init()};
    const auto element = [&](Id position) { return element_at(position); };
    if (std::ranges::none_of(fold_.elements, [&](Id field) { return is_floating(program_[field].type); })) {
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

} // namespace

Id inlined_read(Builder builder, Id array, const Ids& indices, Id guard) {
  const Program& program = builder.program();
  const Id id = builder.read(array, indices, guard);
  const auto read = program[id].match<Read>();
  if (!read || !program[read->array].is<Generate>() || !program.varies(read->array)) return id;
  return inlined(builder, program[id]);
}

Id search_in_lanes(Builder builder, const RowOf& search) {
  const auto offset = [&](Id row) { return inlined_read(builder, search.offsets, {row}); };
  return builder.scalar_result(builder.add(search_for_row(builder, search, offset)), 0, Type::i64);
}

Ids fold_in_lanes(Builder builder, const Operation& operation, const Result& result) {
  const Ids indices = builder.indices(result.shape);
  Ids results = substitution(builder, operation.outer_indices(), indices)(SequentialFold(builder, operation).run());
  if (!result.is_array) return results;
  for (Id& field : results) field = builder.generate(indices, field, operation.guard, {.storage = Storage::view});
  return results;
}

} // namespace espalier::detail::ir
