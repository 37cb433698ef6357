// Productions of integers, conditions and associative operators from other scalars.
#include "random/rules/notation.hpp"

namespace random_programs {
namespace {

/// Arithmetic in the type `T`, which is printed as `name`.
template <class T> void add_arithmetic_in(Rules& rules, const std::string& name) {
  const std::size_t first = rules.productions.size();
  rules.add<Int, Int, Int>(1, CODE(es::cast<int>(es::min(es::cast<T>(a) * es::cast<T>(b), es::abs(es::cast<T>(a))) +
                                                 es::cast<T>(es::cast<T>(a) <= es::cast<T>(b)))));
  rules.add<Int, Int, Int>(
      1, CODE(es::cond(es::cast<T>(b) != 0, es::cast<int>(es::cast<T>(a) / es::cast<T>(b) - es::cast<T>(b)), a)));
  if constexpr (std::is_floating_point_v<T>) {
    rules.add<Int, Int, Int>(1, CODE(es::cast<int>(es::round(es::sqrt(es::abs(es::cast<T>(a))) * 0.75) +
                                                   es::floor(es::fma(es::cast<T>(a), 0.5, es::cast<T>(b))))));
  } else {
    rules.add<Int, Int, Int>(1, CODE([](auto x, auto y) {
                               return es::cast<int>((x >> (y & 7)) ^ es::cond(y != 0, es::mod(x, y), x << y)) +
                                      es::popcount(x);
                             }(es::cast<T>(a), es::cast<T>(b))));
  }
  for (std::size_t k = first; k < rules.productions.size(); ++k) {
    std::string& text = rules.productions[k].text;
    for (std::size_t at = text.find("<T>"); at != std::string::npos; at = text.find("<T>"))
      text.replace(at + 1, 1, name);
  }
}

void add_integers(Rules& rules) {
  rules.add<Int, Number<-2, 6>>(1, CODE(Int(a)));
  rules.add<Int, Int, Int>(16, CODE(a + b));
  rules.add<Int, Int, Int>(6, CODE(a - b));
  rules.add<Int, Int, Int>(6, CODE(a * b + 1));
  rules.add<Int, Int, Int>(3, CODE(es::max(a, b) % 37));
  rules.add<Int, Int, Number<2, 5>>(3, CODE(a / b));
  rules.add<Int, Int, Int>(1, CODE(a - a + b), {.reads_values = false}); // It only seems to depend on `a`.
  rules.add<Int, Int, Int>(1, CODE(es::print_if(a == 123456789 && b == 987654321, b, "{} and {}", a)));
  rules.add<Int, Bool>(1, CODE(es::cast<int>(a)));
  add_arithmetic_in<int>(rules, "int");
  add_arithmetic_in<std::int8_t>(rules, "std::int8_t");
  add_arithmetic_in<std::uint16_t>(rules, "std::uint16_t");
  add_arithmetic_in<std::int64_t>(rules, "std::int64_t");
  add_arithmetic_in<std::uint64_t>(rules, "std::uint64_t");
  add_arithmetic_in<float>(rules, "float");
  add_arithmetic_in<double>(rules, "double");
}

void add_conditions(Rules& rules) {
  rules.add<Bool, Int>(10, CODE(a % 2 == 0));
  rules.add<Bool, Int, Int>(8, CODE(a < b));
  rules.add<Bool, Int, Number<0, 20>>(5, CODE(a > b));
  rules.add<Bool, Int, Int>(2, CODE(b != 0 && a / b > 0));
  rules.add<Bool, Bool, Side<Bool>>(1, CODE(a && b));
  rules.add<Bool, Bool, Side<Bool>>(1, CODE(!a || b));
  rules.add<Bool, Vec, Vec>(3, CODE(a.size() > b.size()), {.is_instant = true, .reads_values = false});
  rules.add<Bool, Vec>(3, CODE(a.size() % 2 == 0), {.is_instant = true, .reads_values = false});
  rules.add<Bool, Vec, Int>(2, CODE(es::any(a > b)));
  rules.add<Bool, Vec, Int>(1, CODE(a.size() == 0 || es::last(a) < b), {.is_instant = true});
}

void add_operators(Rules& rules) {
  rules.add<Commuting>(6, CODE(std::plus{}));
  rules.add<Commuting>(1, CODE(std::bit_xor{}));
  rules.add<Commuting>(2, CODE([](const Int& x, const Int& y) { return es::max(x, y); }));
  rules.add<Commuting>(1, CODE([](const Int& x, const Int& y) { return x + y + x * y; }));
  rules.add<Commuting, Int>(1, CODE([=](const Int& x, const Int& y) { return x + y + a; }));
  rules.add<Operator>(4, CODE(std::plus{}));
  rules.add<Operator, Commuting>(6, CODE(Operator(a)));
  rules.add<Operator>(1, CODE([](const Int& x, const Int&) { return x; }));
  rules.add<Operator>(2, CODE([](const Int& x, const Int& y) { return es::cond(y % 3 == 0 || x % 3 != 0, y, x); }));
}

} // namespace

void add_scalar_rules(Rules& rules) {
  add_integers(rules);
  add_conditions(rules);
  add_operators(rules);
}

} // namespace random_programs
