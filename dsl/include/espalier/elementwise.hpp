// Operations that apply a function to each element.
#pragma once

#include <espalier/detail/builtin.hpp>
#include <espalier/make.hpp>

namespace espalier {
namespace detail {

template <class A>
concept AnyArray = is_array<A>;

/// Raises `ShapeError` if ranks that are known only at run time differ.
template <class... A> int shared_rank(Site site, const A&... arrays) {
  require_one_rank<A...>();
  const int ranks[] = {arrays.rank()...};
  for (const int rank : ranks) graph::require_rank(rank, ranks[0], site);
  return ranks[0];
}

template <class F, class... A> auto zip_with(Site site, F& function, const A&... arrays) {
  if constexpr ((is_array<A> && ...)) {
    const auto body = [&](const Fields& elements) {
      if constexpr (Located<F> && std::is_invocable_v<F&, const handle_in_t<A>&...>) {
        const auto located = [&](const auto&... each) { return function(each..., site.location); };
        return erase(call_on<handle_in_t<A>...>(located, elements));
      } else {
        return erase(call_on<handle_in_t<A>...>(function, elements));
      }
    };
    return typed<stacked_t<result_t<F, handle_in_t<A>...>, common_rank<A...>()>>(
        graph::zip_with((fields_of(arrays) + ...), shared_rank(site, arrays...), body, site));
  } else {
    static_assert(
        never<F>,
        "espalier: the arrays come first and the function last; plain data needs es::use(data) or es::borrow(data)");
  }
}

inline constexpr auto make_tuple = [](const auto&... members) {
  return std::tuple<std::decay_t<decltype(members)>...>{members...};
};

} // namespace detail

template <class A, class F> auto map(const A& a, F function, detail::Location at = detail::Location::current()) {
  return detail::zip_with({"map", at}, function, a);
}

/// As `map`, with one index per axis before the element.
template <class T, int R, class F>
auto imap(const Array<T, R>& a, F function, detail::Location at = detail::Location::current()) {
  const auto call = [&](const detail::Fields& fields) {
    return detail::call_at<R, detail::handle_t<T>>(function, fields, static_cast<std::size_t>(a.rank()));
  };
  const auto body = [&](const detail::Fields& fields) { return detail::erase(call(fields)); };
  return detail::typed<detail::stacked_t<decltype(call({})), R>>(
      detail::derived::imap(detail::fields_of(a), body, {"imap", at}));
}

// There is one overload for each number of arrays, because a parameter pack cannot be followed by the caller's
// location.
template <class A, class F> auto zip_with(const A& a, F function, detail::Location at = detail::Location::current()) {
  return detail::zip_with({"zip_with", at}, function, a);
}
template <class A, class B, class F>
auto zip_with(const A& a, const B& b, F function, detail::Location at = detail::Location::current()) {
  return detail::zip_with({"zip_with", at}, function, a, b);
}
template <class A, class B, class C, class F>
auto zip_with(const A& a, const B& b, const C& c, F function, detail::Location at = detail::Location::current()) {
  return detail::zip_with({"zip_with", at}, function, a, b, c);
}
template <class A, class B, class C, class D, class F>
auto zip_with(const A& a, const B& b, const C& c, const D& d, F function,
              detail::Location at = detail::Location::current()) {
  return detail::zip_with({"zip_with", at}, function, a, b, c, d);
}
template <class A, class B, class C, class D, class E, class F>
auto zip_with(const A& a, const B& b, const C& c, const D& d, const E& e, F function,
              detail::Location at = detail::Location::current()) {
  return detail::zip_with({"zip_with", at}, function, a, b, c, d, e);
}
template <class A, class B, class C, class D, class E, class G, class F>
auto zip_with(const A& a, const B& b, const C& c, const D& d, const E& e, const G& g, F function,
              detail::Location at = detail::Location::current()) {
  return detail::zip_with({"zip_with", at}, function, a, b, c, d, e, g);
}
template <class A, class B, class C, class D, class E, class G, class H, class F>
auto zip_with(const A& a, const B& b, const C& c, const D& d, const E& e, const G& g, const H& h, F function,
              detail::Location at = detail::Location::current()) {
  return detail::zip_with({"zip_with", at}, function, a, b, c, d, e, g, h);
}
template <class A, class B, class C, class D, class E, class G, class H, class J, class F>
auto zip_with(const A& a, const B& b, const C& c, const D& d, const E& e, const G& g, const H& h, const J& j,
              F function, detail::Location at = detail::Location::current()) {
  return detail::zip_with({"zip_with", at}, function, a, b, c, d, e, g, h, j);
}

/// The array of tuples. It moves no data.
template <detail::AnyArray A, detail::AnyArray B>
auto zip(const A& a, const B& b, detail::Location at = detail::Location::current()) {
  return detail::zip_with({"zip", at}, detail::make_tuple, a, b);
}
template <detail::AnyArray A, detail::AnyArray B, detail::AnyArray C>
auto zip(const A& a, const B& b, const C& c, detail::Location at = detail::Location::current()) {
  return detail::zip_with({"zip", at}, detail::make_tuple, a, b, c);
}
template <detail::AnyArray... A>
  requires(sizeof...(A) > 3)
auto zip(const A&... arrays) {
  return detail::zip_with({"zip", {}}, detail::make_tuple, arrays...);
}

/// A `std::tuple` with one array per member.
template <class... T, int R> std::tuple<Array<T, R>...> unzip(const Array<std::tuple<T...>, R>& a) {
  return detail::typed<std::tuple<Array<T, R>...>>(detail::fields_of(a));
}

template <detail::Struct T, int R> auto unzip(const Array<T, R>& a) {
  return unzip(detail::typed<Array<detail::as_tuple_t<T>, R>>(detail::fields_of(a)));
}

} // namespace espalier
