// Constant folding, as a list of steps that each depend on at most two earlier ones (see evaluate.hpp).
//
// Each node is one step, in post-order. The step combines the node's value with the result of its previous sibling's
// step, in the way that their parent asks for. So a parent's value is the result of its last child's step, and a
// variable's value is the result of the step of its binder's child.
#include "evaluate.hpp"

namespace espalier::tree {
namespace {

/// What a step does with its node's value.
namespace code {
constexpr int fail = 0, take = 1, take_integer = 2, follow = 3, first_branch = 4, second_branch = 5;
constexpr int operators = 6; ///< From here on, each operator has two codes: its unary form, then its binary form.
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
  for (int unary = code::operators; const Operator& each : language.operators) {
    if (each.unary) when(unary, true, each.unary(right));
    if (each.binary) when(unary + 1, has_left, each.binary(left, right));
    unary += 2;
  }
  found = cond((step >= code::operators) & !right.is(Known::nothing), found, Exp<Result>());
  when(code::take, true, right);
  when(code::take_integer, right.is(Known::integer), right);
  when(code::follow, has_left, right);
  when(code::first_branch, has_left, {cond(is_false(left, language), not_chosen, right.type), right.number});
  when(code::second_branch, true, known(cond(left.type == not_chosen, result(right), result(left))));
  return known(found);
}

class Folder {
public:
  Folder(const Program& program, const Language& language) : program_(program), language_(language), tree_(program) {}

  [[nodiscard]] Vector<Result> values() const {
    const Nodes constant = constant_variables();
    const Marks is_open = may_be_known(constant);
    const Nodes placed =
        scatter_if(fill(is_open.size(), -1), tree_.postorder, tree_.node, gather_or(is_open, tree_.parent, false));
    const Nodes order = compact(placed, placed >= 0);
    const Nodes last_before = exclusive_scan(as_nodes(placed >= 0), -1, std::plus{});
    // The step whose result is each node's value, or -1.
    const Nodes last_child = gather_or(last_before, cond(is_open, tree_.postorder, -1), -1);
    const Nodes link = max(last_child, gather_or(gather_or(last_child, tree_.binder, -1), constant, -1));

    const Nodes step_codes = materialize(codes(order));
    const Nodes follows = cond(step_codes > code::take_integer, order - gather(tree_.depth, order), -1);
    const Vector<Result> own = own_values();
    const Steps steps{step_codes,
                      gather_or(last_before, cond(gather(tree_.parent, order) + 1 == order, -1, follows), -1),
                      gather(link, order), gather(own, order)};
    const Vector<Result> results = evaluate(steps, [&](const Node& step, const Known& left, const Known& right) {
      return combine(step, left, right, language_);
    });
    return materialize(zip_with(
        link, own, [&](const Node& step, const Exp<Result>& value) { return gather_or(results, step, value); }));
  }

  [[nodiscard]] Program folded(const Vector<Result>& values) const {
    const auto [types, numbers] = unzip(values);
    const Marks is_integer = types == type(Known::integer);
    const Marks folds =
        (is_integer | (types == type(Known::no)) | (types == type(Known::yes))) & (program_.role != role::binder);
    const Marks is_decided = (program_.role == role::condition) & (rotate(types, -1) != type(Known::nothing)) & !folds;
    const Nodes test = compact(tree_.node, is_decided) + 1;
    const Nodes first_branch = gather(tree_.end, test);
    const Marks fails =
        map(gather(values, test), [&](const Exp<Result>& value) { return is_false(known(value), language_); });
    const Nodes dropped_branch = cond(fails, first_branch, gather(tree_.end, first_branch));
    const Marks is_dropped = scatter(rotate(is_decided, 1), dropped_branch, true);
    Program next = program_;
    next.depth = program_.depth - marks_on_path(tree_, is_decided);
    next.role = cond(folds, cond(is_integer, role::integer, role::boolean), program_.role);
    next.value = cond(folds, cond(is_integer, numbers, cast<std::int64_t>(types == type(Known::yes))), program_.value);
    return keeping(next, !(is_decided | is_dropped | is_below(tree_, folds | is_dropped)));
  }

private:
  /// For each node, the variable that it reads, if that certainly holds its initial value there. Otherwise -1.
  [[nodiscard]] Nodes constant_variables() const {
    const Nodes known_from = gather_or(tree_.end, cond(tree_.is_assigned, -1, tree_.binder), INT32_MAX);
    const Nodes read = cond(program_.role == role::variable, tree_.variable, -1);
    const Nodes has_value = cond(known_from > tree_.binder + 1, known_from, INT32_MAX);
    return cond(gather_or(has_value, read, INT32_MAX) <= tree_.node, read, -1);
  }

