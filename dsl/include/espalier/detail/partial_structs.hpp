// Finds the structs in an element type that have members which `ESPALIER_STRUCT` leaves out. Programs do not see those
// members, so `into` has to keep them with the declared ones.
#pragma once

#include <espalier/detail/traits.hpp>

#include <cstring>
#include <vector>

namespace espalier::detail {

/// The total size and the number of the declared members. Each item of an array counts as a member.
template <class M> struct DeclaredSize {
  static constexpr std::size_t bytes = sizeof(M), items = 1;
};
template <class M>
  requires Repeated<M>::value
struct DeclaredSize<M> {
  static constexpr std::size_t bytes = sizeof(M);
  static constexpr std::size_t items = Repeated<M>::count * DeclaredSize<typename Repeated<M>::item>::items;
};
template <class... X> struct DeclaredSize<std::tuple<X...>> {
  static constexpr std::size_t bytes = (DeclaredSize<typename X::type>::bytes + ...);
  static constexpr std::size_t items = (DeclaredSize<typename X::type>::items + ...);
};

/// Initializes one member of the aggregate `T`. It converts to no array and no base, so each item of an array and each
/// member of a base takes an initializer of its own.
template <class T, std::size_t> struct AnyMember {
  template <class M>
    requires(!Repeated<M>::value && !std::is_base_of_v<M, T>)
  operator M() const;
};

template <class M> constexpr bool is_copyable_throughout() {
  if constexpr (requires { requires !std::is_same_v<M, typename M::value_type>; }) {
    return std::is_copy_constructible_v<M> && is_copyable_throughout<typename M::value_type>();
  } else {
    return std::is_copy_constructible_v<M>;
  }
}

/// Initializes one member that can be copied. It converts to no aggregate, so it reaches the members of those too.
template <class T, std::size_t> struct CopyableMember {
  template <class M>
    requires(!std::is_aggregate_v<M> && is_copyable_throughout<M>())
  operator M() const;
};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wconversion"
template <class T, template <class, std::size_t> class Member, std::size_t... K>
constexpr bool takes_members(std::index_sequence<K...> /*members*/) {
  return requires { T{Member<T, K>{}...}; };
}

// No single initializer suits every type of member, so this tries two.
template <class T, template <class, std::size_t> class Member, std::size_t... K>
constexpr bool has_member_after(std::index_sequence<K...> /*members*/) {
  return requires { T{Member<T, K>{}..., AnyMember<T, 0>{}}; } || requires { T{Member<T, K>{}..., {}}; };
}
#pragma GCC diagnostic pop

/// Bytes outside the declared members are either padding or other members. C++ lets us count members only in an
/// aggregate, so in any other struct we must assume that such bytes are members.
template <Struct T> constexpr bool has_undeclared_members() {
  using Declared = DeclaredSize<typename declaration_t<T>::members>;
  if constexpr (Declared::bytes != sizeof(T) && std::is_aggregate_v<T>) {
    constexpr std::make_index_sequence<Declared::items> declared;
    return !takes_members<T, AnyMember>(declared) || has_member_after<T, AnyMember>(declared);
  } else {
    return Declared::bytes != sizeof(T);
  }
}

/// Whether assigning a struct really compiles. `std::is_copy_assignable` is not enough: it is true for a struct with a
/// `std::vector<std::unique_ptr<X>>`, whose assignment then fails to compile. So a binary search finds how many leading
/// members are copyable, and no member may follow them.
template <class T, std::size_t Low = 0, std::size_t High = 256> constexpr bool has_copyable_members() {
  constexpr std::size_t middle = (Low + High + 1) / 2;
  if constexpr (Low == High) {
    return !has_member_after<T, CopyableMember>(std::make_index_sequence<Low>{});
  } else if constexpr (takes_members<T, CopyableMember>(std::make_index_sequence<middle>{})) {
    return has_copyable_members<T, middle, High>();
  } else {
    return has_copyable_members<T, Low, middle - 1>();
  }
}

using AssignStruct = void (*)(void* to, const void* from);

/// Returns a function that assigns one `T` to another, or null unless `T` is known to be copyable.
template <class T> constexpr AssignStruct assignment_of() {
  if constexpr (std::is_copy_assignable_v<T> && std::is_trivially_copyable_v<T>) {
    // This uses `memcpy` because a `T` inside a packed struct may be misaligned.
    return [](void* to, const void* from) { std::memcpy(to, from, sizeof(T)); };
  } else if constexpr (std::is_copy_assignable_v<T> && std::is_aggregate_v<T>) {
    if constexpr (has_copyable_members<T>())
      return [](void* to, const void* from) { *static_cast<T*>(to) = *static_cast<const T*>(from); };
  }
  return nullptr;
}

/// A struct with undeclared members, without its C++ type. There is one object for each type.
struct PartialType {
  std::size_t bytes = 0, fields = 0;
  std::size_t first_offset = 0; ///< The offset of the first field.
};

template <Struct T> const PartialType& partial_type() {
  static const PartialType only = [] {
    PartialType type{.bytes = sizeof(T)};
    for_each_scalar<T>(0, [&](auto /*scalar*/, std::size_t offset) {
      if (type.fields++ == 0) type.first_offset = offset;
    });
    return type;
  }();
  return only;
}

/// Whether an element, an array or a tuple of those holds such a struct.
template <class T> constexpr bool holds_partial_struct() {
  if constexpr (is_array<T>) {
    return holds_partial_struct<element_t<T>>();
  } else if constexpr (Struct<T>) {
    return has_undeclared_members<T>() || holds_partial_struct<as_tuple_t<T>>();
  } else if constexpr (is_tuple<T>) {
    return []<class... X>(std::tuple<X...>*) { return (holds_partial_struct<X>() || ...); }(static_cast<T*>(nullptr));
  } else {
    return false;
  }
}

/// Calls `visit` for each such struct in an element `T`, outer structs first. It passes the struct's type and the
/// number of its first field.
template <class T, class Visit> void for_each_partial_struct(const Visit& visit, std::size_t first = 0) {
  if constexpr (Struct<T>) {
    if constexpr (has_undeclared_members<T>()) visit(std::type_identity<T>{}, first);
    for_each_partial_struct<as_tuple_t<T>>(visit, first);
  } else if constexpr (is_tuple<T>) {
    [&]<class... X>(std::tuple<X...>*) {
      ((for_each_partial_struct<X>(visit, first), first += field_count<X>), ...);
    }(static_cast<T*>(nullptr));
  }
}

} // namespace espalier::detail
