// Draws the Mandelbrot set in text.
#include "mandelbrot.hpp"

#include <iostream>
#include <string_view>

int main() {
  constexpr std::string_view shades = " .:-=+*%#";
  const auto steps = mandelbrot(30, 78, 64);
  const es::Tensor<std::uint8_t, 2> picture = es::run(es::gather(es::borrow(shades), steps / 8));
  for (std::int64_t row = 0; row < picture.extent(0); ++row) {
    for (std::int64_t column = 0; column < picture.extent(1); ++column) std::cout << picture(row, column);
    std::cout << '\n';
  }
}
