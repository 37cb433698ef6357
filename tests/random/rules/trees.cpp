// Productions of attributes and rewriting. A printed program that has one also needs the functions here.
#include "random/rules/notation.hpp"

#include <espalier/tree_attributes.hpp>
#include <espalier/tree_rules.hpp>
#include <espalier/tree_walks.hpp>

namespace random_programs {
namespace {

namespace tree = es::tree;

/// A node for each element, which is as deep as the element's low bits say, if it can be.
tree::Forest forest_of(const Vec& v) {
  const Vec node = es::iota<int>(v.size());
  return tree::Forest(node + es::scan(es::min(v & 7, node) - node, es::min));
}

/// The depths and labels after two rules, neither of which grows the forest.
Vec simplified(const Vec& v) {
  const std::vector<tree::Rule> rules{
      {tree::term(0, {tree::subtree("a"), tree::siblings("rest")}), tree::subtree("a")},
      {tree::term(1, {tree::subtree("a"), tree::subtree("a")}), tree::term(0, {tree::term(1), tree::subtree("a")})}};
  const tree::Rewritten result = tree::rewrite(forest_of(v), (v >> 3) & 1, es::fill(v.size(), std::int64_t{0}), rules);
  return (result.depth * 2) + result.label;
}

/// Opens the nodes whose elements are odd. Each gets `combine` of its element and the sum of those that it encloses.
template <class Combine> Vec walked(const Vec& v, Combine combine) {
  return es::concat(tree::Batches(forest_of(v)).map([&](const tree::Batch& batch) {
    tree::Table<int> results = batch.by_node<int>(0);
    tree::Walk walk(batch);
    tree::Attribute<int> total(walk, 0);
    const auto enter = [&](const tree::Node& node) {
      tree::when((v[node] & 1) == 1,
                 [&] {
                   walk.open();
                   total.set(0);
                 },
                 [&] { total.set(total.own() + v[node]); });
    };
    walk.run(enter, [&](const tree::Node& node) {
      results.set(node, combine(v[node], total.own()));
      total.set_parent(total.parent() + results[node]);
    });
    return results.contents();
  }));
}

} // namespace

void add_tree_rules(Rules& rules) {
  rules.add<Vec, Vec, Each<Int(Int, Int)>>(1, CODE(tree::bottom_up<int>(forest_of(a), [&](auto node, auto children) {
                                             return b(a[node], es::fold(children, 1, std::plus{}));
                                           })));
  rules.add<Vec, Vec, Each<Int(Int, Int)>>(
      1, CODE(tree::top_down(forest_of(a), 1, [&](auto above, auto node) { return b(above, a[node]); })));
  rules.add<Vec, Vec>(1, CODE(tree::subtree_ids(forest_of(a), a & 8)));
  rules.add<Vec, Vec>(1, CODE(simplified(a)));
  rules.add<Vec, Vec, Each<Int(Int, Int)>>(1, CODE(walked(a, b)));
}

} // namespace random_programs
