// Lambda lifting. The result is made of pieces, which are its nodes. Each old node is rewritten to one piece, and new
// pieces are listed for parameters, arguments, closures and boxes. Every piece has a key that names the tree that it
// goes to and the old node that it goes beside, so one stable sort puts all pieces in pre-order.
#include "captures.hpp"

#include <algorithm>

namespace espalier::tree {
namespace {

/// A node of the result: its key in the sort, then its depth, role, value and source.
using Piece = std::tuple<std::int64_t, std::int32_t, std::uint8_t, std::int64_t, std::int32_t>;
using Pieces = Vector<Piece>;

enum class Slot : std::uint8_t { before, itself, after };

/// The key that orders pieces by their tree, then by the old node that they are beside. A tree's number is twice the
/// node that starts it, which leaves the odd numbers for trees that must come between two others.
template <class X> auto key_of(const X& tree, const X& node, Slot slot) {
  return (cast<std::int64_t>(tree) << 32) + (4 * node + static_cast<int>(slot));
}

/// Where a piece goes: in which tree, beside which old node, and at what depth that node is there.
struct Place {
  Node tree, node, depth;
};

/// Merges the old and the added pieces in the order of their keys. Most old pieces stay beside their neighbors, so this
/// sorts whole runs of them, which is far less work.
Pieces merged(const Pieces& old, const Pieces& added) {
  const Values added_keys = std::get<0>(unzip(added));
  const Nodes trees = materialize(as_nodes(std::get<0>(unzip(old)) >> 32));
  const Node size = as_nodes(old.size());
  const Nodes cuts = (as_nodes(added_keys) + static_cast<int>(Slot::after)) >> 2;
  const Nodes starts =
      as_nodes(where(scatter_if(trees != gather_or(trees, iota(old.size()) - 1, -1), cuts, true, cuts < size)));

  const Values order = grade(concat(key_of(gather(trees, starts), starts, Slot::itself), added_keys));
  const Nodes first = gather(concat(starts, size + iota<std::int32_t>(added.size())), order);
  const Nodes length = gather_or(gather_or(starts, iota(starts.size()) + 1, size) - starts, order, 1);
  using Run = Exp<std::tuple<std::int32_t, std::int32_t>>;
  const Nodes from = expand(
      zip(first, length), [](const Run& run) { return get<1>(run); },
      [](const Run& run, const Index& k) { return get<0>(run) + as_nodes(k); });
  return gather(concat(materialize(old), added), materialize(from));
}

class Lifter {
public:
  Lifter(const Program& program, const Language& language)
      : program_(program), language_(language), tree_(program), captures_(program, tree_),
        functions_(captures_.functions), first_function_(as_nodes(program.names.size())),
        first_parameter_(first_function_ + functions_.outside),
        first_temporary_(first_parameter_ + as_nodes(captures_.captured.items.size())),
        is_boxed_(materialize(gather_or(captures_.is_boxed, tree_.variable, false))),
        early_(as_nodes(where(captures_.is_early))) {
    const Marks is_binder = program.role == role::binder;
    // A continuation may enter the body of a parallel block again, and must then get fresh variables for values that
    // were already computed. So the boxes of such a block are made as its body starts.
    const Marks has_sibling = (tree_.node > tree_.parent + 1) | gather_or(is_binder, tree_.end, false);
    binds_late_ = (tree_.parent_role == role::function) | ((tree_.parent_role == role::parallel_block) & has_sibling);
    const Marks deepens = is_boxed_ & is_binder & !binds_late_;
    const Nodes depth = tree_.depth + marks_on_path(tree_, deepens) - as_nodes(deepens);
    depth_ = depth - gather_or(gather(depth, functions_.nodes) - 1, functions_.owner, 0);
    // A lifted function follows the global function that it was in. It precedes any other kind of root that it was in,
    // because that root may call it at once.
    const Marks defines_function = is_binder & (rotate(program.role, -1) == role::function);
    const Nodes root_key =
        scan(cond(tree_.depth > 0, 0, cond(defines_function, 2 * tree_.node, 2 * tree_.end - 1)), max);
    tree_key_ =
        cond(functions_.owner == functions_.outside, root_key, 2 * gather_or(functions_.nodes, functions_.owner, 0));
  }

