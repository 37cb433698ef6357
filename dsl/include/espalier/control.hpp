// Conditions, loops and checks, on scalars, arrays and `std::tuple`s of both.
#pragma once

#include <espalier/detail/builtin.hpp>

namespace espalier {
namespace detail {

template <class C, class A, class B> auto cond(const C& condition, const A& if_true, const B& if_false, Site site) {
  if constexpr (is_tuple<A> && is_tuple<B>) {
    static_assert(std::tuple_size_v<A> == std::tuple_size_v<B>,
                  "espalier: these tuples have different numbers of members");
    return [&]<std::size_t... K>(std::index_sequence<K...>) {
      return std::make_tuple(cond(condition, std::get<K>(if_true), std::get<K>(if_false), site)...);
    }(std::make_index_sequence<std::tuple_size_v<A>>{});
  } else if constexpr (Bundle<A>) {
    static_assert(!is_array<C> && std::is_same_v<A, B>, "espalier: cond chooses between trees of one type by a scalar");
    return A::unbundled(cond(condition, if_true.bundled(), if_false.bundled(), site));
  } else if constexpr (is_array<element_t<A>>) {
    static_assert(
        !is_array<C> && are_alike<A, B>,
        "espalier: cond chooses between nested arrays of one type by a scalar; for each row, write es::zip_with");
    return A{Trusted{}, graph::cond(fields_of(condition)[0], fields_of(if_true), fields_of(if_false), site)};
  } else {
    if constexpr (!is_array<C>) require_one_rank<A, B>();
    using T = meet_t<A, B>;
    constexpr int rank = is_array<C> ? broadcast_rank<C, A, B>() : common_rank<A, B>();
    return shaped_t<T, rank>{Trusted{},
                             derived::choose(fields_of(condition)[0], erase_as<shaped_t<T, rank_of<A>>>(if_true),
                                             erase_as<shaped_t<T, rank_of<B>>>(if_false), site)};
  }
}

template <class State, class F> auto stepper(F& step) {
  return [&step](const Fields& state) { return erase_as<State>(call_on<State>(step, state)); };
}

template <class State> derived::Widths widths_of() {
  if constexpr (is_tuple<State>) {
    return []<class... X>(std::tuple<X...>*) {
      derived::Widths widths;
      for (const derived::Widths& more : {widths_of<X>()...}) widths.insert(widths.end(), more.begin(), more.end());
      return widths;
    }(static_cast<State*>(nullptr));
  } else if constexpr (Bundle<State>) {
    return widths_of<typename State::bundled_type>();
  } else {
    return {field_count<State>};
  }
}

template <class State> constexpr void require_typed_state() {
  static_assert(std::is_same_v<State, staged_t<State>>,
                "espalier: a scalar in a loop's first state needs its type; write es::Index{0} or es::Exp<float>(1)");
}

template <class X> Value erase_condition(const X& condition) {
  static_assert(!is_array<X>,
                "espalier: this condition must be one bool, not an array; write es::all(mask) or es::any(mask)");
  require_elements<Takes::boolean, element_t<X>>();
  return erase(condition)[0];
}

/// The text of a `check` or a `print`, with a `{}` for each detail. It remembers where it was written.
struct FormatString {
  template <class Text>
    requires std::is_convertible_v<const Text&, std::string_view>
  FormatString(const Text& format, Location at = Location::current()) : text(format), location(at) {}

