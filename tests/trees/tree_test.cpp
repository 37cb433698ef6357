// Trees as arrays, against worked examples and plain recursion.
#include "support/configurations.hpp"

#include <espalier/tree.hpp>

#include <map>
#include <numeric>
#include <random>

namespace tree = es::tree;

namespace {

using Bools = std::vector<bool>;

es::Vector<bool> marks(std::string_view pattern) {
  Bools marked;
  for (const char each : pattern) marked.push_back(each == 'E');
  return es::use(marked);
}

Ints digits(std::string_view text) {
  Ints values;
  for (const char each : text) {
    if (each != ' ') values.push_back(each - '0');
  }
  return values;
}

Ints random_forest(int size, unsigned seed) {
  std::mt19937 random(seed);
  Ints depth;
  for (int next = 0; std::ssize(depth) < size; next = std::max(0, next + 1 - std::geometric_distribution(0.51)(random)))
    depth.push_back(next);
  return depth;
}

struct Branch {
  int node = 0;
  bool added = false;
  std::vector<Branch> children;
};
using Branches = std::vector<Branch>;

Branches branches_of(const Ints& depth, std::size_t& next, int level = 0) {
  Branches found;
  while (next < depth.size() && depth[next] == level) {
    const auto node = static_cast<int>(next++);
    found.push_back({.node = node, .children = branches_of(depth, next, level + 1)});
  }
  return found;
}

Branches branches_of(const Ints& depth) {
  std::size_t next = 0;
  return branches_of(depth, next);
}

/// Calls `visit` in pre-order, with the path from the root to the node itself.
void walk(const Branches& branches, const std::function<void(const std::vector<const Branch*>&)>& visit,
          std::vector<const Branch*> path = {}) {
  for (const Branch& branch : branches) {
    path.push_back(&branch);
    visit(path);
    walk(branch.children, visit, path);
    path.pop_back();
  }
}

void expect_edit(const tree::Edit& edit, const Branches& wanted, Here here = Here::current()) {
  std::vector<std::tuple<int, int, bool>> nodes;
  walk(wanted, [&](const auto& path) { nodes.emplace_back(path.size() - 1, path.back()->node, path.back()->added); });
  expect(es::zip(edit.depth, edit.source, edit.added), nodes, {}, here);
}

/// Replaces each marked branch, from the leaves up.
Branches edited(const Branches& branches, const Bools& marked, const std::function<Branches(const Branch&)>& replace) {
  Branches result;
  for (const Branch& old : branches) {
    const Branch branch{.node = old.node, .children = edited(old.children, marked, replace)};
    for (const Branch& each : marked[old.node] ? replace(branch) : Branches{branch}) result.push_back(each);
  }
  return result;
}

Branches lifted(const Branches& roots, Bools marked) {
  std::map<int, Branch> trees;
  for (const Branch& root : roots) marked[root.node] = true;
  edited(roots, marked, [&](const Branch& branch) {
    trees[branch.node] = branch;
    return Branches{{.node = branch.node, .added = true, .children = {}}};
  });
  Branches result;
  for (const auto& [node, branch] : trees) result.push_back(branch);
  return result;
}

struct Sample {
  explicit Sample(int size) : depth(random_forest(size, static_cast<unsigned>(size))), roots(branches_of(depth)) {
    for (const int chance : random_ints(size, 0, 4)) marked.push_back(chance == 0);
  }

  Ints depth;
  Branches roots;
  Bools marked;
};

const std::vector<Sample>& samples() {
  static const std::vector<Sample> all{Sample(0), Sample(1), Sample(70), Sample(4500)};
  return all;
}

using Affine = std::tuple<std::uint32_t, std::uint32_t>;
constexpr auto compose = [](const auto& f, const auto& g) {
  using std::get;
  return std::tuple{get<0>(f) * get<0>(g), (get<1>(f) * get<0>(g)) + get<1>(g)};
};

} // namespace

