// Attributes: a value for each node, computed by any rule from those of its children or from that of its parent.
//
// Both directions cut the nodes into blocks, which run side by side, each in order. A node whose subtree reaches into
// another block is *split*. The few split nodes form a smaller forest, which is done in the same way. Blocks grow 16
// times as wide whenever a round leaves over a quarter of its nodes, which can happen only six times, so the work is
// linear.
#pragma once

#include <espalier/tree.hpp>

namespace espalier::detail {

inline constexpr std::int64_t attribute_block = 2048, attribute_growth = 16;

inline Index next_width(const Index& width, const Index& nodes, const Index& left) {
  return cond(4 * left > nodes, width * attribute_growth, width);
}

/// Gives `rule(node, children)` for each node that is not split.
///
/// A block runs from its last node to its first, with a stack that grows toward position 0. So a node finds the values
/// of its children on top, in order. They reach down to where the top was at the end of its subtree.
template <class T, class F> Vector<T> up_in_blocks(const tree::Forest& forest, const Index& width, F rule) {
  using Walk = std::tuple<Vector<T>, Vector<T>, tree::Nodes, tree::Node>;
  const Index size = forest.depth.size();
  return concat(generate((size + width - 1) / width, [&](const Index& block) {
    const Index begin = block * width;
    const Index length = min(width, size - begin);
    const auto step = [&](const Walk& walk, const Index& steps) {
      const auto& [values, stack, tops, top] = walk;
      const Index own = length - 1 - steps;
      const Index end = trusted_element(forest.end, begin + own) - begin;
      const tree::Node bottom = trusted_element(tops, min(end, length));
      const Vector<T> children = slice(stack, top, bottom);
      const Exp<T> value = cond(end > length, Exp<T>(), Exp<T>(rule(cast<std::int32_t>(begin + own), children)));
      return Walk{trusted_update(values, own, value), trusted_update(stack, bottom - 1, value),
                  trusted_update(tops, own, bottom - 1), bottom - 1};
    };
    const tree::Node empty = cast<std::int32_t>(length);
    const Vector<T> zeros = fill(length, Exp<T>());
    return std::get<0>(for_loop(0, length, Walk{zeros, zeros, fill(length + 1, empty), empty}, step));
  }));
}

/// Gives `rule(above, node)` for each node, in blocks that start at `starts`. `outer(parent)` gives the value of a
/// parent that is before the block, or of the parent -1.
template <class T, class Outer, class F>
Vector<T> down_in_blocks(const tree::Nodes& parent, const Vector<std::int64_t>& starts, Outer outer, F rule) {
  return concat(generate(starts.size() - 1, [&](const Index& block) {
    const Index begin = starts[block];
    const Index length = starts[block + 1] - begin;
    return for_loop(0, length, fill(length, Exp<T>()), [&](const Vector<T>& values, const Index& own) {
      const tree::Node above = trusted_element(parent, begin + own);
      const Exp<T> given = cond(above < begin, outer(above), gather_or(values, above - begin, Exp<T>()));
      return trusted_update(values, own, Exp<T>(rule(given, cast<std::int32_t>(begin + own))));
    });
  }));
}

} // namespace espalier::detail

