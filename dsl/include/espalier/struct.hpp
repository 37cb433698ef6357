// Users' structs as element types: how one is declared, and where its scalars lie.
#pragma once

#include <espalier/detail/standard.hpp>

#include <array>
#include <complex>
#include <cstddef>
#include <tuple>
#include <type_traits>

/// A tag that lets argument-dependent lookup find a declaration in the namespace of `T` or, since the tag itself is
/// global, in the global namespace.
template <class T> struct EspalierDetailStruct {};

namespace espalier::detail {

template <class M, std::size_t Offset> struct DeclaredMember {
  using type = std::remove_cv_t<M>;
  static constexpr std::size_t offset = Offset;
};

/// `Named` has an expression for each member, under that member's name.
template <class Named, class... Members> struct Declaration {
  using named = Named;
  using members = std::tuple<Members...>;
};

template <class T>
concept Struct = std::is_class_v<T> && requires { espalier_declaration(EspalierDetailStruct<T>{}); };
template <Struct T> using declaration_t = decltype(espalier_declaration(EspalierDetailStruct<T>{}));

/// A member that is a built-in array or a `std::array`.
template <class M> struct Repeated : std::false_type {};
template <class M, std::size_t N> struct Repeated<M[N]> : std::true_type {
  using item = std::remove_cv_t<M>;
  static constexpr std::size_t count = N;
};
template <class M, std::size_t N> struct Repeated<std::array<M, N>> : Repeated<M[N]> {};

/// Calls `visit` for each machine scalar in an `M` that lies at `offset`. It passes a zero of the scalar's type, and
/// the scalar's offset.
template <class M, class Visit> void for_each_scalar(std::size_t offset, const Visit& visit) {
  if constexpr (Struct<M>) {
    [&]<class... X>(std::tuple<X...>*) {
      (for_each_scalar<typename X::type>(offset + X::offset, visit), ...);
    }(static_cast<typename declaration_t<M>::members*>(nullptr));
  } else if constexpr (Repeated<M>::value) {
    using Item = typename Repeated<M>::item;
    for (std::size_t k = 0; k < Repeated<M>::count; ++k) for_each_scalar<Item>(offset + (k * sizeof(Item)), visit);
  } else if constexpr (std::is_enum_v<M>) {
    visit(std::underlying_type_t<M>{}, offset);
  } else if constexpr (std::is_arithmetic_v<M>) {
    visit(M{}, offset);
  } else {
    for_each_scalar<typename M::value_type[2]>(offset, visit); // A complex number.
  }
}

} // namespace espalier::detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.
#define ESPALIER_DETAIL_CALL ()
#define ESPALIER_DETAIL_RESCAN_4(...) __VA_ARGS__
#define ESPALIER_DETAIL_RESCAN_3(...)                                                                                  \
  ESPALIER_DETAIL_RESCAN_4(ESPALIER_DETAIL_RESCAN_4(ESPALIER_DETAIL_RESCAN_4(ESPALIER_DETAIL_RESCAN_4(__VA_ARGS__))))
#define ESPALIER_DETAIL_RESCAN_2(...)                                                                                  \
  ESPALIER_DETAIL_RESCAN_3(ESPALIER_DETAIL_RESCAN_3(ESPALIER_DETAIL_RESCAN_3(ESPALIER_DETAIL_RESCAN_3(__VA_ARGS__))))
#define ESPALIER_DETAIL_RESCAN(...)                                                                                    \
  ESPALIER_DETAIL_RESCAN_2(ESPALIER_DETAIL_RESCAN_2(ESPALIER_DETAIL_RESCAN_2(__VA_ARGS__)))
#define ESPALIER_DETAIL_AGAIN() ESPALIER_DETAIL_EACH
#define ESPALIER_DETAIL_EACH(write, Type, name, ...)                                                                   \
  write(Type, name) __VA_OPT__(ESPALIER_DETAIL_AGAIN ESPALIER_DETAIL_CALL(write, Type, __VA_ARGS__))
#define ESPALIER_DETAIL_NAMED(Type, name) ::espalier::detail::staged_member_t<decltype(Type::name)> name = {};
#define ESPALIER_DETAIL_PLACED(Type, name)                                                                             \
  , ::espalier::detail::DeclaredMember<decltype(Type::name), offsetof(Type, name)>

// clang-format off
/// Makes a struct an element type, with up to 64 of its public members. Write it in the struct's namespace or the global
/// one: `ESPALIER_STRUCT(Particle, x, y, mass);`.
#define ESPALIER_STRUCT(Type, ...)                                                                                     \
  _Pragma("GCC diagnostic push")                                                                                       \
  _Pragma("GCC diagnostic ignored \"-Winvalid-offsetof\"")                                                             \
  [[maybe_unused]] inline auto espalier_declaration(::EspalierDetailStruct<Type>) {                                          \
    struct Members {                                                                                                   \
      ESPALIER_DETAIL_RESCAN(ESPALIER_DETAIL_EACH(ESPALIER_DETAIL_NAMED, Type, __VA_ARGS__))                           \
      [[nodiscard]] static const char* espalier_names() { return #__VA_ARGS__; }                                       \
      [[nodiscard]] auto espalier_members() const { return std::tie(__VA_ARGS__); }                                    \
    };                                                                                                                 \
    return ::espalier::detail::Declaration<                                                                            \
        Members ESPALIER_DETAIL_RESCAN(ESPALIER_DETAIL_EACH(ESPALIER_DETAIL_PLACED, Type, __VA_ARGS__))  >{};          \
  }                                                                                                                    \
  _Pragma("GCC diagnostic pop")                                                                                        \
  static_assert(std::is_default_constructible_v<Type>, "espalier: an element's struct needs a default constructor")
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)