  std::string_view text;
  Location location;
};

template <class X>
staged_t<X> print(const Value& condition, const X& value, std::optional<std::string_view> format, const Fields& details,
                  Site site) {
  static_assert(is_scalar<X>, "espalier: print shows scalars; write es::map(a, [](auto x) { return es::print(x); }), "
                              "or std::cout << es::run(a)");
  return typed<staged_t<X>>(graph::print(condition, erase(value), format, details, site));
}

template <class... Details> Fields erase_details(const Details&... details) {
  static_assert((is_scalar<Details> && ...), "espalier: the details of a message are scalars");
  return (Fields{} + ... + erase(details));
}

} // namespace detail

/// With a scalar `condition`, chooses one side, and the other side never fails. With an array, chooses element by
/// element.
template <class C, class A, class B>
auto cond(const C& condition, const A& if_true, const B& if_false, detail::Location at = detail::Location::current()) {
  detail::require_elements<detail::Takes::boolean, detail::element_t<C>>();
  return detail::cond(detail::staged_t<C>(condition), if_true, if_false, {"cond", at});
}

/// Applies `step` to the state `n` times.
template <class State, class F> auto iterate(const Extent& n, const State& state, F step) {
  detail::require_typed_state<State>();
  using Staged = detail::staged_t<State>;
  return detail::typed<Staged>(detail::derived::iterate(detail::count_of(n), detail::erase(state),
                                                        detail::widths_of<Staged>(), detail::stepper<Staged>(step),
                                                        {"iterate", detail::location_of(n)}));
}

/// Applies `step(state, k)` for each `k` from `begin` up to but not including `end`.
template <class State, class F> auto for_loop(const Extent& begin, const Extent& end, const State& state, F step) {
  detail::require_typed_state<State>();
  using Staged = detail::staged_t<State>;
  const auto next = [&](const detail::Fields& fields) {
    return detail::erase_as<Staged>(detail::call_on<Staged, Index>(step, fields));
  };
  return detail::typed<Staged>(detail::derived::for_loop(detail::count_of(begin), detail::count_of(end),
                                                         detail::erase(state), detail::widths_of<Staged>(), next,
                                                         {"for_loop", detail::location_of(begin)}));
}

/// Applies `step` to the state while `test` holds. `step` keeps element types and ranks; extents may change.
template <class State, class Test, class F>
auto while_loop(const State& state, Test test, F step, detail::Location at = detail::Location::current()) {
  detail::require_typed_state<State>();
  using Staged = detail::staged_t<State>;
  const auto holds = [&](const detail::Fields& fields) {
    return detail::Fields{detail::erase_condition(detail::call_on<Staged>(test, fields))};
  };
  return detail::typed<Staged>(detail::derived::while_loop(detail::erase(state), detail::widths_of<Staged>(), holds,
                                                           detail::stepper<Staged>(step), {"while_loop", at}));
}

/// Gives `value` where `condition` holds, and otherwise raises `CheckError`.
template <class C, class X, class... Details>
detail::staged_t<X> check(const C& condition, const X& value, const detail::FormatString& message,
                          const Details&... details) {
  return detail::typed<detail::staged_t<X>>(
      detail::graph::check(detail::erase_condition(condition), detail::erase(value), message.text,
                           detail::erase_details(details...), {"check", message.location}));
}

/// Gives `value`. Each time that `value` is computed and `condition` holds, it also writes a line to `std::cout`. The
/// message has a `{}` for each detail, and may have more for `value`.
template <class C, class X, class... Details>
detail::staged_t<X> print_if(const C& condition, const X& value, const detail::FormatString& message,
                             const Details&... details) {
  return detail::print(detail::erase_condition(condition), value, message.text, detail::erase_details(details...),
                       {"print", message.location});
}
template <class X, class... Details>
detail::staged_t<X> print(const X& value, const detail::FormatString& message, const Details&... details) {
  return espalier::print_if(true, value, message, details...);
}
/// Prints the caller's file and line, followed by the value.
template <class X> detail::staged_t<X> print(const X& value, detail::Location at = detail::Location::current()) {
  return detail::print(detail::erase_condition(true), value, std::nullopt, {}, {"print", at});
}

/// Stores `a` in memory, so that nothing is fused across it.
template <class X> detail::staged_t<X> materialize(const X& a, detail::Location at = detail::Location::current()) {
  return detail::typed<detail::staged_t<X>>(detail::graph::materialize(detail::erase(a), {"materialize", at}));
}

} // namespace espalier
