// A list whose elements never move. Unlike in a `std::deque`, finding one takes no division.
#pragma once

#include <vector>

namespace espalier::detail::ir {

template <class T> class StableVector {
public:
  StableVector() = default;
  StableVector(const StableVector& other) {
    for (std::size_t k = 0; k < other.size(); ++k) push_back(other[k]);
  }
  StableVector(StableVector&&) noexcept = default;
  StableVector& operator=(StableVector other) noexcept {
    blocks_.swap(other.blocks_);
    return *this;
  }
  ~StableVector() = default;

  T& operator[](std::size_t k) { return blocks_[k / block_size][k % block_size]; }
  const T& operator[](std::size_t k) const { return blocks_[k / block_size][k % block_size]; }
  [[nodiscard]] std::size_t size() const {
    return blocks_.empty() ? 0 : ((blocks_.size() - 1) * block_size) + blocks_.back().size();
  }

  void push_back(T value) {
    if (blocks_.empty() || blocks_.back().size() == block_size) {
      std::vector<T> block;
      block.reserve(block_size);
      blocks_.push_back(std::move(block));
    }
    blocks_.back().push_back(std::move(value));
  }

private:
  static constexpr std::size_t block_size = 128;
  std::vector<std::vector<T>> blocks_;
};

} // namespace espalier::detail::ir
