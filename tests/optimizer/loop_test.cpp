// Loops over arrays: recurrences, updates in place, appends, stencils that are written as updates, and direct calls.
#include "support/configurations.hpp"

#include <algorithm>

namespace {

using LongMatrix = es::Matrix<std::int64_t>;
using LongVector = es::Vector<std::int64_t>;

/// A plain matrix that a test updates as its program should.
struct Cells {
  Cells(std::int64_t height, std::int64_t length) : rows(height), columns(length) {
    for (const int value : random_ints(rows * columns, -3, 3)) data.push_back(value);
  }
  std::int64_t& operator()(std::int64_t i, std::int64_t j) { return data[static_cast<std::size_t>((i * columns) + j)]; }
  [[nodiscard]] LongMatrix array() const { return es::use(data, {rows, columns}); }

  std::int64_t rows, columns;
  Longs data;
};

template <class X> bool plan_has(const X& program, const std::string& text) {
  return es::Engine().explain(program).text().find(text) != std::string::npos;
}

/// The bytes that a run holds at once, beyond its inputs.
template <class X> std::size_t peak_of(const X& program) {
  const es::Engine engine;
  engine.run(program);
  return engine.stats().peak_bytes;
}

} // namespace

TEST_CASE("a loop that updates each row from earlier and later rows is one recurrence") {
  for (const std::int64_t width : {1, 5, 37}) {
    Cells m(30, width);
    const auto down = es::for_loop(2, 28, m.array(), [](const LongMatrix& a, const es::Index& k) {
      const auto rows = es::rows(a);
      return es::update(a, k, rows[k - 1] - rows[k - 2] + 2 * rows[k] + rows[k + 2] + k);
    });
    for (std::int64_t k = 2; k < 28; ++k) {
      for (std::int64_t j = 0; j < width; ++j) m(k, j) = m(k - 1, j) - m(k - 2, j) + (2 * m(k, j)) + m(k + 2, j) + k;
    }
    expect(down, m.data);
    CHECK(plan_has(down, "recurrence"));
    CHECK_FALSE(plan_has(down, "loop:"));
  }
}

TEST_CASE("a recurrence runs backward over part of each column, and carries other state along") {
  Cells m(21, 40);
  const es::Range some{1, es::from_end(2)};
  const auto start = std::tuple{m.array(), es::Index{38}, es::Index{1}};
  const auto [program, next, factor] = es::iterate(30, start, [&](const auto& state) {
    const auto& [a, k, weight] = state;
    return std::tuple{es::update(a, {some, k}, a(some, k + 1) * weight - a(some, k)), k - 1, -weight};
  });
  for (std::int64_t k = 38, weight = 1; k > 8; --k, weight = -weight) {
    for (std::int64_t i = 1; i < 19; ++i) m(i, k) = (m(i, k + 1) * weight) - m(i, k);
  }
  expect(program, m.data);
  expect(next * factor, 8);
  CHECK(plan_has(program, "recurrence"));
}

TEST_CASE("a loop whose positions depend on each other stays a loop") {
  Cells m(12, 20);
  const auto diagonal = es::for_loop(1, 12, m.array(), [](const LongMatrix& a, const es::Index& k) {
    return es::update(a, k, es::rows(a)[k] + es::rotate(es::rows(a)[k - 1], 1));
  });
  const auto from_first = es::for_loop(0, 12, m.array(), [](const LongMatrix& a, const es::Index& k) {
    return es::update(a, k, es::rows(a)[k] + es::rows(a)[0]);
  });
  Cells other = m;
  for (std::int64_t k = 0; k < 12; ++k) {
    for (std::int64_t j = 0; j < 20; ++j) {
      if (k > 0) m(k, j) += m(k - 1, (j + 19) % 20);
      other(k, j) += other(0, j);
    }
  }
  expect(diagonal, m.data);
  expect(from_first, other.data);
  CHECK_FALSE(plan_has(diagonal, "recurrence"));
}

TEST_CASE("a recurrence fails where its loop would, and only there") {
  const Cells m(6, 9);
  const auto rows_from = [&](int begin, int end) {
    return es::for_loop(begin, end, m.array(), [](const LongMatrix& a, const es::Index& k) {
      return es::update(a, k, es::fill(a.extent(1), 12) / (k - 1));
    });
  };
  expect_error<es::BoundsError>(rows_from(2, 7), "index [6, 0]");
  expect_error<es::BoundsError>(rows_from(-1, 1), "index [-1, 0]");
  expect_error<es::ArithmeticError>(rows_from(0, 3), "zero");
  expect(rows_from(2, 6)(5, 0), 3);
  expect(rows_from(9, 9), m.data);
}

TEST_CASE("a step that folds its state and updates one row holds no second copy") {
  constexpr std::int64_t n = 400;
  const auto program = es::for_loop(1, 5, es::iota({n, n}), [](const LongMatrix& a, const es::Index& k) {
    const LongMatrix done = es::take(a, k);
    return es::update(a, k, es::matmul(es::rows(es::transpose(done))[0], done) + es::rotate(es::rows(a)[k], 1));
  });
  CHECK(peak_of(program) < n * n * sizeof(std::int64_t) * 5 / 4);
}

