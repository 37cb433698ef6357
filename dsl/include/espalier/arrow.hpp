// Vectors from and to any library that speaks the Arrow C data interface. It needs no header or library of Arrow's.
#pragma once

#include <espalier/input.hpp>

// The interface's specification gives these two structs, and this guard, for each library to declare.
// NOLINTBEGIN(readability-identifier-naming)
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

#endif
// NOLINTEND(readability-identifier-naming)

namespace espalier {
namespace detail {

/// An element type, in Arrow's terms.
struct ArrowType {
  enum class Form : std::uint8_t { number, record, list, fixed_list };
  Form form = Form::number;
  Type number = Type::boolean;
  std::vector<ArrowType> children = {};
  const char* names = nullptr; ///< Those of a struct's members, with commas between them. A tuple has none.
  std::int64_t count = 0;      ///< The length of a fixed list.

  [[nodiscard]] std::vector<std::string> member_names() const;
  [[nodiscard]] std::size_t fields() const;
};

template <class T> ArrowType arrow_type() {
  using enum ArrowType::Form;
  if constexpr (is_array<T>) {
    static_assert(rank_of<T> == 1, "espalier: the rows of an Arrow list are vectors");
    return {.form = list, .children = {arrow_type<typename T::value_type>()}};
  } else if constexpr (Struct<T>) {
    return []<class... M>(std::tuple<M...>*) {
      return ArrowType{.form = record,
                       .children = {arrow_type<typename M::type>()...},
                       .names = declaration_t<T>::named::espalier_names()};
    }(static_cast<typename declaration_t<T>::members*>(nullptr));
  } else if constexpr (is_tuple<T>) {
    return []<class... M>(std::tuple<M...>*) {
      return ArrowType{.form = record, .children = {arrow_type<M>()...}};
    }(static_cast<T*>(nullptr));
  } else if constexpr (Repeated<T>::value) {
    return {.form = fixed_list, .children = {arrow_type<typename Repeated<T>::item>()}, .count = Repeated<T>::count};
  } else if constexpr (std::is_enum_v<T>) {
    return arrow_type<std::underlying_type_t<T>>();
  } else {
    static_assert(std::is_arithmetic_v<T>, "espalier: Arrow has no complex numbers; pass a tuple of the two parts");
    return {.number = type_of<T>()};
  }
}

/// A vector of `T`. No element is a tuple that holds rows, so such a tuple becomes a tuple of vectors.
template <class T> struct ArrowVectors {
  static_assert(is_literal<leaf_t<T>>, "espalier: Arrow's elements are numbers, tuples, declared structs, or Vectors "
                                       "of these; for a fixed-size list, write es::Vector<T>");
  using type = Vector<std::conditional_t<is_array<T>, T, element_t<T>>>;
};
template <class... T>
  requires(is_array<T> || ...)
struct ArrowVectors<std::tuple<T...>> {
  using type = std::tuple<typename ArrowVectors<T>::type...>;
};

Fields import_arrow(const ArrowType& type, const ArrowSchema& schema, ArrowArray* array, Site site);
void export_arrow(const ArrowType& type, const Table& table, ArrowSchema* schema, ArrowArray* array, Site site);

} // namespace detail

/// A vector of `T` over the array's memory. It takes the array over, and releases it when no program needs that memory
/// any more. The schema stays the caller's. Raises `FormatError` if the array holds another type or any null, and the
/// caller then still owns it.
template <class T>
auto from_arrow(const ArrowSchema& schema, ArrowArray* array, detail::Location at = detail::Location::current()) {
  return detail::typed<typename detail::ArrowVectors<T>::type>(
      detail::import_arrow(detail::arrow_type<T>(), schema, array, {"from_arrow", at}));
}

/// Exports a vector without a copy, and keeps its memory alive until the array is released. Only `bool`s, which
/// Arrow packs into bits, and the members of structs that are arrays, are copied.
template <class T, int R>
void to_arrow(const Tensor<T, R>& tensor, ArrowSchema* schema, ArrowArray* array,
              detail::Location at = detail::Location::current()) {
  static_assert(R == 1 || R == dynamic_rank,
                "espalier: Arrow takes vectors; run es::rows(m) to export a matrix as lists");
  detail::export_arrow(detail::arrow_type<T>(), detail::table_of(tensor), schema, array, {"to_arrow", at});
}

} // namespace espalier
