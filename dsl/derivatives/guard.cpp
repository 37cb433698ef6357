#include "derivatives/guard.hpp"

#include <algorithm>

namespace espalier::detail::derivatives {
namespace {

/// Beyond this many, guards are not compared in pairs.
constexpr std::size_t most_simplified_guards = 64;

/// Lets `a` stand for both guards, if one guard says the same as their disjunction.
bool absorbs(Guard& a, const Guard& b) {
  const std::size_t common = common_length({a, b});
  const bool differ_at_end = a.size() == common + 1 && b.size() == common + 1 && is_same(a.back().test, b.back().test);
  if (!differ_at_end && common != std::min(a.size(), b.size())) return false;
  a.resize(common);
  return true;
}

} // namespace

Guard operator+(Guard first, const Guard& second) {
  for (const Condition& condition : second) {
    if (std::ranges::count(first, condition) == 0) first.push_back(condition);
  }
  return first;
}

Fields tests_in(const Guard& guard) {
  Fields tests;
  for (const Condition& condition : guard) tests.add(condition.test);
  return tests;
}

Scalar truth_of(const Guard& guard) {
  std::optional<Scalar> all;
  for (const auto& [test, holds] : guard) {
    const Scalar own = holds ? Scalar(test) : ~Scalar(test);
    all = all ? graph::cond(*all, {own}, {truth_constant(false)}, {})[0] : Value(own);
  }
  return all.value_or(truth_constant(true));
}

Scalar where(const Guard& guard, const Value& scalar) {
  return guard.empty() ? scalar : graph::cond(truth_of(guard), {scalar}, {zero_of(scalar.type())}, {})[0];
}

std::size_t common_length(const std::vector<Guard>& guards) {
  auto end = guards[0].end();
  for (const Guard& other : guards) end = std::mismatch(guards[0].begin(), end, other.begin(), other.end()).first;
  return static_cast<std::size_t>(end - guards[0].begin());
}

Guard any_of(std::vector<Guard> guards) {
  const std::size_t common = common_length(guards);
  Guard all(guards[0].begin(), guards[0].begin() + static_cast<std::ptrdiff_t>(common));
  std::vector<Guard> kept;
  for (Guard& next : guards) {
    for (std::size_t k = kept.size(); k-- > 0 && kept.size() <= most_simplified_guards;) {
      if (!absorbs(next, kept[k])) continue;
      kept.erase(kept.begin() + static_cast<std::ptrdiff_t>(k));
      k = kept.size();
    }
    if (next.size() == common) return all;
    kept.push_back(std::move(next));
  }
  if (kept.size() == 1) return kept[0];
  Value either = truth_constant(false);
  for (const Guard& each : kept) {
    const Guard rest(each.begin() + static_cast<std::ptrdiff_t>(common), each.end());
    either = graph::cond(either, {truth_constant(true)}, {truth_of(rest)}, {})[0];
  }
  all.push_back({.test = either});
  return all;
}

bool are_opposite(const Guard& a, const Guard& b) {
  return a.size() == 1 && b.size() == 1 && is_same(a[0].test, b[0].test) && a[0].holds != b[0].holds;
}

} // namespace espalier::detail::derivatives
