#include "ranks/reach.hpp"

#include "evaluate.hpp"

#include <cmath>

namespace espalier::detail::ranks {
namespace {

// No sum of two values within this overflows.
constexpr std::int64_t farthest_value = std::int64_t{1} << 60;
constexpr std::size_t most_ranges = 8;

Reach limited(Ranges ranges) {
  ranges = united(std::move(ranges));
  if (ranges.empty()) return ranges;
  const Range hull{ranges.front().begin, ranges.back().end};
  if (!Range{-farthest_value, farthest_value}.holds(hull)) return std::nullopt;
  return ranges.size() > most_ranges ? Ranges{hull} : ranges;
}

Ranges mirrored(Range range, std::int64_t extent) {
  if (range.begin <= -extent || range.end >= 2 * extent) return {{0, extent}};
  Ranges all{range.within({0, extent})};
  if (range.begin < 0) all.push_back({std::max<std::int64_t>(-range.end, 0), 1 - range.begin});
  if (range.end > extent) all.push_back({(2 * extent) - range.end - 1, std::min(extent, (2 * extent) - range.begin)});
  return all;
}

/// The other operations are monotonic in each operand, so their extremes are at the corners.
Reach applied(Op op, Range a, Range b) {
  const bool needs_number = op == Op::wrap || op == Op::mirror || op == Op::divide || op == Op::shift_right;
  if (needs_number && (b.size() != 1 || b.begin < 0)) return std::nullopt;
  if (op == Op::wrap) return wrapped(a, b.begin);
  if (op == Op::mirror) return mirrored(a, b.begin);
  Range result{farthest_value, -farthest_value};
  for (const std::int64_t x : {a.begin, a.end - 1}) {
    for (const std::int64_t y : {b.begin, b.end - 1}) {
      if (op == Op::multiply && std::abs(static_cast<double>(x) * static_cast<double>(y)) > 0x1p60) return std::nullopt;
      const auto value = from_bits<std::int64_t>(evaluate(op, Type::i64, Type::i64, to_bits(x), to_bits(y)));
      result = {std::min(result.begin, value), std::max(result.end, value + 1)};
    }
  }
  return Ranges{result};
}

Reach applied(const Term& term, const std::vector<Reach>& earlier) {
  const Reach& a = earlier[term.operands[0]];
  const Reach& b = earlier[term.operands[1]];
  Ranges all;
  if (term.op == Op::select) {
    const Reach& c = earlier[term.operands[2]];
    if (a && size_of(*a) == 1) return a->front().begin != 0 ? b : c;
    if (!b || !c) return std::nullopt;
    all = *b;
    all.insert(all.end(), c->begin(), c->end());
    return limited(std::move(all));
  }
  if (!a || !b) return std::nullopt;
  for (const Range x : *a) {
    for (const Range y : *b) {
      const Reach some = applied(term.op, x, y);
      if (!some) return std::nullopt;
      all.insert(all.end(), some->begin(), some->end());
    }
  }
  return limited(std::move(all));
}

} // namespace

Ranges wrapped(Range range, std::int64_t extent) {
  if (range.size() >= extent) return united({{0, extent}});
  const std::int64_t begin = ((range.begin % extent) + extent) % extent;
  return united({{begin, std::min(begin + range.size(), extent)}, {0, begin + range.size() - extent}});
}

std::vector<Reach> reach_of(std::span<const Term> terms, std::span<const std::int64_t> measures, const Ranges& first,
                            Range elements) {
  std::vector<Reach> all;
  all.reserve(terms.size());
  for (const Term& term : terms) {
    const auto measure = [&] {
      return std::clamp(measures[term.operands[0]], -2 * farthest_value, 2 * farthest_value);
    };
    switch (term.kind) {
    case Term::Kind::unknown: all.emplace_back(); break;
    case Term::Kind::measure: all.push_back(limited({{measure(), measure() + 1}})); break;
    case Term::Kind::below: all.push_back(limited({{0, std::max<std::int64_t>(measure(), 1)}})); break;
    case Term::Kind::first: all.push_back(limited(first)); break;
    case Term::Kind::element: all.push_back(limited({elements})); break;
    case Term::Kind::apply: all.push_back(applied(term, all)); break;
    }
  }
  return all;
}

} // namespace espalier::detail::ranks
