// Lets a random board settle.
#include "life.hpp"
#include "picture.hpp"
#include "progress_bar.hpp"

namespace {

constexpr int side = 100;
constexpr int generations = 150;

std::vector<std::uint8_t> by_plain_loops(std::vector<std::uint8_t> cells) {
  for (int generation = 0; generation < generations; ++generation) {
    const std::vector<std::uint8_t> old = cells;
    for (int cell = 0; cell < side * side; ++cell) {
      int block = 0;
      for (int k = 0; k < 9; ++k)
        block += old[((cell / side + side + k / 3 - 1) % side * side) + ((cell + side + k % 3 - 1) % side)];
      cells[cell] = block == 3 || (block == 4 && old[cell] == 1) ? 1 : 0;
    }
  }
  return cells;
}

bool play(const es::Engine& engine) {
  const auto start = engine.run(es::cast<std::uint8_t>(es::random_uniform({side, side}, 1) < 0.35));
  const auto end = engine.run(es::iterate(generations, es::use(start), next_generation));
  const bool agrees = end.to_vector() == by_plain_loops(start.to_vector());
  say() << es::run(es::sum(es::use(end))) << " cells live; " << (agrees ? "agrees" : "DIFFERS") << " with plain C++\n";
  save_picture("life.png", -es::cast<double>(es::use(end)), 5);
  return agrees;
}

} // namespace

int main() { return with_progress_bar(play); }
