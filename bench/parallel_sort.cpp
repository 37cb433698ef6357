#include "nested_baselines.hpp"

#include <algorithm>
#include <execution>

void parallel_sort(In<std::int32_t> values, Out<std::int32_t> sorted) {
  std::copy(values.begin(), values.end(), sorted.begin());
  std::sort(std::execution::par, sorted.begin(), sorted.end());
}
