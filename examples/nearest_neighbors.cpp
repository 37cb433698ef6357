// Classifies points by a vote of their nearest neighbors. A point's distances exist only while it is being classified.
#include <espalier/espalier.hpp>

#include <iostream>

namespace es = espalier;

namespace {

constexpr int classes = 3;
constexpr int voters = 7;

/// Point `k` lies in the cloud of class `k % classes`.
es::Matrix<double> clouds(std::int64_t count, std::uint64_t seed) {
  const auto centers = es::use(std::vector<double>{0, 0, 6, 1, 2, 6}, {classes, 2});
  return es::use(es::run(es::select_rows(centers, es::iota(count) % classes) + es::random_normal({count, 2}, seed)));
}

es::Vector<std::int64_t> classify(const es::Matrix<double>& points, const es::Matrix<double>& known,
                                  const es::Vector<std::int64_t>& labels) {
  return es::map(es::rows(points), [&](auto point) {
    const auto distances = es::map(es::rows(known), [&](auto other) {
      const auto offset = other - point;
      return es::sum(offset * offset);
    });
    const auto nearest = es::take(es::grade(distances), voters);
    return es::argmax(es::histogram(es::gather(labels, nearest), classes));
  });
}

} // namespace

int main() {
  constexpr std::int64_t count = 3000;
  const auto labels = es::iota(count) % classes;
  const auto guesses = classify(clouds(count, 1), clouds(count, 2), labels);
  std::cout << es::run(es::count(guesses == labels) * 100 / count) << "% are classified correctly\n";
}
