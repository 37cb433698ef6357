// `Exp<T>`, a scalar of the program.
#pragma once

#include <espalier/detail/erase.hpp>

namespace espalier {

class Extent;

namespace detail {

/// The value as an `i64`. It fails for an unsigned number of 2^63 or more.
inline Value count_of(const Extent& extent);
/// The value as an `i64`, for an index or a seed. An unsigned number of 2^63 or more wraps to a negative one, and so is
/// outside every array.
inline Value wrapped(const Extent& extent);
inline Location location_of(const Extent& extent);
/// Whether the extent is a negative C++ number, as opposed to a value that the program computes.
inline bool is_negative_number(const Extent& extent);

namespace lookup {
/// A base class through which the functions of `math_lookup.hpp` are found.
struct FindsMath {};
} // namespace lookup

/// A zero of each field of `T`.
template <class T> Fields zeros() {
  if constexpr (is_tuple<T> || Struct<T>) {
    return []<class... X>(std::tuple<X...>*) { return (zeros<X>() + ...); }(static_cast<as_tuple_t<T>*>(nullptr));
  } else if constexpr (is_complex<T>) {
    return zeros<real_t<T>>() + zeros<real_t<T>>();
  } else {
    return {graph::constant(type_of<T>(), 0)};
  }
}

/// Without this, `v[i] = x` would compile, and change only a temporary.
template <class X> constexpr void refuse_assignment() {
  static_assert(never<X>, "espalier: this assigns to a temporary, since arrays and tuples never change; write "
                          "v = es::update(v, i, x) or es::scatter, or make a new tuple");
}

template <class X, class T>
concept ConvertsTo = !std::is_same_v<X, Exp<T>> && is_scalar<X> && is_tuple<T> == is_tuple<element_t<X>> &&
                     (!is_exp<X> || is_tuple<T> || holds<T, element_t<X>>());

} // namespace detail

/// A scalar that the program computes: `bool`, an integer, `float`, `double`, `std::complex` or a `std::tuple` of
/// these.
template <class T> class Exp : detail::lookup::FindsMath {
  static_assert(detail::is_literal<T> && std::is_same_v<T, detail::element_t<T>>,
                "espalier: an element is bool, std::int8_t to std::uint64_t, float, double, std::complex, a "
                "std::tuple of these, or a struct after ESPALIER_STRUCT(Name, members...)");

public:
  using value_type = T;

  /// Zero.
  Exp() : fields_(detail::zeros<T>()) {}
  /// From a C++ number, a narrower expression, or a `std::tuple` of those.
  template <detail::ConvertsTo<T> X> Exp(const X& x) : fields_(detail::erase_as<Exp>(x)) {}
  template <detail::Number U>
    requires(detail::Number<T> && !detail::holds<T, U>())
  explicit Exp(const Exp<U>& /*other*/) {
    static_assert(detail::never<U>, "espalier: this conversion can lose something; write es::cast<T>(x)");
  }
  Exp(const Exp<detail::real_t<T>>& real, const Exp<detail::real_t<T>>& imag)
    requires detail::is_complex<T>
      : fields_(detail::fields_of(real) + detail::fields_of(imag)) {}
  Exp(detail::Trusted /*tag*/, detail::Fields fields) : fields_(std::move(fields)) {}
  Exp(const Exp&) = default;
  Exp(Exp&&) noexcept = default;
  ~Exp() = default;

  Exp& operator=(const Exp&) & = default;
  Exp& operator=(Exp&&) & noexcept = default;
  template <class X> Exp& operator=(const X& /*value*/) && {
    detail::refuse_assignment<X>();
    return *this;
  }

  template <std::size_t K>
    requires detail::is_tuple<T>
  [[nodiscard]] auto get() const {
    return detail::typed<Exp<std::tuple_element_t<K, T>>>(fields_, detail::field_offset<K, T>);
  }

  [[nodiscard]] auto real() const
    requires detail::is_complex<T>
  {
    return detail::typed<Exp<detail::real_t<T>>>(fields_, 0);
  }
  [[nodiscard]] auto imag() const
    requires detail::is_complex<T>
  {
    return detail::typed<Exp<detail::real_t<T>>>(fields_, 1);
  }

  template <class U>
    requires std::is_arithmetic_v<U>
  explicit operator U() const {
    if constexpr (std::is_same_v<U, bool>) {
      static_assert(detail::never<U>,
                    "espalier: an Exp has no value until the program runs, so it cannot steer a C++ if, while or ?:; "
                    "write es::cond(c, a, b) or es::while_loop, or get the value with es::run(e)");
    } else {
      static_assert(detail::never<U>, "espalier: an Exp has no value until the program runs; write es::cast<T>(e) to "
                                      "change its type, or es::run(e) to get the value");
    }
    return {};
  }

private:
  template <class X> friend const detail::Fields& detail::fields_of(const X& x);

  detail::Fields fields_;
};

template <detail::Number X> Exp(X) -> Exp<detail::element_t<X>>;
template <class... X> Exp(std::tuple<X...>) -> Exp<detail::element_t<std::tuple<X...>>>;

/// Member `K` of a tuple.
template <std::size_t K, class... T> auto get(const Exp<std::tuple<T...>>& tuple) { return tuple.template get<K>(); }

/// An extent, count or index: any C++ integer or integer expression. It remembers where it was written.
class Extent {
public:
  template <class X>
    requires(detail::Number<X> || detail::is_exp<X>)
  Extent(const X& x, detail::Location location = detail::Location::current()) : location_(location) {
    if constexpr (!std::is_integral_v<detail::element_t<X>>) {
      static_assert(detail::never<X>,
                    "espalier: an extent or index must be an integer; write es::cast<std::int64_t>(x)");
    } else if constexpr (detail::is_exp<X>) {
      value_ = detail::fields_of(x)[0];
    } else {
      value_ = detail::graph::wide_literal(detail::type_of<X>(), detail::to_bits(x));
      if constexpr (std::is_signed_v<detail::element_t<X>>)
        is_negative_number_ = static_cast<detail::element_t<X>>(x) < 0;
    }
  }

private:
  friend detail::Value detail::count_of(const Extent& extent);
  friend detail::Value detail::wrapped(const Extent& extent);
  friend detail::Location detail::location_of(const Extent& extent);
  friend bool detail::is_negative_number(const Extent& extent);

  detail::Value value_;
  detail::Location location_;
  bool is_negative_number_ = false;
};

inline detail::Value detail::count_of(const Extent& extent) { return graph::to_count(extent.value_); }
inline detail::Value detail::wrapped(const Extent& extent) { return graph::convert(extent.value_, Type::i64); }
inline detail::Location detail::location_of(const Extent& extent) { return extent.location_; }
inline bool detail::is_negative_number(const Extent& extent) { return extent.is_negative_number_; }

/// Names a dimension. A negative one counts from the end.
struct Axis {
  int index = 0;
};

} // namespace espalier

template <class... T>
struct std::tuple_size<espalier::Exp<std::tuple<T...>>> : std::integral_constant<std::size_t, sizeof...(T)> {};

template <std::size_t K, class... T> struct std::tuple_element<K, espalier::Exp<std::tuple<T...>>> {
  using type = espalier::Exp<std::tuple_element_t<K, std::tuple<T...>>>;
};
