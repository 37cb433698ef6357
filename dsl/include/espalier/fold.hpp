// Folds. A fold over all elements gives a scalar, and a fold along an axis removes that axis.
#pragma once

#include <espalier/detail/builtin.hpp>

namespace espalier {

struct KeepAxis {};
/// After the axis of a fold, keeps that axis with the extent 1. It stretches to meet the other operands of an operator.
inline constexpr KeepAxis keep_axis{};

namespace detail {

template <class F> struct Commutative {
  F function;
  template <class A, class B> auto operator()(const A& a, const B& b) const { return detail::call(function, a, b); }
};

template <class F> inline constexpr bool is_commutative = false;
template <class F> inline constexpr bool is_commutative<Commutative<F>> = true;

template <class F>
concept NotAxis = !std::is_same_v<F, Axis>;

/// Adapts a user's operator on elements of the type `T` to the graph.
template <class T, class F> struct Combine {
  F& op;
  Site site;

  Fields operator()(const Fields& both) const {
    Fields result = erase_as<Exp<T>>(call_on<Exp<T>, Exp<T>>(op, both));
    derived::require_associative(both, result, domain_of<T>(), site);
    return result;
  }
  operator Combiner() const { return {.function = *this, .commutative = is_commutative<F>}; }
};

/// Stands for a missing initial value.
struct NoInit {};

/// Whether `Init` is a C++ integer with more bits than the integers or bools `T`.
template <class Init, class T>
concept WiderInteger = Integer<Init> && std::is_integral_v<T> && (sizeof(Init) > sizeof(T) || std::is_same_v<T, bool>);

/// The type of a total of elements `T` that starts from `Init`. If `Init` is a wider C++ integer, the total has its
/// width. Otherwise the total has the common type of the two.
template <class T, class Init> struct Accumulator {
  using type = meet_t<Exp<T>, Init>;
};
template <class T, class Init> using total_t = typename Accumulator<T, std::decay_t<Init>>::type;
template <class T> struct Accumulator<T, NoInit> {
  using type = T;
};
// Signed elements give a signed total, even from an unsigned start such as `std::size_t{0}`.
template <class T, WiderInteger<T> Init> struct Accumulator<T, Init> {
  using type = element_t<std::conditional_t<std::is_signed_v<T>, std::make_signed_t<Init>, Init>>;
};
template <class... T, class... Init>
  requires(sizeof...(T) == sizeof...(Init))
struct Accumulator<std::tuple<T...>, std::tuple<Init...>> {
  using type = std::tuple<total_t<T, Init>...>;
};

/// Converts the elements of `a` to the total's type, `U`.
template <class U, class T, int R> Fields erase_elements(const Array<T, R>& a, Site site) {
  if constexpr (is_tuple<T> && !std::is_same_v<T, U>) {
    const auto widen = [](const Fields& element) { return erase_as<Exp<U>>(typed<Exp<T>>(element)); };
    return graph::zip_with(fields_of(a), a.rank(), widen, site);
  } else {
    return erase_as<Array<U, R>>(a);
  }
}

template <class T, class Init> Fields erase_init(const Init& init) {
  if constexpr (std::is_same_v<Init, NoInit>) {
    return {};
  } else {
    return erase_as<Exp<T>>(init);
  }
}

template <class T, int R> using folded_t = std::conditional_t<R == 1, Exp<T>, Array<T, without_axis(R)>>;

template <class T, int R> folded_t<T, R> folded(Fields fields) { return {Trusted{}, std::move(fields)}; }

template <int Along, class T, int R, class Init, class F>
auto fold(const Array<T, R>& a, const Init& init, F& op, int axis, Site site) {
  require_flat<T>();
  using U = total_t<T, Init>;
  return folded<U, Along>(
      graph::fold(erase_elements<U>(a, site), erase_init<U>(init), Combine<U, F>{op, site}, axis, site));
}

/// The result of a fold of an array of rank `R` along `axis`, with that axis put back.
template <int R, class X> Array<element_t<X>, R> with_axis(const X& folded, int axis, Site site) {
  return {Trusted{}, derived::with_axis(fields_of(folded), axis, site)};
}

template <class T>
using widened_t =
    std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4,
                       std::conditional_t<Integer<T> && std::is_unsigned_v<T>, std::uint64_t, std::int64_t>, T>;

enum class Summary : std::uint8_t { total, extreme, position, mean, variance, logical, count };

/// A named fold. It is an object, so that it can be passed to `map`.
template <Summary Kind> struct NamedFold {
  using takes_location = void;
  Op op;
  const char* name;

  template <class A> auto operator()(const A& a, Location at = Location::current()) const {
    static_assert(is_array<A>, "espalier: a fold takes an Array; plain data needs es::use(data) or es::borrow(data), "
                               "and the lesser of two scalars is es::min(a, b)");
    return apply<1>(a, every_axis, {name, at});
  }
  template <class T, int R> auto operator()(const Array<T, R>& a, Axis axis, Location at = Location::current()) const {
    return apply<R>(a, axis_in(a, axis, {name, at}), {name, at});
  }
  template <class T, int R>
  auto operator()(const Array<T, R>& a, Axis axis, KeepAxis /*tag*/, Location at = Location::current()) const {
    return with_axis<R>((*this)(a, axis, at), axis_in(a, axis, {name, at}), {name, at});
  }

private:
  template <int Along, class T, int R> [[nodiscard]] auto apply(const Array<T, R>& a, int axis, Site site) const {
    require_flat<T>();
    if constexpr (Kind == Summary::position) {
      require_elements<Takes::real, std::conditional_t<std::is_same_v<T, bool>, int, T>>();
      return folded<std::int64_t, Along>(derived::position_of_extreme(fields_of(a)[0], op, axis, site));
    } else if constexpr (Kind == Summary::mean) {
      using U = std::conditional_t<std::is_integral_v<T>, double, T>;
      require_elements<Takes::number, U>();
      return folded<U, Along>(derived::mean(fields_of(a), domain_of<U>(), axis, site));
    } else if constexpr (Kind == Summary::variance) {
      using U = std::conditional_t<std::is_integral_v<T>, double, real_t<T>>;
      require_elements<Takes::number, U>();
      return folded<U, Along>(derived::variance(fields_of(a), domain_of<U>().type, axis, site));
    } else {
      using U = std::conditional_t<Kind == Summary::total || Kind == Summary::count, widened_t<T>, T>;
      if constexpr (Kind == Summary::total) require_elements<Takes::number, U>();
      if constexpr (Kind == Summary::extreme) require_elements<Takes::ordered, T>();
      if constexpr (Kind == Summary::logical || Kind == Summary::count) require_elements<Takes::boolean, T>();
      return folded<U, Along>(derived::reduce(fields_of(a), op, domain_of<U>(), axis, site));
    }
  }
};

} // namespace detail

/// Promises that an operator is commutative, so that its operands may arrive in any order.
template <class F> constexpr detail::Commutative<F> commutative(F function) { return {std::move(function)}; }

/// Combines the elements in order with `op`, which must be associative. `init` is applied once, on the left. If it is a
/// C++ integer that is wider than the elements, the total has its type.
template <class T, int R, class Init, detail::NotAxis F>
auto fold(const Array<T, R>& a, const Init& init, F op, detail::Location at = detail::Location::current()) {
  return detail::fold<1>(a, init, op, detail::every_axis, {"fold", at});
}
template <class T, int R, class Init, class F>
auto fold(const Array<T, R>& a, const Init& init, F op, Axis axis, detail::Location at = detail::Location::current()) {
  return detail::fold<R>(a, init, op, detail::axis_in(a, axis, {"fold", at}), {"fold", at});
}
template <class T, int R, class Init, class F>
auto fold(const Array<T, R>& a, const Init& init, F op, Axis axis, KeepAxis /*tag*/,
          detail::Location at = detail::Location::current()) {
  return detail::with_axis<R>(fold(a, init, op, axis, at), detail::axis_in(a, axis, {"fold", at}), {"fold", at});
}

/// Without an initial value, an empty array raises `ShapeError`.
template <class T, int R, class F>
auto fold(const Array<T, R>& a, F op, detail::Location at = detail::Location::current()) {
  return fold(a, detail::NoInit{}, op, at);
}
template <class T, int R, class F>
auto fold(const Array<T, R>& a, F op, Axis axis, detail::Location at = detail::Location::current()) {
  return fold(a, detail::NoInit{}, op, axis, at);
}
template <class T, int R, class F>
auto fold(const Array<T, R>& a, F op, Axis axis, KeepAxis keep, detail::Location at = detail::Location::current()) {
  return fold(a, detail::NoInit{}, op, axis, keep, at);
}

// Integers narrower than 32 bits are added and multiplied in 64 bits. A sum of 32-bit integers is exact, or raises
// `ArithmeticError`.
inline constexpr detail::NamedFold<detail::Summary::total> sum{detail::Op::add, "sum"};
inline constexpr detail::NamedFold<detail::Summary::total> product{detail::Op::multiply, "product"};
inline constexpr detail::NamedFold<detail::Summary::extreme> minimum{detail::Op::min, "minimum"};
inline constexpr detail::NamedFold<detail::Summary::extreme> maximum{detail::Op::max, "maximum"};
// These give the position of the first extreme or NaN. Over a whole matrix, the position is row-major.
inline constexpr detail::NamedFold<detail::Summary::position> argmin{detail::Op::min, "argmin"};
inline constexpr detail::NamedFold<detail::Summary::position> argmax{detail::Op::max, "argmax"};
/// The mean of integers is a `double`.
inline constexpr detail::NamedFold<detail::Summary::mean> mean{detail::Op::add, "mean"};
/// The variance of the population. That of integers is a `double`, and that of complex numbers is real.
inline constexpr detail::NamedFold<detail::Summary::variance> variance{detail::Op::add, "variance"};
inline constexpr detail::NamedFold<detail::Summary::logical> all{detail::Op::bit_and, "all"};
inline constexpr detail::NamedFold<detail::Summary::logical> any{detail::Op::bit_or, "any"};
inline constexpr detail::NamedFold<detail::Summary::count> count{detail::Op::add, "count"};

} // namespace espalier
