// Random programs on floating numbers. On each engine, forward mode must agree with a central difference, and reverse
// mode with forward mode. ESPALIER_TEST_SEEDS=FIRST,COUNT chooses the programs.
#include "derivatives/differences.hpp"

#include <cstdlib>
#include <random>

namespace {
namespace random_derivatives {

using es::Index;

/// Makes expressions of the values in scope. The order of its random draws is fixed, so a seed always gives one
/// program.
class Composer {
public:
  Composer(unsigned seed, const Reals& x) : random_(seed), vectors_{x} {}

  Reals vector(int depth) {
    if (depth <= 0) return vectors_[vectors_.size() - 1 - (draw(2) == 0 ? 0 : draw(vectors_.size()))];
    const Reals a = vector(depth - 1);
    const std::size_t kind = draw(5);
    const Reals made = kind == 0   ? moved(a, depth)
                       : kind == 1 ? combined(a, depth)
                       : kind == 2 ? nested(a, depth)
                       : kind == 3 ? looped(a, depth)
                                   : mapped(a, depth);
    return draw(4) == 0 ? made + fitted(a, made.size()) : made;
  }

private:
  std::size_t draw(std::size_t count) { return random_() % count; }
  static Reals fitted(const Reals& v, const Index& size) { return es::gather_or(v, es::iota(size), 0.25); }

  Real scalar(int depth) {
    if (depth <= 0 && !scalars_.empty())
      return scalars_[scalars_.size() - 1 - (draw(2) == 0 ? 0 : draw(scalars_.size()))];
    const std::size_t kind = draw(depth <= 0 ? 3 : 7);
    if (kind < 3) {
      const Reals v = vector(depth - 1);
      return kind == 0 ? es::sin(es::sum(v)) : es::cond(v.size() > 1, kind == 1 ? es::maximum(v) : v[1], 0.5);
    }
    const Real a = scalar(depth - 1);
    if (kind == 3) return es::iterate(2, a, [&](const Real& s) { return es::sin(scalar_of(s, depth - 1) + s); });
    const Real b = scalar(depth - 1);
    return kind == 4 ? es::sin(a * b) : kind == 5 ? a + es::cos(b) : es::cond(a > 0.6180339, es::log(a) * b, b);
  }

  Real scalar_of(const Real& parameter, int depth) {
    scalars_.push_back(parameter);
    Real result = scalar(depth);
    scalars_.pop_back();
    return result;
  }

  Reals vector_of(const Reals& parameter, int depth) {
    vectors_.push_back(parameter);
    Reals result = vector(depth);
    vectors_.pop_back();
    return result;
  }

  Reals mapped(const Reals& a, int depth) {
    switch (draw(4)) {
    case 0: return es::map(a, [&](const Real& e) { return e * scalar_of(e, depth - 1); });
    case 1: return es::sin(a * fitted(vector(depth - 1), a.size()));
    case 2:
      return es::stencil(a, static_cast<es::boundary::Rule>(draw(3)),
                         [](auto at) { return es::sin(at(-1) * at(2)) + at(0); });
    default: {
      const Real test = scalar(depth - 2);
      return es::cond(test > 0.6180339, a, vector(depth - 1));
    }
    }
  }

  Reals moved(const Reals& a, int depth) {
    switch (draw(7)) {
    case 0: return es::reverse(es::drop(a, 1));
    case 1: return es::rotate(a, 2);
    case 2: return es::take(es::concat(es::take(a, 5), vector(depth - 1)), 14);
    case 3: return es::filter(a, [](const Real& e) { return e > 0.4142135; });
    case 4: return es::sort(a);
    case 5: return es::gather(a, (es::iota(a.size()) * 7) % a.size());
    default: return es::scatter(a, es::iota(a.size()) / 3, es::sin(a), std::plus{});
    }
  }

  Reals combined(const Reals& a, int depth) {
    switch (draw(5)) {
    case 0: return es::sin(es::scan(a, std::plus{}));
    case 1: return es::scan_right(es::cos(a), std::multiplies{});
    case 2: return es::exclusive_scan(a, scalar(depth - 1), es::max);
    case 3: return es::sin(es::matmul(es::reshape(fitted(vector(depth - 1), 3 * a.size()), {3, a.size()}), a));
    default:
      return es::recurrence(a, 0.5, [&](const Real& s, const Real& e) { return es::sin(scalar_of(s, depth - 2) + e); });
    }
  }

  Reals nested(const Reals& a, int depth) {
    const es::Vector<Reals> rows = draw(2) == 0 ? es::rows(es::reshape(fitted(a, 6), {2, 3}))
                                                : es::from_offsets(a, es::min(es::use({0, 3, 3, 4, 9}), a.size()));
    if (draw(2) == 0)
      return es::take(es::concat(es::map(rows, [&](const Reals& row) { return vector_of(row, depth - 1); })), 14);
    return es::map(rows, [&](const Reals& row) { return es::sin(es::sum(vector_of(row, depth - 1))); });
  }