  [[nodiscard]] Program lifted() const {
    const Pieces added =
        materialize(concat(materialize(concat(for_functions(), for_boxed_uses())), for_boxed_binders()));
    const auto [keys, depth, roles, value, source] = unzip(merged(rewritten(), added));
    const Nodes function_names = map(functions_.nodes, [&](const Node& node) {
      return cond(tree_.parent_role[node] == role::binder, program_.names[tree_.variable[node - 1]], -1);
    });
    const Nodes names =
        concat(concat(function_names, gather(program_.names, captures_.captured.items)), fill(early_.size(), -1));
    const bool has_helpers = std::min({language_.partial, language_.box, language_.unbox, language_.set_box}) >= 0;
    const Roles checked = has_helpers ? roles
                                      : check(all((roles != role::operation) | (value >= 0)), roles,
                                              "lift_functions: this program needs closures or boxes, so its "
                                              "Language must name partial, box, unbox and set_box");
    return {{depth, checked, value}, source, concat(program_.names, names)};
  }

private:
  [[nodiscard]] Place place(const Node& node) const { return {tree_key_[node], node, depth_[node]}; }
  /// A place at the root of the new tree that the function at `function` becomes.
  static Place in_own_tree(const Node& function, const Node& node) { return {2 * function, node, 0}; }

  [[nodiscard]] Exp<Piece> piece(const Place& at, Slot slot, const Node& deeper, const Role& kind,
                                 const Index& value) const {
    return std::tuple{key_of(at.tree, at.node, slot), at.depth + deeper, kind, value, program_.source[at.node]};
  }

  /// Concatenates the pieces that `make` gives for each node.
  template <class Make> static Pieces each(const Nodes& nodes, Make make) {
    const auto count = static_cast<std::int64_t>(std::tuple_size_v<std::invoke_result_t<Make, Node>>);
    return generate(count * nodes.size(), [&](const Index& k) {
      const auto made = make(nodes[k / count]);
      Exp<Piece> chosen = made[0];
      for (std::size_t other = 1; other < made.size(); ++other) chosen = cond(k % count == other, made[other], chosen);
      return chosen;
    });
  }

  /// The number by which the code at `node` knows a local variable.
  [[nodiscard]] Node seen_from(const Node& node, const Node& variable) const {
    const Node owner = functions_.owner[node];
    return cond(owner == functions_.home[variable], variable, first_parameter_ + captures_.place_of(owner, variable));
  }

  [[nodiscard]] Nodes new_variables() const {
    const Nodes direct =
        cond(captures_.callee < 0, iota<std::int32_t>(first_function_), first_function_ + captures_.callee);
    const Nodes binds = scatter(direct, early_, first_temporary_ + iota<std::int32_t>(early_.size()));
    const Nodes numbers = cond(program_.role == role::binder, gather_or(binds, tree_.variable, -1),
                               gather_or(direct, tree_.variable, -1));
    const Nodes& outer = captures_.outer_uses;
    return scatter(numbers, outer, map(outer, [&](const Node& node) { return seen_from(node, tree_.variable[node]); }));
  }

  [[nodiscard]] Pieces rewritten() const {
    return zip_with(tree_.node, program_.role, program_.value, new_variables(),
                    [&](const Node& node, const Role& own, const Index& value, const Node& variable) {
                      const auto names_direct =
                          (own == role::binder) & (variable >= first_function_) & (variable < first_parameter_);
                      const auto moves = names_direct | captures_.is_inner[node];
                      const Place at{cond(moves, 2 * (node + as_nodes(names_direct)), tree_key_[node]), node,
                                     cond(moves, as_nodes(!names_direct), depth_[node])};
                      const auto sets_box = is_boxed_[node] & (own == role::assignment);
                      return piece(at, Slot::itself, as_nodes(is_boxed_[node] & (own == role::variable)),
                                   cond(sets_box, role::operation, own),
                                   cond(sets_box, language_.set_box, cond(variable < 0, value, variable)));
                    });
  }

