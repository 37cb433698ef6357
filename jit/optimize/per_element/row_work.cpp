// The work of an operation is the product of its own extents and those of the loops around it. An extent that depends
// on the element's own work is replaced by an upper bound, or by 1 if none is known.
#include "optimize/per_element/row_work.hpp"

#include "ir/rewrite.hpp"
#include "optimize/counted_loop.hpp"
#include "optimize/per_element/nest.hpp"

#include <algorithm>
#include <set>

namespace espalier::detail::ir {
namespace {

constexpr int deepest_bound = 24;
constexpr std::int64_t largest_extent = std::int64_t{1} << 30;
constexpr std::size_t most_terms = 16;

/// The sum or the maximum of a `float` over all elements.
Id over_all(Builder builder, const Nest& nest, Id value, Op op) {
  Spaces spaces(builder, nest.guard);
  const Space rows = spaces.over(nest.batch);
  if (!builder.program().varies(value))
    return op == Op::max ? value : builder.times(value, builder.cast(rows.count, Type::f32));
  const Operation fold{.guard = nest.guard,
                       .indices = {rows.index},
                       .elements = {spaces.flat(rows, value)},
                       .kind =
                           Fold{.init = {builder.constant(Type::f32, 0)}, .combiner = builder.combiner(op, Type::f32)}};
  return builder.scalar_result(builder.add(fold), 0, Type::f32);
}

class Estimator {
public:
  Estimator(Builder builder, const Nest& nest, const std::function<bool(Id)>& may_use)
      : builder_(builder), program_(builder.program()), nest_(nest), may_use_(may_use),
        one_(builder.constant(Type::f32, to_bits(1.F))) {}

  std::optional<RowWork> run(const Ids& roots) {
    Ids operations;
    nest_.visit_owned(program_, roots, [&](Id id) {
      if (program_[id].is<Loop>()) note_loop(program_[id].as<Loop>());
      if (is_array_work(program_[id].code)) operations.push_back(id);
    });
    for (const Id id : operations) add_work_of(id);
    const std::set<Id>& parallel = in_loops_.empty() && !updates_in_order_ ? outside_loops_ : in_loops_;
    if (parallel.empty() || is_lone_) return std::nullopt;
    return RowWork{.total = sum_of(all_), .parallel = sum_of(parallel)};
  }

private:
  struct LoopFacts {
    Id first = 0;            ///< The initial value of one variable.
    std::optional<Id> limit; ///< Of the steps.
  };

  void note_loop(const Loop& loop) {
    is_lone_ = is_lone_ || has_role(program_[loop.state[0]], VariableRole::lone_state);
    const std::optional<Count> count = count_of(program_, loop);
    if ((!count || program_.varies(count->limit)) && updates_in_place(program_, loop)) updates_in_order_ = true;
    for (std::size_t k = 0; k < loop.state.size(); ++k)
      loops_[loop.state[k]] = {.first = loop.init[k], .limit = count ? std::optional(count->limit) : std::nullopt};
  }

  void add_work_of(Id id) {
    const auto call = program_[id].match<LibraryCall>();
    Ids extents = call ? Ids{call->count} : program_.extents(program_[id].as<Operation>().indices);
    std::map<Bits, LoopFacts> loops;
    for (const Id variable : program_.free_variables(id)) {
      if (program_[variable].is<Index>() && std::ranges::count(nest_.batch, variable) == 0)
        extents.push_back(program_.extent_of(variable));
      if (loops_.contains(variable)) loops[program_.region_of(variable)] = loops_.at(variable);
    }
    const Id once = product_of(extents);
    for (const auto& [region, loop] : loops) {
      if (loop.limit) extents.push_back(*loop.limit);
    }
    if (all_.size() < most_terms) all_.insert(product_of(extents));
    std::set<Id>& parallel = loops.empty() ? outside_loops_ : in_loops_;
    if (once != one_ && parallel.size() < most_terms) parallel.insert(once);
  }

  Id sum_of(const std::set<Id>& terms) {
    Id sum = one_;
    for (const Id term : terms) sum = builder_.plus(sum, term);
    return sum;
  }

  Id product_of(const Ids& extents, int depth = deepest_bound) {
    Ids factors;
    for (const Id extent : extents) {
      if (const std::optional<Id> factor = bound(extent, depth)) factors.push_back(*factor);
    }
    std::ranges::sort(factors);
    Id product = one_;
    for (const Id factor : factors) product = product == one_ ? factor : builder_.times(product, factor);
    return product;
  }

  [[nodiscard]] bool is_known(Id value) const {
    bool known = program_.varies_only_with(value, nest_.batch) && !program_.raises_itself(value) &&
                 !program_.prints_itself(value);
    visit(program_, {value}, [&](Id id) {
      if (!known || !program_.needs_work(id)) return false;
      known = program_.varies(id) ? is_scalar_code(program_[id].code) : may_use_(id);
      return known && program_.varies(id);
    });
    return known;
  }

