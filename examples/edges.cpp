// Finds the edges in a noisy picture: two blurs and a gradient, in one pass over memory.
#include "picture.hpp"

#include <algorithm>
#include <cmath>

namespace {

using Image = es::Matrix<float>;
constexpr int height = 300;
constexpr int width = 400;

// These take any `at`, so the same functions serve the stencils and the plain loops.
constexpr auto blur_rows = [](auto at) {
  return (at(0, -2) + 4 * at(0, -1) + 6 * at(0, 0) + 4 * at(0, 1) + at(0, 2)) / 16;
};
constexpr auto blur_columns = [](auto at) { return blur_rows([&](int y, int x) { return at(x, y); }); };
constexpr auto squared_gradient = [](auto at) {
  const auto across = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
  const auto down = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
  return across * across + down * down;
};

Image scene() {
  const Image shapes = es::generate({height, width}, [](es::Index y, es::Index x) {
    const auto in_disk = (y - 130) * (y - 130) + (x - 140) * (x - 140) < 90 * 90;
    const auto in_diamond = es::abs(y - 170) + es::abs(x - 260) < 105;
    return 0.55F * es::cast<float>(in_disk) + 0.4F * es::cast<float>(in_diamond);
  });
  return shapes + 0.06F * es::random_normal<float>({height, width}, 1);
}

template <class Function> std::vector<float> by_plain_loops(const std::vector<float>& image, Function function) {
  std::vector<float> result;
  for (int pixel = 0; pixel < height * width; ++pixel) {
    result.push_back(function([&](int dy, int dx) {
      return image[(std::clamp(pixel / width + dy, 0, height - 1) * width) +
                   std::clamp(pixel % width + dx, 0, width - 1)];
    }));
  }
  return result;
}

} // namespace

int main() {
  using es::boundary::clamp;
  const auto picture = es::run(scene());
  const Image blurred = es::stencil(es::stencil(es::use(picture), clamp, blur_rows), clamp, blur_columns);
  const Image edges = es::stencil(blurred, clamp, squared_gradient);
  std::cout << es::explain(edges).text();

  const auto plain =
      by_plain_loops(by_plain_loops(by_plain_loops(picture.to_vector(), blur_rows), blur_columns), squared_gradient);
  const auto found = es::run(edges);
  const bool agrees = es::run(es::converged(1e-5F)(es::use(found), es::use(plain, {height, width})));
  std::cout << (agrees ? "agrees" : "DIFFERS") << " with plain C++\n";
  save_picture("edges.png", es::cast<double>(es::concat(es::use(picture), -es::use(found), es::Axis{1})));
  return agrees ? 0 : 1;
}
