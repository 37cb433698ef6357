// Histogram balancing in plain C++: gray tones are spread out, so that each is about as common as the others.
#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <span>

using Counts = std::array<std::int64_t, 256>;

/// The new tone for each old one.
inline std::array<std::uint8_t, 256> balanced_tones(Counts counts) {
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  std::array<std::uint8_t, 256> tones{};
  for (std::size_t g = 0; g < 256 && counts[255] != counts[0]; ++g) {
    const double share = static_cast<double>(counts[g] - counts[0]) / static_cast<double>(counts[255] - counts[0]);
    tones[g] = static_cast<std::uint8_t>(share * 255);
  }
  return tones;
}

inline void balance_sequentially(std::span<const std::uint8_t> image, std::span<std::uint8_t> out) {
  Counts counts{};
  for (const std::uint8_t tone : image) ++counts[tone];
  const auto tones = balanced_tones(counts);
  for (std::size_t k = 0; k < image.size(); ++k) out[k] = tones[image[k]];
}

inline void balance_with_openmp(std::span<const std::uint8_t> image, std::span<std::uint8_t> out) {
  Counts counts{};
  std::int64_t* const count = counts.data();
  const std::uint8_t* const from = image.data();
  std::uint8_t* const to = out.data();
  const std::size_t size = image.size();
#pragma omp parallel for reduction(+ : count[ : 256])
  for (std::size_t k = 0; k < size; ++k) ++count[from[k]];
  const auto tones = balanced_tones(counts);
#pragma omp parallel for firstprivate(tones)
  for (std::size_t k = 0; k < size; ++k) to[k] = tones[from[k]];
}
