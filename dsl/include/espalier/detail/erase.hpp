// Moves values between their C++ types and the graph's fields.
#pragma once

#include <espalier/detail/traits.hpp>

#include <functional>

namespace espalier::detail {

/// Marks the constructors that trust their fields to have the right types.
struct Trusted {};

/// The fields of an `Exp` or an `Array`. This is a free function, because a member would be public or could hide a
/// member of a user's struct.
template <class X> const Fields& fields_of(const X& x) { return x.fields_; }
template <Struct T> Fields fields_of(const Exp<T>& whole);

/// Whether `F` is one of our function objects, which take a source location. `map` passes such an object its own
/// caller's location.
template <class F>
concept Located = requires { typename F::takes_location; };

template <class X> struct Rebuild {
  static X from(const Fields& fields, std::size_t first) { return {Trusted{}, fields.slice(first, field_count<X>)}; }
};

template <class... X> struct Rebuild<std::tuple<X...>> {
  static std::tuple<X...> from(const Fields& fields, std::size_t first) {
    return [&]<std::size_t... K>(std::index_sequence<K...>) {
      return std::tuple<X...>{Rebuild<X>::from(fields, first + field_offset<K, std::tuple<X...>>)...};
    }(std::index_sequence_for<X...>{});
  }
};

template <class X, std::size_t N> struct Rebuild<std::array<X, N>> {
  static std::array<X, N> from(const Fields& fields, std::size_t first) {
    return [&]<std::size_t... K>(std::index_sequence<K...>) {
      return std::array<X, N>{Rebuild<X>::from(fields, first + (K * field_count<X>))...};
    }(std::make_index_sequence<N>{});
  }
};

template <Bundle X> struct Rebuild<X> {
  static X from(const Fields& fields, std::size_t first) {
    return X::unbundled(Rebuild<typename X::bundled_type>::from(fields, first));
  }
};

/// Rebuilds the `Exp`, `Array` or tuple of them whose fields start at `first`.
template <class X> X typed(const Fields& fields, std::size_t first = 0) { return Rebuild<X>::from(fields, first); }

/// The type `X`, with each C++ number in it replaced by an `Exp`.
template <class X> struct Staged {
  using type = std::conditional_t<Expression<X> || Bundle<X>, X, Exp<element_t<X>>>;
};
template <class X> using staged_t = typename Staged<std::decay_t<X>>::type;
template <class... X> struct Staged<std::tuple<X...>> {
  using type = std::tuple<staged_t<X>...>;
};

template <class X> inline constexpr bool is_stageable = Number<X> || Struct<X> || Expression<X> || Bundle<X>;
template <class... X> inline constexpr bool is_stageable<std::tuple<X...>> = (is_stageable<std::decay_t<X>> && ...);

/// Makes a literal of the element type `T` from a C++ number.
template <class T, class X> Fields literal_as(const X& x) {
  if constexpr (is_complex<T>) {
    return literal_as<real_t<T>>(std::real(x)) + literal_as<real_t<T>>(std::imag(x));
  } else {
    return {graph::literal(type_of<T>(), type_of<X>(), to_bits(x))};
  }
}

template <class Target, class X> Fields erase_as(const X& x);

template <class Target, class X, std::size_t... K>
Fields erase_members(const X& x, std::index_sequence<K...> /*members*/) {
  Fields fields;
  using std::get;
  (fields.append(erase_as<member_t<K, Target>>(get<K>(x))), ...);
  return fields;
}

/// The fields of `x` as a `Target`: an `Exp`, an `Array` or a tuple of them. It converts only where nothing is lost.
template <class Target, class X> Fields erase_as(const X& x) {
  using T = element_t<Target>;
  using U = element_t<X>;
  if constexpr (std::is_same_v<Target, X> && Expression<X>) {
    return fields_of(x);
  } else if constexpr (Bundle<Target> || Bundle<X>) {
    static_assert(std::is_same_v<Target, X>, "espalier: a step must give a tree with the columns of its state");
    return erase_as<typename X::bundled_type>(x.bundled());
  } else if constexpr (!is_stageable<X>) {
    static_assert(never<X>, "espalier: this is not a number, an expression or a std::tuple of them; a function must "
                            "return its value, and plain data needs es::use(data) or es::borrow(data)");
    return {};
  } else if constexpr (is_array<Target> != is_array<X> || !ranks_agree(rank_of<Target>, rank_of<X>)) {
    static_assert(never<X>, "espalier: this value has the wrong rank; a step must keep the ranks of its state, and an "
                            "operator takes and gives scalars");
    return {};
  } else if constexpr (is_array<X> && are_alike<T, U>) {
    return fields_of(x);
  } else if constexpr (Struct<T> || Struct<U>) {
    static_assert(
        std::is_same_v<T, U>,
        "espalier: a struct does not convert; write es::Exp<Particle>{x, y} to make one, and p.x for its member");
    return fields_of(staged_t<X>(x));
  } else if constexpr (is_tuple<T> && is_tuple<U> && !is_array<X>) {
    static_assert(std::tuple_size_v<T> == std::tuple_size_v<U>,
                  "espalier: these tuples have different numbers of members");
    return erase_members<Target>(x, std::make_index_sequence<std::tuple_size_v<T>>{});
  } else if constexpr (Number<X> && Number<T>) {
    static_assert(std::is_same_v<meet_t<Exp<T>, X>, T>, "espalier: a complex number does not fit a real expression");
    return literal_as<T>(x);
  } else {
    static_assert(holds<T, U>(),
                  "espalier: this value's element type does not fit the one that is needed here; write es::cast<T>(x)");
    // NOLINTNEXTLINE(performance-*): a second handle keeps the caller's expression from being merged into the cast.
    const Fields shared = fields_of(x);
    return derived::apply(Composite::identity, domain_of<T>(), {&shared}, {.operation = "cast", .location = {}});
  }
}

template <class X> Fields erase(const X& x) { return erase_as<staged_t<X>>(x); }

/// Function objects such as `std::plus<int>` take only C++ numbers, so they are replaced by their transparent forms,
/// such as `std::plus<>`.
template <class F> struct Transparent {
  using type = F;
};
template <template <class> class F, class T>
  requires(std::is_arithmetic_v<T> && std::is_empty_v<F<T>> && requires { typename F<void>::is_transparent; })
struct Transparent<F<T>> {
  using type = F<void>;
};

template <class F, class... X> auto call(F& function, const X&... arguments) {
  using Standard = typename Transparent<std::remove_const_t<F>>::type;
  if constexpr (!std::is_same_v<Standard, std::remove_const_t<F>>) {
    return Standard{}(arguments...);
  } else if constexpr (std::is_invocable_v<F&, const X&...>) {
    return function(arguments...);
  } else {
    static_assert(never<F>,
                  "espalier: this function cannot take these arguments; give it one parameter per array or "
                  "axis, each written as auto, es::Exp<T> or for an index es::Index, not as a plain number or struct; "
                  "an operator is std::plus{} or es::max, not es::sum or es::maximum");
    return 0;
  }
}

template <class F, class... X> using result_t = decltype(call(std::declval<F&>(), std::declval<const X&>()...));

/// Calls `function` with one argument of each type `X`, made of `fields`.
template <class... X, class F> auto call_on(F& function, const Fields& fields) {
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    return call(function, typed<X>(fields, field_offset<K, std::tuple<X...>>)...);
  }(std::index_sequence_for<X...>{});
}

/// The array of rank `R` whose elements are an element function's results.
template <class X, int R, bool = is_scalar<X>> struct Stacked {
  using type = Array<element_t<X>, R>;
};
template <class X, int R> using stacked_t = typename Stacked<std::decay_t<X>, R>::type;
template <class T, int Q, int R> struct Stacked<Array<T, Q>, R, false> {
  using type = Array<Array<T, Q>, R>;
};
template <class... X, int R> struct Stacked<std::tuple<X...>, R, false> {
  using type = std::tuple<stacked_t<X, R>...>;
};

} // namespace espalier::detail
