// Productions of conditions and loops on every type, and of partial operations behind the guards that the language
// honors: a scalar `cond`, a loop's test, and a map of no elements. A function gets the partial operation's value, so
// it may be used at any depth below its guard.
#include "random/rules/notation.hpp"

namespace random_programs {
namespace {

template <class T> void add_choice(Rules& rules, int weight) {
  rules.add<T, Bool, Side<T>, Side<T>>(weight, CODE(es::cond(a, b, c)));
}

template <class T> void add_loops(Rules& rules, int often) {
  rules.add<T, T, Int, Step<T(T)>>(3 * often, CODE(es::iterate(b & 3, a, c)));
  rules.add<T, T, Number<0, 3>, Step<T(T)>>(often, CODE(es::iterate(b, a, c)));
  rules.add<T, T, Step<Bool(T)>, Step<T(T, Int)>>(
      2 * often, CODE(std::get<0>(es::while_loop(
                     std::tuple{a, Int(0)}, [&](auto now) { return std::get<1>(now) < 3 && b(std::get<0>(now)); },
                     [&](auto now) { return std::tuple{std::apply(c, now), std::get<1>(now) + 1}; }))));
}

template <class T> void add_guards(Rules& rules, int often) {
  constexpr Traits instant{.is_instant = true};
  rules.add<T, Vec, Once<T(Int)>, Side<T>>(often, CODE(es::cond(a.size() > 0, b(es::head(a)), c)), instant);
  rules.add<T, Vec, Once<T(Int)>, Side<T>>(1, CODE(es::cond(a.size() == 0, c, b(es::minimum(a)))));
  rules.add<T, Int, Once<T(Int)>, Side<T>>(often, CODE(es::cond(a % 3 != 0, b(100 / (a % 3)), c)));
  rules.add<T, Int, Once<T(Int)>, Side<T>>(1, CODE(es::cond(a > 0, b(es::check(a > 0, a, "{}", a)), c)));
  rules.add<T, Vec, Int, Once<T(Int)>, Side<T>>(often, CODE(es::cond(b >= 0 && b < a.size(), c(a[b]), d)), instant);
  rules.add<T, Rows, Once<T(Vec)>, Side<T>>(often, CODE(es::cond(a.size() > 0, b(es::last(a)), c)), instant);
  rules.add<T, T, Vec, Step<T(T, Int)>>(
      often, CODE(es::iterate(es::min(b.size(), 2), a, [&](auto now) { return c(now, es::head(b)); })));
  rules.add<T, T, Int, Step<T(T, Int)>>(often,
                                        CODE(es::iterate(b & 3, a, [&](auto now) { return c(now, 100 / (b & 3)); })));
  rules.add<T, T, Vec, Step<T(T, Int)>>(
      often,
      CODE(std::get<0>(es::while_loop(
          std::tuple{a, Int(0)}, [&](auto now) { return std::get<1>(now) < es::min(b.size(), 3); },
          [&](auto now) { return std::tuple{c(std::get<0>(now), b[std::get<1>(now)]), std::get<1>(now) + 1}; }))));
}

/// `A` is the array of the results `E`.
template <class A, class E> void add_guarding_maps(Rules& rules) {
  rules.add<A, Vec, Each<E(Int, Int)>>(3, CODE(es::map(a, [&](auto x) { return b(x, es::head(a)); })));
  rules.add<A, Vec, Each<E(Int, Int)>>(2,
                                       CODE(es::map(a, [&](auto x) { return b(x, 100 / es::cast<int>(a.size())); })));
  rules.add<A, Vec, Each<E(Int, Int)>>(2, CODE(es::map(a, [&](auto x) { return b(x, es::maximum(a)); })));
  rules.add<A, Rows, Each<E(Vec, Vec)>>(2, CODE(es::map(a, [&](auto row) { return b(row, es::head(a)); })));
}

void add_loops_of_other_states(Rules& rules) {
  rules.add<Counted, Counted, Int, Step<Counted(Vec, Int)>>(
      12, CODE(es::iterate(b & 3, a, [&](auto now) { return std::apply(c, now); })));
  rules.add<Twin, Twin, Int, Step<Twin(Vec, Vec)>>(
      10, CODE(es::iterate(b & 3, a, [&](auto now) { return std::apply(c, now); })));
  rules.add<Pages, Pages, Int, Step<Pages(Pages)>>(2, CODE(es::iterate(b & 3, a, c)));
  // With a negative count, the loop would run for billions of steps.
  rules.add<Int, Int, Int, Step<Int(Int, Int)>>(
      4, CODE(es::cond(b % 4 < 0, a,
                       std::get<0>(es::while_loop(
                           std::tuple{a, b % 4}, [](auto now) { return std::get<1>(now) != 0; },
                           [&](auto now) { return std::tuple{std::apply(c, now), std::get<1>(now) - 1}; })))));
  rules.add<Int, Vec, Int, Each<Int(Int, Int)>>(
      4, CODE(std::get<0>(es::iterate(a.size(), std::tuple{b, Int(0)}, [&](auto now) {
        return std::tuple{c(std::get<0>(now), a[std::get<1>(now)]), std::get<1>(now) + 1};
      }))));
  // Loops that only read and update single elements become one kernel.
  rules.add<Vec, Vec, Each<Int(Int, Int)>>(
      3, CODE(std::get<0>(es::iterate(es::min(a.size(), 5), std::tuple{a, Int(0)}, [&](auto now) {
        const auto [table, k] = now;
        const auto at = es::mod(table[k], table.size());
        const Int x = b(table[at], a[k]);
        return std::tuple{es::cond(x % 3 != 0, es::update(table, at, x), table), k + 1};
      }))));
  rules.add<Vec, Vec, Each<Int(Int, Int)>>(
      2, CODE(std::get<0>(es::iterate(es::min(a.size(), 5), std::tuple{a, es::Index{0}}, [&](auto now) {
        const auto [table, k] = now;
        const auto at = es::mod(table[k], table.size());
        return std::tuple{
            es::scatter(table, es::vector_of(at, k), es::vector_of(b(table[at], a[k]), table[k]), std::plus{}), k + 1};
      }))));
  // A step that pushes or pops keeps the start of its vector in place, unless the new end reads the old vector.
  rules.add<Vec, Vec, Vec, Each<Int(Int, Int)>>(
      4,
      CODE(es::for_loop(0, es::min(b.size(), 4), a,
                        [&](auto stack, auto k) {
                          const Int x = c(es::gather_or(stack, stack.size() - 1, 1), b[k]);
                          return es::cond(x % 3 == 0, es::take(stack, stack.size() - 1),
                                          es::concat(stack, es::fill(x & 3, x)));
                        })),
      {.size = EXTENTS(a[0] + 12), .over = EXTENTS(4)});
  rules.add<Vec, Vec, Int, Step<Vec(Vec)>>(
      3, CODE(es::iterate(3, a, [&](auto now) { return es::concat(es::take(now, b & 7), es::take(c(now), 4)); })),
      {.over = EXTENTS(std::max(a[0], 11.0))});
  // Only some steps need the work on one side.
  rules.add<Vec, Vec, Int, Step<Vec(Vec)>>(
      3, CODE(es::for_loop(0, 3, a, [&](auto now, auto k) { return es::cond(k == (b & 3), c(now), now); })));
  // Chains of stencils, and loops over them, run in tiles.
  rules.add<Mat, Mat, Number<0, 2>, Number<1, 4>, Each<Int(Int, Int)>>(
      3,
      CODE(es::iterate(c, a,
                       [&](auto grid) {
                         const auto rule = static_cast<es::boundary::Rule>(b);
                         const auto across =
                             es::stencil(grid, rule, [&](auto at) { return d(at(0, -1), at(0, 1)) + at(0, 0); });
                         return es::stencil(across, rule, [](auto at) { return at(-1, 0) - 3 * at(1, 0); });
                       })),
      {.size = EXTENTS(a[0], a[1]), .over = EXTENTS(c[0], a[0], a[1])});
}

} // namespace

void add_control_rules(Rules& rules) {
  add_choice<Int>(rules, 20);
  add_choice<Pair>(rules, 4);
  add_choice<Dot>(rules, 4);
  add_choice<Vec>(rules, 28);
  add_choice<Pairs>(rules, 3);
  add_choice<Dots>(rules, 3);
  add_choice<Mat>(rules, 10);
  add_choice<Box>(rules, 3);
  add_choice<Rows>(rules, 14);
  add_choice<Pages>(rules, 4);
  add_choice<Tracks>(rules, 2);
  add_choice<Counted>(rules, 5);
  add_choice<Twin>(rules, 5);
  add_choice<Bundle>(rules, 3);
  add_loops<Int>(rules, 3);
  add_loops<Pair>(rules, 1);
  add_loops<Dot>(rules, 1);
  add_loops<Vec>(rules, 4);
  add_loops<Dots>(rules, 1);
  add_loops<Mat>(rules, 2);
  add_loops<Rows>(rules, 2);
  add_loops_of_other_states(rules);
  add_guards<Int>(rules, 2);
  add_guards<Vec>(rules, 2);
  add_guards<Mat>(rules, 1);
  add_guards<Rows>(rules, 1);
  add_guarding_maps<Vec, Int>(rules);
  add_guarding_maps<Rows, Vec>(rules);
}

} // namespace random_programs
