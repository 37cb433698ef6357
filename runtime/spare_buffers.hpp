// Keeps the small arrays that one step of a loop releases, for the next step. That takes no lock and no atomic
// operation, as the pool would.
#pragma once

#include <espalier/detail/buffer.hpp>

#include <array>

namespace espalier::detail {

class SpareBuffers {
public:
  static constexpr std::size_t largest = std::size_t{128} << 10;

  /// Takes the buffer if it is small, aligned, and has no other handle. If there is no room, it replaces a spare.
  void offer(Buffer& buffer) {
    if (buffer.bytes() == 0 || buffer.bytes() > largest || buffer.address() % 64 != 0 || !buffer.unique()) return;
    const bool is_full = count_ == spares_.size() || bytes_ + buffer.bytes() > most_bytes;
    if (is_full) remove(next_++ % count_);
    if (bytes_ + buffer.bytes() > most_bytes) return;
    bytes_ += buffer.bytes();
    spares_[count_++] = std::move(buffer);
  }

  /// The latest buffer of at least this size and at most twice as much, or an empty one.
  Buffer take(std::size_t bytes) {
    for (std::size_t k = count_; k-- > 0;) {
      if (spares_[k].bytes() >= bytes && spares_[k].bytes() <= 2 * bytes) return remove(k);
    }
    return {};
  }

private:
  static constexpr std::size_t most_bytes = 8 * largest;

  Buffer remove(std::size_t place) {
    bytes_ -= spares_[place].bytes();
    std::swap(spares_[place], spares_[--count_]);
    return std::move(spares_[count_]);
  }

  std::array<Buffer, 64> spares_;
  std::size_t count_ = 0, bytes_ = 0;
  std::size_t next_ = 0;
};

} // namespace espalier::detail
