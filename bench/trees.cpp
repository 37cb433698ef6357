// Workloads on trees: queries about each node, and a pipeline of compiler passes.
#include "../tests/trees/clang_tree.hpp"
#include "data.hpp"
#include "pipeline.hpp"
#include "tree_baselines.hpp"
#include "workload.hpp"

#include <unordered_map>

namespace tree = es::tree;

namespace {

using Depths = std::vector<std::int32_t>;
enum class Shape : std::uint8_t { random, real, full, chain, star };

/// Appends the depths of a full expression tree: an expression has one operator node, whose children are `width`
/// smaller expressions. It stops when `depth` has `size` nodes.
void add_expression(Depths& depth, std::int32_t level, int height, std::size_t size) {
  constexpr int width = 3;
  if (depth.size() >= size) return;
  depth.insert(depth.end(), {level, level + 1});
  for (int k = 0; k < width && height > 0; ++k) add_expression(depth, level + 2, height - 1, size);
}

struct Columns {
  /// The marked nodes are the expressions of the full tree, the functions of the real C++ trees, and a random quarter
  /// of the nodes of any other shape.
  Columns(Shape shape, std::size_t size)
      : depth(size), marked(size), values(random_values<std::int32_t>(size, 0, 100, 1)) {
    std::seed_seq seed{1};
    std::mt19937 random(seed);
    for (bool& each : marked) each = random() % 4 == 0;
    if (shape == Shape::real) {
      static const ClangTree headers("headers.cpp", cpp_headers);
      for (std::size_t k = 0; k < size; ++k) {
        depth[k] = headers.depth[k % headers.depth.size()];
        marked[k] = headers.is_function(k % headers.depth.size());
      }
    } else if (shape == Shape::full) {
      Depths full;
      add_expression(full, 0, 13, size);
      std::copy_n(full.begin(), size, depth.begin());
      std::ranges::transform(depth, marked.begin(), [](std::int32_t level) { return level % 2 == 0; });
    }
    for (std::size_t k = 1; k < size && shape != Shape::real && shape != Shape::full; ++k) {
      const std::int32_t step = shape == Shape::random ? 1 - std::geometric_distribution(0.5)(random) : 1;
      depth[k] = std::clamp(depth[k - 1] + step, 1, shape == Shape::random ? 30 : shape == Shape::star ? 1 : INT32_MAX);
    }
  }

  [[nodiscard]] Data<TreeNode> arena() const {
    const Data<TreeNode> nodes(depth.size());
    link_nodes(depth, nodes);
    for (std::size_t k = 0; k < nodes.size(); ++k) {
      nodes[k].kind = marked[k] ? 1 : 0;
      nodes[k].value = values[k];
    }
    return nodes;
  }

