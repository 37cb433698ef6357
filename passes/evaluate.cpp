#include "evaluate.hpp"

namespace espalier::tree {
namespace {

constexpr std::uint8_t not_chosen = Known::true_constant + 1; ///< The type after a first branch whose test is false.

Role type(Known::Type wanted) { return static_cast<std::uint8_t>(wanted); }

} // namespace

Known Known::of_integer(const Exp<std::int64_t>& number, const Exp<bool>& is_valid) {
  return {cond(is_valid, tree::type(integer), tree::type(nothing)), number};
}

Known Known::of_truth(const Exp<bool>& truth, const Exp<bool>& is_valid) {
  return {cond(is_valid, cond(truth, tree::type(yes), tree::type(no)), tree::type(nothing)), {}};
}

Truth is_false(const Known& value, const Language& language) {
  return language.zero_is_false ? value.is(Known::no) | (value.is(Known::integer) & (value.number == 0))
                                : value.is(Known::no);
}

Evaluator::Evaluator(const Program& program, const Language& language, Walk& walk,
                     std::function<Exp<Result>(const Index&)> value_of)
    : program_(program), language_(language), value_of_(std::move(value_of)), walk_(walk), role_(walk, role::other),
      children_(walk, 0), so_far_(walk, {}) {}

void Evaluator::enter(const Node& node, const std::function<void()>& opened) {
  Local<Result> value;
  Local<bool> opens = true;
  when(at(program_.role, node) == role::variable, [&] {
    value = value_of_(at(program_.value, node));
    opens = (!known(value.now()).is(Known::nothing)) | (role_.own() == role::condition);
  });
  when(
      opens,
      [&] {
        walk_.open();
        role_.set(at(program_.role, node));
        children_.set(0);
        so_far_.set(value);
        opened();
      },
      [&] {
        children_.set(children_.own() + 1);
        so_far_.set({});
      });
}

Known Evaluator::leave(const Node& node) {
  const Role own = role_.own();
  const Index content = at(program_.value, node);
  Local<Result> value;
  when(is_any(own, role::variable, role::binder, role::condition) | is_block(own), [&] { value = so_far_.own(); });
  when(is_any(own, role::integer, role::boolean), [&] {
    value = cond(own == role::integer, result(Known::of_integer(content)), result(Known::of_truth(content != 0)));
  });
  when(is_any(own, role::constant, role::function), [&] { value = result({type(Known::true_constant), 0}); });
  when(own == role::operation, [&] { value = value_of_operation(content); });

  const Node earlier_siblings = children_.parent();
  when(
      earlier_siblings == 0, [&] { so_far_.set_parent(value); },
      [&] {
        const Known earlier = known(so_far_.parent());
        when(!earlier.is(Known::nothing), [&] { so_far_.set_parent(joined(earlier, known(value.now()))); });
      });
  children_.set_parent(earlier_siblings + 1);
  return known(value.now());
}

Exp<Result> Evaluator::value_of_operation(const Index& name) const {
  const Known operand = known(so_far_.own());
  const Node operands = children_.own();
  Local<Result> value = cond(operands > 1, result(operand), Exp<Result>());
  when((operands == 0) | ((operands == 1) & !operand.is(Known::nothing)), [&] {
    for (const Operator& each : language_.operators) {
      if (each.identity)
        value = cond((name == each.name) & (operands == 0), result(Known::of_integer(*each.identity)), value.now());
      if (each.unary) value = cond((name == each.name) & (operands == 1), result(each.unary(operand)), value.now());
    }
  });
  return value.now();
}

/// Gives the parent's value so far, given that the one before this child is known.
Exp<Result> Evaluator::joined(const Known& earlier, const Known& value) const {
  const Role above = parent_role();
  const Truth is_second = children_.parent() == 1;
  const Known first_branch{cond(is_false(earlier, language_), not_chosen, value.type), value.number};
  const Exp<Result> branch =
      cond(is_second, result(first_branch), cond(earlier.type == not_chosen, result(value), result(earlier)));
  Local<Result> both = cond(is_block(above), result(value), cond(above == role::condition, branch, Exp<Result>()));
  when((above == role::operation) & (!value.is(Known::nothing)) & ((!is_second) | earlier.is(Known::integer)), [&] {
    const Index name = gather_or(program_.value, walk_.around_innermost(), -1);
    for (const Operator& each : language_.operators) {
      if (each.binary)
        when((name == each.name) & (is_second | each.is_variadic), [&] { both = result(each.binary(earlier, value)); });
    }
  });
  return both.now();
}

} // namespace espalier::tree
