// Statements and walks, against worked examples.
#include "support/configurations.hpp"

#include <espalier/tree_walks.hpp>

namespace {
namespace walks {

namespace tree = es::tree;

/// Gives what `visit(walk, found)` has put in a table by node.
template <class Visit> es::Vector<int> by_walk(const Ints& depth, Visit visit) {
  return es::concat(tree::Batches(tree::Forest(es::use(depth))).map([&](const tree::Batch& batch) {
    tree::Table<int> found = batch.by_node<int>(-9);
    tree::Walk walk(batch);
    visit(walk, found);
    return found.contents();
  }));
}

const Ints picture{0, 1, 2, 2, 1, 2, 2, 0, 1};

TEST_CASE("statements find their state, at the top level and inside a function") {
  const auto collatz_steps = [](const es::Exp<int>& start) {
    tree::Local<int> n = start;
    tree::Local<int> steps;
    tree::repeat_while([&] { return n != 1; },
                       [&] {
                         tree::when(n % 2 == 0, [&] { n /= 2; }, [&] { n = (3 * n) + 1; });
                         ++steps;
                       });
    return steps.now();
  };
  expect(collatz_steps(27), 111);
  expect(es::map(es::use({1, 6, 7}), collatz_steps), {0, 8, 16});

  tree::Local<int> a;
  tree::Local<int> b = 1;
  tree::Table<int> fibonacci(6, 0);
  tree::for_range(0, 6, [&](const tree::Node& k) {
    fibonacci.set(k, a);
    const es::Exp<int> next = a + b;
    a = b;
    b = next;
  });
  expect(fibonacci.contents(), {0, 1, 1, 2, 3, 5});

  const auto links = es::use({2, -1, 1});
  tree::Local<int> path;
  tree::for_list(
      0, [&](const tree::Node& item) { return links[item]; },
      [&](const tree::Node& item) { path = (10 * path) + item + 1; });
  expect(path.now(), 132);
}

TEST_CASE("a variable is part of a loop's state even if the body may give it its first value") {
  tree::Local<int> current = 0;
  tree::Local<int> previous = current;
  tree::for_range(0, 5, [&](const tree::Node&) {
    previous = current;
    ++current;
  });
  expect(previous.now(), 4);

  tree::Local<int> odd_steps;
  tree::for_range(0, 6, [&](const tree::Node& k) {
    const es::Exp<int> before = odd_steps.now();
    odd_steps += 1;
    tree::when(k % 2 == 0, [&] { odd_steps = before; });
  });
  expect(odd_steps.now(), 3);
}

TEST_CASE("assignments that could not take effect, and a walk within itself, are refused") {
  tree::Local<int> outer;
  CHECK_THROWS_WITH_AS(tree::repeat_while([&] { return ++outer < 3; }, [] {}),
                       doctest::Contains("the test must not assign"), es::Error);
  CHECK_THROWS_WITH_AS(by_walk(picture, [&](tree::Walk&, tree::Table<int>&) { outer = 1; }),
                       doctest::Contains("Batches::map"), es::Error);
  const auto twice = [](tree::Walk& walk, tree::Table<int>&) {
    walk.run([&](const tree::Node&) { walk.run([](const tree::Node&) {}); });
  };
  CHECK_THROWS_WITH_AS(by_walk(picture, twice), doctest::Contains("running already"), es::Error);
}

TEST_CASE("a branch that is not taken never fails, and a position outside a table does") {
  const auto values = es::use({5, 6});
  const auto read = [&](const es::Exp<int>& position) {
    tree::Local<int> found = -1;
    tree::when(position < 2, [&] { found = values[position]; });
    return found.now();
  };
  expect(es::map(es::use({1, 7}), read), {6, -1});

  tree::Table<int> table(2, 0);
  expect_error<es::CheckError>(table[2], "Table: position 2 is outside a table of 2 elements from 0 on");
  table.set(-1, 4);
  expect_error<es::CheckError>(table.contents(), "tree_walks_test.cpp");
}

TEST_CASE("a walk keeps attributes for the nodes that it opens") {
  const auto is_opened = es::use(std::vector<bool>{true, false, true, false, true, false, true, false, true});
  const auto on_entry = [&](const auto& what) {
    return by_walk(picture, [&](tree::Walk& walk, tree::Table<int>& found) {
      const auto enter = [&](const tree::Node& node) {
        found.set(node, es::cast<int>(what(walk)));
        tree::when(is_opened[node], [&] { walk.open(); });
      };
      walk.run(enter, [](const tree::Node&) {});
    });
  };
  expect(on_entry([](tree::Walk& walk) { return walk.innermost(); }), {-1, 0, 0, 0, 0, 4, 4, -1, -1});
  expect(on_entry([](tree::Walk& walk) { return walk.around_innermost(); }), {-1, -1, -1, -1, -1, 0, 0, -1, -1});
  expect(on_entry([](tree::Walk& walk) { return walk.enters_child(); }), {1, 1, 0, 0, 1, 1, 1, 1, 0});

  const auto sums_and_ends = [](tree::Walk& walk, tree::Table<int>& found) {
    tree::Attribute<int> total(walk, 0);
    const auto enter = [&](const tree::Node& node) {
      walk.open();
      walk.open(); // This changes nothing.
      total.set(node);
    };
    walk.run(enter, [&](const tree::Node& node) {
      found.set(node, (10 * total.own()) + walk.end());
      total.set_parent(total.parent() + total.own());
    });
  };
  expect(by_walk(picture, sums_and_ends), {217, 64, 23, 34, 157, 56, 67, 159, 89});
  expect(by_walk({}, sums_and_ends), {});
  CHECK_THROWS_WITH_AS(by_walk(picture, [](tree::Walk& walk, tree::Table<int>&) { walk.open(); }),
                       doctest::Contains("Walk::open"), es::Error);
}

TEST_CASE("a walk without leaving has all ancestors open, in many batches and down a chain") {
  Ints depth;
  Ints wanted;
  for (int node = 0; node < 9000; ++node) {
    depth.push_back(node < 6000 ? node % 3 : node - 6000);
    wanted.push_back(depth.back() == 0 ? 0 : wanted.back() + node - 1);
  }
  const auto sum_of_ancestors = [](tree::Walk& walk, tree::Table<int>& found) {
    tree::Attribute<int> above(walk, 0);
    walk.run([&](const tree::Node& node) {
      above.set(above.parent() + walk.innermost());
      found.set(node, above.parent());
    });
  };
  expect(by_walk(depth, sum_of_ancestors), wanted);
}

} // namespace walks
} // namespace