  Data<std::int32_t> depth;
  Data<bool> marked;
  Data<std::int32_t> values;
};

enum class Against : std::uint8_t { visitor, loop, random_tree };

Trial query(Query asked, Shape shape, std::size_t size, Against against, bool by_coordinates = false) {
  const auto function = [=](tree::Nodes depth, es::Vector<bool> marked, tree::Nodes values) {
    if (by_coordinates) return tree::closest_ancestor_by_coordinates(tree::coordinates(depth), marked);
    if (asked == Query::subtree_sums) return tree::leaffix(depth, values, std::plus{});
    return asked == Query::parents ? tree::parents(depth) : tree::closest_ancestor(depth, marked);
  };
  const Columns in(shape, size);
  const Data<std::int32_t> wanted(size);
  const Data<std::int32_t> out(size);
  loop_over_columns(asked, in.depth, in.marked, in.values, wanted);
  Work baseline = [=] { loop_over_columns(asked, in.depth, in.marked, in.values, out); };
  if (against == Against::visitor) baseline = [=, arena = in.arena()] { visit_recursively(asked, arena, out); };
  baseline();
  require_close(out, wanted, 0);
  if (against == Against::random_tree)
    baseline = [compiled = es::Engine().compile(function), other = Columns(Shape::random, size)] {
      compiled(other.depth, other.marked, other.values);
    };
  return {calling(function, matching(wanted), in.depth, in.marked, in.values), {baseline}};
}

/// Numbers the variables in order of first appearance, so that programs that differ only in numbering compare equal.
ListedProgram renumbered(ListedProgram program) {
  std::unordered_map<std::int64_t, std::int64_t> numbers;
  for (std::size_t k = 0; k < program.role.size(); ++k) {
    if (program.role[k] >= tree::role::variable && program.role[k] <= tree::role::binder)
      program.value[k] = numbers.try_emplace(program.value[k], std::ssize(numbers)).first->second;
  }
  return program;
}

/// Repeats the test suite's Scheme programs until there are `size` nodes. Each copy gets its own global names.
ListedProgram repeated_programs(std::size_t size, std::vector<std::string>& names) {
  const auto source = tree::Source::load(SOURCE_FOLDER "/tests/trees/scheme/programs.scm");
  const tree::command::Expanded one = tree::command::expand_scheme(read_sexp(source), source);
  for (std::int32_t name = 0; name < one.symbols.size(); ++name) names.push_back(one.symbols[name]);
  ListedProgram all;
  while (all.depth.size() < size) {
    std::unordered_map<std::int64_t, std::int64_t> own;
    for (std::size_t k = 0; k < one.code.depth.size(); ++k) {
      if (one.code.depth[k] > 0 || one.code.role[k] != tree::role::binder) continue;
      own[one.code.value[k]] = std::ssize(names);
      names.emplace_back();
    }
    for (std::size_t k = 0; k < one.code.depth.size(); ++k) {
      const std::uint8_t role = one.code.role[k];
      const auto renamed =
          role >= tree::role::variable && role <= tree::role::binder ? own.find(one.code.value[k]) : own.end();
      all.depth.push_back(one.code.depth[k]);
      all.role.push_back(role);
      all.value.push_back(renamed != own.end() ? renamed->second : one.code.value[k]);
    }
  }
  return all;
}

template <class T> Data<T> on_huge_pages(const std::vector<T>& values) {
  const Data<T> data(values.size());
  std::ranges::copy(values, data.begin());
  return data;
}

Trial passes(std::size_t size) {
  std::vector<std::string> names;
  const ListedProgram input = repeated_programs(size, names);
  const Data<TreeNode> nodes(input.depth.size());
  link_nodes(input.depth, nodes);
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    nodes[k].kind = input.role[k];
    nodes[k].value = input.value[k];
  }
  const Data<std::byte> arena(300 * nodes.size());
  const auto recursive = std::make_shared<RecursivePasses>(names, arena);
  recursive->run(nodes.data());
  const auto function = [](tree::Nodes depth, es::Vector<std::uint8_t> role, es::Vector<std::int64_t> value) {
    const tree::Program program = tree::command::apply_passes(
        tree::resolve({depth, role, value}, tree::command::scheme_language()), {"fold", "flatten", "lift"});
    return std::tuple{program.depth, program.role, program.value};
  };
  const auto check = [wanted = renumbered(recursive->result())](const auto& found) {
    const ListedProgram ours =
        renumbered({std::get<0>(found).to_vector(), std::get<1>(found).to_vector(), std::get<2>(found).to_vector()});
    require_close(ours.depth, wanted.depth, 0);
    if (ours != wanted) throw std::runtime_error("the program differs from the baseline's");
  };
  return {calling(function, check, on_huge_pages(input.depth), on_huge_pages(input.role), on_huge_pages(input.value)),
          {[recursive, nodes, arena] { recursive->run(nodes.data()); }}};
}

} // namespace

std::vector<Workload> tree_workloads(std::size_t side) {
  const std::size_t size = side * side / 4;
  std::vector<Workload> all;
  for (const auto& [name, each] : {std::pair<std::string, Query>{"Parents", Query::parents},
                                   {"Closest marked ancestor", Query::closest_ancestors},
                                   {"Subtree sums", Query::subtree_sums}}) {
    const auto add = [&, asked = each](const Heading& heading, Shape shape, Against against) {
      all.push_back({heading, [=] { return query(asked, shape, size, against); }});
    };
    add({name + ", random tree", "recursive visitor", 1, 0.3}, Shape::random, Against::visitor);
    const char* headline = each == Query::subtree_sums ? "Subtree sums in C++ syntax trees of 4M nodes" : "";
    add({name + ", C++ syntax trees", "recursive visitor", 1, 0.3, headline}, Shape::real, Against::visitor);
    add({name + ", full tree", "recursive visitor", 1, 0.3}, Shape::full, Against::visitor);
    add({name + ", random tree, again", "sequential loop over the columns"}, Shape::random, Against::loop);
    add({name + ", chain", "ourselves, on the random tree", 3, 1.2}, Shape::chain, Against::random_tree);
    add({name + ", star", "ourselves, on the random tree", 3, 1.2}, Shape::star, Against::random_tree);
  }
  all.push_back({{"Closest marked ancestor by coordinates, " + std::to_string(side) + " nodes", "recursive visitor"},
                 [=] { return query(Query::closest_ancestors, Shape::random, side, Against::visitor, true); }});
  all.push_back({{"Resolve, fold, flatten and lift a Scheme program", "the same passes, recursive", 1, 0.5,
                  "Four compiler passes on 4M nodes of Scheme"},
                 [=] { return passes(size); }});
  return all;
}
