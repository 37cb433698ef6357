// Lambda lifting (Johnsson, FPCA 1985). Once it is known what each function captures (see captures.hpp), so is the size
// of each new tree. One walk then writes each node, and the nodes that it gives rise to, at the end of its owner's
// tree.
#include "captures.hpp"
#include "program_writer.hpp"

#include <algorithm>

namespace espalier::tree {
namespace {

class Lifter {
public:
  Lifter(const Program& program, const Language& language, const Captures& captures, const Batch& batch,
         const Node& size)
      : program_(program), language_(language), captures_(captures), out_(program, size), cursor_(batch, 0),
        walk_(batch), outer_(walk_, {}) {
    place_trees();
    walk_.run([&](const Node& node) { enter(node); }, [&](const Node&) { leave(); });
  }

  [[nodiscard]] Vector<ProgramNode> nodes() const { return out_.nodes(); }

private:
  /// A lifted function follows the global function that it was in. It precedes any other kind of root that it was in,
  /// because that root may call it at once.
  void place_trees() {
    Local<std::int32_t> position;
    Local<std::int32_t> waiting = -1;
    const auto place = [&](const Node& tree) {
      when(tree >= 0, [&] {
        cursor_.set(tree, position);
        position = position + captures_.tree_size[tree];
      });
    };
    for_range(0, captures_.owner_count, [&](const Node& k) {
      const Node tree = captures_.owners[k];
      when(captures_.changes[tree] == change::root, [&] {
        place(waiting);
        const auto has = [&](const Node& node, std::uint8_t wanted) {
          return gather_or(program_.role, node, role::other) == wanted;
        };
        waiting = cond(has(tree, role::binder) & has(tree + 1, role::function), -1, tree);
      });
      place(cond(tree == waiting, -1, tree));
    });
    place(waiting);
  }

  void switch_to_tree(const Node& tree) {
    cursor_.set(tree_, out_.position);
    out_.position = cursor_[tree];
    tree_ = tree;
  }

  void enter(const Node& node) {
    const Node depth = at(program_.depth, node) + shift_;
    when(
        captures_.changes.inside(node) == change::none, [&] { out_.copy(depth, node); },
        [&] { write_changed(depth, node); });
  }

  /// Until the walk leaves `node`, its children go at `depth` in the tree of `owner`.
  void move_children(const Node& node, const Node& depth, const Node& owner) {
    walk_.open();
    outer_.set(std::tuple{shift_.now(), tree_.now()});
    shift_ = depth - at(program_.depth, node) - 1;
    switch_to_tree(owner);
  }

  void leave() {
    shift_ = get<0>(outer_.own());
    switch_to_tree(get<1>(outer_.own()));
  }

  /// The changes to a node, apart from the boxes before it.
  [[nodiscard]] Role kind_of(const Node& node) const { return captures_.changes[node] & (change::follows_boxes - 1); }

  void write_changed(const Node& depth, const Node& node) {
    for_list(
        captures_.first_box[node], [&](const Node& binder) { return captures_.next_box[binder]; },
        [&](const Node& binder) { write_box(depth, binder); });
    const auto is = [kind = kind_of(node)](std::uint8_t wanted) { return kind == wanted; };
    when(is(change::root), [&] { switch_to_tree(node); });
    when(is(change::none) | is(change::root), [&] { out_.copy(depth, node); });
    const Role own = at(program_.role, node);
    const Node variable = captures_.variable[node];
    when(is(change::renamed), [&] {
      out_.write(depth, own, variable, node);
      write_arguments(depth, node);
    });
    when(is(change::function), [&] { write_function(depth, node); });
    when(is(change::boxed_use), [&] {
      out_.write(depth, role::operation, cond(own == role::variable, language_.unbox, language_.set_box), node);
      out_.write(depth + 1, role::variable, variable, node);
    });
    when(is(change::boxed_binder), [&] {
      out_.copy(depth, node);
      out_.write(depth + 1, role::operation, language_.box, node);
      move_children(node, depth + 2, tree_.now());
    });
    when(is(change::early_binder), [&] {
      out_.write(depth, role::binder, variable, node);
      out_.write(depth + 1, role::operation, language_.set_box, node);
      out_.write(depth + 2, role::variable, at(program_.value, node), node);
      move_children(node, depth + 2, tree_.now());
    });
  }

