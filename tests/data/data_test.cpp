// Inputs, generated arrays and tensors.
#include "support/configurations.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <list>
#include <numeric>
#include <span>

TEST_CASE("use copies, moves or shares, and borrow reads when the program runs") {
  Ints data{1, 2, 3};
  const auto copied = es::use(data);
  const auto borrowed = es::borrow(data);
  data[0] = 10;
  expect(copied + borrowed, {11, 4, 6});

  const es::Tensor<int, 1> snapshot = es::run(borrowed);
  data[1] = 20;
  CHECK(snapshot.to_vector() == Ints{10, 2, 3});
  CHECK(es::run(es::use(snapshot)).data() == snapshot.data());
  const int* memory = data.data();
  CHECK(es::run(es::use(std::move(data))).data() == memory);
}

TEST_CASE("any sized range is an input") {
  expect(es::use(std::list<short>{4, 5}), {4, 5});
  expect(!es::use(std::vector<bool>{true, false}), {false, true});
  expect(es::use(std::string("a\xff")), {97, 255});
  expect(es::use(std::views::iota(0, 3)), {0, 1, 2});
  expect(es::use(std::vector<long long>{7}) + es::iota(1), {7});
  const std::array<float, 3> floats{1, 2, 3};
  expect(es::borrow(std::span(floats).subspan(1)), {2, 3});
  const std::vector<std::tuple<char, double, int>> records{{'a', 0.5, 7}, {'b', 1.5, 8}};
  expect(es::borrow(records), {{97, 0.5, 7}, {98, 1.5, 8}});
  expect(es::use(records), {{97, 0.5, 7}, {98, 1.5, 8}});
}

TEST_CASE("an input takes a shape, whose rank may be known only at run time") {
  const Ints data{1, 2, 3, 4, 5, 6};
  expect(es::borrow(data, {2, 3})(1, 0), 4);
  const es::Array<int> any = es::use(data, Longs{1, 3, 2});
  CHECK(any.rank() == 3);
  expect(es::sum(any, es::Axis{-1}), {3, 7, 11}, {1, 3});
  expect(any.as_rank<3>()(0, 2, 1), 6);
  expect(es::generate(any.shape(), [&](const auto& at) { return any(at) * at[2]; }), {0, 2, 0, 4, 0, 6});
  on_each([](const es::Engine& engine) {
    const es::Tensor<int> single = engine.run(es::use(Ints{5}, Longs{}) + 1);
    CHECK(single.rank() == 0);
    CHECK(single() == 6);
    CHECK(engine.run(es::sum(es::Array<int>(es::use({1, 2})), es::Axis{0}))() == 3);
  });
}

TEST_CASE("arrays are made from their indices") {
  expect(es::generate({2, 3}, [](es::Index i, es::Index j) { return 10 * i + j; }), {0, 1, 2, 10, 11, 12}, {2, 3});
  expect(es::iota<float>(3), {0, 1, 2});
  expect(es::fill({1, 2}, std::tuple{1, 2.0}), {{1, 2.0}, {1, 2.0}});
  expect(es::vector_of(1, es::sum(es::iota(4)), 3), {1, 6, 3});
  expect(es::linspace(0.0, 1.0, 5), {0, 0.25, 0.5, 0.75, 1});
  expect(es::linspace(2.F, 3.F, 1), {2});
  expect(es::imap(es::fill({2, 2}, 5), [](auto i, auto j, auto x) { return x + 2 * i - j; }), {5, 4, 7, 6});
  expect(es::zip_with(es::iota(2), es::iota(2), es::iota(2), [](auto a, auto b, auto c) { return a + b + c; }), {0, 3});
  expect(es::Vector<float>().size(), 0);
}

TEST_CASE("random numbers have the right moments, and depend on the seed and position alone") {
  const auto u = es::random_uniform<float>(40000, 7);
  const auto n = es::random_normal<double>({200, 200}, 7);
  const auto first = es::run(u).to_vector();
  on_each([&](const es::Engine& engine) {
    const auto [low, high, mean, center, variance] =
        engine.run(es::minimum(u), es::maximum(u), es::mean(u), es::mean(n), es::mean(n * n));
    CHECK((low >= 0 && high < 1));
    CHECK(std::abs(mean - 0.5) < 0.006);
    CHECK(std::abs(center) < 0.02);
    CHECK(std::abs(variance - 1) < 0.03);
    CHECK(engine.run(es::random_uniform<float>({400, 100}, 7)).to_vector() == first);
    CHECK(engine.run(es::count(u == es::random_uniform<float>(40000, 8))) < 5);
  });
}

