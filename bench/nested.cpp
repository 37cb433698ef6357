// Workloads with ragged rows, sorting, grouping by key, and array operations inside element functions.
#include "../examples/balancing.hpp"
#include "../examples/sparse_matrix.hpp"
#include "data.hpp"
#include "nested_baselines.hpp"
#include "workload.hpp"

#include <cmath>
#include <utility>

namespace {

using Ints = es::Vector<std::int32_t>;
using Floats = es::Vector<float>;

/// Multiplies a sparse matrix of `n` entries, in random columns, by a vector. `length` gives the length of each row.
Trial sparse(std::size_t n, const std::function<double(std::size_t row)>& length) {
  std::vector<std::int64_t> ends{0};
  while (std::cmp_less(ends.back(), n))
    ends.push_back(static_cast<std::int64_t>(
        std::min(static_cast<double>(ends.back()) + length(ends.size() - 1), static_cast<double>(n))));
  const Data<std::int64_t> offsets(ends.size());
  std::ranges::copy(ends, offsets.begin());
  const auto x = random_values<double>(n / 16, -1, 1, 1);
  const auto columns = random_values<std::int32_t>(n, 0, static_cast<double>(x.size() - 1), 2);
  const auto values = random_values<double>(n, -1, 1, 3);
  const Data<double> wanted(offsets.size() - 1);
  exact_nested_baselines().sparse_products[0]({offsets, columns, values}, x, wanted);

  Trial trial{calling(sparse_product, matching(wanted, 1e-9), offsets, columns, values, x),
              {},
              columns.size_bytes() + values.size_bytes() + offsets.size_bytes() + wanted.size_bytes()};
  for (const Data<double> y(wanted.size());
       const NestedBaselines::Product product : timed_nested_baselines().sparse_products)
    trial.baselines.emplace_back([=] { product({offsets, columns, values}, x, y); });
  return trial;
}

/// A row has more than `k` entries with probability (3/k)^1.2.
Trial power_law(std::size_t n) {
  const auto chances = random_values<double>(n, 0, 1, 4);
  return sparse(n, [&](std::size_t row) { return 3 / std::pow(chances[row], 1 / 1.2); });
}

enum class Balancing : std::uint8_t { flat, flat_against_sequential, nested };

Trial balancing(std::size_t side, Balancing form) {
  const auto image = random_values<std::uint8_t>(side * side, 20, 180, 1);
  const Data<std::uint8_t> wanted(image.size());
  const Data<std::uint8_t> out(image.size());
  exact_nested_baselines().balance_sequentially(image, wanted);
  const NestedBaselines& timed = timed_nested_baselines();
  const auto baseline =
      form == Balancing::flat_against_sequential ? timed.balance_sequentially : timed.balance_with_openmp;
  baseline(image, out);
  require_close(out, wanted, 0);
  const auto nested = [](const es::Matrix<std::uint8_t>& pixels) {
    return es::stack(balance_nested(es::rows(pixels)));
  };
  using Function = es::Matrix<std::uint8_t> (*)(const es::Matrix<std::uint8_t>&);
  const Function function = form == Balancing::nested ? Function{nested} : balance_flat;
  return {calling(function, matching(wanted), es::borrow(image, {side, side})), {[=] { baseline(image, out); }}};
}

Trial sort(std::size_t n) {
  const Data<std::int32_t> x(n);
  std::seed_seq seed{1};
  std::ranges::generate(x, std::mt19937(seed));
  const Data<std::int32_t> wanted(n);
  parallel_sort(x, wanted);
  return {calling([](Ints v) { return es::sort(v); }, matching(wanted), x),
          {[=, out = Data<std::int32_t>(n)] { parallel_sort(x, out); }}};
}

/// The keys are spread at random over all 32 bits.
template <class T>
Trial keyed_sums(std::size_t n, std::size_t distinct,
                 KeyedSums<T> (*NestedBaselines::*baseline)(In<std::int32_t>, In<T>)) {
  std::vector<std::int32_t> names(distinct);
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  std::ranges::generate(names, std::ref(random));
  const Data<std::int32_t> keys(n);
  for (std::int32_t& key : keys) key = names[random() % distinct];
  const auto values = random_values<T>(n, -100, 100, 2);
  const auto function = [](Ints k, es::Vector<T> v) {
    return es::key(k, v, [](auto key, auto group) { return std::tuple{key, es::sum(group)}; });
  };
  const auto sorted_sums = [](KeyedSums<T> sums) {
    std::ranges::sort(sums);
    std::vector<double> flat;
    for (const auto& [key, sum] : sums)
      flat.insert(flat.end(), {static_cast<double>(key) * 1e9, static_cast<double>(sum)});
    return flat;
  };
  const auto check = [=, wanted = sorted_sums((exact_nested_baselines().*baseline)(keys, values))](const auto& found) {
    KeyedSums<T> sums;
    for (const auto& [key, sum] : found) sums.emplace_back(key, sum);
    require_close(sorted_sums(sums), wanted, 1e-10);
  };
  return {calling(function, check, keys, values),
          {[=] { (timed_nested_baselines().*baseline)(keys, values); }},
          keys.size_bytes() + values.size_bytes()};
}

Trial n_body(std::size_t count) {
  static constexpr float softening = 1e-3F;
  std::vector<Data<float>> in;
  std::vector<Data<float>> out;
  for (unsigned k = 0; k < 6; ++k) {
    in.push_back(random_values<float>(count, 0, k < 3 ? 1 : 1.0 / static_cast<double>(count), (k * 7919) + 1));
    out.emplace_back(count);
  }
  exact_nested_baselines().forces({in[0], in[1], in[2], in[3]}, softening, {out[0], out[1], out[2]});
  const auto function = [](Floats x, Floats y, Floats z, Floats mass) {
    return es::unzip(es::zip_with(x, y, z, [&](auto px, auto py, auto pz) {
      const Floats dx = x - px;
      const Floats dy = y - py;
      const Floats dz = z - pz;
      const Floats square = dx * dx + dy * dy + dz * dz + softening;
      const Floats scale = mass / (square * es::sqrt(square));
      return std::tuple{es::sum(dx * scale), es::sum(dy * scale), es::sum(dz * scale)};
    }));
  };
  const auto check = [=](const auto& found) {
    require_close(std::get<0>(found), out[0], 1e-4);
    require_close(std::get<1>(found), out[1], 1e-4);
    require_close(std::get<2>(found), out[2], 1e-4);
  };
  return {calling(function, check, in[0], in[1], in[2], in[3]), {[=] {
            timed_nested_baselines().forces({in[0], in[1], in[2], in[3]}, softening, {out[3], out[4], out[5]});
          }}};
}

} // namespace

