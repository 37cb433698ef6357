// `Exp<T>` for a struct that `ESPALIER_STRUCT` has declared.
#pragma once

#include <espalier/exp.hpp>

#include <cstring>

namespace espalier {
namespace detail {

template <class X> void append_member(Fields& fields, const X& member) {
  if constexpr (is_exp<X>) {
    fields.append(fields_of(member));
  } else {
    for (const auto& item : member) append_member(fields, item);
  }
}

template <Struct T> Fields fields_of(const Exp<T>& whole) {
  Fields all;
  std::apply([&](const auto&... members) { (append_member(all, members), ...); }, whole.espalier_members());
  return all;
}

/// Calls `put` with the type and the bits of each field of a struct, which may be packed.
template <Struct T, class Put> void read_struct(const T& value, const Put& put) {
  for_each_scalar<T>(0, [&](auto scalar, std::size_t offset) {
    std::memcpy(&scalar, reinterpret_cast<const std::byte*>(&value) + offset, sizeof scalar);
    put(type_of<decltype(scalar)>(), to_bits(scalar));
  });
}

} // namespace detail

/// A struct of the program. It has an `Exp`, or a `std::array` of them, under the name of each declared member. These
/// members can be assigned.
template <detail::Struct T> class Exp<T> : public detail::declaration_t<T>::named {
  using Named = typename detail::declaration_t<T>::named;
  static constexpr std::size_t espalier_count = std::tuple_size_v<detail::as_tuple_t<T>>;

public:
  using value_type = T;

  /// Zero in each member.
  Exp() = default;
  /// From designated members, as in `es::Exp<Point>({.x = a, .y = b})`.
  Exp(Named members) : Named(std::move(members)) {}
  /// From a value for each member, in the declaration's order.
  template <class... X>
    requires(sizeof...(X) == espalier_count &&
             ((!std::is_base_of_v<Named, X> && !std::is_same_v<X, T> && !std::is_same_v<X, detail::Trusted>) && ...))
  Exp(const X&... members) : Named{members...} {}
  template <std::same_as<T> X> Exp(const X& value) : Exp(detail::Trusted{}, espalier_literals(value)) {}
  Exp(detail::Trusted /*tag*/, const detail::Fields& espalier_fields) : Named(espalier_named(espalier_fields)) {}
  Exp(const Exp&) = default;
  Exp(Exp&&) noexcept = default;
  ~Exp() = default;

  Exp& operator=(const Exp&) & = default;
  Exp& operator=(Exp&&) & noexcept = default;
  template <class X> Exp& operator=(const X& /*value*/) && {
    detail::refuse_assignment<X>();
    return *this;
  }

private:
  static detail::Fields espalier_literals(const T& value) {
    detail::Fields all;
    detail::read_struct(
        value, [&](detail::Type type, detail::Bits bits) { all.add(detail::graph::literal(type, type, bits)); });
    return all;
  }

  static Named espalier_named(const detail::Fields& all) {
    return [&]<class... X>(std::tuple<const X&...>*) {
      return std::apply([](const X&... members) { return Named{members...}; }, detail::typed<std::tuple<X...>>(all));
    }(static_cast<decltype(std::declval<Named>().espalier_members())*>(nullptr));
  }
};

template <detail::Struct T> Exp(T) -> Exp<T>;

/// Declared member `K` of a struct.
template <std::size_t K, detail::Struct T> auto get(const Exp<T>& whole) {
  return std::get<K>(whole.espalier_members());
}

} // namespace espalier

template <espalier::detail::Struct T>
struct std::tuple_size<espalier::Exp<T>> : std::tuple_size<espalier::detail::as_tuple_t<T>> {};

template <std::size_t K, espalier::detail::Struct T> struct std::tuple_element<K, espalier::Exp<T>> {
  using type = decltype(espalier::get<K>(std::declval<espalier::Exp<T>>()));
};