TEST_CASE("a tensor is indexed, iterated and printed") {
  const auto text = [](const auto& tensor) { return (std::ostringstream() << tensor).str(); };
  const es::Tensor<std::uint8_t, 2> matrix = es::run(es::iota<std::uint8_t>({2, 3}));
  CHECK(matrix.extent(-1) == 3);
  CHECK(matrix(1, 2) == 5);
  CHECK(matrix[4] == 4);
  CHECK(std::accumulate(matrix.begin(), matrix.end(), 0) == 15);
  CHECK(text(matrix) == "[[0 1 2]\n [3 4 5]]");
  CHECK_THROWS_AS(matrix(0, 3), es::BoundsError);
  CHECK_THROWS_AS(matrix[6], es::BoundsError);

  const auto pairs =
      es::run(es::generate(2, [](es::Index i) { return std::tuple{i == 0, es::complex(es::cast<float>(i), 2)}; }));
  CHECK(text(pairs) == "[( True, 0.+2.j) (False, 1.+2.j)]");
  CHECK(pairs.field<1>().data()[1] == std::complex<float>(1, 2));
  CHECK(es::Tensor<float, 1>().empty());
}

TEST_CASE("rows print on one line if they fit, and are shortened when they hold much") {
  const auto text = [](const auto& array) { return (std::ostringstream() << es::run(array)).str(); };
  CHECK(text(es::use(std::vector<Ints>{{1, 20}, {}, {3}})) == "[[ 1 20] [] [3]]");
  CHECK(text(es::generate(3, [](es::Index i) { return es::iota(i * 1000); })) ==
        "[[] [  0   1   2 ... 997 998 999] [   0    1    2 ... 1997 1998 1999]]");
  CHECK(text(es::generate(2, [](es::Index i) { return es::fill(20, i); })) ==
        "[[0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0]\n [1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1]]");
}

TEST_CASE("a result is a span and a range") {
  const es::Tensor<int, 2> numbers = es::run(es::iota<int>({2, 3}));
  const std::span<const int> all = numbers;
  CHECK(all.data() == numbers.data());
  CHECK(all.size() == 6);
  CHECK(std::ranges::max(numbers) == 5);
  const auto pairs = es::run(es::zip(es::iota<int>(5), es::iota<float>(5) * 2));
  static_assert(std::ranges::random_access_range<decltype(pairs)>);
  CHECK(std::ranges::lower_bound(pairs, std::tuple{3, 0.F}) - pairs.begin() == 3);
  CHECK(*std::make_reverse_iterator(pairs.end()) == std::tuple{4, 8.F});
}

TEST_CASE("no later write to a file reaches the array that load_npy gave, but one reaches that of map_npy") {
  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("espalier-ones-" + std::to_string(getpid()) + ".npy");
  for (const std::size_t count : {std::size_t{10}, std::size_t{1'000'000}}) {
    es::save_npy(path, std::vector(count, 1.0));
    const auto loaded = es::sum(es::load_npy<double>(path));
    {
      const auto mapped = es::sum(es::map_npy<double>(path));
      const es::Tensor<double> kept = es::run(es::map_npy<double>(path));
      const double last = 5;
      std::fstream(path, std::ios::in | std::ios::out | std::ios::binary)
          .seekp(-8, std::ios::end)
          .write(reinterpret_cast<const char*>(&last), sizeof last);
      CHECK(es::run(mapped) == count + 4);
      CHECK(kept.to_vector().back() == 1);
    }
    CHECK(es::run(loaded) == count);
    std::ofstream(path) << "another program has begun to write this file again";
    CHECK(es::run(loaded) == count);
    std::filesystem::remove(path);
    CHECK(es::run(loaded) == count);
  }
}