std::vector<Workload> nested_workloads(std::size_t side) {
  const std::size_t n = side * side;
  const char* csr = "OpenMP CSR, best schedule";
  const char* tables = "a hash table per thread, merged";
  const std::string image = "Histogram balancing, " + std::to_string(side) + "² bytes";
  const auto one_long_row = [=](std::size_t row) { return row == n / 320 ? 0.9 * static_cast<double>(n) : 16; };
  return {
      {{"Sparse matrix × vector, rows of 16", csr, 1.2, 0.9},
       [=] { return sparse(n, [](std::size_t) { return 16; }); },
       "sparse"},
      {{"Sparse matrix × vector, power-law rows", csr, 1.2, 0.9, "Sparse matrix × vector, 16M entries in ragged rows"},
       [=] { return power_law(n); },
       "sparse"},
      {{"Sparse matrix × vector, one row with 90%", csr, 1.2, 0.6}, [=] { return sparse(n, one_long_row); }, "sparse"},
      {{image + ", flat", "OpenMP, private histograms", 1.1, 0.85},
       [=] { return balancing(side, Balancing::flat); },
       "balance"},
      {{image + ", flat, again", "sequential C++"},
       [=] { return balancing(side, Balancing::flat_against_sequential); }},
      {{image + ", nested", "OpenMP, private histograms", 2, 1}, [=] { return balancing(side, Balancing::nested); }},
      {{"Sort, random int32", "`std::sort` on TBB", 0.3, 0.12, "Sort of 16M integers"},
       [=] { return sort(n); },
       "sort"},
      {{"Key with a sum, 1,000 keys, int64", tables, 1.2, 0.7, "Sums of 16M integers grouped by 1,000 keys"},
       [=] { return keyed_sums(n, 1000, &NestedBaselines::integer_sums); },
       "keyed_sums"},
      {{"Key with a sum, 1,000 keys, double", tables, 1.2, 0.7},
       [=] { return keyed_sums(n, 1000, &NestedBaselines::floating_sums); }},
      {{"Key with a sum, N/16 keys, int64", tables, 1.2, 0.7},
       [=] { return keyed_sums(n, n / 16, &NestedBaselines::integer_sums); }},
      {{"Key with a sum, N/16 keys, double", tables, 1.2, 0.7},
       [=] { return keyed_sums(n, n / 16, &NestedBaselines::floating_sums); },
       "keyed_sums"},
      {{"N-body forces, " + std::to_string(4 * side) + " bodies, float", "OpenMP SIMD", 1.2, 0.9,
        "N-body forces between 16,384 bodies"},
       [=] { return n_body(4 * side); },
       "n_body"},
  };
}
