// Trees as arrays. A forest is stored as its nodes in pre-order, with a vector `depth` that says how deep each node is.
//
// All results are lazy. A depth vector that does not describe a forest raises `CheckError`. Work is linear unless
// stated.
#pragma once

#include <espalier/espalier.hpp>
#include <espalier/tree_conversion.hpp>

namespace espalier::detail {

/// Subtraction undoes these sums exactly.
template <class T, class F>
concept IntegerSum = Integer<T> && (std::is_same_v<F, std::plus<>> || std::is_same_v<F, std::plus<T>>);

/// Checks that `op` is associative, by tracing a fold with it. The folds over a tree apply `op` directly, so nothing
/// else would check it.
template <class T, class F> void require_associative(F& op, Site site) {
  graph::fold(fields_of(Vector<T>()), {}, Combine<T, F>{op, site}, every_axis, site);
}

/// `vector[index]` and `update` without their checks, for an index that is inside by construction.
template <class T, class K> Exp<T> trusted_element(const Vector<T>& vector, const Exp<K>& index) {
  return typed<Exp<T>>(derived::trusted_element(fields_of(vector), fields_of(index)[0]));
}
template <class T, class K>
Vector<T> trusted_update(const Vector<T>& vector, const Exp<K>& index, const std::type_identity_t<Exp<T>>& value,
                         Location at = Location::current()) {
  return {Trusted{}, derived::trusted_update(fields_of(vector), fields_of(index)[0], fields_of(value), {"update", at})};
}

/// Builds a segment tree of `values` in an in-order layout. The fold of the aligned run that starts at `first`, and
/// whose `width` is a power of two, is at position `2 * first + width - 1`.
template <class T, class F> Vector<T> aligned_folds(const Vector<T>& values, F op) {
  using Level = std::tuple<Vector<T>, Index>;
  const auto join = [&](const Level& level) {
    const auto& [folds, width] = level;
    const auto at = iota(values.size() / (2 * width)) * (4 * width) + (2 * width - 1);
    return Level{scatter(folds, at, zip_with(gather(folds, at - width), gather(folds, at + width), op)), 2 * width};
  };
  const auto has_pairs = [&](const Level& level) { return 2 * std::get<1>(level) <= values.size(); };
  return std::get<0>(while_loop(Level{gather(values, iota(2 * values.size()) >> 1), 1}, has_pairs, join));
}

} // namespace espalier::detail

namespace espalier::tree {

/// A vector of node numbers, in which -1 stands for none. Depths and counts have this type too.
using Nodes = Vector<std::int32_t>;
using Node = Exp<std::int32_t>;

/// The columns that tree algorithms start from. A column that a program does not use costs nothing.
struct Forest {
  /// Checks `depths` first. Its error names `operation`.
  explicit Forest(const Nodes& depths, const char* operation = "Forest",
                  std::source_location at = std::source_location::current());
  /// For depths that are right by construction.
  static Forest unchecked(const Nodes& depths);

  /// Gives `column`, which fails with `ShapeError` unless it has an element for each node.
  template <class T>
  [[nodiscard]] Vector<T> fitted(const Vector<T>& column,
                                 std::source_location at = std::source_location::current()) const {
    return zip_with(depth, column, [](const Node& /*depth*/, const Exp<T>& element) { return element; }, at);
  }

  /// Child number `k` of a node, counting from 0. It takes `k` steps. Gives -1 if there is none, or if `of` is -1.
  [[nodiscard]] Node child(const Node& of, const Index& k) const;
  [[nodiscard]] Nodes child(const Nodes& of, const Index& k) const;