TEST_CASE("(a + b) / (c * d)") {
  const auto depth = es::use(digits("0122211222"));
  const auto marked = marks("EE....E...");
  const Ints parents{-1, 0, 1, 1, 1, 0, 0, 6, 6, 6};
  expect(tree::parents(depth), parents);
  expect(tree::subtree_sizes(depth), {10, 4, 1, 1, 1, 1, 4, 1, 1, 1});
  expect(tree::coordinates(depth), digits("100 110 111 112 113 120 130 134 135 136"), {10, 3});
  expect(tree::parent_coordinates(tree::coordinates(depth)), digits("000 100 110 110 110 100 100 130 130 130"));
  expect(tree::closest_ancestor(depth, marked), parents);
  expect(tree::closest_ancestor_by_coordinates(tree::coordinates(depth), marked), parents);
  const tree::Edit edit = tree::lift(depth, marked);
  expect(edit.depth, digits("0111 0111 0111"));
  expect(edit.source, digits("0156 1234 6789"));
  expect(es::cast<int>(edit.added), digits("0101 0000 0000"));
}

TEST_CASE("(x * 2 + 1) / (3 + y)") {
  const auto depth = es::use(digits("0123456642344"));
  const auto marked = marks("E.E.E....E...");
  const auto coordinates = tree::coordinates(depth);
  const Ints closest{-1, 0, 0, 2, 2, 4, 4, 4, 2, 0, 9, 9, 9};
  expect(tree::closest_ancestor(depth, marked), closest);
  expect(tree::closest_ancestor_by_coordinates(coordinates, marked), closest);
  expect(
      coordinates,
      digits(
          "1000000 1100000 1110000 1111000 1111100 1111110 1111111 1111112 1111200 1120000 1122000 1122300 1122400"));
  const std::vector<Ints> groups{{0, 1, 2, 9}, {3, 4, 8}, {5, 6, 7}, {10, 11, 12}};
  expect(tree::group_by_ancestor(depth, marked), groups);
  const auto keys =
      es::select_rows(coordinates, es::max(tree::closest_ancestor_by_coordinates(coordinates, marked), 0));
  expect(es::key(keys, es::iota<int>(13), [](auto, auto group) { return group; }), groups);
}

TEST_CASE("queries agree with recursion on random forests, by both methods") {
  for (const Sample& sample : samples()) {
    Ints parents;
    Ints closest;
    Ints siblings;
    Ints sizes(sample.depth.size());
    walk(sample.roots, [&](const auto& path) {
      const Branch* parent = path.size() > 1 ? path.end()[-2] : nullptr;
      parents.push_back(parent != nullptr ? parent->node : -1);
      siblings.push_back(static_cast<int>(path.back() - (parent != nullptr ? parent->children : sample.roots).data()));
      closest.push_back(-1);
      for (const Branch* above : path) {
        ++sizes[above->node];
        if (above != path.back() && sample.marked[above->node]) closest.back() = above->node;
      }
    });
    const auto depth = es::use(sample.depth);
    expect(tree::parents(depth), parents);
    expect(tree::subtree_sizes(depth), sizes);
    expect(tree::sibling_index(depth), siblings);
    expect(tree::closest_ancestor(depth, es::use(sample.marked)), closest);
    closest.resize(std::min<std::size_t>(closest.size(), 150));
    expect(tree::closest_ancestor_by_coordinates(tree::coordinates(es::take(depth, 150)),
                                                 es::take(es::use(sample.marked), 150)),
           closest);
  }
}

TEST_CASE("rootfix and leaffix keep their operands in order") {
  for (const Sample& sample : samples()) {
    const Ints numbers = random_ints(std::ssize(sample.depth), -99, 99);
    std::vector<Affine> maps;
    for (const int number : numbers) maps.emplace_back((2 * number) + 1, number);
    std::vector<Affine> down(maps.size(), {1, 0});
    std::vector<Affine> up = down;
    Ints sums_down(maps.size());
    Ints sums_up(maps.size());
    walk(sample.roots, [&](const auto& path) {
      const int node = path.back()->node;
      for (const Branch* above : path) {
        down[node] = compose(down[node], maps[above->node]);
        up[above->node] = compose(up[above->node], maps[node]);
        sums_down[node] += numbers[above->node];
        sums_up[above->node] += numbers[node];
      }
    });
    const auto depth = es::use(sample.depth);
    expect(tree::rootfix(depth, es::use(maps), compose), down);
    expect(tree::leaffix(depth, es::use(maps), compose), up);
    expect(tree::rootfix(depth, es::use(numbers), std::plus{}), sums_down);
    expect(tree::leaffix(depth, es::use(numbers), std::plus{}), sums_up);
  }
}

