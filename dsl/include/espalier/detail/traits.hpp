// What the front end knows about C++ types: which can be elements, and the common type in which two of them "meet" when
// they are operands of one operation.
#pragma once

#include <espalier/detail/derived.hpp>
#include <espalier/struct.hpp>
#include <espalier/types.hpp>

#include <complex>
#include <limits>
#include <tuple>
#include <type_traits>

namespace espalier::detail {

using Location = std::source_location;

template <class...> inline constexpr bool never = false;

template <class T> inline constexpr bool is_complex = false;
template <class T> inline constexpr bool is_complex<std::complex<T>> = true;
template <class T> inline constexpr bool is_tuple = false;
template <class... T> inline constexpr bool is_tuple<std::tuple<T...>> = true;
template <class T> inline constexpr bool is_exp = false;
template <class T> inline constexpr bool is_exp<Exp<T>> = true;
template <class T> inline constexpr bool is_array = false;
template <class T, int R> inline constexpr bool is_array<Array<T, R>> = true;
template <class T> inline constexpr bool is_tensor = false;
template <class T, int R> inline constexpr bool is_tensor<Tensor<T, R>> = true;

template <class T>
concept Number = std::is_arithmetic_v<T> || std::is_enum_v<T> || is_complex<T>;
template <class T>
concept Expression = is_exp<T> || is_array<T>;
template <class T>
concept Integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;

/// A number, a struct, an `Exp`, or a tuple of such.
template <class X> inline constexpr bool is_scalar = Number<X> || Struct<X> || is_exp<X>;
template <class... X> inline constexpr bool is_scalar<std::tuple<X...>> = (is_scalar<std::decay_t<X>> && ...);

/// A C++ value, as opposed to a value of the program.
template <class X> inline constexpr bool is_literal = Number<X> || Struct<X>;
template <class... X> inline constexpr bool is_literal<std::tuple<X...>> = (is_literal<std::decay_t<X>> && ...);

/// The element type of a number, expression or tuple. `char` is `uint8_t`, and `long long` is `int64_t`.
template <class X> struct ElementOf {
  using type = X;
};
template <class X> using element_t = typename ElementOf<std::decay_t<X>>::type;
template <class X>
  requires std::is_enum_v<X>
struct ElementOf<X> : ElementOf<std::underlying_type_t<X>> {};
template <> struct ElementOf<char> {
  using type = std::uint8_t;
};
template <> struct ElementOf<char8_t> {
  using type = std::uint8_t;
};
template <> struct ElementOf<char16_t> {
  using type = std::uint16_t;
};
template <> struct ElementOf<char32_t> {
  using type = std::uint32_t;
};
template <> struct ElementOf<long long> {
  using type = std::int64_t;
};
template <> struct ElementOf<unsigned long long> {
  using type = std::uint64_t;
};
template <> struct ElementOf<long double> {
  using type = double;
};
template <class T> struct ElementOf<Exp<T>> {
  using type = T;
};
template <class T, int R> struct ElementOf<Array<T, R>> {
  using type = T;
};
template <class... X> struct ElementOf<std::tuple<X...>> {
  using type = std::tuple<element_t<X>...>;
};

template <class T> struct RealOf {
  using type = T;
};
template <class T> struct RealOf<std::complex<T>> {
  using type = T;
};
template <class T> using real_t = typename RealOf<T>::type;

/// The element type that a struct's member stands for, and the expressions that a function sees in its place.
template <class M> struct MemberOf {
  static_assert((Number<M> || Struct<M>) && sizeof(M) == sizeof(element_t<M>),
                "espalier: a declared member is bool, an integer, an enum, float, double, std::complex, a declared "
                "struct or an array of these; leave the others out of ESPALIER_STRUCT");
  using element = element_t<M>;
  using staged = Exp<element>;
};
template <class M>
  requires std::is_enum_v<M>
struct MemberOf<M> : MemberOf<std::underlying_type_t<M>> {};
template <class M>
  requires Repeated<M>::value
struct MemberOf<M> {
  using Item = MemberOf<typename Repeated<M>::item>;
  using staged = std::array<typename Item::staged, Repeated<M>::count>;
  using element = decltype(std::tuple_cat(std::array<typename Item::element, Repeated<M>::count>{}));
};
template <class M> using staged_member_t = typename MemberOf<std::remove_cv_t<M>>::staged;

template <class... X> std::tuple<typename MemberOf<typename X::type>::element...> tuple_of_members(std::tuple<X...>);
/// The tuple that has a struct's fields.
template <class T> struct AsTuple {
  using type = T;
};
template <Struct T> struct AsTuple<T> {
  using type = decltype(tuple_of_members(typename declaration_t<T>::members{}));
};
template <class T> using as_tuple_t = typename AsTuple<T>::type;

/// A class that loops and `cond` treat as the tuple `bundled_type`. It converts by `bundled` and `unbundled`.
template <class X>
concept Bundle = requires { typename X::bundled_type; };

/// How many machine scalars or arrays a value takes.
template <class X> inline constexpr std::size_t field_count = is_complex<X> ? 2 : 1;
template <class... X> inline constexpr std::size_t field_count<std::tuple<X...>> = (field_count<X> + ... + 0);
template <Struct T> inline constexpr std::size_t field_count<T> = field_count<as_tuple_t<T>>;
template <class X, std::size_t N> inline constexpr std::size_t field_count<std::array<X, N>> = N * field_count<X>;
template <Bundle X> inline constexpr std::size_t field_count<X> = field_count<typename X::bundled_type>;
template <class T> inline constexpr std::size_t field_count<Exp<T>> = field_count<T>;
template <class T, int R> inline constexpr std::size_t field_count<Array<T, R>> = field_count<T>;

/// The field at which member `K` of a tuple starts.
template <std::size_t K, class... X> constexpr std::size_t first_field(const std::tuple<X...>* /*tuple*/) {
  constexpr std::size_t counts[] = {field_count<X>...};
  std::size_t first = 0;
  for (std::size_t k = 0; k != K; ++k) first += counts[k];
  return first;
}
template <std::size_t K, class Tuple>
inline constexpr std::size_t field_offset = first_field<K>(static_cast<Tuple*>(nullptr));

/// An empty array of dynamic rank is a vector.
constexpr int rank_when_empty(int rank) { return rank == dynamic_rank ? 1 : rank; }

/// Whether an element's type alone says how it is laid out. Rows of rank 0 are held as scalars, with no level.
template <class T> inline constexpr bool has_fixed_levels = true;
template <class T, int R> inline constexpr bool has_fixed_levels<Array<T, R>> = R > 0 && has_fixed_levels<T>;

/// The number of axes within one element. It is 1 for the rows of a `Vector<Vector<T>>`.
template <class T> inline constexpr int depth_of = 0;
template <class T, int R> inline constexpr int depth_of<Array<T, R>> = rank_when_empty(R) + depth_of<T>;

template <class T> inline constexpr Nesting nesting_of = 1;
template <class T, int R> inline constexpr Nesting nesting_of<Array<T, R>> = 1 | (nesting_of<T> << rank_when_empty(R));

/// The scalar type at the innermost level of a nested element.
template <class T> struct LeafOf {
  using type = T;
};
template <class T, int R> struct LeafOf<Array<T, R>> : LeafOf<T> {};
template <class T> using leaf_t = typename LeafOf<T>::type;

/// The type in which an element function receives an element of the type `T`.
template <class T> using handle_t = std::conditional_t<is_array<T>, T, Exp<T>>;
/// The type in which it receives an element of the array `A`.
template <class A> using handle_in_t = handle_t<typename A::value_type>;

inline constexpr int no_rank = -2;
template <class X> inline constexpr int rank_of = no_rank;
template <class T, int R> inline constexpr int rank_of<Array<T, R>> = R;

/// An array, or a scalar for `no_rank`.
template <class T, int R> using shaped_t = std::conditional_t<R == no_rank, Exp<T>, Array<T, R>>;

constexpr int add_ranks(int a, int b) { return a == dynamic_rank || b == dynamic_rank ? dynamic_rank : a + b; }
constexpr int without_axis(int rank) { return rank > 0 ? rank - 1 : dynamic_rank; }
constexpr bool ranks_agree(int a, int b) { return a == b || a < 0 || b < 0; }

/// Whether two types are the same, if a dynamic rank counts as equal to any other.
template <class A, class B> inline constexpr bool are_alike = std::is_same_v<A, B>;
template <class T, int R, class U, int Q>
inline constexpr bool are_alike<Array<T, R>, Array<U, Q>> = ranks_agree(R, Q) && are_alike<T, U>;

/// Whether `Open` is the type `Fixed`, except that any of its ranks may be dynamic.
template <class Open, class Fixed> inline constexpr bool admits = std::is_same_v<Open, Fixed>;
template <class T, int R, class U, int Q>
inline constexpr bool admits<Array<T, R>, Array<U, Q>> = (R == dynamic_rank || R == Q) && admits<T, U>;

template <class... X> constexpr int common_rank() {
  int rank = no_rank;
  ((rank = rank_of<X> > rank ? rank_of<X> : rank), ...);
  return rank;
}

/// The rank that operands are broadcast to. It is dynamic if any of theirs is.
template <class... X> constexpr int broadcast_rank() {
  return ((rank_of<X> == dynamic_rank) || ...) ? dynamic_rank : common_rank<X...>();
}

/// Whether `Wide` can represent every value of `Narrow`.
template <class Wide, class Narrow> constexpr bool holds() {
  if constexpr (std::is_same_v<Wide, Narrow>) {
    return true;
  } else if constexpr (is_complex<Wide>) {
    return holds<real_t<Wide>, real_t<Narrow>>();
  } else if constexpr (std::is_arithmetic_v<Wide> && std::is_arithmetic_v<Narrow>) {
    return std::numeric_limits<Wide>::digits >= std::numeric_limits<Narrow>::digits &&
           (std::is_signed_v<Wide> || !std::is_signed_v<Narrow>) &&
           (std::is_floating_point_v<Wide> || !std::is_floating_point_v<Narrow>);
  } else {
    return false;
  }
}

template <std::size_t K, class X>
using member_t =
    std::conditional_t<is_tuple<X>,
                       std::decay_t<std::tuple_element_t<K, std::conditional_t<is_tuple<X>, X, element_t<X>>>>,
                       Exp<std::tuple_element_t<K, element_t<X>>>>;

template <class A, class B> constexpr auto meet();

template <class A, class B, std::size_t... K> constexpr auto meet_members(std::index_sequence<K...> /*members*/) {
  return std::tuple<decltype(meet<member_t<K, A>, member_t<K, B>>())...>{};
}

/// Returns a value whose type is the common element type of two operands.
template <class A, class B> constexpr auto meet() {
  using X = element_t<A>;
  using Y = element_t<B>;
  if constexpr (is_tuple<X> && is_tuple<Y>) {
    static_assert(std::tuple_size_v<X> == std::tuple_size_v<Y>,
                  "espalier: these tuples have different numbers of members");
    return meet_members<A, B>(std::make_index_sequence<std::tuple_size_v<X>>{});
  } else if constexpr (!Number<X> || !Number<Y>) {
    static_assert(
        is_array<X> == is_array<Y>,
        "espalier: this array's elements are rows; write es::map(a, f) to work on each, or es::stack(a) for a matrix");
    static_assert(are_alike<X, Y>,
                  "espalier: these element types do not meet; for plain data, write es::use(data) or es::borrow(data)");
    return X{};
  } else if constexpr (Number<A> && Number<B>) {
    return element_t<std::common_type_t<X, Y>>{};
  } else if constexpr (Number<A>) {
    return meet<B, A>();
  } else if constexpr (Number<B>) {
    constexpr bool allowed = std::is_integral_v<Y> || !std::is_integral_v<X>;
    static_assert(allowed,
                  "espalier: a floating number does not meet an integer expression; write es::cast<double>(x) first");
    return std::conditional_t<is_complex<Y> && allowed, std::complex<real_t<X>>, X>{};
  } else {
    static_assert(holds<X, Y>() || holds<Y, X>(), "espalier: these element types do not meet, because neither holds "
                                                  "every value of the other; write es::cast<T>(x) on one of them");
    return std::conditional_t<holds<X, Y>(), X, Y>{};
  }
}

template <class A, class... Rest> struct Meet {
  using type = element_t<A>;
};
template <class A, class B, class... Rest> struct Meet<A, B, Rest...> {
  using Both = decltype(meet<A, B>());
  using type = typename Meet<std::conditional_t<is_literal<A> && is_literal<B>, Both, Exp<Both>>, Rest...>::type;
};
template <class... X> using meet_t = typename Meet<X...>::type;

template <class T> constexpr Domain domain_of() {
  if constexpr (Number<T>) {
    return {.type = type_of<real_t<T>>(), .form = is_complex<T> ? Domain::Form::complex : Domain::Form::real};
  } else {
    return {.type = Type::boolean, .form = Domain::Form::tuple};
  }
}

} // namespace espalier::detail
