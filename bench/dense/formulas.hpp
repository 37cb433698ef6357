// The constants and formulas that the Espalier programs share with their twins.
#pragma once

#include <cmath>

/// The factors of a product and of the matrix that it is added to, as BLAS names them.
namespace scale {
constexpr double alpha = 1.5, beta = 1.2;
} // namespace scale

namespace steps_of {
constexpr int adi = 30, fdtd_2d = 100, heat_3d = 40, jacobi_1d = 4000, jacobi_2d = 100, oscillators = 200'000,
              wave = 80;
} // namespace steps_of

constexpr double oscillator_time_step = 1e-5;

/// The diffusion numbers of the two axes in `adi`.
namespace diffusion {
constexpr double first = 2, second = 1;
} // namespace diffusion

/// The coefficients of Deriche's recursive filter, under PolyBench's names.
namespace deriche_filter {
constexpr double alpha = 0.25;
const double decay = std::exp(-alpha);
const double gain = (1 - decay) * (1 - decay) / (1 + 2 * alpha * decay - std::exp(2 * alpha));
const double a1 = gain, a2 = gain * decay * (alpha - 1), a3 = gain * decay * (alpha + 1), a4 = -gain * decay * decay;
const double b1 = std::pow(2, -alpha), b2 = -decay * decay;
} // namespace deriche_filter

/// Flow in a square cavity whose lid moves. Each function takes the neighbors of one point in one or more grids.
namespace cavity {

constexpr long side = 201, last = side - 1;
constexpr int time_steps = 50, pressure_steps = 50;
constexpr double h = 2.0 / last, dt = 1e-4, rho = 1, nu = 0.1;

constexpr auto ddx = [](auto a) { return (a(0, 1) - a(0, -1)) / (2 * h); };
constexpr auto ddy = [](auto a) { return (a(1, 0) - a(-1, 0)) / (2 * h); };
constexpr auto ring = [](auto a) { return a(0, 1) + a(0, -1) + a(1, 0) + a(-1, 0); };
constexpr auto relaxed = [](auto p, auto b) { return (ring(p) - h * h * b(0, 0)) / 4; };
constexpr auto moved = [](auto a, auto u, auto v, auto dp) {
  return a(0, 0) - dt / h * (u(0, 0) * (a(0, 0) - a(0, -1)) + v(0, 0) * (a(0, 0) - a(-1, 0))) - dt / rho * dp +
         nu * dt / (h * h) * (ring(a) - 4 * a(0, 0));
};
constexpr auto source = [](auto u, auto v) {
  return rho * (1 / dt * (ddx(u) + ddy(v)) - ddx(u) * ddx(u) - 2 * ddy(u) * ddx(v) - ddy(v) * ddy(v));
};

} // namespace cavity