  Nodes depth;
  Nodes node; ///< 0, 1, 2, ...
  Nodes parent;
  Nodes end;          ///< The first node after each subtree. `a` is an ancestor of `i` if `a < i < end[a]`.
  Nodes postorder;    ///< Each node's position in post-order, where children come before their parent.
  Nodes next_sibling; ///< Roots count as siblings of each other.
  Vector<Nodes> children;
  Nodes height; ///< The length of the longest path down from each node, which is 0 for a leaf.

private:
  template <class...> friend struct Tree;
  Forest(Nodes depths, Nodes parents, Nodes ends);
};

Nodes parents(const Nodes& depth, std::source_location at = std::source_location::current());
Nodes subtree_sizes(const Nodes& depth, std::source_location at = std::source_location::current());
/// Roots count as siblings of each other.
Nodes sibling_index(const Nodes& depth, std::source_location at = std::source_location::current());
/// The nearest marked proper ancestor.
Nodes closest_ancestor(const Nodes& depth, const Vector<bool>& marked,
                       std::source_location at = std::source_location::current());
/// For each pair, whether the first is a proper ancestor of the second. False if either is -1.
Vector<bool> is_ancestor(const Nodes& depth, const Nodes& above, const Nodes& below,
                         std::source_location at = std::source_location::current());
/// The nodes grouped by `closest_ancestor`, where a root counts as its own, in order of first appearance.
Vector<Nodes> group_by_ancestor(const Nodes& depth, const Vector<bool>& marked,
                                std::source_location at = std::source_location::current());

// These take a `Forest`, so that several of them can share the work of building it.
Nodes child_counts(const Forest& forest);
Nodes sibling_index(const Forest& forest, const Nodes& child_counts);
Nodes closest_ancestor(const Forest& forest, const Vector<bool>& marked);
/// How many nodes are marked on the path from each node's root down to itself.
Nodes marks_on_path(const Forest& forest, const Vector<bool>& marked);
/// Whether a proper ancestor is marked.
Vector<bool> is_below(const Forest& forest, const Vector<bool>& marked);

/// For each node, folds `op` over the path from its root down to itself. The work is O(n log height), or O(n) for
/// `std::plus` on integers.
template <class T, class F>
Vector<T> rootfix(const Forest& forest, const Vector<T>& column, F op,
                  std::source_location at = std::source_location::current()) {
  const Vector<T> values = forest.fitted(column, at);
  if constexpr (detail::IntegerSum<T, F>) {
    // When a walk of the tree enters a node, it has left all earlier nodes except the ancestors, and there are `node -
    // depth` of those that it has left. So the sum of a path is a prefix sum in pre-order minus one in post-order.
    const Vector<T> closed =
        exclusive_scan(scatter(fill(values.size(), Exp<T>()), forest.postorder, values), Exp<T>(), op);
    return scan(values, op) - gather(closed, forest.node - forest.depth);
  } else {
    detail::require_associative<T>(op, {"rootfix", at});
    // Pointer jumping. The state is the fold of a path that ends at each node, and the node above that path. Each round
    // doubles the paths' lengths.
    using Paths = std::tuple<Vector<T>, Nodes>;
    const auto doubled = [&](const Paths& paths) {
      const Vector<T>& totals = std::get<0>(paths);
      const Nodes& above = std::get<1>(paths);
      const auto extend = [&](const Exp<T>& total, const Node& top) {
        return cond(top < 0, total, Exp<T>(detail::call(op, totals[top], total)));
      };
      return Paths{zip_with(totals, above, extend), gather_or(above, above, -1)};
    };
    const auto is_short = [](const Paths& paths) { return any(std::get<1>(paths) >= 0); };
    return std::get<0>(while_loop(Paths{values, forest.parent}, is_short, doubled));
  }
}

/// For each node, folds `op` over its subtree in pre-order. The work for a node is the logarithm of its subtree's size,
/// or O(1) for `std::plus` on integers.
template <class T, class F>
Vector<T> leaffix(const Forest& forest, const Vector<T>& column, F op,
                  std::source_location at = std::source_location::current()) {
  const Vector<T> values = forest.fitted(column, at);
  if constexpr (detail::IntegerSum<T, F>) {
    // A subtree is a range in pre-order, so its sum is a difference of prefix sums.
    const Vector<T> sums = scan(values, op);
    return gather(sums, forest.end - 1) - sums + values;
  } else {
    detail::require_associative<T>(op, {"leaffix", at});
    // Each node covers the range of its subtree by the longest aligned runs that fit.
    using Prefix = std::tuple<Exp<T>, Index>; // A fold, and where it stops.
    const Vector<T> folds = detail::aligned_folds(values, op);
    return zip_with(values, forest.node, forest.end, [&](const Exp<T>& own, const Node& node, const Node& end) {
      const auto extend = [&](const Prefix& prefix) {
        const auto& [total, next] = prefix;
        const Index width = min(next & -next, bit_floor(end - next));
        return Prefix{detail::call(op, total, folds[2 * next + width - 1]), next + width};
      };
      return std::get<0>(
          while_loop(Prefix{own, node + 1}, [&](const Prefix& prefix) { return std::get<1>(prefix) < end; }, extend));
    });
  }
}

template <class T, class F>
Vector<T> rootfix(const Nodes& depth, const Vector<T>& values, F op,
                  std::source_location at = std::source_location::current()) {
  return rootfix(Forest(depth, "rootfix", at), values, op, at);
}

template <class T, class F>
Vector<T> leaffix(const Nodes& depth, const Vector<T>& values, F op,
                  std::source_location at = std::source_location::current()) {
  return leaffix(Forest(depth, "leaffix", at), values, op, at);
}

/// The forest that an edit gives. `gather(column, source)` carries any column of the old forest over to it.
struct Edit {
  Nodes depth;
  Nodes source;
  Vector<bool> added; ///< Marks the new nodes: wrappers, and the leaves that `lift` leaves behind.
};

/// Removes the marked subtrees.
Edit remove(const Nodes& depth, const Vector<bool>& marked, std::source_location at = std::source_location::current());
/// Removes the marked nodes. A marked node's children take its place.
Edit splice(const Nodes& depth, const Vector<bool>& marked, std::source_location at = std::source_location::current());
/// Puts a new parent above each marked node. The parent has that node as its source.
Edit wrap(const Nodes& depth, const Vector<bool>& marked, std::source_location at = std::source_location::current());
/// Makes each marked node that is not a root the root of a new tree, and leaves a leaf in its place. The trees are in
/// the old order of their roots.
Edit lift(const Nodes& depth, const Vector<bool>& marked, std::source_location at = std::source_location::current());

// The same edits of a `Forest`.
Edit remove(const Forest& forest, const Vector<bool>& marked,
            std::source_location at = std::source_location::current());
Edit splice(const Forest& forest, const Vector<bool>& marked,
            std::source_location at = std::source_location::current());
Edit wrap(const Forest& forest, const Vector<bool>& marked, std::source_location at = std::source_location::current());
Edit lift(const Forest& forest, const Vector<bool>& marked, std::source_location at = std::source_location::current());

/// Gives a row for each node and a column for each depth. Without its trailing zeros, a node's row is a prefix of its
/// descendants' rows.
Matrix<std::int32_t> coordinates(const Nodes& depth, std::source_location at = std::source_location::current());
Matrix<std::int32_t> parent_coordinates(const Matrix<std::int32_t>& coordinates);
/// Work O(nodes × marked × height).
Nodes closest_ancestor_by_coordinates(const Matrix<std::int32_t>& coordinates, const Vector<bool>& marked,
                                      std::source_location at = std::source_location::current());

} // namespace espalier::tree

namespace espalier::detail {

// To run side by side, the nodes are cut into blocks of `width`, which is a power of two.

/// Whether each subtree reaches into another block.
Vector<bool> is_split(const tree::Forest& forest, const Index& width);
/// The split nodes and their children, which themselves form a forest.
tree::Nodes split_nodes_and_children(const tree::Forest& forest, const Index& width);

} // namespace espalier::detail
