// Nested work that runs one element at a time: its results beside plain C++, its memory, and when the Plan chooses it.
#include "support/rows.hpp"

#include <map>
#include <numeric>

namespace {
namespace per_element {

using Row = es::Vector<int>;
using Int = es::Exp<int>;

const std::vector<Configuration>& forced() {
  static const auto configurations = [] {
    std::vector<Configuration> all{
        {"automatic", tested_engine({.threads = 2})},
        {"per element", tested_engine({.threads = 3, .nested_work = es::NestedWork::per_element})},
        {"alternate", tested_engine({.threads = 2, .nested_work = es::NestedWork::alternate})},
    };
    if (tested_gpu != Gpu::none)
      all.push_back({"GPU", es::Engine({.target = es::Target::cuda, .nested_work = es::NestedWork::per_element})});
    return all;
  }();
  return configurations;
}

bool says(const es::Report& report, const char* text) { return report.text().find(text) != std::string::npos; }

template <class Ours, class Plain> void check_each_row(Ours ours, Plain plain) {
  for (const Rows& rows : {Rows{}, rows_of_lengths({0, 0, 1, 5, 6, 0, 15, 16, 17, 31, 32, 33, 0, 257, 2, 0}),
                           rows_of_lengths(random_ints(100, 0, 9))}) {
    const auto program = es::map(es::use(rows), ours);
    std::vector<decltype(plain(Ints{}))> wanted;
    for (const Ints& row : rows) wanted.push_back(plain(row));
    on_each(forced(), [&](const es::Engine& engine) { CHECK(engine.run(program).to_vector() == wanted); });
    if (!rows.empty()) CHECK(says(forced()[1].engine.explain(program), "one element at a time, because"));
  }
}

/// A sum that depends on the order of the elements.
Int digest(const Row& row) { return es::sum(row * (es::iota<int>(row.size()) % 7 + 1)); }
int digest(const Ints& row) {
  int total = 0;
  for (int k = 0; const int x : row) total += x * ((k++ % 7) + 1);
  return total;
}

Int edit_distance(const Row& a, const Row& b) {
  const auto places = es::iota<int>(b.size() + 1);
  return es::last(es::for_loop(0, a.size(), places, [&](const Row& above, const es::Index& i) {
    const auto direct = es::imap(above, [&](const es::Index& k, const Int& up) {
      return es::cond(k == 0, up + 1, es::min(up + 1, above[k - 1] + es::cast<int>(a[i] != b[k - 1])));
    });
    return es::scan(direct - places, es::min) + places;
  }));
}

int edit_distance(const Ints& a, const Ints& b) {
  Ints row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const int x : a) {
    int diagonal = row[0]++;
    for (std::size_t k = 1; k < row.size(); ++k)
      diagonal = std::exchange(row[k], std::min({row[k] + 1, row[k - 1] + 1, diagonal + (x != b[k - 1] ? 1 : 0)}));
  }
  return row.back();
}

Int closest_triple(const Row& row) {
  const auto distance = [](auto triple) {
    const auto [a, b, c] = triple;
    return es::abs(a + 2 * b + 3 * c - 100);
  };
  return es::fold(es::map(es::combinations<3>(row), distance), 999, es::min);
}

int closest_triple(const Ints& row) {
  int best = 999;
  for (std::size_t i = 0; i < row.size(); ++i) {
    for (std::size_t j = i + 1; j < row.size(); ++j) {
      for (std::size_t k = j + 1; k < row.size(); ++k)
        best = std::min(best, std::abs(row[i] + (2 * row[j]) + (3 * row[k]) - 100));
    }
  }
  return best;
}

TEST_CASE("scans, filters, sorts, keys and scatters of a row run for one element") {
  check_each_row(
      [](const Row& row) { return digest(es::scan(es::filter(row, [](auto x) { return x > 9; }), es::max)); },
      [](Ints row) {
        std::erase_if(row, [](int x) { return x <= 9; });
        std::inclusive_scan(row.begin(), row.end(), row.begin(), std::ranges::max);
        return digest(row);
      });
  check_each_row([](const Row& row) { return es::unique(es::sort(row / 3, es::descending)); },
                 [](Ints row) {
                   for (int& x : row) x /= 3;
                   std::ranges::sort(row, std::greater{});
                   row.erase(std::ranges::unique(row).begin(), row.end());
                   return row;
                 });
  check_each_row(
      [](const Row& row) {
        return digest(es::sort(es::key(row & 7, row, [](auto, auto same) { return digest(same); })));
      },
      [](const Ints& row) {
        std::map<int, Ints> groups;
        for (const int x : row) groups[x & 7].push_back(x);
        Ints digests;
        for (const auto& [key, same] : groups) digests.push_back(digest(same));
        std::ranges::sort(digests);
        return digest(digests);
      });
  check_each_row([](const Row& row) { return digest(es::scatter(es::fill(8, 1), row & 7, row, std::plus{})); },
                 [](const Ints& row) {
                   Ints table(8, 1);
                   for (const int x : row) table[static_cast<std::size_t>(x & 7)] += x;
                   return digest(table);
                 });
}

TEST_CASE("loops with arrays, and ragged work inside ragged work, run for one element") {
  const Ints other = random_ints(23, -9, 40, 5);
  check_each_row([&](const Row& row) { return edit_distance(row, es::use(other)); },
                 [&](const Ints& row) { return edit_distance(row, other); });
  check_each_row([](const Row& row) { return closest_triple(es::take(row, 20)); },
                 [](Ints row) {
                   row.resize(std::min<std::size_t>(row.size(), 20));
                   return closest_triple(row);
                 });
  check_each_row(
      [](const Row& row) {
        return es::while_loop(
            row, [](const Row& now) { return now.size() > 3; },
            [](const Row& now) { return es::take(now + es::reverse(now) % 5, now.size() / 2); });
      },
      [](Ints row) {
        while (row.size() > 3) {
          for (std::size_t k = 0; k < row.size() / 2; ++k) row[k] += row[row.size() - 1 - k] % 5;
          row.resize(row.size() / 2);
        }
        return row;
      });
}

TEST_CASE("an array that a loop's test has scattered into is whole again in its step") {
  const auto totals = [](const Row& row) { return es::scan(row, std::plus{}); };
  const auto is_small = [&](const Row& now) {
    return es::sum(es::scatter(totals(now), now * 0, now, std::plus{})) < 1000;
  };
  check_each_row([&](const Row& row) { return es::while_loop(es::concat(es::fill(2, 1), row & 3), is_small, totals); },
                 [](Ints row) {
                   for (int& x : row) x &= 3;
                   row.insert(row.begin(), 2, 1);
                   for (Ints next = row;; row = next) {
                     std::inclusive_scan(row.begin(), row.end(), next.begin());
                     if (std::reduce(next.begin(), next.end()) + next.back() >= 1000) return row;
                   }
                 });
}

TEST_CASE("a math function of each member of a pair is right for whole, sliced and unchosen rows") {
  const auto powers = [](const Row& row) {
    const auto power = [](const Int& x) { return es::cast<int>(es::round(es::exp2(es::cast<double>(x & 3)))); };
    return es::sum(es::map(es::combinations<2>(row),
                           [&](auto pair) { return power(es::get<0>(pair)) * 3 - power(es::get<1>(pair)); }));
  };
  const auto plain = [](const Ints& row, std::size_t first) {
    int total = 0;
    for (std::size_t i = first; i < row.size(); ++i) {
      for (std::size_t j = i + 1; j < row.size(); ++j) total += (3 << (row[i] & 3)) - (1 << (row[j] & 3));
    }
    return total;
  };
  check_each_row(powers, [&](const Ints& row) { return plain(row, 0); });
  check_each_row([&](const Row& row) { return es::cond(row.size() % 2 == 0, -1, powers(es::drop(row, 2))); },
                 [&](const Ints& row) { return row.size() % 2 == 0 ? -1 : plain(row, 2); });
}

// This would take hours if it went on to the ends of the rows.
TEST_CASE("a search in a row stops early") {
  const auto program = es::map(es::iota(40), [](const es::Index& k) {
    return es::find(es::iota((std::int64_t{1} << 44) + k) % 1000 == k + 500) - k;
  });
  CHECK(forced()[1].engine.run(program).to_vector() == Longs(40, 500));
}

TEST_CASE("a loop's result may be stored under a condition that is also a result") {
  const auto other = es::use({7, 8, 9});
  const auto twice = [&](const Row& row) {
    const auto first =
        es::iterate(row.size() % 3, row, [&](const Row& now) { return es::cond(12 / now.size() > 3, other, now); });
    return es::iterate(first.size() % 2, first, [](const Row& now) { return now / es::cast<int>(now.size()); });
  };
  on_each(forced(), [&](const es::Engine& engine) {
    CHECK(engine.run(es::map(es::use(Rows{{1}, {}, {4, 5, 6}, {1, 2, 3, 4}}), twice)).to_vector() ==
          Rows{{2, 2, 3}, {}, {1, 1, 2}, {1, 2, 3, 4}});
  });
}

TEST_CASE("the targets of a scatter in a loop are not computed on the side that a cond skips") {
  const auto v = es::use({1, 2, 3, 4});
  const auto fold_in_half = [](const Row& now) { return es::scatter(now, es::iota(now.size()) / 2, now, std::plus{}); };
  const auto totals =
      es::map(es::use({1, 0}), [&](const Int& steps) { return digest(es::iterate(steps, v, fold_in_half)); });
  on_each(forced(), [&](const es::Engine& engine) {
    CHECK(engine.run(es::cond(es::sum(v) == 10, totals, v)).to_vector() == Ints{47, 30});
    CHECK(engine.run(es::cond(es::sum(v) == 11, totals, v)).to_vector() == Ints{1, 2, 3, 4});
  });
}

TEST_CASE("a function's matrices may have shapes that its loop decides") {
  const auto grown = [](const Int& steps) {
    return es::iterate(steps, es::use(Ints{1, 2}, {1, 2}),
                       [](const es::Matrix<int>& now) { return es::concat(now, now + 2); });
  };
  on_each(forced(), [&](const es::Engine& engine) {
    CHECK(engine.run(es::concat(es::map(es::use({1, 0}), grown))).to_vector() == Ints{1, 2, 3, 4, 1, 2});
  });
}

TEST_CASE("an array is computed if only the length of an inner loop reads it") {
  const auto v = es::use({3, 2, 3});
  const auto program = es::key(v, v, [](const Int& key, const Row& group) {
    return es::fold(
        es::expand(group, [](auto x) { return x; }, [](auto, auto k) { return es::cast<int>(k); }), key, std::plus{});
  });
  on_each(forced(), [&](const es::Engine& engine) { CHECK(engine.run(program).to_vector() == Ints{9, 3}); });
  const auto pairs = es::combinations<2>(v);
  const auto per_pair = es::map(v, [&](const Int& x) {
    return es::iota<int>(es::fold(es::map(pairs, [&](auto) { return x; }), 0, std::plus{}) - 5);
  });
  on_each(forced(), [&](const es::Engine& engine) {
    CHECK(engine.run(per_pair).to_vector() == Rows{{0, 1, 2, 3}, {0}, {0, 1, 2, 3}});
  });
}

// Copying the stack in each step would take minutes for the long rows.
TEST_CASE("a push and a pop in a loop do not copy the vector") {
  const auto stack_of = [](const Row& row) {
    return es::accumulate(row, es::fill(1, 0), [](const Row& stack, const Int& x) {
      const Row merged = es::concat(es::take(stack, stack.size() - 1), es::fill(1, es::last(stack) + x));
      return es::cond(x % 4 == 0, merged, es::cond(x % 4 == 1, stack, es::concat(stack, es::fill(2, x))));
    });
  };
  const auto plain = [](const Ints& row) {
    Ints stack{0};
    for (const int x : row) {
      if (x % 4 == 0) stack.back() += x;
      if (x % 4 != 0 && x % 4 != 1) stack.insert(stack.end(), 2, x);
    }
    return stack;
  };
  check_each_row(stack_of, plain);
  const Rows rows = rows_of_lengths({1'000'000, 3});
  CHECK(forced()[1].engine.run(es::map(es::use(rows), stack_of)).to_vector() == Rows{plain(rows[0]), plain(rows[1])});
}

// Copying or sorting the vector in each step would take minutes for the long rows.
TEST_CASE("a step may update before and after it appends, and sorts only if it chooses to") {
  const auto push = [](const Row& all, const Int& x) { return es::concat(all, es::fill(1, x)); };
  const auto check = [](const auto& step, const auto& plain_step) {
    const auto ours = [&](const Row& row) {
      return es::for_loop(0, row.size(), es::fill(1, 9),
                          [&](const Row& all, const es::Index& k) -> Row { return step(all, k, row[k]); });
    };
    const auto plain = [&](const Ints& row) {
      Ints all{9};
      for (std::size_t k = 0; k < row.size(); ++k) plain_step(all, k, row[k]);
      return all;
    };
    check_each_row(ours, plain);
    const Rows rows = rows_of_lengths({1'000'000, 3});
    CHECK(forced()[1].engine.run(es::map(es::use(rows), ours)).to_vector() == Rows{plain(rows[0]), plain(rows[1])});
  };
  const auto plain_push = [](Ints& all, std::size_t k, int x) {
    all[k / 2] = -x;
    all.push_back(x);
  };
  check([&](const Row& all, const es::Index& k, const Int& x) { return es::update(push(all, x), k / 2, -x); },
        plain_push);
  check([&](const Row& all, const es::Index& k, const Int& x) { return push(es::update(all, k / 2, -x), x); },
        plain_push);
  check(
      [&](const Row& all, const es::Index& k, const Int& x) { return es::cond(k == 20, es::sort(all), push(all, x)); },
      [](Ints& all, std::size_t k, int x) { k == 20 ? void(std::ranges::sort(all)) : all.push_back(x); });
}

TEST_CASE("a step that only resembles a push reads the old vector") {
  const auto step = [](const Row& now) { return es::concat(es::take(now, 1), es::reverse(now)); };
  check_each_row([&](const Row& row) { return digest(es::iterate(row.size() % 4, row, step)); },
                 [](Ints row) {
                   for (std::size_t steps = row.size() % 4; steps > 0; --steps) {
                     const int first = row[0];
                     std::ranges::reverse(row);
                     row.insert(row.begin(), first);
                   }
                   return digest(row);
                 });
}

TEST_CASE("the inner rows of a row may be copies of it, which a scatter or a loop then changes") {
  const auto rows = es::use(Rows{{1, 2, 3}, {}, {9}});
  const auto places = es::use({0, 2, 2});
  const auto ends_low = [&](const Row& copy) {
    const Row added = es::scatter_if(copy, places, places + 1, places < copy.size(), std::plus{});
    return added.size() == 0 || es::last(added) < 10;
  };
  const auto kept = es::map(rows, [&](const Row& row) {
    return es::filter(es::map(es::use({5, 6}), [&](const Int& /*unused*/) { return row; }), ends_low);
  });
  const auto updated = es::map(rows, [](const Row& row) {
    return es::concat(es::map(es::use({5, 6}), [&](const Int& x) {
      return es::iterate(1, row,
                         [&](const Row& now) { return es::update(now, {es::Range{1, es::from_end(1), 2}}, x); });
    }));
  });
  const auto quotients = es::map(updated, [](const Row& row) { return 30 / row; });
  on_each(forced(), [&](const es::Engine& engine) {
    CHECK(engine.run(kept).to_vector() == std::vector<Rows>{{{1, 2, 3}, {1, 2, 3}}, {{}, {}}, {}});
    CHECK(engine.run(quotients).to_vector() == Rows{{30, 6, 10, 30, 5, 10}, {}, {3, 3}});
  });
}

TEST_CASE("a loop on one side of a cond may start from an array that no element owns") {
  const auto program = [](const Int& steps, const Row& shortest, const es::Vector<Row>& rows) {
    return es::map(rows, [&](const Row& row) {
      const auto carry = [&](const auto& now) {
        return std::get<0>(es::while_loop(
            std::tuple{now, Int(0)}, [&](auto state) { return std::get<1>(state) < 3 && shortest.size() > row.size(); },
            [](auto state) { return std::tuple{std::get<0>(state), std::get<1>(state) + 1}; }));
      };
      return es::map(es::iterate(2, rows, carry), [&](const Row& inner) {
        const auto twice = [](const Row& now) { return es::concat(now, now); };
        return es::cond(rows.size() > 0, es::iterate(steps & 3, es::last(rows), twice), inner);
      });
    });
  };
  on_each(forced(), [&](const es::Engine& engine) {
    CHECK(engine.compile(program)(1, Ints{0, 0}, Rows{{1}, {2, 3}}).to_vector() ==
          std::vector<Rows>(2, Rows(2, {2, 3, 2, 3})));
  });
}

TEST_CASE("a step may hold a loop or a fold for each element on one side of a cond") {
  const auto in_one_step = [](const Int& chosen, const Row& v) {
    const auto count_up = [](const Int& x) { return es::iterate(x & 3, x, [](const Int& now) { return now + 10; }); };
    return es::for_loop(0, 3, v, [&](auto now, auto k) { return es::cond(k == chosen, es::map(now, count_up), now); });
  };
  const auto appended = [](const Int& longest, const Row& v) {
    return es::for_loop(0, 3, v, [&](const Row& now, auto k) {
      const auto total = [&](const Int& x) {
        return es::fold(es::iota<int>(x & 3) + x, es::cast<int>(k), std::plus{});
      };
      return es::cond(now.size() > longest, now, es::concat(now, es::map(v, total)));
    });
  };
  on_each(forced(), [&](const es::Engine& engine) {
    CHECK(engine.compile(in_one_step)(1, Ints{1, 2, 4}).to_vector() == Ints{11, 22, 4});
    CHECK(engine.compile(appended)(4, Ints{1, 2}).to_vector() == Ints{1, 2, 1, 5, 2, 6});
  });
}

TEST_CASE("the rows of rows that are cut by offsets may each be swept on one side of a cond") {
  const auto program = [](const Int& x, const es::Vector<Row>& rows, const Row& others) {
    const auto pairs = es::from_offsets(rows, es::min(es::iota((rows.size() + 3) / 2) * 2, rows.size()));
    const auto second_total = [](const Row& row) {
      return es::gather_or(es::sweep(row, es::boundary::keep, [](auto at) { return at(-1) + at(0); }), Int(1), -1);
    };
    const auto totals =
        es::map(pairs, [&](const auto& pair) { return es::cond(x > 0, es::map(pair, second_total), others); });
    return es::stack(es::map(totals, [](const Row& row) { return es::take(es::concat(row, es::iota<int>(2)), 2); }));
  };
  on_each(forced(), [&](const es::Engine& engine) {
    CHECK(es::run(es::flatten(es::use(engine.compile(program)(1, Rows{{1, 2, 3}, {4}, {5, 6, 7}}, Ints{}))))
              .to_vector() == Ints{3, -1, 11, 0});
  });
}

TEST_CASE("flattened work two functions deep may nest loops that bind the same variables") {
  const auto program = [](const Row& u, const es::Matrix<int>& m) {
    const auto of_pair = [&](const Int& x, const Int& y) {
      const auto changed = es::cond(m.size() > 0, es::update(m, {es::mod(y, m.extent(0)), es::from_end(1)}, x), m);
      const Row products = es::einsum("ij,ik->j", changed, changed);
      return es::fold(es::concat(es::sort(es::from_offsets(products, es::iota(products.size() / 2 + 1) * 2))), x,
                      std::plus{});
    };
    const auto total = [&](const Int& x, const es::Index& /*copy*/) {
      return es::sum(
          es::zip_with(u, es::reverse(u), [&](const Int& y, const Int& /*other*/) { return of_pair(x, y); }) % 64);
    };
    return es::expand(u, [](const Int& x) { return x & 3; }, total);
  };
  const es::Engine engine({.nested_work = es::NestedWork::flatten});
  CHECK(engine.compile(program)(Ints{3}, es::use(Ints{1, 2}, {1, 2})).to_vector() == Ints(3, 4 + 12 + 3));
}

TEST_CASE("a loop may start from an array that neighboring elements share") {
  const Rows rows{{1, 2}, {}, {3}};
  const auto program = es::map(es::use({0, 1}), [&](const Int& steps) {
    return es::map(es::use(rows), [&](const Row& row) {
      return digest(es::iterate(steps, row, [](const Row&) { return es::use({5, 5, 5}); }));
    });
  });
  on_each(forced(),
          [&](const es::Engine& engine) { CHECK(engine.run(program).to_vector() == Rows{{5, 0, 3}, {30, 30, 30}}); });
}

TEST_CASE("the length of an inner array may come from work outside the function") {
  const auto v = es::use({4, 1, 2});
  const auto program = es::map(v, [&](const Int& x) {
    return es::fold(es::scan(es::iota<int>(es::cond(x < es::maximum(v), 4, 2)), std::plus{}), x, std::plus{});
  });
  on_each(forced(), [&](const es::Engine& engine) { CHECK(engine.run(program).to_vector() == Ints{5, 11, 12}); });
}

TEST_CASE("no temporary grows with the number of triples") {
  const Rows rows = rows_of_lengths(Ints(500, 40));
  const auto program = es::map(es::use(rows), [](const Row& row) { return closest_triple(row); });
  const es::Engine engine({.threads = 2});
  const auto found = engine.run(program);
  CHECK(found[499] == closest_triple(rows[499]));
  CHECK(engine.stats().peak_bytes < 500 * 40 * 39 / 2);
  CHECK(says(engine.explain(program), "one element at a time, because"));
  CHECK(says(es::Engine({.nested_work = es::NestedWork::flatten}).explain(program), "flattened, because the option"));
}

TEST_CASE("threads share a huge row among short ones, on any number of threads" * doctest::test_suite("large")) {
  Rows rows = rows_of_lengths(random_ints(300, 0, 9));
  const auto median = [](const Row& row) { return es::gather_or(es::sort(row), row.size() / 2, -1); };
  for (const bool has_huge_row : {false, true}) {
    if (has_huge_row) rows[77] = random_ints(300'000, 0, 1'000'000);
    Ints wanted;
    for (Ints row : rows) {
      std::ranges::sort(row);
      wanted.push_back(row.empty() ? -1 : row[row.size() / 2]);
    }
    const auto program = es::map(es::use(rows), median);
    expect(program, wanted);
    for (const int threads : {1, 7}) {
      const es::Engine engine({.threads = threads, .profile = true});
      engine.run(program);
      CHECK(says(engine.explain(program), "threads share a row instead if it has"));
      const auto sorts_in_parallel = [](const es::KernelProfile& kernel) { return kernel.work.starts_with("sort"); };
      CHECK(std::ranges::any_of(engine.profile().kernels, sorts_in_parallel) == has_huge_row);
    }
  }
}

TEST_CASE("a huge row stores no pairs, stops a search early, and skips the side that it does not choose" *
          doctest::test_suite("large")) {
  Rows rows = rows_of_lengths({3, 2000, 4});
  rows[1].assign(2000, 5);
  rows[1][700] = 2;
  rows[0] = rows[2] = {1, 2, 3};
  const auto nested = es::use(rows);
  const auto gap = [](auto pair) { return es::get<0>(pair) - es::get<1>(pair); };
  const auto check = [&](const auto& of_row, const Ints& wanted) {
    const es::Engine engine({.threads = 2});
    CHECK(engine.run(es::map(nested, of_row)).to_vector() == wanted);
    CHECK(engine.stats().peak_bytes < sizeof(int) * 2000 * 2000 / 4);
  };
  check([&](const Row& row) { return es::sum(es::map(es::combinations<2>(row), gap)); }, {-4, 3 * (700 - 1299), -4});
  check(
      [&](const Row& row) {
        return gap(es::min_by(es::filter(es::combinations<2>(row), [&](auto pair) { return gap(pair) != 0; }), gap));
      },
      {-2, -3, -2});
  check(
      [](const Row& row) {
        return es::sum(es::map(row, [&](const Int& x) { return es::last(es::scan(row + x, es::max)); }));
      },
      {15, 19'997, 15});
  const auto search = [](const Row& row) { return es::find(es::iota(row.size() << 27) == 100); };
  CHECK(es::Engine().run(es::map(nested, search)).to_vector() == Longs(3, 100));
  check(
      [](const Row& row) {
        const auto many = es::iota<int>(es::cond(row.size() > 9, 70'000, 2));
        return es::cond(row.size() > 9, es::sort(many)[1],
                        es::sort(es::iota<int>(row.size() * row.size() * row.size()))[2]);
      },
      {2, 1, 2});
}

TEST_CASE("pairs in a loop are not stored") {
  const auto drop_closest = [](const Row& now) {
    const auto gap = [&](auto pair) { return es::abs(now[es::get<0>(pair)] - now[es::get<1>(pair)]); };
    return es::drop(now, es::get<1>(es::min_by(es::combinations<2>(es::iota(now.size())), gap)));
  };
  const es::Engine engine({.threads = 1, .nested_work = es::NestedWork::per_element});
  const auto program = es::map(
      es::use({1000, 9}), [&](const Int& size) { return es::iterate(3, es::iota<int>(size) * 2, drop_closest)[0]; });
  CHECK(engine.run(program).to_vector() == Ints{6, 6});
  CHECK(engine.stats().peak_bytes < 1000 * 1000 / 4);
}

TEST_CASE("a binary search by take and drop copies nothing" * doctest::test_suite("large")) {
  constexpr int count = 1'000'000;
  const auto table = es::use(es::run(es::iota<int>(count) * 2));
  const auto found = es::map(es::iota<int>(count), [&](const Int& x) {
    return es::head(es::while_loop(
        table, [](const Row& part) { return part.size() > 1; },
        [&](const Row& part) {
          const es::Index half = part.size() / 2;
          return es::cond(x < part[half], es::take(part, half), es::drop(part, half));
        }));
  });
  const es::Engine engine;
  CHECK(engine.run(es::all(found == es::iota<int>(count) / 2 * 2)));
  CHECK(engine.stats().peak_bytes < sizeof(int) * count * 2);
}

TEST_CASE("an operator may scan, sort, and loop over arrays") {
  const Ints values = random_ints(300, 0, 30);
  const auto by_scan = [](const Int& a, const Int& b) {
    return es::last(es::scan(es::concat(es::fill(a % 8, 1), es::fill(b % 8 + 8, 1)), std::plus{})) % 8;
  };
  const auto by_sort = [](const Int& a, const Int& b) {
    return es::sort(es::concat(es::fill(3, a), es::fill(2, b)))[4];
  };
  const auto by_loop = [](const Int& a, const Int& b) {
    return es::iterate(b % 8, es::fill(2, a), [](const Row& now) { return es::reverse(now) + 1; })[0] % 8;
  };
  const int total = std::reduce(values.begin(), values.end());
  expect(es::fold(es::use(values), 0, by_scan), total % 8);
  expect(es::fold(es::use(values), 0, by_sort), std::ranges::max(values));
  expect(es::fold(es::use(values), 0, by_loop), total % 8);
}

TEST_CASE("long floating-point sums inside an element stay accurate") {
  const double tolerance = 300 * std::numeric_limits<float>::epsilon(); // A plain loop is 40 times as far off.
  const auto program = es::map(
      es::use({0.1F, 0.3F}), [](const es::Exp<float>& x) { return es::sum(es::scan(es::fill(300'000, x), es::max)); });
  on_each(forced(), [&](const es::Engine& engine) {
    const auto sums = engine.run(program);
    CHECK(sums[0] == doctest::Approx(300'000 * double{0.1F}).epsilon(tolerance));
    CHECK(sums[1] == doctest::Approx(300'000 * double{0.3F}).epsilon(tolerance));
  });
}

TEST_CASE("rows of one length that an element joins are each computed once") {
  // The shared array would otherwise be stored for each position, which takes 128 MB.
  constexpr std::int64_t width = 2000;
  const auto program = es::map(es::use({1, 5}), [&](const es::Exp<int>& x) {
    const auto block = [&](const es::Index& b) {
      return es::scan(es::materialize(es::fill(width, b)) + x, std::plus{});
    };
    return es::sum(es::scatter(es::concat(es::generate(es::use({4})[0], block)), es::fill(1, x), 0));
  });
  const es::Engine engine({.nested_work = es::NestedWork::per_element});
  constexpr std::int64_t triangle = width * (width + 1) / 2;
  CHECK(engine.run(program).to_vector() == Longs{(10 * triangle) - 2, (26 * triangle) - 30});
  CHECK(engine.stats().peak_bytes < 4'000'000);
}

TEST_CASE("scratch memory grows as an element needs it, and raises if it cannot") {
  const auto middle = [](const es::Index& size) { return es::sort(es::iota(size), es::descending)[size / 2]; };
  on_each(forced(), [&](const es::Engine& engine) {
    const auto run = [&](const Longs& sizes) { return engine.run(es::map(es::use(sizes), middle)).to_vector(); };
    CHECK(problem_with_error<es::MemoryError>([&] { run({3, std::int64_t{1} << 50, 5}); }, "cannot allocate") == "");
    CHECK(run({3, 40'001, 5}) == Longs{1, 20'000, 2});
  });
}

TEST_CASE("a step may update an array whose old elements become another field of the state") {
  const auto ours = [](const Row& row) {
    using Both = std::tuple<Row, Row>;
    const auto [now, before] = es::for_loop(0, row.size(), Both{row, row}, [](const Both& both, const es::Index& k) {
      const auto& [last, earlier] = both;
      return Both{es::update(last, k, last[k] + earlier[0] + 1), last};
    });
    return digest(now) - (2 * digest(before));
  };
  check_each_row(ours, [](Ints now) {
    Ints before = now;
    for (std::size_t k = 0; k < now.size(); ++k) {
      const int next = now[k] + before[0] + 1;
      before = now;
      now[k] = next;
    }
    return digest(now) - (2 * digest(before));
  });
}

TEST_CASE("results of one function that are needed at different times share a kernel") {
  const auto [firsts, lasts] = es::unzip(es::map(es::use(Rows{{3, 1, 2}, {5, 4}}), [](const Row& row) {
    const Row sorted = es::sort(row);
    return std::tuple{sorted[0], es::last(sorted)};
  }));
  const auto later = es::map(es::use(Rows{{9, 7}, {6}, {8, 8}}),
                             [&, total = es::sum(firsts)](const Row& row) { return es::sort(row + total)[0]; });
  const auto program = es::sum(later) + es::sum(lasts);
  expect(program, 12 + 11 + 13 + 3 + 5);
  const es::Engine engine({.profile = true, .nested_work = es::NestedWork::per_element});
  engine.run(program);
  CHECK(std::ranges::count_if(engine.profile().kernels, [](const es::KernelProfile& kernel) {
          return kernel.work.starts_with("one element");
        }) == 2);
}

TEST_CASE("a failed array that only the loops of a function read raises only if a step reads it") {
  const auto steps_below = [](int limit) {
    const Row broken = es::scatter(es::fill(3, 1), es::use({7}), 2);
    return es::map(es::use(Rows{{1, 2}, {3, 4}}), [&](const Row& row) {
      return digest(es::for_loop(0, row.size(), row, [&](const Row& now, const es::Index& k) {
        return es::update(now, k, es::cond(now[k] < limit, broken[k], 0));
      }));
    });
  };
  expect(steps_below(0), {0, 0});
  expect_error<es::BoundsError>(steps_below(2), "index 7");
}

TEST_CASE("an error in a row names the row") {
  const auto rows = es::use(Rows{{1, 2}, {3}, {4, 0}, {5, 6}});
  const auto program = es::map(rows, [](const Row& row) { return digest(es::sort(12 / row)); });
  expect_error<es::Error>(program, "by zero (in row 2)");
  expect_error<es::Error>(es::map(rows, [](const Row& row) { return row[1]; }), "(in row 1)");
  on_each(forced(), [&](const es::Engine& engine) {
    CHECK(problem_with_error<es::Error>([&] { engine.run(program); }, "by zero (in row 2)") == "");
  });
}

} // namespace per_element
} // namespace
