// Random scalar expressions. Whatever could fail is on a side of a `cond` that is then not chosen.
#include "random/generator.hpp"

namespace {

struct Pair {
  int first, second;
};
ESPALIER_STRUCT(Pair, first, second);

} // namespace

template <class T> Scalar Generator::arithmetic_in(const Scalar& a, const Scalar& b) {
  const es::Exp<T> x = es::cast<T>(a);
  const es::Exp<T> y = es::cast<T>(b);
  switch (pick(6)) {
  case 0: return es::cast<int>(x * y + x);
  case 1: return es::cast<int>(es::min(x, y) - es::abs(y));
  case 2: return es::cast<int>(es::cond(y != 0, x / y, x));
  case 3: return es::cast<int>(x <= y);
  default: break;
  }
  if constexpr (std::is_floating_point_v<T>) {
    return es::cast<int>(es::round(es::sqrt(es::abs(x)) * 0.75) + es::floor(es::fma(x, 0.5, y)));
  } else {
    return es::cast<int>((x >> (y & 7)) ^ es::cond(y != 0, es::mod(x, y), x << y)) + es::popcount(x);
  }
}

Scalar Generator::arithmetic(const Scalar& a, const Scalar& b) {
  switch (pick(13)) {
  case 12: return a - a + b; // It only seems to depend on `a`.
  case 10: return es::print_if(a == 123456789, b, "{} and {}", a);
  case 11: return es::cond(a < b, es::Exp<Pair>{a, b}, es::Exp<Pair>{b, 1}).second;
  case 0: return a + b;
  case 1: return a - b;
  case 2: return es::max(a, b) % 37;
  case 3: return arithmetic_in<int>(a, b);
  case 4: return arithmetic_in<std::int8_t>(a, b);
  case 5: return arithmetic_in<std::uint16_t>(a, b);
  case 6: return arithmetic_in<std::int64_t>(a, b);
  case 7: return arithmetic_in<std::uint64_t>(a, b);
  case 8: return arithmetic_in<float>(a, b);
  default: return arithmetic_in<double>(a, b);
  }
}

es::Exp<bool> Generator::condition(const Environment& environment) {
  const Scalar a = scalar(environment, 1);
  const int form = pick(3);
  if (form == 0) return a % 2 == 0;
  const Scalar b = scalar(environment, 0);
  return form == 1 ? a < b : b != 0 && a / b > 0;
}

Scalar Generator::guarded(const Environment& environment, const Scalar& a, const Scalar& b) {
  if (environment.arrays.empty()) return es::cond(b > 0, es::check(b > 0, a % b, "{}", b), a);
  const es::Vector<int> v = es::flatten(pick(environment.arrays).array);
  return pick(2) == 0 ? es::cond(a >= 0 && a < v.size(), v[a], b) : es::cond(v.size() == 0, b, v[es::mod(a, v.size())]);
}

Scalar Generator::summary(const Environment& environment) {
  const Scalar divisor = scalar(environment, 0);
  const es::Array<int> a = array(environment, pick(3)).array;
  switch (pick(6)) {
  case 0: return es::sum(a);
  case 1: return es::fold(a, divisor, associative(false));
  case 2: return es::cond(a.size() > 0, es::cast<int>(es::argmin(a)) + es::maximum(a), divisor);
  case 3: return es::cond(divisor != 0, es::sum(a / divisor), 0);
  case 4: return es::cast<int>(es::sum(es::cast<float>(a % 16)));
  default: return es::cast<int>(a.size());
  }
}

Scalar Generator::scalar_loop(const Environment& environment, const Scalar& a, const Scalar& b) {
  // It would run for billions of steps from a negative count.
  const Scalar count = b % 4;
  const auto step = [&](const std::tuple<Scalar, Scalar>& state) {
    const auto [value, left] = state;
    return std::tuple{scalar(inside(environment, 3, {value, left}), 2), left - 1};
  };
  return es::cond(
      count >= 0,
      std::get<0>(es::while_loop(std::tuple{a, count}, [](auto state) { return std::get<1>(state) != 0; }, step)), a);
}

Scalar Generator::scalar(const Environment& environment, int size) {
  if (size == 0) return environment.scalars.empty() || pick(4) == 3 ? Scalar(pick(9) - 2) : pick(environment.scalars);
  const int form = pick(12);
  if (form == 0) return scalar(environment, 0);
  const bool has_room = environment.repeats * 9 <= most_work && environment.depth < 3;
  if (form >= 10 && has_room) return summary(environment);
  const Scalar a = scalar(environment, size - 1);
  const Scalar b = scalar(environment, pick(size));
  if (form == 9 && has_room) return scalar_loop(environment, a, b);
  if (form == 8) return es::cond(condition(environment), a, b);
  return form == 7 ? guarded(environment, a, b) : arithmetic(a, b);
}

std::function<Scalar(Scalar, Scalar)> Generator::associative(bool must_commute) {
  switch (pick(must_commute ? 4 : 6)) {
  case 0: return std::plus{};
  case 1: return [](const Scalar& a, const Scalar& b) { return es::max(a, b); };
  case 2: return std::bit_xor{};
  case 3: return [](const Scalar& a, const Scalar& b) { return a + b + a * b; };
  case 4: return [](const Scalar& a, const Scalar& b) { return es::cond(b % 3 == 0, b, es::cond(a % 3 == 0, a, b)); };
  default: return [](const Scalar& a, const Scalar&) { return a; };
  }
}
