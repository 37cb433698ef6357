// `einsum`, `matmul` with batch axes, and `variance`.
#include "support/configurations.hpp"

#include <complex>
#include <map>

namespace {

/// Each letter has its own extent.
std::int64_t extent_of_letter(char letter) { return 2 + ((letter * 7) % 5); }

struct Factor {
  explicit Factor(const std::string& axes) : letters(axes) {
    std::int64_t size = 1;
    for (const char letter : axes) size *= shape.emplace_back(extent_of_letter(letter));
    data = random_ints(size, -4, 4, static_cast<unsigned>(std::hash<std::string>{}(axes)));
  }

  [[nodiscard]] es::Array<int> array() const { return es::use(data, shape); }
  int& at(const std::map<char, std::int64_t>& indices) {
    std::int64_t position = 0;
    for (const char letter : letters) position = (position * extent_of_letter(letter)) + indices.at(letter);
    return data[static_cast<std::size_t>(position)];
  }

  std::string letters;
  Longs shape;
  Ints data;
};

/// Adds the product of all factors to the output, at every combination of the letters.
Factor plain_contraction(std::vector<Factor> factors, const std::string& output) {
  Factor result(output);
  result.data.assign(result.data.size(), 0);
  std::map<char, std::int64_t> indices;
  for (const Factor& factor : factors) {
    for (const char letter : factor.letters) indices[letter] = 0;
  }
  for (bool is_done = false; !is_done;) {
    int product = 1;
    for (Factor& factor : factors) product *= factor.at(indices);
    result.at(indices) += product;
    is_done = true;
    for (auto& [letter, index] : indices) {
      if (!is_done) break;
      index = (index + 1) % extent_of_letter(letter);
      is_done = index == 0;
    }
  }
  return result;
}

template <class Compute, class... Letters>
void expect_contraction(const Compute& compute, const std::string& output, const Letters&... letters) {
  const std::tuple factors{Factor(letters)...};
  const auto check = [&](const auto&... each) {
    const Factor wanted = plain_contraction({each...}, output);
    const es::Array<int> result = compute(each.array()...);
    CHECK(result.rank() == std::ssize(output));
    expect(result, wanted.data, wanted.shape);
  };
  std::apply(check, factors);
}

template <class... Letters> void expect_einsum(const char* text, const std::string& output, const Letters&... letters) {
  INFO(std::string(text));
  expect_contraction([&](const auto&... arrays) { return es::einsum(text, arrays...); }, output, letters...);
}

} // namespace

TEST_CASE("einsum of one operand") {
  expect_einsum("ii", "", "ii");
  expect_einsum("iji->ij", "ij", "iji");
  expect_einsum("ji", "ij", "ji");
  expect_einsum("ijk -> j", "j", "ijk");
  expect_einsum("->", "", "");
}

TEST_CASE("einsum of two operands") {
  expect_einsum("bij,bjk->bik", "bik", "bij", "bjk");
  expect_einsum("ik, jk", "ij", "ik", "jk");
  expect_einsum("i,j", "ij", "i", "j");
  expect_einsum("ijk,jkl->li", "li", "ijk", "jkl");
  expect_einsum("ij,ij", "", "ij", "ij");
  expect_einsum("ij,kl->i", "i", "ij", "kl");
  expect_einsum("...ij,...j", "abi", "abij", "bj");
  expect_einsum("i...j,j->...i", "abi", "iabj", "j");
}

TEST_CASE("einsum of more operands contracts them in pairs") {
  expect_einsum("i,ij,j", "", "i", "ij", "j");
  expect_einsum("ij,kl,jk,lm->mi", "mi", "ij", "kl", "jk", "lm");
  expect_einsum("bi,bj,bk->ijk", "ijk", "bi", "bj", "bk");
  // A single product over all four axes would take 10^10 steps.
  const auto m = es::fill({320, 320}, std::int64_t{1});
  CHECK(es::run(es::einsum("ij,jk,kl,l->", m, m, m, m(0, es::Range{}))()) == std::int64_t{320} * 320 * 320 * 320);
}