TEST_CASE("elimination updates its matrix in place, although it reads the pivot row and column") {
  const auto eliminate = [](const LongMatrix& start) {
    return es::for_loop(0, 3, start, [](const LongMatrix& a, const es::Index& k) {
      const es::Range rest{k};
      return es::update(a, {rest, rest}, a(rest, rest) - a(rest, k, es::new_axis) * a(k, rest));
    });
  };
  Cells m(19, 27);
  const LongMatrix program = eliminate(m.array());
  for (std::int64_t k = 0; k < 3; ++k) {
    Cells old = m;
    for (std::int64_t i = k; i < 19; ++i) {
      for (std::int64_t j = k; j < 27; ++j) m(i, j) -= old(i, k) * old(k, j);
    }
  }
  expect(program, m.data);
  CHECK(peak_of(eliminate(es::iota({400, 400}))) < std::size_t{400} * 400 * 10);
}

TEST_CASE("an update that reads what it overwrites sees the old values") {
  Cells m(1, 100);
  const auto shifted = es::iterate(3, es::flatten(m.array()), [](const LongVector& v) {
    return es::update(v, es::Range{40, 90}, v(es::Range{39, 89}) + v(es::Range{40, 90}));
  });
  for (int step = 0; step < 3; ++step) {
    for (std::int64_t k = 89; k >= 40; --k) m(0, k) += m(0, k - 1);
  }
  expect(shifted, m.data);
}

TEST_CASE("a step that rewrites all of its state works in place") {
  const auto shorten = [](const LongMatrix& start) {
    return es::for_loop(0, 4, start, [](const LongMatrix& p, const es::Index& k) {
      return es::imap(p, [&](const auto& i, const auto& j, const auto& d) { return es::min(d, p(i, k) + p(k, j)); });
    });
  };
  Cells m(13, 13);
  const LongMatrix program = shorten(m.array());
  for (std::int64_t k = 0; k < 4; ++k) {
    Cells old = m;
    for (std::int64_t place = 0; place < 169; ++place)
      m(0, place) = std::min(m(0, place), old(place / 13, k) + old(k, place % 13));
  }
  expect(program, m.data);
  CHECK(peak_of(shorten(es::iota({400, 400}))) < std::size_t{400} * 400 * 10);
}

TEST_CASE("appending in a loop writes only what it appends") {
  const auto sums = [](std::int64_t steps) {
    return es::for_loop(2, steps, es::iota(2), [](const LongVector& v, const es::Index& k) {
      const LongVector longer = es::concat(v, es::vector_of((v[v.size() - 1] + v[v.size() - 2]) % 1000));
      return es::cond(k % 5 != 0, longer, v);
    });
  };
  Longs wanted{0, 1};
  for (int k = 2; k < 300; ++k) {
    if (k % 5 != 0) wanted.push_back((wanted.back() + wanted[wanted.size() - 2]) % 1000);
  }
  expect(sums(300), wanted);
  CHECK(plan_has(sums(300), "scatter over [?]"));
  CHECK_FALSE(plan_has(sums(300), "map over [?]"));
  const auto rows = es::for_loop(0, 3, es::fill({0, 2}, std::int64_t{0}), [](const LongMatrix& m, const es::Index& k) {
    return es::concat(m, es::fill({k, 2}, es::sum(m) + k));
  });
  expect(rows, {1, 1, 4, 4, 4, 4}, {3, 2});
}

TEST_CASE("a loop that updates the inside of a grid is tiled in time, with a source that the step indexes") {
  Cells m(40, 50);
  const Ints source = random_ints(9, 0, 5);
  const auto relax = [&](int steps) {
    const auto wave = es::use(source);
    return es::for_loop(0, steps, m.array(), [&](LongMatrix a, const es::Index& t) {
      const es::Range inner{1, es::from_end(1)};
      a = es::update(a, {0, es::Range{}}, wave[t]);
      return es::update(a, {inner, inner}, a(es::Range{0, es::from_end(2)}, inner) - a(inner, es::Range{2}));
    });
  };
  const LongMatrix program = relax(9);
  expect_error<es::BoundsError>(relax(10), "index 9");
  for (const int value : source) {
    for (std::int64_t j = 0; j < 50; ++j) m(0, j) = value;
    Cells old = m;
    for (std::int64_t i = 1; i < 39; ++i) {
      for (std::int64_t j = 1; j < 49; ++j) m(i, j) = old(i - 1, j) - old(i, j + 1);
    }
  }
  expect(program, m.data);
  CHECK(plan_has(program, " steps"));
}