TEST_CASE("floating sums do not cancel") {
  const auto depth = es::use({0, 0, 1});
  expect(tree::leaffix(depth, es::use({1e30, 1.0, 2.0}), std::plus{}), {1e30, 3, 2});
  expect(tree::rootfix(depth, es::use({1e30, 1.0, 2.0}), std::plus{}), {1e30, 1, 3});
}

TEST_CASE("edits agree with recursion on random forests") {
  for (const Sample& sample : samples()) {
    const auto depth = es::use(sample.depth);
    const auto marked = es::use(sample.marked);
    expect_edit(tree::remove(depth, marked),
                edited(sample.roots, sample.marked, [](const Branch&) { return Branches{}; }));
    expect_edit(tree::splice(depth, marked),
                edited(sample.roots, sample.marked, [](const Branch& branch) { return branch.children; }));
    expect_edit(tree::wrap(depth, marked), edited(sample.roots, sample.marked, [](const Branch& branch) {
                  return Branches{{.node = branch.node, .added = true, .children = {branch}}};
                }));
    expect_edit(tree::lift(depth, marked), lifted(sample.roots, sample.marked));
  }
}

TEST_CASE("an ancestor is a proper one, and -1 is none") {
  const auto depth = es::use({0, 1, 2, 1, 0});
  expect(tree::is_ancestor(depth, es::use({0, 0, 1, 1, 2, 0, -1, 0, -1}), es::use({2, 3, 2, 3, 2, 4, 1, -1, -1})),
         {true, true, true, false, false, false, false, false, false});
  expect_error<es::BoundsError>(tree::is_ancestor(depth, es::use({0}), es::use({5})), "index 5");
}

TEST_CASE("each of several forests is a row") {
  const auto forests = es::use(std::vector<Ints>{{0, 1, 1}, {}, {0, 0, 1, 2}});
  expect(es::map(forests, [](const tree::Nodes& depth) { return tree::subtree_sizes(depth); }),
         {{3, 1, 1}, {}, {1, 3, 2, 1}});
}

TEST_CASE("a depth vector that is no forest raises, with the position") {
  expect_error<es::CheckError>(tree::parents(es::use({1})),
                               "parents: the depth at position 0 is 1, but must be from 0 to 0");
  expect_error<es::CheckError>(tree::subtree_sizes(es::use({0, 1, 3, 9})), "position 2 is 3, but must be from 0 to 2");
  const auto bad = es::use({0, 1, -4, INT32_MAX, 0});
  const auto marked = marks("E.E.E");
  for (const tree::Nodes& result :
       {tree::sibling_index(bad), tree::closest_ancestor(bad, marked), tree::rootfix(bad, bad, std::plus{}),
        tree::rootfix(bad, bad, es::max), tree::leaffix(bad, bad, es::max), tree::remove(bad, marked).source,
        tree::splice(bad, marked).source, tree::wrap(bad, marked).source, tree::lift(bad, marked).source,
        es::flatten(tree::coordinates(bad)), es::concat(tree::group_by_ancestor(bad, marked)),
        es::cast<int>(tree::is_ancestor(bad, es::use({0}), es::use({1})))}) {
    expect_error<es::CheckError>(result, "position 2 is -4");
  }
  expect_error<es::ShapeError>(tree::remove(es::use({0, 1}), marked).depth, "tree_test.cpp");
}

