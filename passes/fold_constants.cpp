// Constant folding. In post-order, each node is a step that adds its value to what its parent has made of the siblings
// before it. So a parent's value is the result of its last child, and a variable's that of its binder's child.
#include "evaluate.hpp"

namespace espalier::tree {
namespace {

/// What a step does with its node's value.
namespace code {
constexpr int fail = 0, take = 1, take_integer = 2, follow = 3, first_branch = 4, second_branch = 5;
constexpr int operators = 6; ///< Two for each from here on: its unary form, then its binary one.
} // namespace code

constexpr std::uint8_t not_chosen = Known::true_constant + 1; ///< The type after a first branch whose test is false.

Role type(Known::Type wanted) { return static_cast<std::uint8_t>(wanted); }

Exp<bool> is_false(const Known& value, const Language& language) {
  return language.zero_is_false ? value.is(Known::no) | (value.is(Known::integer) & (value.number == 0))
                                : value.is(Known::no);
}

Known combine(const Node& step, const Known& left, const Known& right, const Language& language) {
  Exp<Result> found;
  const auto when = [&](int wanted, const Exp<bool>& applies, const Known& value) {
    found = cond((step == wanted) & applies, result(value), found);
  };
  const auto has_left = !left.is(Known::nothing);
  const auto has_right = !right.is(Known::nothing);
  when(code::take, true, right);
  when(code::take_integer, right.is(Known::integer), right);
  when(code::follow, has_left, right);
  when(code::first_branch, has_left, {cond(is_false(left, language), not_chosen, right.type), right.number});
  when(code::second_branch, true, known(cond(left.type == not_chosen, result(right), result(left))));
  for (int unary = code::operators; const Operator& each : language.operators) {
    if (each.unary) when(unary, has_right, each.unary(right));
    if (each.binary) when(unary + 1, has_left & has_right, each.binary(left, right));
    unary += 2;
  }
  return known(found);
}

class Folder {
public:
  Folder(const Program& program, const Language& language)
      : program_(program), language_(language), tree_(program),
        operator_(operators_named(cond(program.role == role::operation, program.value, -1), language)) {}

  [[nodiscard]] Vector<Result> values() const {
    const Nodes order = scatter(tree_.node, tree_.postorder, tree_.node);
    const Nodes step_codes = codes();
    const Nodes previous =
        cond((step_codes > code::take_integer) & (tree_.node != tree_.parent + 1), tree_.node - tree_.depth - 1, -1);
    const Nodes link = links();
    const Vector<Result> own = own_values();
    const Steps steps{gather(step_codes, order), gather(previous, order), gather(link, order), gather(own, order)};
    const Vector<Result> results = evaluate(steps, [&](const Node& step, const Known& left, const Known& right) {
      return combine(step, left, right, language_);
    });
    return zip_with(link, own,
                    [&](const Node& step, const Exp<Result>& value) { return cond(step < 0, value, results[step]); });
  }

  [[nodiscard]] Program folded(const Vector<Result>& values) const {
    const auto [types, numbers] = unzip(values);
    const Marks is_integer = types == type(Known::integer);
    const Marks folds =
        (is_integer | (types == type(Known::no)) | (types == type(Known::yes))) & (program_.role != role::binder);
    const Marks is_decided = (program_.role == role::condition) & (rotate(types, -1) != type(Known::nothing)) & !folds;
    const Marks is_dropped = zip_with(tree_.node, tree_.parent, [&](const Node& node, const Node& parent) {
      const Node first = tree_.end[parent + 1];
      return parent >= 0 && is_decided[parent] &&
             node != cond(is_false(known(values[parent + 1]), language_), tree_.end[first], first);
    });
    Program next = program_;
    next.depth = program_.depth - marks_on_path(tree_, is_decided);
    next.role = cond(folds, cond(is_integer, role::integer, role::boolean), program_.role);
    next.value = cond(folds, cond(is_integer, numbers, cast<std::int64_t>(types == type(Known::yes))), program_.value);
    return keeping(next, !(is_decided | is_dropped | is_below(tree_, folds | is_dropped)));
  }

private:
  [[nodiscard]] Nodes codes() const {
    const Marks is_variadic =
        operator_has(iota<std::int32_t>(std::ssize(language_.operators)), language_, &Operator::is_variadic);
    return zip_with(tree_.node, tree_.parent, tree_.end, tree_.parent_role,
                    [&](const Node& node, const Node& parent, const Node& end, const Role& above) {
                      const auto is_first = node == parent + 1;
                      const auto is_last = end == tree_.end[max(parent, 0)];
                      const Node which = operator_[max(parent, 0)];
                      const Node unary = code::operators + 2 * which;
                      const auto is_taken = node == tree_.end[parent + 1] || is_variadic[which];
                      const Node operand = cond(is_first, cond(is_last, unary, code::take_integer),
                                                cond(is_taken, unary + 1, code::fail));
                      const Node later =
                          cond(above == role::condition, cond(is_last, code::second_branch, code::first_branch),
                               cond(is_block(above), code::follow, code::fail));
                      return cond(above == role::operation, cond(which < 0, code::fail, operand),
                                  cond(is_first, code::take, later));
                    });
  }

  /// The step whose result is each node's value, or -1.
  [[nodiscard]] Nodes links() const {
    const Nodes binder_end = gather_or(tree_.end, tree_.binder, 0);
    const Nodes known_from = cond((binder_end > tree_.binder + 1) & !tree_.is_assigned, binder_end, INT32_MAX);
    const Nodes first_value = gather_or(tree_.postorder, tree_.binder, 0) - 1;
    const Nodes variable = cond(program_.role == role::variable, tree_.variable, -1);
    const Marks has_last =
        (is_any(program_.role, role::binder, role::condition, role::operation) | is_block(program_.role)) &
        (tree_.end > tree_.node + 1);
    return cond(
        has_last, tree_.postorder - 1,
        cond(gather_or(known_from, variable, INT32_MAX) <= tree_.node, gather_or(first_value, variable, -1), -1));
  }

  [[nodiscard]] Vector<Result> own_values() const {
    return zip_with(program_.role, program_.value, [&](const Role& own, const Index& value) {
      const Role truth = cond(value != 0, type(Known::yes), type(Known::no));
      const Role rest =
          cond(is_any(own, role::constant, role::function), type(Known::true_constant), type(Known::nothing));
      Exp<Result> found =
          result({cond(own == role::integer, type(Known::integer), cond(own == role::boolean, truth, rest)), value});
      for (const Operator& each : language_.operators) {
        if (each.identity)
          found =
              cond((own == role::operation) & (value == each.name), result(Known::of_integer(*each.identity)), found);
      }
      return found;
    });
  }

  const Program& program_;
  const Language& language_;
  Analysis tree_;
  Nodes operator_;
};

} // namespace

Known Known::of_integer(const Exp<std::int64_t>& number, const Exp<bool>& is_valid) {
  return {cond(is_valid, tree::type(integer), tree::type(nothing)), number};
}

Known Known::of_truth(const Exp<bool>& truth, const Exp<bool>& is_valid) {
  return {cond(is_valid, cond(truth, tree::type(yes), tree::type(no)), tree::type(nothing)), {}};
}

Program fold_constants(const Program& program, const Language& language) {
  const Folder folder(program, language);
  return folder.folded(folder.values());
}

} // namespace espalier::tree
