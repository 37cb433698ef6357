// A program that instantiates most templates of the public headers, for the compilers and flags that users bring.
#include <espalier/espalier.hpp>
#include <espalier/tree_passes.hpp>

#include <iostream>

namespace es = espalier;

struct Body {
  float mass = 0;
  std::array<double, 2> place = {};
  std::uint8_t kind = 0;
};
ESPALIER_STRUCT(Body, mass, place, kind);

namespace {

void elements(const es::Vector<int>& v, const es::Matrix<float>& m) {
  const auto z = es::complex(m, 1 - m);
  const auto table = es::generate({2, 3}, [](es::Index i, es::Index j) { return std::tuple{i * j, i < j}; });
  std::cout << es::run(es::abs(z * z) + es::sqrt(m)) << es::run(table) << es::run(es::cond(v > 1, v << 2, -v % 3))
            << es::run(es::imap(m, [](auto i, auto j, auto x) { return es::cast<float>(i + j) * x; }))
            << es::run(es::random_normal<float>({2, 2}, 1) + es::fill({2, 2}, 1.F)) << es::run(es::linspace(0, 1, 5))
            << es::run(es::popcount(es::cast<std::uint64_t>(v)) + es::iota<int>(v.size()));
}

void moves(const es::Vector<int>& v, const es::Matrix<float>& m) {
  const auto turned = es::backpermute(m, {2, 2}, [](es::Index i, es::Index j) { return std::tuple{j, i}; });
  std::cout << es::run(es::concat(es::take(v, 1), es::drop(es::rotate(v, -1), std::size_t{1})))
            << es::run(es::reshape(es::transpose(turned), {4, 1})) << es::run(es::gather_or(v, v, 0))
            << es::run(es::scatter(v, v % 2, v, std::plus{})) << es::run(es::update(v, 0, 7))
            << es::run(es::filter(v, [](auto x) { return x > 1; })) << es::run(es::histogram(v, 9));
}

void folds(const es::Vector<int>& v, const es::Matrix<float>& m) {
  const auto [total, best] = es::run(es::fold(v, std::int64_t{0}, std::plus{}), es::argmax(m));
  const auto rows = es::unconcat(v, es::use({1, 3}));
  const es::Array<float> any_rank = m;
  std::cout << total << best << es::run(es::exclusive_scan(v, 0, es::max)) << es::run(es::matmul(m, m))
            << es::run(es::sum(any_rank, es::Axis{0})) << es::run(es::map(rows, es::sum))
            << es::run(es::map(rows, es::sort)).to_vector().size() << es::run(es::index_of(v, es::unique(v)))
            << es::run(es::key(v, v, [](auto key, auto group) { return std::tuple{key, es::mean(group)}; }))
            << es::run(es::expand(
                   v, [](auto x) { return x; }, [](auto, auto k) { return k; }))
            << es::run(es::tree::leaffix(es::use({0, 1, 1, 2}), v, es::max));
}

void loops(const es::Matrix<float>& m) {
  const auto blur = [](const es::Matrix<float>& grid) {
    return es::stencil(grid, es::boundary::clamp, [](auto at) { return (at(-1, 0) + at(0, 1)) / 2; });
  };
  const auto swept = es::sweep(m, es::boundary::constant(0), [](auto at) { return at(0, -1) + at.center(); });
  const auto [grid, steps] = es::iterate_until(swept, es::converged(0.1F) || es::n_times(9), blur);
  const auto leap = es::with_history([](auto now, auto before) { return 2 * now - before; });
  const es::Array<float> any_rank = std::get<0>(es::iterate(2, std::tuple{grid, m}, leap));
  std::cout << es::run(es::stencil(any_rank, es::boundary::wrap, [&](auto at) { return at(0, 1) + any_rank(0, 0); }))(
      0, 0);
  const auto halved = es::while_loop(steps, [](auto k) { return k > 1; }, [](auto k) { return k / 2; });
  std::cout << es::run(es::iterate(halved, grid, blur)) << es::run(es::check(steps > 0, steps, "{} steps", steps))
            << es::run(es::reducer(0, std::plus{}, std::plus{})(m));
}

void dense(const es::Vector<int>& v, const es::Matrix<float>& m) {
  const auto decay = [](auto y, auto x) { return y / 2 + x; };
  const auto shift = [](auto a, es::Index k) { return es::update(a, {es::Range{1}, k}, a(es::Range{0, 1}, k)); };
  std::cout << es::run(m / es::variance(m, es::Axis{1}, es::keep_axis) + m(es::from_end(1), es::Range{}))
            << es::run(es::for_loop(0, 2, es::transpose(m, {1, 0}), shift)) << es::run(es::recurrence(m, 0, decay))
            << es::run(es::accumulate(v, 0, decay)) << es::run(es::gather(m, es::zip(v % 2, v % 2)))
            << es::run(es::einsum("ij,jk", m, m) * m(es::Range{}, 0, es::new_axis));
}

void data(std::vector<float>& numbers) {
  std::vector<Body> bodies(2);
  const auto heavier = es::compile([](es::Vector<Body> all, es::Exp<float> more) {
    return es::map(all, [&](es::Exp<Body> body) {
      body.mass += more;
      return body;
    });
  });
  heavier.into(bodies, bodies, 1.F);
  std::cout << heavier(bodies, 2).field(&Body::mass)[0];

  const auto split = es::compile([](es::Matrix<float> m) { return std::tuple{m * 2, es::sum(m)}; });
  const es::View view(numbers.data(), {2, 2}, {1, 2});
  float total = 0;
  split.into(std::tie(numbers, total), es::run(es::borrow(view)));
  const es::Tensor<float, 2> doubled = std::get<0>(split(es::column_major(numbers.data(), {2, 2})));
  es::save_npy("doubled.npy", doubled);
  std::cout << doubled(1, 0) << es::run(es::load_npy<float>("doubled.npy")) << es::explain(es::use(doubled) + 1).text()
            << es::run(es::use(std::vector<std::vector<char>>{{'a'}, {}}));
}

} // namespace

int main() {
  std::vector<float> numbers{1, 2, 3, 4};
  const es::Vector<int> v = es::use({3, 1, 4, 1});
  const es::Matrix<float> m = es::use(numbers, std::array<std::size_t, 2>{2, 2});
  elements(v, m);
  moves(v, m);
  folds(v, es::borrow(numbers, {2, 2}));
  loops(m);
  dense(v, m);
  data(numbers);
}
