// The arrays that workloads read and write, and the comparison of results.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>
#include <span>
#include <stdexcept>
#include <string>

/// An array on huge pages. It is zeroed at once, so that no page fault is timed later. Copies share the memory.
template <class T> class Data : public std::span<T> {
public:
  explicit Data(std::size_t count) {
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    const std::size_t bytes = (count * sizeof(T) + huge_page - 1) / huge_page * huge_page;
    memory_.reset(static_cast<T*>(std::aligned_alloc(huge_page, bytes)), std::free);
    if (!memory_) throw std::bad_alloc();
    madvise(memory_.get(), bytes, MADV_HUGEPAGE);
    std::span<T>::operator=({memory_.get(), count});
    std::ranges::fill(*this, T{});
  }

private:
  std::shared_ptr<T> memory_;
};

template <class T> Data<T> random_values(std::size_t count, double low, double high, unsigned seed) {
  Data<T> data(count);
  std::minstd_rand random(seed);
  const double scale = (high - low) / std::minstd_rand::max();
  for (T& value : data) value = static_cast<T>(low + (scale * static_cast<double>(random())));
  return data;
}

/// Throws unless each value is within `tolerance` of the wanted one. The tolerance is relative for magnitudes above 1,
/// and absolute below.
template <class Found, class Wanted> void require_close(const Found& found, const Wanted& wanted, double tolerance) {
  const auto is_close = [&](double a, double b) { return std::abs(a - b) <= tolerance * std::max(1.0, std::abs(b)); };
  const auto [a, b] = std::mismatch(found.begin(), found.end(), wanted.begin(), wanted.end(), is_close);
  if (a == found.end() && b == wanted.end()) return;
  throw std::runtime_error("the result differs from the baseline's at position " + std::to_string(a - found.begin()));
}

template <class Wanted> auto matching(Wanted wanted, double tolerance = 0) {
  return [=](const auto& found) { require_close(found, wanted, tolerance); };
}
