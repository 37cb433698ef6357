// Shapes that select each of the CPU's less common schedules. Under ranks, the same programs run as partial launches.
#include "support/configurations.hpp"

namespace {

/// Runs on the compiled engines for the CPU, since the arrays are too large for the interpreter and the simulator.
template <class T, int R> void expect_on_cpu(const es::Array<T, R>& program, const std::vector<T>& wanted) {
  on_each(compiled_configurations(), [&](const es::Engine& engine) {
    if (engine.explain(program).target() == es::Target::cpu) CHECK(engine.run(program).to_vector() == wanted);
  });
}

} // namespace

TEST_CASE("a fold down a few columns of each of several matrices agrees with plain loops") {
  constexpr std::int64_t matrices = 3, height = 175001, width = 3;
  const Ints values = random_ints(matrices * height * width, -999, 999);
  Ints wanted(matrices * width);
  for (std::int64_t k = 0; k < std::ssize(values); ++k)
    wanted[static_cast<std::size_t>((k / (height * width) * width) + (k % width))] +=
        values[static_cast<std::size_t>(k)];
  expect_on_cpu(es::fold(es::borrow(values, {matrices, height, width}), 0, std::plus{}, es::Axis{1}), wanted);
}

TEST_CASE("a fold of many small matrices whose axes cannot merge agrees with plain loops") {
  constexpr std::int64_t count = 262147; // Even a third of them is long enough for a lane span.
  const Ints values = random_ints(count * 6, -999, 999);
  Ints wanted(6);
  for (std::size_t k = 0; k < values.size(); ++k) wanted[(k % 3 * 2) + (k % 6 / 3)] += values[k];
  const auto matrices = es::borrow(values, {count, 2, 3});
  const auto transposed =
      es::generate({count, 3, 2}, [&](es::Index m, es::Index i, es::Index j) { return matrices(m, j, i); });
  expect_on_cpu(es::fold(transposed, 0, std::plus{}, es::Axis{0}), wanted);
}

TEST_CASE("transpose tiles cover any range of a first axis that is transposed") {
  constexpr std::size_t height = 131;
  constexpr std::size_t width = 203;
  const Ints values = random_ints(height * width, -999, 999);
  Ints wanted;
  for (std::size_t k = 0; k < values.size(); ++k) wanted.push_back(values[(k % height * width) + (k / height)] + 1);
  expect_on_cpu(es::transpose(es::borrow(values, {height, width})) + 1, wanted);
  // Ranks exchange the parts of a stored matrix first. They read this view of a vector as it lies.
  expect_on_cpu(es::transpose(es::reshape(es::borrow(values), {height, width})) + 1, wanted);
}

TEST_CASE("transpose tiles cover any range of a first axis that counts matrices") {
  constexpr std::size_t count = 7;
  constexpr std::size_t height = 37;
  constexpr std::size_t width = 70;
  const Ints values = random_ints(count * height * width, -999, 999);
  Ints wanted;
  for (std::size_t k = 0; k < values.size(); ++k)
    wanted.push_back(values[(((k / (height * width) * height) + (k % height)) * width) + (k / height % width)] + 1);
  const auto matrices = es::borrow(values, {count, height, width});
  const auto transposed = es::generate({matrices.extent(0), matrices.extent(2), matrices.extent(1)},
                                       [&](es::Index m, es::Index i, es::Index j) { return matrices(m, j, i); });
  expect_on_cpu(transposed + 1, wanted);
}