  /// The nodes whose value may be known, so that their children need steps. This leaves out most nodes, because they
  /// have a child that is plainly unknown.
  [[nodiscard]] Marks may_be_known(const Nodes& constant) const {
    const Roles& roles = program_.role;
    const Marks combines = (is_any(roles, role::binder, role::condition, role::operation) | is_block(roles)) &
                           (tree_.end > tree_.node + 1);
    const Marks is_unknown =
        is_any(roles, role::other, role::call, role::assignment) | ((roles == role::variable) & (constant < 0));
    const Marks is_branch = (tree_.parent_role == role::condition) & (tree_.node != tree_.parent + 1);
    return scatter_if(combines, tree_.parent, false, is_unknown & !is_branch & (tree_.parent >= 0));
  }

  [[nodiscard]] Nodes codes(const Nodes& nodes) const {
    const Marks is_variadic =
        operator_has(iota<std::int32_t>(std::ssize(language_.operators)), language_, &Operator::is_variadic);
    const Nodes parent = gather(tree_.parent, nodes);
    const Roles above = gather(program_.role, parent);
    const Marks is_first = nodes == parent + 1;
    const Marks is_last = gather(tree_.end, nodes) == gather(tree_.end, parent);
    const Nodes which = operators_named(gather(program_.value, parent), language_);
    const Nodes unary = code::operators + 2 * which;
    const Marks is_taken = (nodes == gather(tree_.end, parent + 1)) | gather_or(is_variadic, which, false);
    const Nodes operand =
        cond(is_first, cond(is_last, unary, code::take_integer), cond(is_taken, unary + 1, code::fail));
    const Nodes later = cond(above == role::condition, cond(is_last, code::second_branch, code::first_branch),
                             cond(is_block(above), code::follow, code::fail));
    return cond(above == role::operation, cond(which < 0, code::fail, operand), cond(is_first, code::take, later));
  }

  [[nodiscard]] Vector<Result> own_values() const {
    return zip_with(
        program_.role, program_.value, tree_.end == tree_.node + 1,
        [&](const Role& own, const Index& value, const Exp<bool>& is_leaf) {
          const Role truth = cond(value != 0, type(Known::yes), type(Known::no));
          const Role rest =
              cond(is_any(own, role::constant, role::function), type(Known::true_constant), type(Known::nothing));
          Exp<Result> found = result(
              {cond(own == role::integer, type(Known::integer), cond(own == role::boolean, truth, rest)), value});
          for (const Operator& each : language_.operators) {
            if (each.identity)
              found = cond(is_leaf & (own == role::operation) & (value == each.name),
                           result(Known::of_integer(*each.identity)), found);
          }
          return found;
        });
  }

  const Program& program_;
  const Language& language_;
  Analysis tree_;
};

} // namespace

Known Known::of_integer(const Exp<std::int64_t>& number, const Exp<bool>& is_valid) {
  return {cond(is_valid, tree::type(integer), tree::type(nothing)), number};
}

Known Known::of_truth(const Exp<bool>& truth, const Exp<bool>& is_valid) {
  return {cond(is_valid, cond(truth, tree::type(yes), tree::type(no)), tree::type(nothing)), {}};
}

Program fold_constants(const Program& program, const Language& language) {
  const detail::InPass pass("fold_constants");
  const Folder folder(program, language);
  return folder.folded(folder.values());
}

} // namespace espalier::tree
