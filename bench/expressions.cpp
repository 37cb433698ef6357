// Workloads on an arithmetic expression: rewriting it by rules, evaluating it, and finding its common subexpressions.
#include "data.hpp"
#include "expression_baselines.hpp"
#include "workload.hpp"

#include <espalier/tree_attributes.hpp>
#include <espalier/tree_rules.hpp>

#include <unordered_map>

namespace expressions {
namespace {

namespace tree = es::tree;
using Values = es::Vector<std::int64_t>;

constexpr const char* algebra = R"(
  (=> (+ ?a 0) ?a)
  (=> (+ 0 ?a) ?a)
  (=> (* ?a 1) ?a)
  (=> (* 1 ?a) ?a)
  (=> (* ?a 0) 0)
  (=> (* 0 ?a) 0)
  (=> (- ?a ?a) 0)
  (=> (neg (neg ?a)) ?a)
  (=> (+ ?a ?b) (?= (+ ?a ?b)))
  (=> (* ?a ?b) (?= (* ?a ?b))))";

/// One expression in both forms.
struct Input {
  explicit Input(const Listed& listed)
      : depth(listed.depth.size()), label(depth.size()), value(depth.size()), nodes(depth.size()) {
    std::ranges::copy(listed.depth, depth.begin());
    std::ranges::copy(listed.label, label.begin());
    std::ranges::copy(listed.value, value.begin());
    link(listed, nodes);
  }

  Data<std::int32_t> depth, label;
  Data<std::int64_t> value;
  Data<Expression> nodes;
};

Trial rewriting(const Input& in) {
  const auto function = [](tree::Nodes depth, tree::Nodes label, Values value) {
    tree::Symbols symbols;
    for (const char* name : {"+", "-", "*", "neg"}) symbols.intern(name);
    const auto result = tree::rewrite(tree::Tree(depth, label, value), tree::read_rules({"algebra", algebra}, symbols));
    return std::tuple{result.depth, result.column<0>(), result.column<1>()};
  };
  const Data<Expression> arena(in.nodes.size());
  const auto check = [wanted = list(simplify(in.nodes.data(), arena))](const auto& found) {
    require_close(std::get<0>(found), wanted.depth, 0);
    require_close(std::get<1>(found), wanted.label, 0);
    require_close(std::get<2>(found), wanted.value, 0);
  };
  return {calling(function, check, in.depth, in.label, in.value), {[=] { simplify(in.nodes.data(), arena); }}};
}

Trial evaluating(const Input& in) {
  const auto function = [](tree::Nodes depth, tree::Nodes label, Values value) {
    const auto evaluated = [&](const tree::Node& node, const Values& operands) {
      const auto is = [&](Label wanted) { return label[node] == int{wanted}; };
      const auto a = es::gather_or(operands, es::Index(0), 0);
      const auto b = es::gather_or(operands, es::Index(1), 0);
      const auto leaf = es::cond(is(integer), value[node], label[node]);
      return es::cond(is(plus), a + b,
                      es::cond(is(minus), a - b, es::cond(is(times), a * b, es::cond(is(negate), -a, leaf))));
    };
    return tree::bottom_up<std::int64_t>(tree::Forest(depth), evaluated)[0];
  };
  const auto check = [wanted = evaluate(in.nodes.data())](std::int64_t found) {
    if (static_cast<std::uint64_t>(found) != wanted) throw std::runtime_error("the value differs from the baseline's");
  };
  const Data<std::uint64_t> out(1);
  return {calling(function, check, in.depth, in.label, in.value), {[=] { out[0] = evaluate(in.nodes.data()); }}};
}

Trial numbering(const Input& in) {
  const auto function = [](tree::Nodes depth, tree::Nodes label, Values value) {
    return tree::subtree_ids(tree::Forest(depth), es::zip(label, value));
  };
  const Data<std::int32_t> table(3 * in.nodes.size());
  const Data<std::int32_t> keys(table.size());
  const Data<std::int32_t> ids(in.nodes.size());
  const auto baseline = [=] { number_subtrees(in.nodes, table, keys, ids); };
  baseline();
  std::unordered_map<std::int32_t, std::int32_t> in_order;
  std::vector<std::int32_t> wanted;
  for (const std::int32_t id : ids) wanted.push_back(in_order.try_emplace(id, std::ssize(in_order)).first->second);
  const auto check = [wanted](const auto& found) { require_close(found, wanted, 0); };
  return {calling(function, check, in.depth, in.label, in.value), {baseline}};
}

} // namespace
} // namespace expressions

std::vector<Workload> expression_workloads(std::size_t side) {
  using namespace expressions;
  std::vector<Workload> all;
  for (const auto& [name, trial] : {std::pair{"Expression of N/8 nodes: rewriting by ten rules", &rewriting},
                                    {"Expression of N/8 nodes: evaluating", &evaluating},
                                    {"Expression of N/8 nodes: common subexpressions", &numbering}}) {
    all.push_back({{name, "recursive C++ in an arena", 0.8, 0.4},
                   [side, prepare = trial] { return prepare(Input(random_expression(side * side / 8))); }});
  }
  return all;
}
