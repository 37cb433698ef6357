// A forest that carries its columns through edits and loops.
#pragma once

#include <espalier/tree.hpp>

namespace espalier::detail {

/// A depth vector, and the line that passed it.
struct DepthsAt {
  DepthsAt(tree::Nodes depths, Location at = Location::current()) : depth(std::move(depths)), location(at) {}

  tree::Nodes depth;
  Location location;
};

} // namespace espalier::detail

namespace espalier::tree {

/// Where `insert` puts a tree, relative to a marked node.
enum class Position : std::uint8_t { before, after, first_child, last_child };

/// A `Tree` can be the state of a loop, or a part of it, and a side of a `cond`.
template <class... T> struct Tree : Forest {
  /// Checks the depths, and that each column has an element for each node.
  Tree(const detail::DepthsAt& depths, const Vector<T>&... data)
      : Forest(depths.depth, "Tree", depths.location), columns(fitted(data, depths.location)...) {}
  /// For depths and columns that are right by construction.
  static Tree unchecked(const Nodes& depths, const Vector<T>&... data) {
    return {Forest::unchecked(depths), {data...}};
  }

  template <std::size_t K> [[nodiscard]] const auto& column() const { return std::get<K>(columns); }

  /// The same forest with other columns.
  template <class... U> [[nodiscard]] Tree<U...> with(const Vector<U>&... data) const {
    return {*this, {fitted(data)...}};
  }

  /// The result of an edit of this forest. Each node has the data of its source.
  [[nodiscard]] Tree edited(const Edit& edit) const {
    return std::apply([&](const auto&... data) { return unchecked(edit.depth, gather(data, edit.source)...); },
                      columns);
  }
  /// The same, but the nodes that the edit has added have these values.
  [[nodiscard]] Tree edited(const Edit& edit, const std::tuple<Exp<T>...>& added) const {
    const Tree copied = edited(edit);
    return [&]<std::size_t... K>(std::index_sequence<K...>) {
      return Tree(copied, {cond(edit.added, std::get<K>(added), copied.template column<K>())...});
    }(std::index_sequence_for<T...>{});
  }

  /// These let loops and `cond` take a tree apart and put it together.
  using bundled_type = std::tuple<Nodes, Nodes, Nodes, std::tuple<Vector<T>...>>;
  [[nodiscard]] bundled_type bundled() const { return {depth, parent, end, columns}; }
  static Tree unbundled(const bundled_type& parts) {
    return {Forest(std::get<0>(parts), std::get<1>(parts), std::get<2>(parts)), std::get<3>(parts)};
  }

  std::tuple<Vector<T>...> columns;

private:
  template <class...> friend struct Tree;
  Tree(const Forest& forest, std::tuple<Vector<T>...> data) : Forest(forest), columns(std::move(data)) {}
};

template <class... T> Tree(const Nodes&, const Vector<T>&...) -> Tree<T...>;

} // namespace espalier::tree

namespace espalier::detail {

/// The source of a node from `others` is its number there, plus the size of `forest`.
tree::Edit insertion(const tree::Forest& forest, const Vector<bool>& marked, const tree::Forest& others,
                     tree::Position position, Site site);
/// `order` lists the nodes by parent, and the children of each in their new order.
tree::Edit reordering(const tree::Forest& forest, const Vector<std::int64_t>& order);
tree::Edit copies_of_subtrees(const tree::Forest& forest, const tree::Nodes& roots, Location at);

template <class... T>
tree::Tree<T...> with_insertion(const tree::Tree<T...>& tree, const tree::Tree<T...>& others, const tree::Edit& edit) {
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    return tree::Tree<T...>::unchecked(
        edit.depth, gather(concat(tree.template column<K>(), others.template column<K>()), edit.source)...);
  }(std::index_sequence_for<T...>{});
}

} // namespace espalier::detail

namespace espalier::tree {

template <class... T>
Tree<T...> remove(const Tree<T...>& tree, const Vector<bool>& marked,
                  std::source_location at = std::source_location::current()) {
  return tree.edited(remove(static_cast<const Forest&>(tree), marked, at));
}

template <class... T>
Tree<T...> splice(const Tree<T...>& tree, const Vector<bool>& marked,
                  std::source_location at = std::source_location::current()) {
  return tree.edited(splice(static_cast<const Forest&>(tree), marked, at));
}

/// Each new parent has the values `added`.
template <class... T>
Tree<T...> wrap(const Tree<T...>& tree, const Vector<bool>& marked,
                const std::type_identity_t<std::tuple<Exp<T>...>>& added,
                std::source_location at = std::source_location::current()) {
  return tree.edited(wrap(static_cast<const Forest&>(tree), marked, at), added);
}

/// Each leaf that is left behind has the values `added`.
template <class... T>
Tree<T...> lift(const Tree<T...>& tree, const Vector<bool>& marked,
                const std::type_identity_t<std::tuple<Exp<T>...>>& added,
                std::source_location at = std::source_location::current()) {
  return tree.edited(lift(static_cast<const Forest&>(tree), marked, at), added);
}

/// A forest with a copy of the subtree of each of `roots`.
template <class... T>
Tree<T...> subtrees(const Tree<T...>& tree, const Nodes& roots,
                    std::source_location at = std::source_location::current()) {
  return tree.edited(detail::copies_of_subtrees(tree, roots, at));
}

/// Puts the trees of `others`, in order, beside or below the marked nodes. Raises `CheckError` unless there is one for
/// each.
template <class... T>
Tree<T...> insert(const Tree<T...>& tree, const Vector<bool>& marked, const Tree<T...>& others, Position position,
                  std::source_location at = std::source_location::current()) {
  return detail::with_insertion(tree, others, detail::insertion(tree, marked, others, position, {"insert", at}));
}

/// Replaces the marked subtrees by the trees of `others`, in order. A marked node below another is dropped, and so is
/// its replacement.
template <class... T>
Tree<T...> replace(const Tree<T...>& tree, const Vector<bool>& marked, const Tree<T...>& others,
                   std::source_location at = std::source_location::current()) {
  const Edit edit = detail::insertion(tree, marked, others, Position::before, {"replace", at});
  return remove(detail::with_insertion(tree, others, edit), gather_or(marked, edit.source, false), at);
}

/// Sorts the children of each node, and the roots, by their keys. Those with equal keys keep their order.
template <class K, class... T>
Tree<T...> reorder(const Tree<T...>& tree, const Vector<K>& keys,
                   std::source_location at = std::source_location::current()) {
  return tree.edited(detail::reordering(tree, grade(zip(tree.parent, tree.fitted(keys, at)))));
}

} // namespace espalier::tree
