// Productions of derivatives. Their numbers are small and whole, so they are exact in any order. A printed program that
// has one also needs the functions here.
#include "random/rules/notation.hpp"

namespace random_programs {
namespace {

using Reals = es::Vector<double>;

Reals small_reals(const Vec& v) { return es::cast<double>(v & 7); }

/// The cotangent of `v` for a function that keeps its length, plus the tangent.
template <class F> Vec both_modes(const Vec& v, F f) {
  const Reals x = small_reals(v);
  const Reals seed = small_reals(v >> 3);
  return es::cast<int>(std::get<1>(es::vjp(x, seed, f)) + std::get<1>(es::jvp(x, seed, f)));
}

} // namespace

void add_derivative_rules(Rules& rules) {
  rules.add<Vec, Vec, Each<Int(Int)>>(1, CODE(both_modes(a, [&](auto x) {
                                        return es::generate(x.size(), [&](auto k) {
                                          return es::cond(a[k] > 0, x[k] * x[es::mod(b(a[k]), x.size())], -x[k]);
                                        });
                                      })));
  rules.add<Vec, Vec, Int>(1, CODE(both_modes(a, [&](auto x) {
                             return es::iterate(b & 3, x,
                                                [&](auto now) { return es::max(es::rotate(now, 1) * x, now); });
                           })));
  rules.add<Rows, Rows>(1, CODE(es::map(es::grad(es::map(a, small_reals),
                                                 [](auto rows) {
                                                   return es::sum(es::map(
                                                       rows, [](auto row) { return es::sum(row * es::maximum(row)); }));
                                                 }),
                                        es::cast<int>)));
}

} // namespace random_programs
