// The types of random programs, under the names that a printed program uses.
#pragma once

#include "random/grammar.hpp"

#include <espalier/espalier.hpp>

namespace es = espalier;

namespace random_programs {

struct Point {
  int x;
  std::int16_t y;
};
ESPALIER_STRUCT(Point, x, y);

using Bool = es::Exp<bool>;
using Int = es::Exp<int>;
using Pair = es::Exp<std::tuple<int, int>>;
using Dot = es::Exp<Point>;
using Vec = es::Vector<int>;
using Pairs = es::Vector<std::tuple<int, int>>;
using Dots = es::Vector<Point>;
using Mat = es::Matrix<int>;
using Box = es::Array<int, 3>;
using Rows = es::Vector<Vec>;
using Pages = es::Vector<Rows>;
using Tracks = es::Vector<Dots>;
using Counted = std::tuple<Vec, Int>;
using Twin = std::tuple<Vec, Vec>;
using Bundle = std::tuple<Rows, Vec>;

/// An associative operator.
using Operator = std::function<Int(const Int&, const Int&)>;
/// An operator that is commutative too.
struct Commuting : Operator {
  using Operator::Operator;
};

template <class T> inline constexpr Type type_of = T::is_no_type_of_the_grammar;
template <> inline constexpr Type type_of<Bool>{"Bool", 0};
template <> inline constexpr Type type_of<Int>{"Int", 0};
template <> inline constexpr Type type_of<Pair>{"Pair", 0};
template <> inline constexpr Type type_of<Dot>{"Dot", 0};
template <> inline constexpr Type type_of<Vec>{"Vec", 1};
template <> inline constexpr Type type_of<Pairs>{"Pairs", 1};
template <> inline constexpr Type type_of<Dots>{"Dots", 1};
template <> inline constexpr Type type_of<Mat>{"Mat", 2};
template <> inline constexpr Type type_of<Box>{"Box", 3};
template <> inline constexpr Type type_of<Rows>{"Rows", 2};
template <> inline constexpr Type type_of<Pages>{"Pages", 3};
template <> inline constexpr Type type_of<Tracks>{"Tracks", 2};
template <> inline constexpr Type type_of<Counted>{"Counted", 1};
template <> inline constexpr Type type_of<Twin>{"Twin", 1};
template <> inline constexpr Type type_of<Bundle>{"Bundle", 2};
template <> inline constexpr Type type_of<Operator>{"Operator", 0};
template <> inline constexpr Type type_of<Commuting>{"Commuting", 0};

/// Calls `visit(std::type_identity<T>(), weight)` for each type that a program may give.
template <class F> void for_each_result_type(const F& visit) {
  visit(std::type_identity<Int>(), 2);
  visit(std::type_identity<Dot>(), 1);
  visit(std::type_identity<Vec>(), 12);
  visit(std::type_identity<Pairs>(), 1);
  visit(std::type_identity<Dots>(), 1);
  visit(std::type_identity<Mat>(), 7);
  visit(std::type_identity<Box>(), 2);
  visit(std::type_identity<Rows>(), 9);
  visit(std::type_identity<Pages>(), 3);
  visit(std::type_identity<Tracks>(), 1);
  visit(std::type_identity<Counted>(), 1);
  visit(std::type_identity<Twin>(), 2);
  visit(std::type_identity<Bundle>(), 2);
}

} // namespace random_programs
