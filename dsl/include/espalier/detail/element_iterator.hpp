// The iterator of a tensor whose elements must be assembled when they are read: tuples, structs and rows.
#pragma once

#include <compare>
#include <cstdint>
#include <iterator>

namespace espalier::detail {

template <class Whole> class ElementIterator {
public:
  using value_type = typename Whole::value_type;
  using reference = value_type;
  using difference_type = std::int64_t;
  using iterator_category = std::input_iterator_tag;
  using iterator_concept = std::random_access_iterator_tag;

  ElementIterator() = default;
  ElementIterator(const Whole* whole, std::int64_t position) : whole_(whole), position_(position) {}

  value_type operator*() const { return (*whole_)[position_]; }
  value_type operator[](std::int64_t distance) const { return (*whole_)[position_ + distance]; }

  ElementIterator& operator+=(std::int64_t distance) {
    position_ += distance;
    return *this;
  }
  ElementIterator& operator-=(std::int64_t distance) { return *this += -distance; }
  ElementIterator& operator++() { return *this += 1; }
  ElementIterator& operator--() { return *this -= 1; }
  ElementIterator operator++(int) { return {whole_, position_++}; }
  ElementIterator operator--(int) { return {whole_, position_--}; }

  friend ElementIterator operator+(ElementIterator at, std::int64_t distance) { return at += distance; }
  friend ElementIterator operator+(std::int64_t distance, ElementIterator at) { return at += distance; }
  friend ElementIterator operator-(ElementIterator at, std::int64_t distance) { return at -= distance; }
  std::int64_t operator-(const ElementIterator& other) const { return position_ - other.position_; }
  bool operator==(const ElementIterator& other) const { return position_ == other.position_; }
  auto operator<=>(const ElementIterator& other) const { return position_ <=> other.position_; }

private:
  const Whole* whole_ = nullptr;
  std::int64_t position_ = 0;
};

} // namespace espalier::detail