  [[nodiscard]] Pieces for_functions() const {
    const Lists& captured = captures_.captured;
    const Nodes closures = compact(functions_.nodes, !captures_.is_direct);
    const auto captures = [&](const Node& node) { return captured.sizes()[functions_.number[node]] > 0; };
    const Pieces partials = each(filter(closures, captures), [&](const Node& node) {
      return std::array{piece(place(node), Slot::before, 0, role::operation, language_.partial)};
    });
    const Pieces names = each(closures, [&](const Node& node) {
      const Node name = first_function_ + functions_.number[node];
      return std::array{piece(place(node), Slot::itself, as_nodes(captures(node)), role::variable, name),
                        piece(in_own_tree(node, node), Slot::before, 0, role::binder, name)};
    });
    const Pieces parameters = expand(
        functions_.nodes, [&](const Node& node) { return captured.sizes()[functions_.number[node]]; },
        [&](const Node& node, const Index& k) {
          return piece(in_own_tree(node, node), Slot::after, 2, role::binder,
                       first_parameter_ + captured.first[functions_.number[node]] + k);
        });
    const Pieces arguments =
        zip_with(captures_.argument_site, captures_.argument_variable, [&](const Node& site, const Node& variable) {
          return piece(place(site), Slot::after, as_nodes(captures_.is_inner[site]), role::variable,
                       seen_from(site, variable));
        });
    return concat(concat(materialize(partials), materialize(names)),
                  concat(materialize(parameters), materialize(arguments)));
  }

  [[nodiscard]] Pieces for_boxed_uses() const {
    return materialize(each(compact(tree_.node, is_boxed_ & is_use(program_.role)), [&](const Node& node) {
      return std::array{cond(
          program_.role[node] == role::variable, piece(place(node), Slot::before, 0, role::operation, language_.unbox),
          piece(place(node), Slot::after, 1, role::variable, seen_from(node, tree_.variable[node])))};
    }));
  }

  // Makes the boxes. An early variable gets its box as its block starts, a variable that is bound late gets it as the
  // body starts, and any other gets it at its binder.
  [[nodiscard]] Pieces for_boxed_binders() const {
    const Nodes binders = compact(tree_.binder, captures_.is_boxed & !captures_.is_early);
    const auto [late, others] = partition(binders, [&](const Node& node) { return binds_late_[node]; });
    const Marks is_last = (program_.role == role::binder) & binds_late_ &
                          ((gather_or(program_.role, tree_.end, role::other) != role::binder) |
                           (tree_.end == gather_or(tree_.end, tree_.parent, 0)));
    const Nodes body = scatter_if(fill(tree_.node.size(), 0), tree_.parent, tree_.end, is_last);
    const Pieces boxes = each(others, [&](const Node& node) {
      return std::array{piece(place(node), Slot::after, 1, role::operation, language_.box)};
    });
    const Pieces prologues = each(late, [&](const Node& node) {
      const Place at{tree_key_[node], body[tree_.parent[node]] - 1, depth_[node]};
      return std::array{piece(at, Slot::after, 0, role::assignment, tree_.variable[node]),
                        piece(at, Slot::after, 1, role::operation, language_.box),
                        piece(at, Slot::after, 2, role::variable, tree_.variable[node])};
    });
    const Pieces early = each(gather(tree_.binder, early_), [&](const Node& node) {
      const Place block = place(tree_.parent[node]);
      return std::array{piece(block, Slot::after, 1, role::binder, tree_.variable[node]),
                        piece(block, Slot::after, 2, role::operation, language_.box),
                        piece(block, Slot::after, 3, role::integer, 0),
                        piece(place(node), Slot::after, 1, role::operation, language_.set_box),
                        piece(place(node), Slot::after, 2, role::variable, tree_.variable[node])};
    });
    return materialize(concat(concat(materialize(boxes), materialize(prologues)), materialize(early)));
  }

  const Program& program_;
  const Language& language_;
  Analysis tree_;
  Captures captures_;
  const Functions& functions_;
  Node first_function_, first_parameter_, first_temporary_; ///< The first number of each kind of new variable.
  Marks is_boxed_;                                          ///< By node: whether it names a boxed variable.
  /// By node: whether it is a binder that gets its value together with the others of its function or block.
  Marks binds_late_;
  Nodes early_;            ///< The variables that are passed before they have their first value.
  Nodes depth_, tree_key_; ///< By node: its depth in the tree of its owner, and that tree's number.
};

} // namespace

Program lift_functions(const Program& program, const Language& language) {
  const detail::InPass pass("lift_functions");
  return Lifter(program, language).lifted();
}

} // namespace espalier::tree
