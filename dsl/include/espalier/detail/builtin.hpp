// The typing rules of operators and scalar functions, which apply to scalars and whole arrays alike.
#pragma once

#include <espalier/array.hpp>

namespace espalier::detail {

/// The element types that a function is defined on.
enum class Takes : std::uint8_t {
  anything,
  ordered,
  number,
  real,
  integer,
  bits,
  boolean,
  floating,
  floating_or_complex,
  complex
};
/// The result type of a function, in terms of the common type `T` of its operands.
enum class Gives : std::uint8_t { same, boolean, integer, real, complex, with_integer, pair };

template <Takes Kind, class T> constexpr void require_elements() {
  constexpr bool floating = std::is_floating_point_v<T>;
  require_flat<T>();
  static_assert(Kind != Takes::ordered || !is_complex<T>,
                "espalier: complex numbers have no order; compare es::abs(z) or es::real(z)");
  static_assert(Kind != Takes::number || Integer<T> || floating || is_complex<T>,
                "espalier: arithmetic needs numbers; for bool write es::cast<int>(x), and take a tuple apart with auto "
                "[a, b] = t");
  static_assert(Kind != Takes::real || Integer<T> || floating,
                "espalier: this function takes integers or floating numbers; write es::cast<T>(x)");
  static_assert(Kind != Takes::integer || Integer<T>,
                "espalier: this function takes integers; for floating numbers, % is written es::fmod or es::mod");
  static_assert(Kind != Takes::bits || std::is_integral_v<T>,
                "espalier: bitwise operators take integers or bool; write es::bit_cast<T>(x)");
  static_assert(Kind != Takes::boolean || std::is_same_v<T, bool>,
                "espalier: a condition must be bool; write a comparison such as x != 0");
  static_assert((Kind != Takes::floating && Kind != Takes::floating_or_complex) || floating ||
                    (Kind == Takes::floating_or_complex && is_complex<T>),
                "espalier: this function takes float or double; write es::cast<double>(x)");
  static_assert(Kind != Takes::complex || is_complex<T>,
                "espalier: this function takes complex numbers; write es::complex(x, 0)");
}

template <Gives Kind, class T> struct Given {
  using type = T;
};
template <class T> struct Given<Gives::boolean, T> {
  using type = bool;
};
template <class T> struct Given<Gives::integer, T> {
  using type = std::int32_t;
};
template <class T> struct Given<Gives::real, T> {
  using type = real_t<T>;
};
template <class T> struct Given<Gives::complex, T> {
  using type = std::complex<T>;
};
template <class T> struct Given<Gives::with_integer, T> {
  using type = std::tuple<T, std::int32_t>;
};
template <class T> struct Given<Gives::pair, T> {
  using type = std::tuple<T, T>;
};

/// An operand's fields. A C++ number takes the type `T`; an expression keeps its own until the function converts it.
template <class T, class X> decltype(auto) operand_fields(const X& x) {
  if constexpr (Expression<X> && (!is_tuple<T> || std::is_same_v<T, element_t<X>>)) {
    return fields_of(x);
  } else if constexpr (Number<X> && Number<T>) {
    return literal_as<std::conditional_t<is_complex<X>, T, real_t<T>>>(x);
  } else {
    return erase_as<shaped_t<T, rank_of<X>>>(x);
  }
}

inline const Fields* address_of(const Fields& fields) { return &fields; }

template <class... X> constexpr void require_one_rank() {
  static_assert((ranks_agree(rank_of<X>, common_rank<X...>()) && ...),
                "espalier: these arrays have different ranks, and this operation does not broadcast; add an axis with "
                "es::replicate(a, n, es::Axis{k})");
}

/// The result of an elementwise operation on operands of the types `X`.
template <class T, class... X> auto elementwise_result(Fields fields) {
  return shaped_t<T, broadcast_rank<X...>()>{Trusted{}, std::move(fields)};
}

/// Applies a built-in function. The operands are the caller's by-value parameters, so an expression that nothing else
/// holds is a temporary, whose node may be extended.
template <Takes In, Gives Out, class... X> auto apply_builtin(Builtin function, Site site, const X&... operands) {
  constexpr bool wants_floating = In == Takes::floating || In == Takes::floating_or_complex;
  using T = std::conditional_t<wants_floating && (std::is_integral_v<X> && ...), double, meet_t<X...>>;
  require_elements<In, T>();
  return elementwise_result<typename Given<Out, T>::type, X...>(
      derived::apply(function, domain_of<T>(), {address_of(operand_fields<T>(operands))...}, site));
}

/// For shifts, rotations and `ldexp`, whose second operand is any integer.
template <Takes In, class A, class B> auto apply_counted(Builtin function, Site site, const A& a, const B& count) {
  using X = element_t<A>;
  using Y = element_t<B>;
  const auto result_type = [] {
    if constexpr (In == Takes::integer && Expression<B> && (Number<A> || holds<Y, X>())) {
      return Y{};
    } else {
      return X{};
    }
  };
  using T = decltype(result_type());
  require_elements<In, T>();
  require_elements<Takes::integer, Y>();
  return elementwise_result<T, A, B>(derived::apply(
      function, domain_of<T>(), {address_of(operand_fields<T>(a)), address_of(operand_fields<Y>(count))}, site));
}

template <class X>
concept Operand = is_scalar<X> || is_array<X>;

// Scalar functions are objects, so that they can be passed to `map` and `fold`.
template <Takes In, Gives Out = Gives::same> struct Unary {
  using takes_location = void;
  Builtin function;
  const char* name;
  template <Operand A> auto operator()(A a, Location location = Location::current()) const {
    return apply_builtin<In, Out>(function, {name, location}, a);
  }
};

template <Takes In, Gives Out = Gives::same> struct Binary {
  using takes_location = void;
  Builtin function;
  const char* name;
  template <Operand A, Operand B> auto operator()(A a, B b, Location location = Location::current()) const {
    return apply_builtin<In, Out>(function, {name, location}, a, b);
  }
};

template <Takes In> struct Ternary {
  using takes_location = void;
  Builtin function;
  const char* name;
  template <Operand A, Operand B, Operand C>
  auto operator()(A a, B b, C c, Location location = Location::current()) const {
    return apply_builtin<In, Gives::same>(function, {name, location}, a, b, c);
  }
};

template <Takes In> struct Counted {
  using takes_location = void;
  Builtin function;
  const char* name;
  template <Operand A, Operand B> auto operator()(A a, B count, Location location = Location::current()) const {
    return apply_counted<In>(function, {name, location}, a, count);
  }
};

template <class T> struct Cast {
  using takes_location = void;
  template <Operand A> auto operator()(A a, Location location = Location::current()) const {
    static_assert(Number<T> && Number<element_t<A>>,
                  "espalier: cast converts numbers; take a tuple apart first, and map over rows");
    static_assert(is_complex<T> || !is_complex<element_t<A>>,
                  "espalier: a complex number does not cast to a real one; write es::real(z) or es::abs(z)");
    return shaped_t<T, rank_of<A>>{Trusted{},
                                   derived::apply(Composite::identity, domain_of<T>(),
                                                  {address_of(operand_fields<element_t<A>>(a))}, {"cast", location})};
  }
};

template <class T> struct BitCast {
  using takes_location = void;
  template <Operand A> auto operator()(A a, Location location = Location::current()) const {
    using U = element_t<A>;
    static_assert(std::is_arithmetic_v<T> && std::is_arithmetic_v<U> && sizeof(T) == sizeof(U) &&
                      !std::is_same_v<T, bool> && !std::is_same_v<U, bool>,
                  "espalier: bit_cast goes between integer and floating types of one size; to convert the value, write "
                  "es::cast<T>(x)");
    return shaped_t<T, rank_of<A>>{Trusted{},
                                   derived::bit_cast(operand_fields<U>(a), type_of<T>(), {"bit_cast", location})};
  }
};

} // namespace espalier::detail