TEST_CASE("a loop with a history is tiled in time") {
  Cells now(1, 9000);
  Cells before = now;
  Cells earliest = now;
  const LongVector first = es::flatten(now.array());
  const auto step = es::with_history([](const LongVector& a, const LongVector& b, const LongVector& c) {
    return (es::rotate(a, 1) + es::rotate(b, -1) - c) % 100;
  });
  const auto [last, previous, oldest] = es::iterate(70, std::tuple{first, first, first}, step);
  for (int k = 0; k < 70; ++k) {
    Cells next = now;
    for (std::int64_t j = 0; j < 9000; ++j)
      next(0, j) = (now(0, (j + 8999) % 9000) + before(0, (j + 1) % 9000) - earliest(0, j)) % 100;
    earliest = std::exchange(before, std::exchange(now, next));
  }
  expect(last, now.data);
  expect(previous, before.data);
  expect(oldest, earliest.data);
  CHECK(plan_has(last, " steps"));
}

TEST_CASE("small kernels that a loop calls directly follow changing extents and scalars, and report failures") {
  const auto grow = [](int steps, int stop) {
    return es::for_loop(0, steps, es::iota(1), [&](const LongVector& v, const es::Index& k) {
      const auto checked =
          es::map(v, [&](const auto& x) { return es::check(k + x * 0 != stop, x, "stopped at {}", k); });
      return es::concat(es::vector_of(es::sum(checked) % 97), es::reverse(v) + k % 3);
    });
  };
  Longs wanted{0};
  for (int k = 0; k < 700; ++k) {
    std::int64_t total = 0;
    for (std::int64_t& x : wanted) total += std::exchange(x, x + (k % 3));
    wanted.push_back(total % 97);
    std::ranges::reverse(wanted);
  }
  CHECK(es::Engine({.specialize_after = 0}).run(grow(700, -1)).to_vector() == wanted);
  CHECK(es::run(grow(700, -1)).to_vector() == wanted);
  expect_error<es::CheckError>(grow(20, 15), "stopped at 15");
}

TEST_CASE("a loop of no steps keeps apart the fields that a step would make equal") {
  const LongVector v = es::use(Longs{1, 2, 3});
  const auto after = [&](std::int64_t steps) {
    return es::iterate(es::use(Longs{steps})[0], std::tuple{v, v + 100}, [](const auto& state) {
      const LongVector next = std::get<0>(state) * 2;
      return std::tuple{next, next};
    });
  };
  expect(std::get<1>(after(0)), Longs{101, 102, 103});
  expect(std::get<1>(after(2)), Longs{4, 8, 12});
}

TEST_CASE("a step with a checked source may ignore its state and change its length") {
  const LongVector source = es::use(Longs{1, 2, 3});
  const LongVector other = es::use(Longs{5, 6});
  const auto step = [&](const LongVector&, const es::Index& k) { return other + source[k]; };
  expect(es::for_loop(0, 3, source, step), Longs{8, 9});
  expect(es::for_loop(0, 0, source, step), Longs{1, 2, 3});
  expect_error<es::BoundsError>(es::for_loop(0, 4, source, step), "index 3");
}

TEST_CASE("several appends in a step, and appends of tuples, move only the new elements") {
  const auto bytes_of = [](const auto& program) {
    const es::Engine engine({.profile = true});
    engine.run(program);
    std::size_t bytes = 0;
    for (const auto& kernel : engine.profile().kernels) bytes += kernel.bytes;
    return bytes;
  };
  const auto twice = [](int steps) {
    return es::for_loop(0, steps, es::iota(1), [](const LongVector& a, const es::Index& k) {
      return es::concat(es::concat(a, es::vector_of(k)), es::vector_of(-a[k]));
    });
  };
  expect(twice(4), Longs{0, 0, 0, 1, 0, 2, 0, 3, -1});
  CHECK(bytes_of(twice(1000)) < 200'000);
  const auto pairs = [](int steps) {
    return es::for_loop(0, steps, es::zip(es::iota(1), es::use({2.5})), [](const auto& a, const es::Index& k) {
      return es::concat(a, es::zip(es::vector_of(k + 1), es::vector_of(es::cast<double>(k))));
    });
  };
  expect(std::get<0>(es::unzip(pairs(3))), Longs{0, 1, 2, 3});
  expect(std::get<1>(es::unzip(pairs(3))), std::vector<double>{2.5, 0, 1, 2});
  CHECK(bytes_of(pairs(1000)) < 200'000);
}

TEST_CASE("a recurrence that is skipped does not read the work that was hoisted out of it") {
  const LongVector v = es::use(Longs{1, 2, 3});
  const auto chosen = [&](std::int64_t count) {
    const es::Index n = es::use(Longs{count})[0];
    const LongVector inner = es::iterate(n, v, [](const LongVector& a) { return a * 2; });
    return es::cond(n % 2 == 0, v, es::iterate(n, v, [&](const LongVector& a) { return a + inner; }));
  };
  expect(chosen(2), Longs{1, 2, 3});
  expect(chosen(3), Longs{25, 50, 75});
}
