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

Polynomial expand_within(const Program& program, Id value, int& steps) {
  const Instruction& instruction = program[value];
  if (instruction.code == Code::constant) return add_scaled({}, {{Ids{}, instruction.number}}, 1);
  const Op op = instruction.op;
  if (instruction.code == Code::apply &&
      (op == Op::add || op == Op::subtract || op == Op::multiply || op == Op::negate) && --steps > 0) {
    const Polynomial a = expand_within(program, instruction.operands[0], steps);
    if (op == Op::negate) return add_scaled({}, a, -1);
    const Polynomial b = expand_within(program, instruction.operands[1], steps);
    if (op != Op::multiply) return add_scaled(a, b, op == Op::add ? 1 : -1);
    if (std::optional<Polynomial> product = multiply(a, b)) return *std::move(product);
  }
  return {{Ids{value}, 1}};
}

} // namespace

Polynomial expand(const Program& program, Id value) {
  int steps = most_steps;
  return expand_within(program, value, steps);
}

Polynomial add_scaled(Polynomial sum, const Polynomial& term, std::int64_t factor) {
  for (const auto& [factors, coefficient] : term) add_term(sum, factors, coefficient * to_bits(factor));
  return sum;
}

bool is_last_index(const Program& program, Id value, Id extent) {
  return add_scaled(expand(program, value), {{Ids{}, 1}}, 1) == expand(program, extent);
}

bool is_contiguous_in(const Polynomial& position, Id index) {
  const auto term = position.find({index});
  return term != position.end() && term->second + 2 <= 4;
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
