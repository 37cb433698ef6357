#include "ir/polynomial.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

constexpr int most_steps = 200;
constexpr std::size_t most_terms = 48;
constexpr std::size_t most_factors = 48;

void add_term(Polynomial& sum, const Ids& factors, Bits coefficient) {
  const Bits total = sum[factors] += coefficient;
  if (total == 0) sum.erase(factors);
}

Polynomial expand_within(const Program& program, Id value, const std::function<bool(Id)>& is_opened, int& steps) {
  if (const std::optional<Bits> constant = program.constant_value(value))
    return add_scaled({}, {{Ids{}, *constant}}, 1);
  const std::optional<Op> op = program[value].op();
  if (op && is_one_of(*op, Op::add, Op::subtract, Op::multiply, Op::negate) && is_opened(value) && --steps > 0) {
    if (const std::optional<Id> negated = program[value].unary(Op::negate))
      return add_scaled({}, expand_within(program, *negated, is_opened, steps), -1);
    const Binary binary = *program[value].binary();
    const Polynomial a = expand_within(program, binary.left, is_opened, steps);
    const Polynomial b = expand_within(program, binary.right, is_opened, steps);
    if (op != Op::multiply) return add_scaled(a, b, op == Op::add ? 1 : -1);
    if (std::optional<Polynomial> product = multiply(a, b)) return *std::move(product);
  }
  return {{Ids{value}, 1}};
}

} // namespace

Polynomial expand(const Program& program, Id value) {
  return expand(program, value, [](Id) { return true; });
}

Polynomial expand(const Program& program, Id value, const std::function<bool(Id)>& is_opened) {
  int steps = most_steps;
  return expand_within(program, value, is_opened, steps);
}

std::optional<std::int64_t> constant_of(const Polynomial& polynomial) {
  if (polynomial.empty()) return 0;
  if (polynomial.size() > 1 || !polynomial.begin()->first.empty()) return std::nullopt;
  return from_bits<std::int64_t>(polynomial.begin()->second);
}

Ids factors_of(const Polynomial& polynomial, const std::function<bool(Id)>& is_wanted) {
  Ids found;
  for (const auto& [factors, coefficient] : polynomial) {
    for (const Id factor : factors) {
      if (is_wanted(factor) && std::ranges::count(found, factor) == 0) found.push_back(factor);
    }
  }
  return found;
}

std::optional<Polynomial> multiply(const Polynomial& a, const Polynomial& b) {
  if (a.size() * b.size() > most_terms) return std::nullopt;
  Polynomial product;
  for (const auto& [left, x] : a) {
    for (const auto& [right, y] : b) {
      Ids factors = join(left, right);
      if (factors.size() > most_factors) return std::nullopt;
      std::ranges::sort(factors);
      add_term(product, factors, x * y);
    }
  }
  return product;
}

Polynomial add_scaled(Polynomial sum, const Polynomial& term, std::int64_t factor) {
  for (const auto& [factors, coefficient] : term) add_term(sum, factors, coefficient * to_bits(factor));
  return sum;
}

bool is_last_index(const Program& program, Id value, Id extent) {
  return add_scaled(expand(program, value), {{Ids{}, 1}}, 1) == expand(program, extent);
}

Id normalize(Builder& builder, Id value) {
  const Program& program = builder.program();
  return program.raises_itself(value) ? value : value_of(builder, expand(program, value));
}

Id value_of(Builder& builder, const Polynomial& polynomial) {
  const Program& program = builder.program();
  std::map<Ids, Id> coefficients;
  for (const auto& [factors, number] : polynomial) {
    Ids varying;
    Id coefficient = builder.constant(Type::i64, number);
    for (const Id factor : factors) {
      if (program.varies(factor)) {
        varying.push_back(factor);
      } else {
        coefficient = builder.times(coefficient, factor);
      }
    }
    const auto [place, added] = coefficients.try_emplace(varying, coefficient);
    if (!added) place->second = builder.plus(place->second, coefficient);
  }
  Id sum = builder.integer(0);
  for (const auto& [varying, coefficient] : coefficients)
    sum = builder.plus(sum, builder.times(builder.product(varying), coefficient));
  return sum;
}

} // namespace espalier::detail::ir