  /// The array after one update, which may depend on all of it.
  Reals updated_once(const Reals& u, const Index& k) {
    switch (touches_elements_ ? 0 : 1 + draw(4)) {
    case 0: return es::update(u, k, es::sin(u[k - 1] + (u[k] * u[0])));
    case 1: return es::update(u, es::Range{k - 1, k + 1}, es::sin(fitted(vector_of(u, 0), 2) * u[k]));
    case 2: return es::scatter(u, es::vector_of(k, k - 1, k), es::sin(fitted(u, 3) * u[k]), std::plus{});
    default:
      return es::update(u, k, es::sin(u[k - 1] + (0.2 * es::sum(es::sin(vector_of(u, static_cast<int>(draw(2))))))));
    }
  }

  /// The array after updates that lie in conditions and loops.
  Reals updated(const Reals& u, const Index& k, int depth) {
    const std::size_t kind = depth <= 0 ? 0 : draw(4);
    if (kind == 0) return updated_once(u, k);
    const Reals first = updated(u, k, depth - 1);
    if (kind == 1) return updated(first, es::max(k - 1, 1), depth - 1);
    if (kind == 2) return es::cond(first[k] > 0.6180339, draw(2) == 0 ? u : updated(first, k, depth - 1), first);
    return es::for_loop(1, k + 1, draw(2) == 0 ? u : first,
                        [&](const Reals& inner, const Index& j) { return updated(inner, j, depth - 1); });
  }

  Reals looped(const Reals& a, int depth) {
    switch (draw(6)) {
    case 3:
    case 4:
      touches_elements_ = draw(2) == 0;
      return es::for_loop(1, es::min(a.size(), 4), a,
                          [&](const Reals& u, const Index& k) { return updated(u, k, depth); });
    case 0: return es::iterate(2, a, [&](const Reals& u) { return es::sin(vector_of(u, depth - 1)); });
    case 1:
      return es::iterate(2, a, [&](const Reals& u) { return u * es::cos(fitted(vector_of(u, depth - 1), u.size())); });
    case 2:
      return es::while_loop(
          a, [](const Reals& u) { return u.size() > 3; },
          [&](const Reals& u) { return es::take(u, u.size() / 2) * es::cos(scalar_of(es::last(u), depth - 2)); });
    default:
      return es::for_loop(1, es::min(a.size(), 4), a, [&](const Reals& u, const Index& k) {
        return es::update(u, k, es::sin(u[k] + scalar_of(u[k - 1], depth - 1)));
      });
    }
  }

  std::mt19937 random_;
  std::vector<Reals> vectors_;
  std::vector<Real> scalars_;
  bool touches_elements_ = false; ///< The updates that are being made read and write only single elements.
};

TEST_CASE("both modes give the derivatives of random programs") {
  unsigned first = 0;
  unsigned count = 12;
  if (const char* seeds = std::getenv("ESPALIER_TEST_SEEDS")) {
    char comma = 0;
    std::istringstream(seeds) >> first >> comma >> count;
  }
  const Reals x = es::use(distinct_reals(12));
  const Reals dx = es::use(distinct_reals(12, 2));
  for (unsigned seed = first; seed < first + count; ++seed) {
    INFO("seed ", seed);
    const RealFunction f = [&](const Reals& at) { return Composer(seed, at).vector(3); };
    const es::Engine& interpreter = every_configuration().front().engine;
    const Reals dy = es::cos(es::iota<double>(interpreter.run(f(x).size())));

    const Real by_forward = dot_of(dy, std::get<1>(es::jvp(x, dx, f)));
    // A steep function needs a shorter step.
    const double h = 1e-4 / std::max(100.0, std::abs(interpreter.run(by_forward)));
    const double wanted = interpreter.run(dot_of(dy, f(x + (h * dx)) - f(x - (h * dx))) / (2 * h));
    const Real by_reverse = dot_of(dx, std::get<1>(es::vjp(x, dy, f)));
    const auto problem = [&](const es::Engine& engine) {
      const auto [forward, reverse] = engine.run(by_forward, by_reverse);
      const double scale = 1 + std::abs(wanted);
      const bool agree = std::abs(forward - wanted) < 1e-5 * scale && std::abs(forward - reverse) < 1e-9 * scale;
      return agree ? "" : shown(forward) + " and " + std::to_string(reverse) + ", not " + std::to_string(wanted);
    };
    require_everywhere(problem, Here::current());
  }
}

} // namespace random_derivatives
} // namespace
