// The derivatives of conditions and loops, against central differences.
#include "derivatives/differences.hpp"

namespace {
namespace loop_derivatives {

using es::Index;

TEST_CASE("derivatives of conditions on arrays") {
  for (const double limit : {0.0, 2.0})
    check_derivative([&](const Reals& x) { return es::cond(x[0] > limit, es::take(x * x, 3), es::sin(x)); });
}

TEST_CASE("derivatives of loops on scalars") {
  check_derivative([](const Reals& x) {
    return es::for_loop(1, 12, x[0], [&](Real s, const Index& k) { return es::sin(s * x[k]) + x[2]; });
  });
  check_derivative([](const Reals& x) {
    return es::map(x, [&](Real e) {
      return es::while_loop(e, [](Real s) { return s < 9; }, [&](Real s) { return (s * (e + 1)) + x[1]; });
    });
  });
  check_derivative([](const Reals& x) { return es::iterate(0, x[0] * x[1], [&](Real s) { return s * x[99]; }); });
  check_derivative([](const Reals& x) {
    return es::recurrence(three_by_four(x), 0.5, [](Real s, Real e) { return es::tanh(s * e); }, es::Axis{1});
  });
}

TEST_CASE("derivatives of loops that depend on a few scalars, some of which are made from others") {
  check_derivative([](const Reals& x) {
    return es::map(x, [](Real t) {
      const Real damping = es::sin(t);
      const auto step = [&](const std::tuple<Real, Real>& now) {
        const auto& [place, speed] = now;
        return std::tuple{place + (0.3 * speed),
                          (speed * damping) - es::iterate(2, place, [&](Real s) { return s * t; })};
      };
      const auto [place, speed] = es::iterate(4, std::tuple{t, damping * 2}, step);
      return place * speed;
    });
  });
}

TEST_CASE("the derivative of a small loop does not fail in what only its steps would have computed") {
  check_derivative([](const Reals& x) {
    return es::map(ragged(x), [](const Reals& row) {
      return es::iterate(row.size(), Real(1), [&](Real s) { return es::sin(s * row[es::argmax(row)]); });
    });
  });
  check_derivative([](const Reals& x) {
    return es::iterate(3, x[0], [&](Real s) { return es::cond(s > 9, x[es::argmax(es::take(x, 0))], es::sin(s)); });
  });
}

TEST_CASE("a small loop inside a function has no tape, unless a rule of the user's needs one") {
  const auto x = es::use({1.0, 2.0});
  const auto cubes = [](const auto& factor) {
    return [&](const Reals& v) {
      return es::sum(
          es::map(v, [&](Real t) { return es::iterate(3, Real(1), [&](Real s) { return factor(s * t); }); }));
    };
  };
  const auto plain = [](Real t) { return t; };
  CHECK(es::run(es::grad(x, cubes(plain))).to_vector() == Doubles{3, 12});
  CHECK(es::explain(es::grad(x, cubes(plain))).text().find("one element at a time") == std::string::npos);
  const auto doubled_in_reverse = [&](Real t) {
    return es::with_derivative(t, plain, [](Real, Real d) { return d; }, [](Real, Real d) { return 2 * d; });
  };
  CHECK(es::run(es::grad(x, cubes(doubled_in_reverse))).to_vector() == Doubles{14, 56});
  CHECK(es::explain(es::grad(x, cubes(doubled_in_reverse))).text().find("one element at a time") != std::string::npos);
}

TEST_CASE("derivatives of loops on arrays") {
  check_derivative([](const Reals& x) {
    return es::iterate(4, x, [&](const Reals& u) { return es::sin(es::rotate(u, 1) * x) + (u * x[0]); });
  });
  check_derivative([](const Reals& x) {
    const auto step = [&](const Reals& h, const Index& k) {
      return es::tanh(es::matmul(es::reshape(es::take(x, 9), {3, 3}), h) * 0.3) + es::slice(x, k, k + 3);
    };
    return es::for_loop(0, 5, es::drop(x, 9), step);
  });
  check_derivative([](const Reals& x) {
    return es::while_loop(
        x, [](const Reals& u) { return es::sum(u) < 40; }, [](const Reals& u) { return u + es::sqrt(u); });
  });
  check_derivative([](const Reals& x) {
    return es::map(es::rows(three_by_four(x)), [](const Reals& row) {
      return es::iterate(3, row, [&](const Reals& u) { return u * row / es::sum(u); });
    });
  });
}

TEST_CASE("derivatives of loops whose state changes shape") {
  check_derivative([](const Reals& x) {
    const auto halve = [](const Reals& u) {
      return es::generate(u.size() / 2, [&](const Index& i) { return u[2 * i] * u[(2 * i) + 1]; });
    };
    return es::while_loop(x, [](const Reals& u) { return u.size() > 1; }, halve);
  });
  check_derivative([](const Reals& x) {
    return es::iterate(3, es::take(x, 2),
                       [&](const Reals& u) { return es::concat(u, es::fill(1, es::sum(u * u) * x[u.size()])); });
  });
  check_derivative([](const Reals& x) {
    return es::iterate(2, ragged(x), [](const auto& rows) {
      return es::map(rows, [](const Reals& row) { return es::drop(row, 1) * es::sum(row); });
    });
  });
}

TEST_CASE("derivatives of loops that update in place") {
  check_derivative([](const Reals& x) {
    return es::for_loop(1, 12, x,
                        [](const Reals& u, const Index& k) { return es::update(u, k, es::sin(u[k] * u[k - 1])); });
  });
  check_derivative([](const Reals& x) {
    const auto step = [](const Reals& u, const Index& k) {
      return es::cond(u[k] > 1, es::update(u, k + 1, u[k] * u[k + 1]), u);
    };
    return es::for_loop(0, 11, x, step);
  });
  check_derivative([](const Reals& x) {
    const auto outer = [](const Reals& before, const Index& i) {
      return es::for_loop(
          0, i, before, [&](const Reals& u, const Index& j) { return es::update(u, i, u[i] + es::cos(u[j] * u[i])); });
    };
    return es::for_loop(1, 5, x, outer);
  });
}

/// Adds to element `k` a function of all elements before it, so that the derivative needs the whole array.
Reals mixed(const Reals& u, const Index& k) {
  return es::update(
      u, k, u[k] + es::sin(0.1 * es::sum(es::generate(k, [&](const Index& j) { return u[j] * u[k - 1 - j]; }))));
}

TEST_CASE("derivatives of loops whose updates are undone") {
  check_derivative([](const Reals& x) { return es::for_loop(0, 12, x, mixed); });
  check_derivative([](const Reals& x) {
    const auto step = [](const Reals& u, const Index& k) {
      const Reals once = mixed(u, k);
      const Reals twice = es::cond(k % 2 == 0, mixed(once, 3), mixed(mixed(once, k), 1));
      return es::cond(k % 3 == 0 && twice[k] > 1, u, mixed(twice, 2));
    };
    return es::for_loop(0, 6, x, step);
  });
  // The first update is not always kept, but its result is always read.
  check_derivative([](const Reals& x) {
    const auto step = [](const Reals& u, const Index& k) {
      const Reals tried = mixed(u, k);
      return mixed(es::update(es::cond(k % 2 == 0, tried, u), 0, es::cos(es::sum(tried * tried))), k + 1);
    };
    return es::for_loop(1, 5, x, step);
  });
  check_derivative([](const Reals& x) {
    const auto step = [](const es::Matrix<double>& a, const Index& k) {
      return es::update(a, k % 3, es::sin(es::sum(a * a, es::Axis{0})));
    };
    return es::for_loop(0, 5, three_by_four(x), step);
  });
  check_derivative([](const Reals& x) {
    using State = std::tuple<Reals, Index>;
    const auto step = [](const State& now) {
      const auto& [u, k] = now;
      return State{mixed(u, es::argmin(u)), k + 1};
    };
    return std::get<0>(es::while_loop(State{x, 0}, [](const State& now) { return std::get<1>(now) * 2 < 9; }, step));
  });
}

TEST_CASE("derivatives of loops that add to some elements twice, or come back to rows") {
  check_derivative([](const Reals& x) {
    const auto targets = es::zip(es::use({0, 0, 1}), es::use({1, 1, 2}));
    return es::iterate(2, three_by_four(x), [&](const es::Matrix<double>& a) {
      return es::scatter(a, targets, es::sin(0.2 * es::sum(a * a, es::Axis{1})), std::plus{});
    });
  });
  check_derivative([](const Reals& x) {
    return es::for_loop(0, 7, es::take(x, 4),
                        [&](const Reals& u, const Index& k) { return es::sin(u * es::rows(three_by_four(x))[k % 2]); });
  });
}

TEST_CASE("derivatives of nested loops whose updates are undone") {
  const auto sweep_to = [](const Reals& u, const Index& i) { return es::for_loop(0, i, u, mixed); };
  check_derivative([&](const Reals& x) { return es::for_loop(0, 5, x, sweep_to); });
  check_derivative([&](const Reals& x) {
    return es::for_loop(0, 4, x, [&](const Reals& u, const Index& i) { return mixed(sweep_to(mixed(u, 2), i), i); });
  });
  // The reverse of the inner loop needs the array from before it.
  check_derivative([&](const Reals& x) {
    return es::for_loop(0, 4, x, [&](const Reals& u, const Index& i) {
      const Reals swept = sweep_to(u, i);
      return es::update(swept, i, es::cos(es::sum(swept * u)));
    });
  });
  check_derivative([&](const Reals& x) {
    return es::for_loop(0, 4, x, [&](const Reals& u, const Index& i) { return es::cond(i != 2, sweep_to(u, i), u); });
  });
  check_derivative([](const Reals& x) {
    return es::map(es::rows(three_by_four(x)), [](const Reals& row) { return es::for_loop(1, 4, row, mixed); });
  });
}

TEST_CASE("derivatives of inner loops without a count, and of rows that a condition guards") {
  check_derivative([](const Reals& x) {
    using State = std::tuple<Reals, Index>;
    const auto rises = [](const State& now) {
      const auto& [heap, j] = now;
      return j > 0 && heap[(j - 1) / 2] < heap[j];
    };
    const auto swapped = [](const State& now) {
      const auto& [heap, j] = now;
      const Index parent = (j - 1) / 2;
      return State{es::update(es::update(heap, parent, heap[j]), j, es::sin(heap[parent])), parent};
    };
    return es::for_loop(0, 12, x, [&](const Reals& heap, const Index& i) {
      return std::get<0>(es::while_loop(State{heap, i}, rises, swapped));
    });
  });
  check_derivative([](const Reals& x) {
    return es::for_loop(0, 4, three_by_four(x), [](const es::Matrix<double>& a, const Index& k) {
      return es::cond(k == 3, a, es::update(a, k, es::sin(0.2 * es::sum(a * a, es::Axis{0}))));
    });
  });
}

TEST_CASE("derivatives of loops that read a window or a ragged row in each step") {
  check_derivative([](const Reals& x) {
    return es::for_loop(0, 5, x[0], [&](const Real& s, const Index& k) {
      return es::sin(s * es::sum(es::slice(x, k, k + 3))) + es::sum(ragged(x)[k]);
    });
  });
  check_derivative([](const Reals& x) {
    return es::for_loop(0, 9, x, [](const Reals& u, const Index& k) {
      return es::update(u, k + 2, es::sum(es::sin(es::slice(u, k, k + 2))));
    });
  });
}

TEST_CASE("the memory of a long loop's gradient is that of a few hundred states, or of its updates" *
          doctest::test_suite("large")) {
  constexpr int size = 4096;
  const auto x = es::use(distinct_reals(size));
  const auto decay = [](const auto& u) { return u - (1e-4 * u * u); };
  const auto states_for = [&](const std::function<Real(const Reals&)>& f) {
    const es::Engine engine({.threads = 2});
    engine.run(es::grad(x, f));
    return engine.stats().peak_bytes / (size * sizeof(double));
  };
  CHECK(states_for([&](const Reals& u) { return es::sum(es::iterate(10000, u, decay)); }) < 300);
  CHECK(states_for([&](const Reals& u) {
          return es::sum(es::map(u, [&](const Real& e) { return es::iterate(10000, e, decay); }));
        }) < 300);
  const auto swept = [](const Reals& u) {
    return es::sweep(u, es::boundary::clamp, [](auto at) { return at(0) - (1e-4 * at(0) * at(-1)); });
  };
  CHECK(states_for([&](const Reals& u) { return es::sum(es::iterate(10000, u, swept)); }) < 400);
  CHECK(states_for([&](const Reals& u) {
          const auto both = es::rows(es::generate({2, size}, [&](const Index&, const Index& i) { return u[i]; }));
          return es::sum(es::for_loop(0, 10000, u,
                                      [&](const Reals& v, const Index& k) { return decay(v) + (1e-5 * both[k % 2]); }));
        }) < 300);
  const auto step = [&](const Reals& u, const Index& k) { return es::update(u, k, decay(u[k - 1]) * u[k]); };
  CHECK(states_for([&](const Reals& u) { return es::sum(es::for_loop(1, size, u, step)); }) < 10);
  CHECK(states_for([&](const Reals& u) { return es::sum(es::for_loop(1, size, u, mixed)); }) < 10);
  const auto by_inner_loop = [](const Reals& u, const Index& i) {
    return es::update(
        u, i, es::for_loop(i - 2, i, u[i], [&](const Real& s, const Index& k) { return s - (0.1 * es::sin(u[k])); }));
  };
  CHECK(states_for([&](const Reals& u) { return es::sum(es::for_loop(2, size, u, by_inner_loop)); }) < 10);
  const auto row_of_steps = [](const Reals& u, const Index& i) { return es::for_loop(64 * i, 64 * (i + 1), u, mixed); };
  CHECK(states_for([&](const Reals& u) { return es::sum(es::for_loop(0, size / 64, u, row_of_steps)); }) < 12);
}

/// Each step has an inner loop of updates, under a condition.
Reals guarded_sweeps(const Reals& x) {
  return es::for_loop(2, x.size(), x, [](const Reals& u, const Index& i) {
    const auto inner = [&](const Reals& v, const Index& k) { return es::update(v, i, v[i] - (0.1 * v[k] * v[k])); };
    return es::cond(u[i] > 0.3, es::for_loop(i - 2, i, u, inner), u);
  });
}

Reals moving_window(const Reals& x) {
  return es::for_loop(0, x.size() - 3, x, [](const Reals& u, const Index& i) {
    return es::update(u, es::Range{i + 1, i + 3}, es::sin(es::slice(u, i, i + 2)));
  });
}

Reals moving_scatter(const Reals& x) {
  return es::for_loop(0, x.size(), x, [](const Reals& u, const Index& i) {
    const es::Vector<std::int64_t> places = es::vector_of(i, ((i * 7) + 1) % u.size(), i);
    return es::scatter(u, places, 0.1 * es::sin(es::gather(u, es::reverse(places))), std::plus{});
  });
}

Reals largest_of_two(const Reals& x) {
  return es::for_loop(0, x.size() - 1, x, [](const Reals& u, const Index& i) {
    return es::scatter(u, es::vector_of(i, i + 1), es::sin(u[i]) + 0.1, es::max);
  });
}

Reals nested_windows(const Reals& x) {
  return es::for_loop(0, x.size() - 4, x, [](const Reals& u, const Index& i) {
    return es::for_loop(i, i + 2, u, [](const Reals& v, const Index& k) {
      return es::update(v, es::Range{k + 1, k + 3}, es::sin(es::slice(v, k, k + 2)));
    });
  });
}

Reals fixed_window(const Reals& x) {
  return es::for_loop(0, x.size(), x, [](const Reals& u, const Index& i) {
    return es::update(u, es::Range{0, 2}, es::sin(es::slice(u, 0, 2) + u[i]));
  });
}

TEST_CASE("rows whose steps choose between versions of their array, and whose tapes have a length of their own") {
  const auto steps = [](const Reals& x) {
    return es::for_loop(0, 4, x, [&](const Reals& u, const Index& k) {
      const Real a = u[((k * 2) + 1) % u.size()];
      const Real b = x[((k * 3) + 4) % u.size()];
      const Reals w =
          es::update(u, es::Range{k, k + 2}, es::slice(x, k, k + 2) * es::cond(a > 0.437, a * b, es::cos(b)));
      const es::Vector<std::int64_t> places = es::vector_of(k, k + 1);
      return es::cond(u[(k + 3) % u.size()] > 0.4711,
                      es::scatter(w, places, es::sin(es::gather(w, places)), std::plus{}), u);
    });
  };
  check_derivative(
      [&](const Reals& x) { return es::stack(es::map(es::rows(es::reshape(x, {2, x.size() / 2})), steps)); });
}

TEST_CASE("guarded inner loops, windows and scatters tape only the parts that they touch") {
  constexpr int size = 4096;
  for (const auto& loop :
       {guarded_sweeps, moving_window, moving_scatter, largest_of_two, nested_windows, fixed_window}) {
    check_derivative(loop);
    const es::Engine engine({.threads = 2});
    engine.run(es::grad(es::use(distinct_reals(size)), [&](const Reals& x) { return es::sum(es::sin(loop(x))); }));
    CHECK(engine.stats().peak_bytes < sizeof(double) * 50 * size);
  }
}

TEST_CASE("the reverse of nested loops of single updates launches no kernel for each step") {
  const es::Engine engine;
  engine.run(es::grad(es::use(distinct_reals(1000)), [](const Reals& x) { return es::sum(guarded_sweeps(x)); }));
  CHECK(engine.stats().launches < 50);
}

TEST_CASE("derivatives of sweeps") {
  check_derivative([](const Reals& x) {
    return es::sweep(three_by_four(x), es::boundary::clamp,
                     [&](auto at) { return x[0] * es::sin(at(-1, 0) * at(0, 1)) + at(0, -1); });
  });
  check_derivative([](const Reals& x) {
    return es::iterate(2, three_by_four(x), [](const auto& u) {
      return es::sweep(u, es::boundary::wrap, [](auto at) { return 0.5 * (at(-1, 0) + at(0, 1)); });
    });
  });
}

// Each of these has a tape of over 16 MiB, so it is differentiated in segments.
TEST_CASE("a long loop starts again from checkpoints" * doctest::test_suite("large")) {
  constexpr int steps = 150;
  const Doubles x = distinct_reals(20000);
  Doubles wanted;
  for (double u : x) {
    double slope = 1;
    for (int k = 0; k < steps; ++k) slope *= std::cos(std::exchange(u, std::sin(u)));
    wanted.push_back(slope);
  }
  using State = std::tuple<Reals, Index>;
  const auto step = [](const State& now) { return State{es::sin(std::get<0>(now)), std::get<1>(now) + 1}; };
  const auto counted = [&](const Reals& u) { return es::sum(std::get<0>(es::iterate(steps, State{u, 0}, step))); };
  const auto open_ended = [&](const Reals& u) {
    return es::sum(
        std::get<0>(es::while_loop(State{u, 0}, [](const State& now) { return std::get<1>(now) < steps; }, step)));
  };
  const auto error = [&](const Reals& gradient) { return es::maximum(es::abs(gradient - es::use(wanted))) < 1e-12; };
  expect(error(es::grad(es::use(x), counted)) && error(es::grad(es::use(x), open_ended)), true);
}

} // namespace loop_derivatives
} // namespace
