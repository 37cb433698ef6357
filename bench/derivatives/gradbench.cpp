#include "gradbench.hpp"

namespace gradbench {
namespace {

namespace es = espalier;
using es::Index;
using es::Range;
using Point = std::tuple<Real, Real>;

Real squared_norm(const Reals& v) { return es::sum(v * v); }
Reals sigmoid(const Reals& v) { return 1 / (1 + es::exp(-v)); }

/// Halves its rate after a step that does not help, and doubles it after ten that do.
template <class F> Point argmin(const Point& start, F f) {
  using State = std::tuple<Point, Real, Point, Real, Index>; // The point, its value and gradient, the rate, the streak.
  const auto length = [](const Point& p) { return es::hypot(std::get<0>(p), std::get<1>(p)); };
  const auto goes_on = [&](const State& now) {
    const auto& [x, value, slope, rate, streak] = now;
    return length(slope) > 1e-5 && rate * length(slope) > 1e-5;
  };
  const auto step = [&](const State& now) {
    const auto& [x, value, slope, rate, streak] = now;
    const Point next{std::get<0>(x) - (rate * std::get<0>(slope)), std::get<1>(x) - (rate * std::get<1>(slope))};
    const auto [next_value, next_slope] = es::value_and_grad(next, f);
    const State better{next, next_value, next_slope, es::cond(streak == 9, 2 * rate, rate), (streak + 1) % 10};
    return es::cond(next_value < value, better, State{x, value, slope, rate / 2, 0});
  };
  const auto [value, slope] = es::value_and_grad(start, f);
  return std::get<0>(es::while_loop(State{start, value, slope, 1e-4, 0}, goes_on, step));
}

} // namespace

Real lse(const Reals& x) {
  const Real largest = es::maximum(x);
  return largest + es::log(es::sum(es::exp(x - largest)));
}

Real gmm(const Reals& weights, const Grid& means, const Grid& factors, const Grid& points) {
  const Index d = points.extent(1);
  const auto roots = es::generate({weights.size(), d, d}, [&](const Index& k, const Index& a, const Index& b) {
    return es::cond(a == b, es::exp(factors(k, a)), es::cond(b < a, factors(k, d + (a * (a - 1) / 2) + b), 0.0));
  });
  const Reals log_determinants = es::sum(factors(Range{}, Range{0, d}), es::Axis{1});
  const auto offsets = points(Range{}, es::new_axis, Range{}) - means;
  const auto whitened = es::einsum("kab,nkb->nka", roots, offsets).as_rank<3>();
  const Grid terms = weights + log_determinants - (0.5 * es::sum(whitened * whitened, es::Axis{2}));
  const Real prior = 0.5 * es::sum(roots * roots);
  return es::sum(es::map(es::rows(terms), lse)) - (es::cast<double>(points.extent(0)) * lse(weights)) + prior;
}

Real lstm(const Grid& layers, const Grid& outer, const Grid& sequence) {
  const Index d = sequence.extent(1);
  const auto row = [](const Grid& a, const Index& k) { return es::rows(a)[k]; };
  const auto predict = [&](const std::tuple<Grid, Grid, Real>& before, const Index& t) {
    const auto through_layer = [&](const std::tuple<Grid, Grid, Reals>& now, const Index& l) {
      const auto& [hidden, cell, input] = now;
      const auto gate = [&](int k, const Reals& v) {
        return (v * es::slice(row(layers, 2 * l), k * d, (k + 1) * d)) +
               es::slice(row(layers, (2 * l) + 1), k * d, (k + 1) * d);
      };
      const Reals kept = (row(cell, l) * sigmoid(gate(0, input))) +
                         (sigmoid(gate(1, row(hidden, l))) * es::tanh(gate(3, row(hidden, l))));
      const Reals shown = sigmoid(gate(2, input)) * es::tanh(kept);
      return std::tuple{es::update(hidden, l, shown), es::update(cell, l, kept), shown};
    };
    const std::tuple first{std::get<0>(before), std::get<1>(before), Reals(row(sequence, t) * row(outer, 0))};
    const auto [hidden, cell, output] = es::for_loop(0, layers.extent(0) / 2, first, through_layer);
    const Reals scores = (output * row(outer, 1)) + row(outer, 2);
    return std::tuple{hidden, cell,
                      std::get<2>(before) +
                          es::sum(row(sequence, t + 1) * (scores - es::log(2 + es::sum(es::exp(scores)))))};
  };
  const Grid zeros = es::fill({layers.extent(0) / 2, d}, 0.0);
  const Index steps = sequence.extent(0) - 1;
  return -std::get<2>(es::for_loop(0, steps, std::tuple{zeros, zeros, Real(0)}, predict)) / es::cast<double>(steps * d);
}

Real kmeans(const Grid& centroids, const Grid& points) {
  return es::sum(es::map(es::rows(points), [&](const Reals& point) {
    return es::minimum(
        es::map(es::rows(centroids), [&](const Reals& centroid) { return squared_norm(point - centroid); }));
  }));
}

Grid kmeans_direction(const Grid& centroids, const Grid& points) {
  const auto gradient = [&](const Grid& at) { return es::grad(at, [&](const Grid& c) { return kmeans(c, points); }); };
  const auto [slope, curvature] =
      es::jvp(centroids, es::fill({centroids.extent(0), centroids.extent(1)}, 1.0), gradient);
  return slope / curvature;
}

Real llsq(const Reals& x, const Index& samples) {
  const auto residual = [&](const Real& t) {
    const Real sign = es::cond(t > 0, 1.0, es::cond(t < 0, -1.0, 0.0));
    return sign - es::sum(es::imap(
                      x, [&](const Index& j, const Real& factor) { return factor * es::pow(t, es::cast<double>(j)); }));
  };
  return 0.5 * squared_norm(es::map(es::linspace(-1.0, 1.0, samples), residual));
}

Real ode(const Reals& x, const Index& steps) {
  const Reals rates = es::scan(es::drop(x, 1), std::plus{});
  const auto slope = [&](const Reals& y) {
    return es::generate(y.size(), [&](const Index& i) { return es::cond(i == 0, x[0], rates[i - 1] * y[i - 1]); });
  };
  const Real h = 2 / es::cast<double>(steps);
  return es::sum(es::iterate(steps, es::fill(x.size(), 0.0), [&](const Reals& y) {
    const Reals k1 = slope(y);
    const Reals k2 = slope(y + (h / 2 * k1));
    const Reals k3 = slope(y + (h / 2 * k2));
    const Reals k4 = slope(y + (h * k3));
    return y + (h / 6 * (k1 + (2 * k2) + (2 * k3) + k4));
  }));
}

// The rotation is Rodrigues' formula.
Reals reprojection(const Reals& x, const Reals& feature) {
  const std::array<Real, 3> p{x[11] - x[3], x[12] - x[4], x[13] - x[5]};
  const Real angle = es::sqrt((x[0] * x[0]) + (x[1] * x[1]) + (x[2] * x[2]));
  const std::array<Real, 3> axis{x[0] / angle, x[1] / angle, x[2] / angle};
  const Real cosine = es::cos(angle);
  const Real sine = es::sin(angle);
  const Real along = ((axis[0] * p[0]) + (axis[1] * p[1]) + (axis[2] * p[2])) * (1 - cosine);
  const auto rotated = [&](std::size_t a, std::size_t b, std::size_t c) {
    return (p[a] * cosine) + (((axis[b] * p[c]) - (axis[c] * p[b])) * sine) + (axis[a] * along);
  };
  const Real depth = rotated(2, 0, 1);
  const Real u = rotated(0, 1, 2) / depth;
  const Real v = rotated(1, 2, 0) / depth;
  const Real radius = (u * u) + (v * v);
  const Real scale = x[6] * (1 + (x[9] * radius) + (x[10] * radius * radius));
  return es::vector_of(x[14] * ((u * scale) + x[7] - feature[0]), x[14] * ((v * scale) + x[8] - feature[1]));
}

Reals saddle(const Reals& start) {
  const Point first{start[0], start[1]};
  const auto f = [](const Point& x, const Point& y) {
    const auto norm = [](const Point& p) {
      return (std::get<0>(p) * std::get<0>(p)) + (std::get<1>(p) * std::get<1>(p));
    };
    return norm(x) - norm(y);
  };
  const auto best_reply = [&](const Point& x) { return argmin(first, [&](const Point& y) { return -f(x, y); }); };
  const Point x = argmin(first, [&](const Point& at) { return f(at, best_reply(at)); });
  const Point y = best_reply(x);
  return es::vector_of(std::get<0>(x), std::get<1>(x), std::get<0>(y), std::get<1>(y));
}

} // namespace gradbench
