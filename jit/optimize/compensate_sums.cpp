#include "optimize/compensate_sums.hpp"

#include "ir/operators.hpp"
#include "ir/rewrite.hpp"
#include "kernel_interface.hpp"
#include "optimize/updates.hpp"

#include <algorithm>
#include <cmath>

namespace espalier::detail::ir {
namespace {

/// Adds the arrays of rounding errors to one loop. Any loop around it carries them too, so that they are filled with
/// zeros only once.
class ErrorArrays {
public:
  /// Gives the initial value of a new field of the state, which has the given shape.
  using Start = std::function<Id(const Ids&)>;

  ErrorArrays(Builder builder, Loop loop, Start start)
      : builder_(builder), program_(builder.program()), loop_(std::move(loop)), start_(std::move(start)),
        in_scope_(join(program_.free_variables(builder.add(loop_)), loop_.state)) {}

  Loop run() {
    const Ids state = loop_.state;
    Rewriter rewriter(
        program_, [&](Id id) { return program_.uses_any(id, state) ? Verdict{} : Verdict::replace(id); },
        [this](Id old, Instruction instruction) { return after(old, std::move(instruction)); });
    const Ids next = rewriter(loop_.next);
    if (!cleared_.empty()) loop_.next = join(next, cleared_);
    return loop_;
  }

private:
  Id after(Id old, Instruction instruction) {
    const bool is_in_step = program_.varies_only_with(old, in_scope_);
    if (is_in_step && instruction.code == Code::host_loop) return inner_loop(instruction.as<Loop>());
    if (is_in_step && instruction.code == Code::scatter && may_add_many(instruction.as<Operation>()))
      return scatter(instruction.as<Operation>());
    return builder_.add(std::move(instruction));
  }

  Id new_array(const Ids& shape) {
    Bits number = 0;
    for (const Id field : loop_.state) number = std::max(number, program_.number_of(field) + 1);
    loop_.init.push_back(start_(shape));
    return loop_.state.emplace_back(
        builder_.add(Type::f64, Variable{.number = number, .is_array = true, .shape = shape}));
  }

  Id inner_loop(const Loop& plain) {
    const Loop inner = ErrorArrays(builder_, plain, [this](const Ids& shape) { return new_array(shape); }).run();
    const Id whole = builder_.add(inner);
    for (std::size_t k = plain.state.size(); k < inner.state.size(); ++k)
      cleared_.push_back(builder_.array_result(whole, k, Type::f64, program_.shape(inner.state[k])));
    return whole;
  }

  Id is_long(const Operation& scatter) {
    return builder_.less(builder_.integer(longest_plain_sum), builder_.product(program_.extents(scatter.indices)));
  }

  /// A scatter that prints is left alone, because a second walk over its indices would print again.
  bool may_add_many(const Operation& scatter) {
    const Ids& target = scatter.as<Scatter>().target;
    const auto is_in_target = [&](Id index) { return std::ranges::count(target, index) > 0; };
    const auto prints = [&](Id id) { return program_.prints_itself(id); };
    return !floating_sums(program_, scatter).empty() && !std::ranges::all_of(scatter.indices, is_in_target) &&
           is_long(scatter) != Program::no && std::ranges::none_of(join({scatter.keep}, target), prints);
  }

  /// A short scatter stays as it is. A long one takes two passes: the first adds the terms and collects their errors,
  /// and the second moves the errors into the sums.
  Id scatter(const Operation& plain) {
    const FieldNumbers sums = floating_sums(program_, plain);
    const std::size_t fields = plain.elements.size();
    const Id are_many = is_long(plain);
    Ids shape = program_.shape(arrays_of(plain)[0]);
    if (!program_.varies(are_many)) shape[0] = builder_.select(are_many, shape[0], builder_.integer(0));

    Operation adding = with_error_fields(builder_, plain, sums);
    Ids& destination = adding.as<Scatter>().destination;
    destination = scatter_results(builder_, scatter_only_if(builder_, builder_.negation(are_many), plain));
    for (std::size_t k = 0; k < sums.size(); ++k) destination.push_back(new_array(shape));

    Operation clearing = adding;
    clearing.as<Scatter>().destination = scatter_results(builder_, scatter_only_if(builder_, are_many, adding));
    Combiner& combiner = clearing.as<Scatter>().combiner;
    combiner.combined = combiner.left;
    for (Id& element : clearing.elements) element = builder_.constant(program_[element].type, 0);
    for (std::size_t errors = fields; const std::size_t sum : sums) {
      combiner.combined[sum] = compensated(builder_, combiner.left[sum], combiner.left[errors]);
      combiner.combined[errors++] = builder_.constant(Type::f64, 0);
    }
    const Ids results = scatter_results(builder_, scatter_only_if(builder_, are_many, clearing));
    cleared_ = join(std::move(cleared_), std::span(results).subspan(fields));
    return program_.source_of(results[0]).value();
  }

  Builder builder_;
  Program& program_;
  Loop loop_;
  Start start_;
  Ids in_scope_;
  Ids cleared_; ///< The arrays of errors at the end of a step, when they hold zeros again.
};

} // namespace

FieldNumbers floating_sums(const Program& program, const Operation& operation) {
  FieldNumbers sums;
  for (std::size_t field = 0; field < operation.elements.size(); ++field) {
    if (adds_floats_plainly(program, operation, field)) sums.push_back(field);
  }
  return sums;
}

// The error of each addition comes from Knuth's two-sum.
Operation with_error_fields(Builder builder, Operation operation, const FieldNumbers& sums) {
  const Id zero = builder.constant(Type::f64, 0);
  Combiner combiner = operation.combiner();
  for (const std::size_t field : sums) {
    const Id total = combiner.left[field];
    const Id term = combiner.right[field];
    const Id sum = combiner.combined[field];
    const Id from_term = builder.minus(sum, total);
    const Id error = builder.plus(builder.minus(total, builder.minus(sum, from_term)), builder.minus(term, from_term));
    const Ids errors = builder.variables({zero, zero});
    operation.elements.push_back(zero);
    combiner.left.push_back(errors[0]);
    combiner.right.push_back(errors[1]);
    combiner.combined.push_back(builder.plus(errors[0], builder.cast(error, Type::f64)));
  }
  operation.set_combiner(std::move(combiner));
  return operation;
}

// The errors are added only if they are finite and not 0. Those of an infinite sum are NaN, and adding 0 would change a
// sum of -0.
Id compensated(Builder builder, Id sum, Id errors) {
  const Id size = builder.apply(Op::abs, {errors});
  const Id counts = builder.both(builder.less(builder.constant(Type::f64, 0), size),
                                 builder.less(size, builder.constant(Type::f64, to_bits(HUGE_VAL))));
  return builder.select(counts, builder.cast(builder.plus(builder.cast(sum, Type::f64), errors), builder[sum].type),
                        sum);
}

Loop with_compensated_scatters(Builder builder, const Loop& loop) {
  const auto zeros = [&](const Ids& shape) {
    return builder.view(builder.indices(shape), builder.constant(Type::f64, 0));
  };
  return ErrorArrays(builder, loop, zeros).run();
}

} // namespace espalier::detail::ir
