// Conway's Game of Life, on a board whose edges wrap around.
#pragma once

#include <espalier/espalier.hpp>

namespace es = espalier;

using Board = es::Matrix<std::uint8_t>;

inline Board next_generation(const Board& board) {
  return es::stencil(board, es::boundary::wrap, [](auto at) {
    const auto around = at(-1, -1) + at(-1, 0) + at(-1, 1) + at(0, -1) + at(0, 1) + at(1, -1) + at(1, 0) + at(1, 1);
    return es::cast<std::uint8_t>(around == 3 || (around == 2 && at(0, 0) == 1));
  });
}
