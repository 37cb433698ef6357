// Keeps the small arrays that one step of a loop releases, for the next step. That takes no lock and no atomic
// operation, as the pool would.
#pragma once

#include <espalier/detail/buffer.hpp>

#include <array>

namespace espalier::detail {

class SpareBuffers {
public:
  static constexpr std::size_t largest = std::size_t{128} << 10;

  /// Takes the buffer if it is small, aligned, and has no other handle. It replaces the oldest spare.
  void offer(Buffer& buffer) {
    if (buffer.bytes() == 0 || buffer.bytes() > largest || buffer.address() % 64 != 0 || !buffer.unique()) return;
    std::size_t place = 0;
    while (place < spares_.size() && spares_[place].bytes() != 0) ++place;
    spares_[place < spares_.size() ? place : next_++ % spares_.size()] = std::move(buffer);
  }

  /// A buffer of at least this size and at most twice as much, or an empty one.
  Buffer take(std::size_t bytes) {
    for (Buffer& spare : spares_) {
      if (spare.bytes() >= bytes && spare.bytes() <= 2 * bytes) return std::move(spare);
    }
    return {};
  }

private:
  std::array<Buffer, 8> spares_;
  std::size_t next_ = 0;
};

} // namespace espalier::detail
