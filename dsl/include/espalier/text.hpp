// Cuts text into fields, and reads numbers from them. Text is a vector of bytes.
#pragma once

#include <espalier/nested.hpp>

namespace espalier {
namespace detail {

struct SplitAt {
  template <class T, int R, class X>
    requires is_scalar<X>
  Vector<Vector<T>> operator()(const Array<T, R>& v, const X& separator, Location at = Location::current()) const {
    static_assert(std::is_arithmetic_v<T>,
                  "espalier: split cuts a vector of numbers or bytes; for rows, map it over them");
    require_vector(v, {"split", at});
    if constexpr (std::is_same_v<X, char> && std::is_same_v<T, std::uint8_t>) {
      return (*this)(v, static_cast<std::uint8_t>(separator), at);
    } else {
      return {Trusted{}, derived::split(fields_of(v)[0], erase_as<Exp<T>>(separator)[0], {"split", at})};
    }
  }
};

template <class T> struct Parse {
  using takes_location = void;
  template <class B, int R> Exp<T> operator()(const Array<B, R>& text, Location at = Location::current()) const {
    static_assert(std::is_arithmetic_v<T> && !std::is_same_v<T, bool>,
                  "espalier: parse reads an integer, a float or a double");
    static_assert(std::is_same_v<B, std::uint8_t> || std::is_same_v<B, std::int8_t>,
                  "espalier: parse takes one row of bytes; for many, write es::map(fields, es::parse<T>)");
    require_vector(text, {"parse", at});
    return {Trusted{}, {derived::parse(fields_of(text)[0], type_of<T>(), {"parse", at})}};
  }
};

} // namespace detail

/// `split(v, separator)` gives the rows between the separators, empty ones too, so there is one more row than there are
/// separators. The values stay where they are.
inline constexpr detail::SplitAt split;

/// The number that a whole row of bytes spells, as `std::from_chars` reads it. Raises `FormatError` for any other text,
/// and for a number that does not fit `T`.
template <class T> inline constexpr detail::Parse<detail::element_t<T>> parse{};

} // namespace espalier
