// Writes a grid as a PNG picture.
#pragma once

#include <espalier/espalier.hpp>

#include <iostream>

namespace es = espalier;

/// Each point is a square of `zoom` pixels: white for 0, red for 1 and blue for -1.
inline void save_picture(const std::string& path, const es::Matrix<double>& grid, int zoom = 1) {
  const auto pixels = es::run(
      es::generate({grid.extent(0) * zoom, grid.extent(1) * zoom, 3}, [&](es::Index y, es::Index x, es::Index channel) {
        const auto value = es::clamp(grid(y / zoom, x / zoom), -1, 1);
        const auto fading = es::cond(channel == 1, 0.85, es::cond((channel == 0) == (value > 0), 0.35, 0.9));
        return es::cast<std::uint8_t>(255 * (1 - fading * es::abs(value)));
      }));
  es::save_png(path, pixels);
  std::cout << "wrote " << path << '\n';
}