  void write_arguments(const Node& depth, const Node& site) {
    captures_.arguments.for_each(site,
                                 [&](const Node& variable) { out_.write(depth, role::variable, variable, site); });
  }

  void write_function(const Node& depth, const Node& node) {
    const Node name = captures_.variable[node];
    const Truth is_direct = captures_.is_direct(node);
    when(!is_direct, [&] {
      const Truth captures = captures_.arguments.has_any(node);
      when(captures, [&] { out_.write(depth, role::operation, language_.partial, node); });
      out_.write(depth + as_nodes(captures), role::variable, name, node);
      write_arguments(depth + 1, node);
    });
    move_children(node, 2, node);
    out_.write(0, role::binder, name, node - as_nodes(is_direct));
    out_.copy(1, node);
    captures_.parameters.for_each(node, [&](const Node& parameter) { out_.write(2, role::binder, parameter, node); });
  }

  /// Writes `(define x (box 0))` for an early variable, and `(set! x (box x))` for any other.
  void write_box(const Node& depth, const Node& binder) {
    const Truth is_early = kind_of(binder) == change::early_binder;
    const Index variable = gather_or(program_.value, binder, 0);
    out_.write(depth, cond(is_early, role::binder, role::assignment), variable, binder);
    out_.write(depth + 1, role::operation, language_.box, binder);
    out_.write(depth + 2, cond(is_early, role::integer, role::variable), cond(is_early, 0, variable), binder);
  }

  const Program& program_;
  const Language& language_;
  const Captures& captures_;
  ProgramWriter out_;
  Local<std::int32_t> tree_ = -1; ///< The owner in whose tree `out_` is.
  Scratch<std::int32_t> cursor_;  ///< By owner: where each other tree goes on.
  Walk walk_;
  Local<std::int32_t> shift_;                               ///< From the old depths to the new.
  Attribute<std::tuple<std::int32_t, std::int32_t>> outer_; ///< The shift and the tree around an open node.
};

} // namespace

Program lift_functions(const Program& program, const Language& language) {
  const detail::InPass pass("lift_functions");
  const Program input = fitted(program, "lift_functions");
  const Batches batches({}, input.depth);
  const LocalVariables locals(input);
  Nodes sizes, variables, parameters, arguments;
  std::tie(sizes, variables, parameters, arguments) = unzip(materialize(batches.map([&](const Batch& batch) {
    const Captures::Counts counts = Captures(input, locals, batch, {}, 0).counts();
    return std::tuple{counts.nodes, counts.variables, counts.parameters, counts.arguments};
  })));
  sizes = check(sum(cast<std::int64_t>(sizes)) <= most_lifted_nodes, sizes,
                "lift_functions: passing the captured variables would take more than 2^29 nodes");
  const Nodes first_variable = exclusive_scan(variables, as_nodes(input.names.size()), std::plus{});
  const auto [nodes, names] = batches.map([&](const Batch& batch) {
    const Captures captures(input, locals, batch,
                            {at(sizes, batch), at(variables, batch), at(parameters, batch), at(arguments, batch)},
                            at(first_variable, batch));
    return std::tuple{Lifter(input, language, captures, batch, at(sizes, batch)).nodes(), captures.names.contents()};
  });
  Program lifted = program_of(concat(nodes), concat(input.names, concat(names)));
  if (std::min({language.partial, language.box, language.unbox, language.set_box}) < 0)
    lifted.role = check(all((lifted.role != role::operation) | (lifted.value >= 0)), lifted.role,
                        "lift_functions: this program needs closures or boxes, so its Language must name partial, box, "
                        "unbox and set_box");
  return lifted;
}

} // namespace espalier::tree
