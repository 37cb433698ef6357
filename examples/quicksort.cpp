// Quicksort without recursion: the parts at one depth are the rows of a nested array, and all are split at once.
#include <espalier/espalier.hpp>

#include <algorithm>
#include <iostream>

namespace es = espalier;

namespace {

using Part = es::Vector<int>;
using Parts = es::Vector<Part>;

/// Splits a part in three: the values below its middle element, those equal to it, and those above it.
Parts split(const Part& part) {
  const auto pivot = part[part.size() / 2];
  return es::generate(3, [&](es::Index side) {
    return es::filter(part, [&](auto x) { return es::cast<int>(x >= pivot) + es::cast<int>(x > pivot) == side; });
  });
}

Parts without_empty(const Parts& parts) {
  return es::filter(parts, [](const Part& part) { return part.size() > 0; });
}

Part quicksort(const Part& values) {
  const auto is_unsorted = [](const Parts& parts) {
    return es::any(es::map(parts, [](const Part& part) { return es::minimum(part) != es::maximum(part); }));
  };
  const auto split_all = [](const Parts& parts) { return without_empty(es::concat(es::map(parts, split))); };
  return es::concat(
      es::while_loop(without_empty(es::unconcat(values, es::vector_of(values.size()))), is_unsorted, split_all));
}

} // namespace

int main() {
  const auto values = es::run(es::cast<int>(es::random_uniform(20000, 1) * 5000));
  std::vector<int> wanted = values.to_vector();
  std::ranges::sort(wanted);
  const auto sorted = es::compile(quicksort);
  std::cout << sorted(std::vector{3, 1, 4, 1, 5, 9, 2, 6}) << '\n';
  std::cout << (sorted(values).to_vector() == wanted ? "agrees with plain C++\n" : "differs from plain C++\n");
}
