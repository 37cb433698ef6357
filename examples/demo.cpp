// Shows a short program, its plan, what fusion gains, and a pass over a tree.
#include <espalier/tree.hpp>

#include <algorithm>
#include <chrono>
#include <iomanip>
#include <iostream>

namespace es = espalier;

// Defines a program and keeps its text, so that the one shown is the one that runs.
#define PROGRAM(...)                                                                                                   \
  constexpr std::string_view source = #__VA_ARGS__;                                                                    \
  es::Exp<double> program(const es::Vector<double>& x, const es::Vector<double>& y) { __VA_ARGS__ }

namespace {

PROGRAM(const auto squares = x * x + y * y; const auto distances = es::map(squares, es::sqrt);
        const auto near = es::filter(distances, [](auto d) { return d < 1; }); return es::mean(near);)

void print_source() {
  std::cout << "The mean distance from the origin, of the points within the unit circle:\n\n  ";
  int depth = 0;
  for (const char letter : source) {
    depth += letter == '{' ? 1 : letter == '}' ? -1 : 0;
    std::cout << letter << (letter == ';' && depth == 0 ? "\n " : "");
  }
}

double best_milliseconds(const std::function<void()>& work) {
  std::vector<double> times;
  for (int round = 0; round < 7; ++round) {
    const auto start = std::chrono::steady_clock::now();
    work();
    times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  return *std::ranges::min_element(times);
}

/// Removes each multiplication by 1 from a tree that has a character for each node.
auto simplified(const es::tree::Nodes& depth, const es::Vector<std::uint8_t>& text) {
  const es::tree::Nodes parent = es::tree::parents(depth);
  const auto one = text == '1' && es::gather_or(text, parent, 0) == '*' && es::tree::sibling_index(depth) == 1;
  const es::tree::Edit edit = es::tree::splice(depth, es::scatter_if(one, parent, true, one));
  return std::tuple{edit.depth, es::gather(text, edit.source)};
}

void print_tree(const auto& depth, const auto& text) {
  const auto infix = [&](int node, const std::vector<std::string>& operands) {
    const std::string own(1, static_cast<char>(text[node]));
    return operands.empty() ? own : "(" + operands[0] + ' ' + own + ' ' + operands[1] + ")";
  };
  std::cout << "  " << es::tree::build<std::string>(depth, infix)[0] << " has the depths " << depth << '\n';
}

void show_tree_pass() {
  std::cout << "\nA pass without recursion, which removes multiplications by 1:\n\n";
  const auto depth = es::run(es::use({0, 1, 2, 3, 3, 2, 1}));
  const std::string text = "*+*a1b1";
  const auto pass = es::compile(simplified);
  print_tree(depth, text);
  const auto [new_depth, new_text] = pass(depth, text);
  print_tree(new_depth, new_text);

  constexpr int products = 2000000;
  const auto node = es::iota<int>((2 * products) + 1);
  const auto letters = es::cond(node < products, int{'*'}, es::cond(node == products, int{'a'}, int{'1'}));
  const auto chain = es::run(es::min(node, (2 * products) + 1 - node), es::cast<std::uint8_t>(letters));
  const auto run = [&] { return std::get<0>(std::apply(pass, chain)).size(); };
  std::cout << "\nOf a * 1 * 1 ..., " << products << " deep, it leaves " << run() << " node in "
            << best_milliseconds(run) << " ms\n";
}

} // namespace

int main() {
  print_source();
  constexpr std::int64_t points = 1 << 23;
  const auto [x, y] = es::run(es::random_uniform(points, 1), es::random_uniform(points, 2));
  const auto mean_distance = program(es::use(x), es::use(y));
  std::cout << "\nPlan: " << es::explain(mean_distance).text();
  std::cout << "Result " << std::fixed << std::setprecision(3) << es::run(mean_distance) << "\n\n";
  std::cout << es::compare_fusion(mean_distance).text() << std::setprecision(1);
  show_tree_pass();
}
