// Shows a short program, its plan, and what fusion gains.
#include <espalier/espalier.hpp>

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

} // namespace

int main() {
  print_source();
  constexpr std::int64_t points = 1 << 23;
  const auto [x, y] = es::run(es::random_uniform(points, 1), es::random_uniform(points, 2));
  const auto mean_distance = program(es::use(x), es::use(y));
  std::cout << std::fixed;
  for (const bool fuse : {true, false}) {
    const es::Engine engine({.fuse = fuse});
    std::cout << (fuse ? "\nFused: " : "\nUnfused: ") << engine.explain(mean_distance).text();
    std::cout << "Result " << std::setprecision(3) << engine.run(mean_distance) << " in " << std::setprecision(1)
              << best_milliseconds([&] { engine.run(mean_distance); }) << " ms\n";
  }
}
