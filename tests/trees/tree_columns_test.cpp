// Navigation, attributes, and trees that carry their columns, against worked examples and plain loops.
#include "support/configurations.hpp"

#include <espalier/tree_attributes.hpp>
#include <espalier/tree_columns.hpp>

#include <map>
#include <random>
#include <ranges>

namespace {
namespace columns {

namespace tree = es::tree;
using Letters = tree::Tree<std::uint8_t>;

/// Reads a letter for each node, with its children in parentheses after it, as in `a(bc)`.
Letters letters(std::string_view text) {
  Ints depth;
  std::string own;
  for (int level = 0; const char letter : text) {
    if (letter == '(' || letter == ')') {
      level += letter == '(' ? 1 : -1;
    } else {
      depth.push_back(level);
      own += letter;
    }
  }
  return {es::use(depth), es::use(own)};
}

void expect_letters(const Letters& found, std::string_view text, Here here = Here::current()) {
  const Letters wanted = letters(text);
  const auto all = [](const Letters& each) { return es::zip(each.depth, each.parent, each.end, each.column<0>()); };
  expect(all(found), es::run(all(wanted)).to_vector(), {}, here);
}

/// A forest that is bushy, or else has long paths, or else is one chain or one star.
Ints forest_of(int shape, int size) {
  std::seed_seq seed{shape};
  std::mt19937 random(seed);
  Ints depth{0};
  while (std::ssize(depth) < size) {
    const int rise = shape < 2 ? std::geometric_distribution(shape == 0 ? 0.49 : 0.6)(random) : 0;
    depth.push_back(shape == 3 ? 1 : std::max(0, depth.back() + 1 - rise));
  }
  return depth;
}

Ints parents_of(const Ints& depth) {
  Ints parent;
  Ints path;
  for (const int level : depth) {
    path.resize(static_cast<std::size_t>(level));
    parent.push_back(path.empty() ? -1 : path.back());
    path.push_back(static_cast<int>(parent.size()) - 1);
  }
  return parent;
}

void check_attributes(const Ints& depth, const std::vector<Configuration>& configurations) {
  const Ints parent = parents_of(depth);
  Ints up(depth.size());
  Ints down(depth.size());
  std::vector<Ints> below(depth.size());
  for (int node = static_cast<int>(depth.size()); node-- > 0;) {
    up[node] = node % 7;
    for (const int child : below[node] | std::views::reverse) up[node] = ((up[node] * 31) + child) % 1009;
    if (parent[node] >= 0) below[parent[node]].push_back(up[node]);
  }
  for (int node = 0; node < std::ssize(depth); ++node)
    down[node] = (((parent[node] < 0 ? 5 : down[parent[node]]) * 31) + (node % 7)) % 1009;
  const tree::Forest forest(es::use(depth));
  const auto mix = [](const auto& total, const auto& more) { return ((total * 31) + more) % 1009; };
  const auto from_children = tree::bottom_up<int>(
      forest, [&](const tree::Node& node, const auto& children) { return es::accumulate(children, node % 7, mix); });
  const auto from_parent =
      tree::top_down(forest, 5, [&](const auto& above, const tree::Node& node) { return mix(above, node % 7); });
  on_each(configurations, [&](const es::Engine& engine) {
    CHECK(engine.run(from_children).to_vector() == up);
    CHECK(engine.run(from_parent).to_vector() == down);
  });
}

TEST_CASE("a forest knows each node's children, next sibling and height") {
  const Letters forest = letters("a(b(cd)ef(g))h");
  expect(forest.next_sibling, {7, 4, 3, -1, 5, -1, -1, -1});
  expect(forest.children, {{1, 4, 5}, {2, 3}, {}, {}, {}, {6}, {}, {}});
  expect(forest.height, {2, 1, 0, 0, 0, 1, 0, 0});
  expect(forest.child(es::use({0, 1, 5, 7, -1}), 1), {4, 3, -1, -1, -1});
  expect(forest.child(forest.child(0, 2), 0), 6);
  expect(letters("").children, {});
}

TEST_CASE("attributes follow any rule, across blocks") { check_attributes(forest_of(1, 2500), every_configuration()); }

TEST_CASE("attributes of forests of every shape take several rounds" * doctest::test_suite("large")) {
  for (const int shape : {0, 1, 2, 3}) check_attributes(forest_of(shape, 600'000), {every_configuration()[2]});
}

TEST_CASE("a rule may read single children, fold them, and give tuples") {
  const Letters forest = letters("-(9/(82))4");
  using Pair = std::tuple<int, float>;
  const auto results = tree::bottom_up<Pair>(forest, [&](const tree::Node& node, const es::Vector<Pair>& children) {
    const auto letter = es::cast<int>(forest.column<0>()[node]);
    const auto [values, sizes] = es::unzip(children);
    const auto value =
        es::cond(letter == '-', values[0] - values[1], es::cond(letter == '/', values[0] / values[1], letter - '0'));
    return std::tuple{value, es::sum(sizes) + 1};
  });
  expect(results, {{5, 5}, {9, 1}, {4, 3}, {8, 1}, {2, 1}, {4, 1}});
  expect_error<es::BoundsError>(
      tree::bottom_up<int>(forest, [](const auto&, const auto& children) { return children[0]; }), "index 0");
  expect(tree::top_down(letters(""), 0, std::plus{}), {});
  expect(tree::bottom_up<int>(letters(""), [](const auto& node, const auto&) { return node; }), {});
}

TEST_CASE("subtrees get equal numbers exactly if they are equal") {
  const Letters forest = letters("f(g(xy)g(x(y))g(xy)g(yx))x");
  expect(tree::subtree_ids(forest, forest.column<0>()), {0, 1, 2, 3, 4, 5, 3, 1, 2, 3, 6, 3, 2, 2});
  const std::vector<std::string> words{"ab", "a", "ab", "a", "ab", "b"};
  CHECK(es::run(tree::subtree_ids(letters("f(x)f(x)f(x)"), es::use(words))).to_vector() == Ints{0, 1, 0, 1, 2, 3});

  const Ints depth = forest_of(0, 30'000);
  const Ints parent = parents_of(depth);
  const Ints labels = random_ints(std::ssize(depth), 0, 1);
  std::vector<Ints> keys(depth.size());
  std::map<Ints, int> numbers;
  for (std::size_t node = depth.size(); node-- > 0;) {
    keys[node].push_back(labels[node]);
    const int number = numbers.try_emplace(keys[node], std::ssize(numbers)).first->second;
    if (parent[node] >= 0) keys[parent[node]].push_back(number);
  }
  std::map<Ints, int> in_order;
  Ints wanted;
  for (const Ints& key : keys) wanted.push_back(in_order.try_emplace(key, std::ssize(in_order)).first->second);
  CHECK(es::run(tree::subtree_ids(tree::Forest(es::use(depth)), es::use(labels))).to_vector() == wanted);
}

TEST_CASE("a tree carries its columns through edits") {
  const Letters forest = letters("a(M(bM(c))d)");
  const auto marked = forest.column<0>() == 'M';
  const Letters others = letters("x(y)z");
  expect_letters(tree::remove(forest, marked), "a(d)");
  expect_letters(tree::splice(forest, marked), "a(bcd)");
  expect_letters(tree::wrap(forest, marked, {'w'}), "a(w(M(bw(M(c))))d)");
  expect_letters(tree::lift(forest, marked, {'l'}), "a(ld)M(bl)M(c)");
  expect_letters(tree::subtrees(forest, es::use({3, 1, 3})), "M(c)M(bM(c))M(c)");
  expect_letters(tree::insert(forest, marked, others, tree::Position::before), "a(x(y)M(bzM(c))d)");
  expect_letters(tree::insert(forest, marked, others, tree::Position::after), "a(M(bM(c)z)x(y)d)");
  expect_letters(tree::insert(forest, marked, others, tree::Position::first_child), "a(M(x(y)bM(zc))d)");
  expect_letters(tree::insert(forest, marked, others, tree::Position::last_child), "a(M(bM(cz)x(y))d)");
  expect_letters(tree::replace(forest, marked, others), "a(x(y)d)");
  const Letters mixed = letters("z(c(qp)a(x)ba(y))b");
  expect_letters(tree::reorder(mixed, mixed.column<0>()), "bz(a(x)a(y)bc(pq))");
  expect_error<es::CheckError>(tree::replace(forest, marked, letters("x")).depth,
                               "replace: 2 nodes are marked, but there are 1 trees");
  expect_error<es::ShapeError>(tree::Tree(forest.depth, es::iota(2)).column<0>(), "[6] and [2]");
}

TEST_CASE("a tree is the state of a loop, and a side of a cond") {
  const auto dead_leaves = [](const Letters& now) { return (now.column<0>() == 'x') & (now.end == now.node + 1); };
  const Letters pruned = es::while_loop(
      letters("a(x(x(xx))x(bx))"), [&](const Letters& now) { return es::any(dead_leaves(now)); },
      [&](const Letters& now) { return tree::remove(now, dead_leaves(now)); });
  expect_letters(pruned, "a(x(b))");
  const auto [wrapped, count] = es::iterate(3, std::tuple{pruned, es::Index{0}}, [](const auto& state) {
    const auto& [now, steps] = state;
    return std::tuple{es::cond(steps == 1, now, tree::wrap(now, now.depth == 0, {'w'})), steps + 1};
  });
  expect_letters(wrapped, "w(w(a(x(b))))");
}

} // namespace columns
} // namespace
