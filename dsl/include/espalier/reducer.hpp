// Reductions as values, and loops that run until one of them says stop.
#pragma once

#include <espalier/control.hpp>
#include <espalier/elementwise.hpp>
#include <espalier/fold.hpp>
#include <espalier/functions.hpp>
#include <espalier/operators.hpp>
#include <espalier/rearrange.hpp>

#include <optional>

namespace espalier {
namespace detail {

/// A reducer that stops `by_limit` depends only on the number of steps, and always has a `limit`.
enum class Stopping : bool { by_measure, by_limit };

/// The type of the total that a reducer's step receives, for elements of the type `T`. If a C++ number is left as it is
/// here, it later takes the type of the expression that it is combined with.
template <class Start, class T> struct FirstTotal {
  using type = std::conditional_t<Number<Start> && holds<element_t<Start>, T>(), staged_t<Start>, Start>;
};
template <class Start, class T>
  requires WiderInteger<Start, T>
struct FirstTotal<Start, T> {
  using type = Exp<total_t<T, Start>>;
};

} // namespace detail

/// Reduces one step of a loop to a scalar. `measure` takes the grid before the step, the grid after it, and the number
/// of steps so far.
template <class Measure, detail::Stopping Stops = detail::Stopping::by_measure> struct Reducer {
  Measure measure;
  std::optional<Index> limit = std::nullopt; ///< If set, the result is certain to be true from this many steps on.

  template <class A> auto operator()(const A& before, const A& after) const { return measure(before, after, Index()); }
  template <class A> auto operator()(const A& grid) const { return (*this)(grid, grid); }

  /// Returns a reducer that applies `function` to this one's result.
  template <class F> auto then(F function) const {
    const auto finished = [first = measure, function](const auto& before, const auto& after, const Index& steps) {
      return detail::call(function, first(before, after, steps));
    };
    return Reducer<decltype(finished)>{finished};
  }
};

/// Makes a reducer. `step(total, x)`, or `step(total, before, after)`, adds one point to a total. `combine` joins two
/// totals; it must be associative, and `start` must be neutral for it. If `start` is a C++ number whose type can
/// represent every element, the total has that type.
template <class Start, class Step, class Combine>
auto reducer(Start start, Step step, Combine combine, detail::Location at = detail::Location::current()) {
  const auto measure = [=](const auto& before, const auto& after, const Index&) {
    const auto point = [&]<class X>(const X& old, const X& x) {
      using Total = typename detail::FirstTotal<Start, detail::element_t<X>>::type;
      if constexpr (std::is_invocable_v<const Step&, const Total&, const X&, const X&>) {
        return step(Total(start), old, x);
      } else {
        return detail::call(step, Total(start), x);
      }
    };
    return fold(zip_with(before, after, point, at), start, combine, at);
  };
  return Reducer<decltype(measure)>{measure};
}
template <class Start, class Step, class Combine, class Finish>
auto reducer(Start start, Step step, Combine combine, Finish finish,
             detail::Location at = detail::Location::current()) {
  return reducer(start, step, combine, at).then(finish);
}

/// True once there have been `n` steps.
inline auto n_times(const Extent& n) {
  const auto limit = detail::typed<Index>({detail::count_of(n)});
  const auto measure = [limit](const auto&, const auto&, const Index& steps) { return steps >= limit; };
  return Reducer<decltype(measure), detail::Stopping::by_limit>{measure, limit};
}

namespace detail {

/// The absolute difference. For integers it is unsigned, and so cannot overflow.
inline constexpr auto distance = []<class T>(const Exp<T>& a, const Exp<T>& b) {
  if constexpr (is_tuple<T> || Struct<T>) {
    static_assert(never<T>,
                  "espalier: structs and tuples have no distance; write an es::reducer whose step takes them apart");
    return Exp<int>();
  } else if constexpr (std::is_same_v<T, bool>) {
    return espalier::cast<int>(a != b);
  } else if constexpr (std::is_integral_v<T>) {
    return espalier::cast<std::make_unsigned_t<T>>(espalier::max(a, b) - espalier::min(a, b));
  } else {
    return espalier::cond(a == b, 0, espalier::abs(a - b)); // An infinity that stays has not changed.
  }
};

template <bool Both, class A, auto X, class B, auto Y> auto joined(const Reducer<A, X>& a, const Reducer<B, Y>& b) {
  // Both sides are always computed, so that they share one pass over the grid.
  const auto measure = [first = a.measure, second = b.measure](const auto& before, const auto& after,
                                                               const Index& steps) {
    const Exp<bool> one = typed<Exp<bool>>({erase_condition(first(before, after, steps))});
    const Exp<bool> other = typed<Exp<bool>>({erase_condition(second(before, after, steps))});
    return Both ? one & other : one | other;
  };
  Reducer<decltype(measure), X == Y ? X : Stopping::by_measure> result{measure};
  if (a.limit && b.limit) {
    result.limit = Both ? espalier::max(*a.limit, *b.limit) : espalier::min(*a.limit, *b.limit);
  } else if (!Both) {
    result.limit = a.limit ? a.limit : b.limit;
  }
  return result;
}

/// The part of a loop's state that reducers see: the whole state, or the first member of a tuple.
template <class State> const auto& watched(const State& state) {
  if constexpr (is_tuple<State>) {
    return std::get<0>(state);
  } else {
    return state;
  }
}

/// Returns the number of steps and the last state. `step` takes the number of earlier steps and the state, and returns
/// whether to stop and the next state.
template <class State, class F>
std::tuple<Index, State> count_steps(const std::optional<Index>& limit, const State& state, F step, Location at) {
  const auto erased = [&](const Fields& fields) {
    const auto both = call_on<Index, State>(step, fields);
    return Fields{erase_condition(std::get<0>(both))} + erase(std::get<1>(both));
  };
  return typed<std::tuple<Index, State>>(derived::iterate_until(limit ? fields_of(*limit) : Fields{}, erase(state),
                                                                widths_of<State>(), erased, {"iterate_until", at}));
}

} // namespace detail

/// The largest distance between a point's values before and after a step.
inline auto largest_change(detail::Location at = detail::Location::current()) {
  const auto measure = [at](const auto& before, const auto& after, const Index&) {
    const auto distances = zip_with(before, after, detail::distance, at);
    return fold(distances, detail::handle_in_t<decltype(distances)>(), max, at);
  };
  return Reducer<decltype(measure)>{measure};
}

/// True when no point has changed by more than `tolerance`. A NaN never settles.
template <class X> auto converged(X tolerance, detail::Location at = detail::Location::current()) {
  const auto measure = [tolerance, at](const auto& before, const auto& after, const Index&) {
    return all(zip_with(before, after, detail::distance, at) <= tolerance, at);
  };
  return Reducer<decltype(measure)>{measure};
}

template <class A, auto X, class B, auto Y> auto operator&&(const Reducer<A, X>& a, const Reducer<B, Y>& b) {
  return detail::joined<true>(a, b);
}
template <class A, auto X, class B, auto Y> auto operator||(const Reducer<A, X>& a, const Reducer<B, Y>& b) {
  return detail::joined<false>(a, b);
}

/// Applies `step` repeatedly, and tests `stop` after each step. Gives the last state and the number of steps. If the
/// state is a `std::tuple`, reducers see its first member.
template <class State, class Stop, auto Stops, class F>
auto iterate_until(const State& state, const Reducer<Stop, Stops>& stop, F step,
                   detail::Location at = detail::Location::current()) {
  detail::require_typed_state<State>();
  if constexpr (Stops == detail::Stopping::by_measure) {
    const auto next = [&](const Index& steps, const State& before) {
      const auto after = detail::typed<State>(detail::erase_as<State>(detail::call(step, before)));
      return std::tuple{stop.measure(detail::watched(before), detail::watched(after), steps + 1), after};
    };
    const auto [steps, ended] = detail::count_steps(stop.limit, state, next, at);
    return std::tuple<State, Index>{ended, steps};
  } else {
    return std::tuple<State, Index>{iterate(Extent(*stop.limit, at), state, step), max(*stop.limit, 0)};
  }
}

template <class State, class Stop, class F>
void iterate_until(const State& /*state*/, const Stop& /*stop*/, F /*step*/) {
  static_assert(detail::never<Stop>,
                "espalier: iterate_until stops by a reducer, such as es::converged(tolerance); for "
                "a function of the state, write es::while_loop");
}

/// Gives the last state, and a vector with the result of `record` for each step.
template <class State, class Stop, auto X, class Record, auto Y, class F>
auto iterate_until(const State& state, const Reducer<Stop, X>& stop, const Reducer<Record, Y>& record, F step,
                   detail::Location at = detail::Location::current()) {
  detail::require_typed_state<State>();
  using Log = Vector<detail::element_t<decltype(record(detail::watched(state)))>>;
  const auto next = [&](const Index& steps, const std::tuple<State, Log>& both) {
    const auto& [before, entries] = both;
    const auto after = detail::typed<State>(detail::erase_as<State>(detail::call(step, before)));
    const auto measured = [&, &old = before](const auto& which) {
      return which.measure(detail::watched(old), detail::watched(after), steps + 1);
    };
    const auto longer =
        detail::typed<Log>(detail::derived::logged(detail::fields_of(entries), detail::fields_of(steps)[0],
                                                   detail::erase(measured(record)), {"iterate_until", at}));
    return std::tuple{measured(stop), std::tuple<State, Log>{after, longer}};
  };
  const auto [steps, ended] = detail::count_steps(stop.limit, std::tuple<State, Log>{state, Log()}, next, at);
  const auto& entries = std::get<1>(ended);
  return std::tuple<State, Log>{std::get<0>(ended), take(entries, Extent(steps, at))};
}

/// Adapts `step(now, before, ...)`, which gives the next grid, to a loop whose state is the `std::tuple` of those
/// grids, newest first.
template <class F> auto with_history(F step) {
  return [step]<class... A>(const std::tuple<A...>& grids) {
    const auto newest = std::apply([&](const auto&... each) { return detail::call(step, each...); }, grids);
    return [&]<std::size_t... K>(std::index_sequence<K...>) {
      return std::make_tuple(newest, std::get<K>(grids)...);
    }(std::make_index_sequence<sizeof...(A) - 1>{});
  };
}

} // namespace espalier