namespace espalier::tree {

/// Gives `rule(node, children)` for each node, where `children` is a `Vector<T>` of its children's results, in order.
template <class T, class F> Vector<T> bottom_up(const Forest& forest, F rule) {
  const auto value_of = [&](const Node& node, const Vector<T>& children) {
    return detail::typed<Exp<T>>(detail::erase_as<Exp<T>>(detail::call(rule, node, children)));
  };
  const Vector<T> most = detail::up_in_blocks<T>(forest, detail::attribute_block, value_of);
  const Nodes upper = detail::split_nodes_and_children(forest, detail::attribute_block);
  // The state is the values of `upper`, the positions in it of the split nodes and their children, and the next width.
  using Round = std::tuple<Vector<T>, Nodes, Index>;
  const auto contract = [&](const Round& round) {
    const Nodes& left = std::get<1>(round);
    const Index& width = std::get<2>(round);
    const Nodes nodes = materialize(gather(upper, left));
    const Vector<T> known = materialize(gather(std::get<0>(round), left));
    const Forest part = Forest::unchecked(gather(forest.depth, nodes));
    const Vector<T> found = detail::up_in_blocks<T>(part, width, [&](const Node& own, const Vector<T>& children) {
      return cond(children.size() == 0, known[own], value_of(nodes[own], children));
    });
    const Nodes rest = gather(left, detail::split_nodes_and_children(part, width));
    return Round{scatter(std::get<0>(round), left, found), rest, detail::next_width(width, left.size(), rest.size())};
  };
  const Round first{gather(most, upper), iota<std::int32_t>(upper.size()),
                    detail::next_width(detail::attribute_block, forest.depth.size(), upper.size())};
  const auto has_work = [](const Round& round) { return std::get<1>(round).size() > 0; };
  return scatter(most, upper, std::get<0>(while_loop(first, has_work, contract)));
}

/// Gives `rule(above, node)` for each node, where `above` is its parent's result, or `init` for a root. The results
/// have the type of `init`, unless that is a C++ number and the rule gives a wider type.
template <class X, class F> auto top_down(const Forest& forest, const X& init, F rule) {
  using Given = Exp<detail::element_t<X>>;
  using T =
      std::conditional_t<detail::Number<X>, detail::element_t<detail::result_t<F, Given, Node>>, detail::element_t<X>>;
  const auto start = detail::typed<Exp<T>>(detail::erase_as<Exp<T>>(init));
  const auto value_of = [&](const Exp<T>& above, const Node& node) {
    return detail::typed<Exp<T>>(detail::erase_as<Exp<T>>(detail::call(rule, above, node)));
  };
  const Index size = forest.depth.size();
  const auto multiples_of = [&](const Index& width) { return min(iota((size + width - 1) / width + 1) * width, size); };
  // Each round does the nodes that the next narrower blocks would split. Their parents are such nodes too.
  using Round = std::tuple<Vector<T>, Index>;
  const Nodes upper = compact(forest.node, detail::is_split(forest, detail::attribute_block));
  const auto expand_round = [&](const Round& round) {
    const Vector<T>& values = std::get<0>(round);
    const Index narrower = std::get<1>(round) / detail::attribute_growth;
    const auto chosen = where(gather(detail::is_split(forest, narrower), upper));
    const Nodes nodes = materialize(gather(upper, chosen));
    const Vector<T> known = materialize(gather(values, chosen));
    const Vector<T> found = detail::down_in_blocks<T>(
        Forest::unchecked(gather(forest.depth, nodes)).parent,
        materialize(lower_bound(cast<std::int64_t>(nodes), multiples_of(std::get<1>(round)))),
        [&](const Node& parent) { return gather_or(known, parent, start); },
        [&](const Exp<T>& above, const Node& own) { return value_of(above, nodes[own]); });
    return Round{scatter(values, chosen, found), narrower};
  };
  const Index widest = while_loop(
      Index(detail::attribute_block), [&](const Index& width) { return width < size; },
      [](const Index& width) { return width * detail::attribute_growth; });
  const auto is_wide = [](const Round& round) { return std::get<1>(round) > detail::attribute_block; };
  const Vector<T> values = std::get<0>(while_loop(Round{fill(upper.size(), start), widest}, is_wide, expand_round));
  const Vector<T> by_node = scatter(fill(size, start), upper, values);
  return detail::down_in_blocks<T>(
      forest.parent, multiples_of(detail::attribute_block),
      [&](const Node& parent) { return gather_or(by_node, parent, start); }, value_of);
}

} // namespace espalier::tree

namespace espalier::detail {

tree::Nodes subtree_ids(const tree::Forest& forest, const Fields& labels, Site site);

} // namespace espalier::detail

namespace espalier::tree {

/// Numbers the distinct subtrees from 0, in order of first appearance. Two nodes get the same number exactly if their
/// subtrees have the same shape and equal labels. A label is any key, such as a tuple or a string.
template <class T>
Nodes subtree_ids(const Forest& forest, const Vector<T>& labels,
                  std::source_location at = std::source_location::current()) {
  const Vector<T> fitted =
      check(labels.size() == forest.depth.size(), labels, {"subtree_ids: there are {} labels for {} nodes", at},
            labels.size(), forest.depth.size());
  return detail::subtree_ids(forest, detail::fields_of(fitted), {"subtree_ids", at});
}

} // namespace espalier::tree
