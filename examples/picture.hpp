// Writes a grid as a PNG picture.
#pragma once

#include <espalier/espalier.hpp>

#include <iostream>
#include <png.h>

namespace es = espalier;

/// Each point is a square of `zoom` pixels: white for 0, red for 1 and blue for -1.
inline void save_picture(const std::string& path, const es::Matrix<double>& grid, int zoom = 1) {
  const auto pixels = es::run(
      es::generate({grid.extent(0) * zoom, grid.extent(1) * zoom, 3}, [&](es::Index y, es::Index x, es::Index channel) {
        const auto value = es::clamp(grid(y / zoom, x / zoom), -1, 1);
        const auto fading = es::cond(channel == 1, 0.85, es::cond((channel == 0) == (value > 0), 0.35, 0.9));
        return es::cast<std::uint8_t>(255 * (1 - fading * es::abs(value)));
      }));
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.height = static_cast<png_uint_32>(pixels.extent(0));
  image.width = static_cast<png_uint_32>(pixels.extent(1));
  image.format = PNG_FORMAT_RGB;
  const bool is_written = png_image_write_to_file(&image, path.c_str(), 0, pixels.data(), 0, nullptr) != 0;
  std::cout << (is_written ? "wrote " + path : "cannot write " + path + ": " + image.message) << '\n';
}
