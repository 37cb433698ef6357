#include "grid_baselines.hpp"

#include <algorithm>
#include <vector>

namespace {

using Cell = std::uint8_t;

/// Runs `steps` steps, alternating between `spare` and `out`. For each row of the grid, `row` gets the row above, the
/// row itself, the row below and the row to write. `edge` maps an out-of-range row index to a valid one.
template <class T, class Edge, class Row>
void alternate(std::ptrdiff_t side, int steps, In<T> start, Out<T> spare, Out<T> out, Edge edge, Row row) {
#pragma omp parallel
  for (int step = 0; step < steps; ++step) {
    const T* from = step == 0 ? start.data() : step % 2 == 1 ? spare.data() : out.data();
    T* to = step % 2 == 0 ? spare.data() : out.data();
#pragma omp for schedule(static)
    for (std::ptrdiff_t y = 0; y < side; ++y)
      row(from + (edge(y - 1) * side), from + (y * side), from + (edge(y + 1) * side), to + (y * side));
  }
}

void jacobi(int side, int steps, In<float> start, Out<float> spare, Out<float> out) {
  const std::ptrdiff_t last = side - 1;
  const auto clamp = [=](std::ptrdiff_t y) { return std::clamp<std::ptrdiff_t>(y, 0, last); };
  alternate(side, steps, start, spare, out, clamp,
            [last](const float* up, const float* own, const float* down, float* to) {
              const std::ptrdiff_t end = last;
              to[0] = 0.25F * (up[0] + down[0] + own[0] + own[1]);
#pragma omp simd
              for (std::ptrdiff_t x = 1; x < end; ++x) to[x] = 0.25F * (up[x] + down[x] + own[x - 1] + own[x + 1]);
              to[end] = 0.25F * (up[end] + down[end] + own[end - 1] + own[end]);
            });
}

inline Cell next_cell(const Cell* up, const Cell* own, const Cell* down, std::ptrdiff_t left, std::ptrdiff_t x,
                      std::ptrdiff_t right) {
  const auto around =
      static_cast<Cell>(up[left] + up[x] + up[right] + own[left] + own[right] + down[left] + down[x] + down[right]);
  return static_cast<Cell>(static_cast<Cell>(around == 3) | (static_cast<Cell>(around == 2) & own[x]));
}

void life(int side, int steps, In<Cell> start, Out<Cell> spare, Out<Cell> out) {
  const auto wrap = [=](std::ptrdiff_t y) { return (y + side) % side; };
  alternate(side, steps, start, spare, out, wrap, [side](const Cell* up, const Cell* own, const Cell* down, Cell* to) {
    const std::ptrdiff_t last = side - 1;
    to[0] = next_cell(up, own, down, last, 0, 1);
#pragma omp simd
    for (std::ptrdiff_t x = 1; x < last; ++x) to[x] = next_cell(up, own, down, x - 1, x, x + 1);
    to[last] = next_cell(up, own, down, last - 1, last, 0);
  });
}

// Each thread keeps the last three rows of the horizontal pass in a ring buffer.
void blur(int side, In<float> image, Out<float> out) {
  constexpr float third = 1.F / 3;
  const std::ptrdiff_t last = side - 1;
#pragma omp parallel
  {
    std::vector<float> lines(3 * static_cast<std::size_t>(side));
    const auto line = [&](std::ptrdiff_t y) { return lines.data() + ((y + 3) % 3 * side); };
    std::ptrdiff_t ready = -2;
#pragma omp for schedule(static)
    for (std::ptrdiff_t y = 0; y <= last; ++y) {
      for (ready = std::max(ready, y - 2); ready <= y;) {
        const float* from = image.data() + (std::clamp<std::ptrdiff_t>(++ready, 0, last) * side);
        float* to = line(ready);
        to[0] = (from[0] + from[0] + from[1]) * third;
#pragma omp simd
        for (std::ptrdiff_t x = 1; x < last; ++x) to[x] = (from[x - 1] + from[x] + from[x + 1]) * third;
        to[last] = (from[last - 1] + from[last] + from[last]) * third;
      }
      const std::array rows{line(y - 1), line(y), line(y + 1), out.data() + (y * side)};
#pragma omp simd
      for (std::ptrdiff_t x = 0; x <= last; ++x) rows[3][x] = (rows[0][x] + rows[1][x] + rows[2][x]) * third;
    }
  }
}

void gauss_seidel(int side, In<float> start, Out<float> out) {
  const std::vector<float> zeros(static_cast<std::size_t>(side));
  for (std::ptrdiff_t y = 0; y < side; ++y) {
    const float* up = y > 0 ? out.data() + ((y - 1) * side) : zeros.data();
    const float* own = start.data() + (y * side);
    const float* down = y + 1 < side ? own + side : zeros.data();
    float* to = out.data() + (y * side);
    float left = 0;
    for (std::ptrdiff_t x = 0; x + 1 < side; ++x) to[x] = left = 0.25F * (up[x] + down[x] + left + own[x + 1]);
    to[side - 1] = 0.25F * (up[side - 1] + down[side - 1] + left);
  }
}

} // namespace

const GridBaselines& GRID_BASELINES() {
  static constexpr GridBaselines baselines{jacobi, life, blur, gauss_seidel};
  return baselines;
}