  std::optional<Id> bound(Id value, int depth) {
    if (const auto found = bounds_.find(value); found != bounds_.end()) return found->second;
    if (depth == 0 || !is_integer(program_[value].type) || program_.constant_value(value) >= to_bits(largest_extent))
      return std::nullopt;
    if (!is_known(value)) return bounds_[value] = bound_by_parts(value, depth - 1);
    const Id clamped =
        builder_.lesser(builder_.at_least(builder_.cast(value, Type::i64), 0), builder_.integer(largest_extent));
    return bounds_[value] = builder_.cast(builder_.cast(clamped, Type::i32), Type::f32);
  }

  std::optional<Id> either_bound(Op op, Id a, Id b, int depth) {
    const std::optional<Id> x = bound(a, depth);
    const std::optional<Id> y = bound(b, depth);
    if (op == Op::max && x.has_value() != y.has_value()) return builder_.apply(op, {x ? *x : y.value(), one_});
    return x && y && x != y               ? builder_.apply(op, {*x, *y})
           : x && y && op == Op::multiply ? builder_.times(*x, *x)
           : x                            ? x
                                          : y;
  }

  std::optional<Id> bound_by_parts(Id value, int depth) {
    const Instruction& instruction = program_[value];
    if (instruction.is<Index>()) return bound(program_.extent_of(value), depth);
    if (loops_.contains(value)) return bound(loops_.at(value).first, depth);
    if (const auto call = instruction.match<Call>()) return bound(program_[call->lambda].as<Lambda>().body, depth);
    if (const auto search = instruction.match<RowOf>()) return bound(search->rows, depth);
    if (const std::optional<Select> choice = instruction.select())
      return either_bound(Op::max, choice->if_true, choice->if_false, depth);
    if (const std::optional<Id> narrow = instruction.unary(Op::cast)) return bound(*narrow, depth);
    if (const std::optional<Binary> pair = instruction.binary()) {
      if (is_one_of(pair->op, Op::add, Op::multiply, Op::min, Op::max))
        return either_bound(pair->op, pair->left, pair->right, depth);
      return is_one_of(pair->op, Op::subtract, Op::divide, Op::shift_right) ? bound(pair->left, depth) : std::nullopt;
    }
    const Id array = instruction.is<Read>() ? instruction.as<Read>().array : value;
    const Instruction& maker = program_[program_.source_of(array).value_or(array)];
    if (const auto call = maker.match<LibraryCall>(); call && is_size(instruction)) return bound(call->count, depth);
    const auto operation = maker.match<Operation>();
    if (!operation || !program_.varies(array)) return std::nullopt;
    if (operation->is<Generate>() || operation->is<Filter>()) return bound(operation->elements[0], depth);
    const bool adds_up = is_size(instruction) || (operation->is<Scan>() && operation->as<Scan>().gives_offsets);
    return adds_up ? std::optional(product_of(join(program_.extents(operation->indices), operation->elements), depth))
                   : std::nullopt;
  }

  Builder builder_;
  const Program& program_;
  const Nest& nest_;
  const std::function<bool(Id)>& may_use_;
  Id one_;
  std::unordered_map<Id, LoopFacts> loops_; ///< By each variable of the state.
  std::unordered_map<Id, std::optional<Id>> bounds_;
  std::set<Id> all_, outside_loops_, in_loops_;
  /// Such a loop takes most of the time, so elements gain more by running side by side than by sharing the other work.
  bool updates_in_order_ = false;
  bool is_lone_ = false; ///< The nest is a loop that is known to be sequential.
};

} // namespace

std::optional<RowWork> estimate_row_work(Builder builder, const Nest& nest, const Ids& roots,
                                         const std::function<bool(Id)>& may_use) {
  return Estimator(builder, nest, may_use).run(roots);
}

HugeRows huge_rows_by(Builder builder, const Nest& nest, const RowWork& work, const NestingPolicy& policy) {
  const auto constant = [&](float value) { return builder.constant(Type::f32, to_bits(value)); };
  const auto is_wide = [&](Id parallel) {
    return builder.apply(Op::less_equal, {constant(policy.least_parallel), parallel});
  };
  const Id some_is_wide = is_wide(over_all(builder, nest, work.parallel, Op::max));
  const Id total = over_all(builder, nest, work.total, Op::add);
  const auto is_much = [&](Id own) {
    return builder.apply(Op::less_equal, {total, builder.times(own, constant(policy.shares))});
  };
  const Id may_exist = builder.both(some_is_wide, is_much(over_all(builder, nest, work.total, Op::max)));
  return {.is_huge = builder.both(may_exist, builder.both(is_wide(work.parallel), is_much(work.total))),
          .may_exist = may_exist};
}

} // namespace espalier::detail::ir