TEST_CASE("einsum takes any numbers, axes that stretch, and runs inside functions") {
  using Complex = std::complex<double>;
  const auto v = es::use({1, 2});
  expect(es::einsum("i,i", es::use({Complex{0, 1}, Complex{2, 0}}), v)(), Complex{4, 1});
  expect(es::einsum("i,i", es::fill(3, std::int8_t{100}), es::fill(3, std::int8_t{100}))(), 30000);
  expect(es::einsum("ij,ij->i", v(es::Range{}, es::new_axis), es::iota<int>({2, 3})), {3, 24});
  expect(es::einsum("ij,jk", es::fill({2, 0}, 1), es::fill({0, 1}, 1)), {0, 0}, {2, 1});
  expect(es::map(v, [](auto n) { return es::einsum("ij,ji", es::fill({n, 3}, n), es::fill({3, n}, 2))(); }), {6, 24});
}

TEST_CASE("a bad einsum string is named") {
  const auto m = es::fill({2, 3}, 1);
  const auto problem = [&](const char* text, const std::string& message) {
    return problem_with_error<es::Error>([&] { es::einsum(text, m, m); },
                                         "einsum: in \"" + std::string(text) + "\", " + message);
  };
  CHECK(problem("ij", "the number of operands is 1, but the call has 2") == "");
  CHECK(problem("ij,j", "operand 2 has rank 2, which its letters \"j\" do not fit") == "");
  CHECK(problem("ij,j{", "\"j{\" is not a list of letters") == "");
  CHECK(problem("ij,jk->i->k", "\"i->k\" is not a list of letters") == "");
  CHECK(problem("ij,jk->il", "the output's letter l is in no operand") == "");
  CHECK(problem("ij,jk->ii", "the output has the letter i twice") == "");
  CHECK(problem("...i...,ij", "\"...i...\" has ... twice") == "");
  CHECK(problem("...j,ij->i", "the output lacks the ...") == "");
  expect_error<es::ShapeError>(es::einsum("ij,jk", m, m),
                               "the axis j has the extent 3 in operand 1, but 2 in operand 2");
}

TEST_CASE("matmul broadcasts its batch axes") {
  const auto product = [](const auto& a, const auto& b) { return es::matmul(a, b); };
  expect_contraction(product, "abik", "abij", "bjk");
  expect_contraction(product, "bik", "ij", "bjk");
  expect_contraction(product, "bik", "bij", "jk");
  expect_contraction(product, "bi", "bij", "j");
  expect_contraction(product, "bk", "j", "bjk");
  const es::Range all;
  const auto each_with_each = [&](const auto& a, const auto& b) -> es::Array<int, 4> {
    return es::matmul(a(all, es::new_axis, all, all), b.template as_rank<3>());
  };
  expect_contraction(each_with_each, "abik", "aij", "bjk");
  expect_error<es::ShapeError>(es::matmul(es::fill({2, 1, 1}, 1), es::fill({1, 1, 1}, 1)),
                               "the shapes [2, 1, 1] and [1, 1, 1] differ on their batch axes");
}

TEST_CASE("variance is that of the population") {
  const auto m = es::use(Ints{1, 3, 5, 7, 2, 2, 2, 2}, {2, 4});
  expect(es::variance(m), 3.5);
  expect(es::variance(m, es::Axis{1}), {5, 0});
  expect(es::variance(es::cast<float>(m), es::Axis{0}, es::keep_axis), {0.25F, 0.25F, 2.25F, 6.25F}, {1, 4});
  expect(es::variance(es::complex(es::use({0.0, 2.0}), es::use({4.0, 0.0}))), 5.0);
  expect(es::map(es::unconcat(es::flatten(m), es::use({2, 1, 5})), es::variance), {1, 0, 4});
  expect_error<es::ShapeError>(es::variance(es::iota(0)), "variance: there is no element");
  CHECK(es::explain(es::variance(m)).kernels() == 1);
}

TEST_CASE("variance is accurate when the mean is large") {
  const auto steps = es::iota(100'000) % 4;
  expect(es::variance(es::cast<double>(steps) + 1e15), 1.25);
  expect(es::variance(es::cast<float>(steps) + 1e7F), 1.25F);
  expect(es::variance(INT64_MAX - steps), 1.25);
  expect(es::variance(es::fill(1000, 0.1)), 0.0);
}
