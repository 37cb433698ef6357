#include "support/kernel_kinds.hpp"

const std::vector<KernelKind>& kernel_kinds() {
  static const auto kinds = [] {
    constexpr int side = 256;
    const es::Vector<int> v = es::use(random_ints(std::int64_t{side} * side, 0, 999));
    const es::Matrix<int> m = es::reshape(v, {side, side});
    const auto beside = [](auto at) { return (at(-1, 0) + at(0, 1)) % 1000; };
    const auto smooth = [&](const es::Matrix<int>& grid) { return es::stencil(grid, es::boundary::wrap, beside); };
    const auto add_pairs = [](auto a, auto b) {
      return std::tuple{es::get<0>(a) + es::get<0>(b), es::get<1>(a) + es::get<1>(b)};
    };
    const auto rows = es::from_offsets(v, es::iota(side + 1) * es::iota(side + 1));
    std::vector<KernelKind> all;
    const auto add = [&](const char* name, const auto& program) {
      const es::Vector<int> flat = es::cast<int>(es::flatten(program));
      all.push_back({name, flat, every_configuration()[0].engine.run(flat).to_vector()});
    };
    add("a fold and a map", v - es::sum(v));
    add("folds down columns", es::sum(m, es::Axis{0}));
    add("a transpose", es::transpose(m));
    add("a filter and a scan", es::scan(es::filter(v, [](auto x) { return x > 500; }), std::plus{}));
    add("a histogram", es::histogram(v, 1000));
    add("a scatter of tuples", std::get<1>(es::unzip(es::scatter(es::zip(v, v), v, es::zip(v, -v), add_pairs))));
    add("rows of any lengths", es::map(rows, [](auto row) { return es::sum(row); }));
    add("sorted rows", es::concat(es::map(rows, [](auto row) { return es::sort(row); })));
    add("one row at a time", es::map(rows, [](auto row) { return es::gather_or(es::sort(row), row.size() / 2, 0); }));
    add("a sort", es::grade(v));
    add("a key", es::key(v, v, [](auto key, auto group) { return key * es::sum(group); }));
    add("smaller neighbors", es::previous_smaller(v));
    add("tiles", es::iterate(3, m, smooth));
    add("a sweep", es::sweep(m, es::boundary::clamp, beside));
    add("a contraction", es::matmul(m % 3, es::take(m % 5, 20, es::Axis{1})));
    add("a recurrence", es::recurrence(m, 0, [](auto last, auto x) { return last / 2 + x; }));
    add("small steps",
        es::iterate(4, es::take(v, 9), [](const es::Vector<int>& now) { return now + es::maximum(now); }));
    add("a loop", es::iterate(2, v, [](const es::Vector<int>& now) { return es::gather(now, es::reverse(now)); }));
    return all;
  }();
  return kinds;
}