TEST_CASE("the coordinate method does not store a matrix of nodes by marked nodes") {
  const es::Engine engine;
  const auto depth = es::min(es::iota<int>(4000), 1);
  CHECK(engine.run(es::maximum(tree::closest_ancestor_by_coordinates(tree::coordinates(depth), depth >= 0))) == 0);
  CHECK(engine.stats().peak_bytes < 1000000);
}

TEST_CASE("a recursive type goes to columns and back") {
  const Branch root = branches_of(digits("0122211222"))[0];
  const tree::Preorder<Branch> listed = tree::preorder(root, &Branch::children);
  CHECK(listed.depth == digits("0122211222"));
  CHECK(listed.nodes[6] == &root.children[2]);
  const auto bracketed = [](int node, const std::vector<std::string>& children) {
    return std::accumulate(children.begin(), children.end(), "(" + std::to_string(node)) + ")";
  };
  CHECK(tree::build<std::string>(Ints{0, 1, 2, 1, 0}, bracketed) == std::vector<std::string>{"(0(1(2))(3))", "(4)"});
  CHECK_THROWS_WITH_AS(tree::build<std::string>(Ints{0, 2}, bracketed),
                       "build: the depth at position 1 is 2, but must be from 0 to 1", es::CheckError);
}

TEST_CASE("symbols are numbered as they appear") {
  tree::Symbols symbols;
  CHECK(Ints{symbols.intern("λ"), symbols.intern(""), symbols.intern("λ")} == Ints{0, 1, 0});
  const tree::Symbols copy = std::exchange(symbols, {});
  CHECK(copy[0] == "λ");
  CHECK(copy.find("") == 1);
  CHECK(!copy.find("x"));
  CHECK_THROWS_AS(copy[2], es::BoundsError);
}

TEST_CASE("a long chain and a wide star take linear memory, and no stack") {
  constexpr int size = ESPALIER_LARGEST_TREE;
  const es::Engine engine({.target = tested_gpu == Gpu::real ? es::Target::cuda : es::Target::cpu});
  const auto node = es::iota<int>(size);
  for (const bool is_chain : {true, false}) {
    const auto depth = es::use(engine.run(es::min(node, is_chain ? size : 1)));
    const auto marked = node % 2 == 1;
    const auto same = [&](const tree::Nodes& found, const auto& on_chain, const auto& on_star) {
      return engine.run(es::all(found == es::cond(es::fill(size, is_chain), on_chain, on_star)));
    };
    CHECK(same(tree::parents(depth), node - 1, es::min(node, 1) - 1));
    CHECK(same(tree::subtree_sizes(depth), size - node, es::cond(node == 0, size, 1)));
    CHECK(same(tree::sibling_index(depth), 0, es::max(node - 1, 0)));
    CHECK(same(tree::closest_ancestor(depth, marked), node - 1 - node % 2, -1));
    CHECK(same(tree::rootfix(depth, size - node, es::max), size, size));
    CHECK(same(tree::leaffix(depth, node, es::max), size - 1, es::cond(node == 0, size - 1, node)));
    CHECK(engine.run(tree::remove(depth, marked).depth).size() == (is_chain ? 1 : size / 2));
    CHECK(engine.run(es::maximum(tree::splice(depth, marked).depth)) == (is_chain ? (size / 2) - 1 : 1));
    CHECK(engine.run(es::maximum(tree::wrap(depth, marked).depth)) == (is_chain ? size + (size / 2) - 1 : 2));
    CHECK(engine.run(es::count(tree::lift(depth, marked).depth == 0)) == 1 + (size / 2));
  }
  CHECK(engine.stats().peak_bytes < std::size_t{100} * size);

  struct Link {
    std::array<const Link*, 2> below{};
  };
  std::vector<Link> chain(size);
  for (std::size_t k = 1; k < chain.size(); ++k) chain[k - 1].below[1] = &chain[k];
  const auto height = [](int /*node*/, const Ints& children) { return children.empty() ? 1 : children[0] + 1; };
  CHECK(tree::build<int>(tree::preorder(chain[0], &Link::below).depth, height) == Ints{size});
}
