// Constant folding and propagation. The walk copies each node as it enters it. If, on leaving the node, it knows its
// value, it takes back what it has written since, and writes that value instead. It takes back a known test and a dead
// branch in the same way. A variable's value is noted as the walk leaves its binder, so only later uses see it.
//
// A global constant may be used in any later batch, so one sequential walk first evaluates the global definitions.
#include "evaluate.hpp"
#include "program_writer.hpp"

namespace espalier::tree {
namespace {

/// Gives the value of each global variable. `constant_binder` is -1 for a variable that may change.
Vector<Result> global_values(const Program& program, const Language& language, const Nodes& roots,
                             const Nodes& constant_binder) {
  const Roles first_child = gather_or(program.role, roots + 1, role::other);
  const Values variable = gather(program.value, roots);
  const Marks may_be_known =
      (gather_or(constant_binder, variable, -1) == roots) & !is_any(first_child, role::other, role::call);
  // Making a function does not run it, so its body need not be visited.
  const Nodes root_ends = gather_or(roots, iota(roots.size()) + 1, as_nodes(program.depth.size()));
  const Nodes stops = cond(first_child == role::function, roots, root_ends);
  const auto [begins, ends, variables] =
      unzip(materialize(compact(zip(roots, stops, as_nodes(variable)), may_be_known)));

  Scratch<Result> values(as_nodes(program.names.size()), {});
  Walk walk({}, Batch({}, program.depth, 0, 0, 0), fold(ends - begins, 0, max));
  Evaluator evaluator(program, language, walk, [&](const Index& used) {
    return cond(gather_or(constant_binder, used, -1) < 0, Exp<Result>(), values[as_nodes(used)]);
  });
  const auto leave = [&](const Node& node) {
    const Known value = evaluator.leave(node);
    when(at(program.role, node) == role::binder, [&] { values.set(as_nodes(at(program.value, node)), result(value)); });
  };
  for_range(0, as_nodes(begins.size()), [&](const Node& k) {
    const Batch definition({}, program.depth, k, at(begins, k), at(ends, k));
    walk.move_to({}, definition);
    when(
        definition.size() == 0, [&] { values.set(at(variables, k), Result{Known::true_constant, 0}); },
        [&] { walk.run([&](const Node& node) { evaluator.enter(node, [] {}); }, leave); });
  });
  return values.contents();
}

class Folder {
public:
  Folder(const Program& program, const Language& language, const Nodes& constant_binder, const Vector<Result>& globals,
         const Batch& batch)
      : program_(program), language_(language), walk_(batch), out_(program, batch.size()), values_(batch, {}),
        start_(walk_, 0), dead_child_(walk_, 0), evaluator_(program, language, walk_, [&](const Index& variable) {
          const Node binder = gather_or(constant_binder, variable, -1);
          Local<Result> value = values_[binder];
          when((binder >= 0) & (binder < batch.begin()), [&] { value = gather_or(globals, variable, Result{}); });
          return value.now();
        }) {
    walk_.run([&](const Node& node) { enter(node); }, [&](const Node& node) { leave(node); });
  }

  /// The new nodes, which are followed by others that mean nothing, and their number.
  [[nodiscard]] std::tuple<Vector<ProgramNode>, Node> output() const { return {out_.nodes(), out_.position.now()}; }

private:
  void enter(const Node& node) {
    evaluator_.enter(node, [&] {
      start_.set(out_.position);
      dead_child_.set(0);
    });
    out_.copy(at(program_.depth, node) - decided_, node);
  }

  void leave(const Node& node) {
    const Known value = evaluator_.leave(node);
    decided_ = decided_ - as_nodes(dead_child_.own() > 0);
    when(!value.is(Known::nothing), [&] {
      when(
          at(program_.role, node) == role::binder, [&] { values_.set(node, result(value)); },
          [&] { when(!value.is(Known::true_constant), [&] { write_value(node, value); }); });
      when((evaluator_.parent_role() == role::condition) & (evaluator_.siblings_left() == 1), [&] {
        out_.position = start_.parent();
        dead_child_.set_parent(cond(is_false(value, language_), 2, 3));
        decided_ = decided_ + 1;
      });
    });
    when(evaluator_.siblings_left() == dead_child_.parent(), [&] { out_.position = start_.own(); });
  }

  void write_value(const Node& node, const Known& value) {
    const Truth is_integer = value.is(Known::integer);
    out_.position = start_.own();
    out_.write(at(program_.depth, node) - decided_, cond(is_integer, role::integer, role::boolean),
               cond(is_integer, value.number, cast<std::int64_t>(value.is(Known::yes))), node);
  }

  const Program& program_;
  const Language& language_;
  Walk walk_;
  ProgramWriter out_;
  Scratch<Result> values_;             ///< By binder.
  Attribute<std::int32_t> start_;      ///< Where the node was written.
  Attribute<std::int32_t> dead_child_; ///< For a condition whose test is known, counting from 1. Otherwise 0.
  Local<std::int32_t> decided_;        ///< The number of such conditions above the node.
  Evaluator evaluator_;
};

} // namespace

Program fold_constants(const Program& program, const Language& language) {
  const detail::InPass pass("fold_constants");
  require_distinct_operators(language);
  const Program input = fitted(program, "fold_constants");
  const Batches batches({}, input.depth);
  const Nodes constant_binder =
      materialize(cond(assigned_variables(input, batches.roots()), -1, binders_of_variables(input)));
  const Vector<Result> globals = global_values(input, language, batches.roots(), constant_binder);
  const auto [rows, sizes] = batches.map(
      [&](const Batch& batch) { return Folder(input, language, constant_binder, globals, batch).output(); });
  const Vector<ProgramNode> padded = concat(rows);
  const auto nodes =
      batches.map([&](const Batch& batch) { return slice(padded, batch.begin(), batch.begin() + at(sizes, batch)); });
  return program_of(materialize(concat(nodes)), input.names);
}

} // namespace espalier::tree
