// The C++ values that running an expression gives.
#pragma once

#include <espalier/input.hpp>

namespace espalier::detail {

/// Adds the fields of an array as outputs. The parts of a complex number go side by side, as C++ keeps them.
void add_array_outputs(Fields& outputs, const Fields& fields, const char* layout);

template <class X> struct Result;
template <class X> using value_t = typename Result<staged_t<X>>::type;

// `collect` reads its result from column `next` on, and moves `next` past it.

template <class T> struct Result<Exp<T>> {
  using type = T;
  static void add_outputs(Fields& outputs, const Fields& fields) { outputs.append(fields); }
  static T collect(const Table& columns, std::size_t& next) {
    return assemble<T>([&](std::size_t field) { return columns.columns()[field].bits; },
                       std::exchange(next, next + field_count<T>));
  }
};

template <class T, int R> struct Result<Array<T, R>> {
  using type = Tensor<T, R>;
  static void add_outputs(Fields& outputs, const Fields& fields) {
    if constexpr (!has_fixed_levels<T>) outputs.add(derived::element_nesting(fields[0]));
    add_array_outputs(outputs, fields, layout_of<T>());
  }
  static type collect(const Table& columns, std::size_t& next) {
    const Nesting nesting = has_fixed_levels<T> ? nesting_of<T> : columns.columns()[next++].bits;
    return {FromTable{}, Table::from_results(columns, next, field_count<T>, nesting)};
  }
};

template <class... X> struct Result<std::tuple<X...>> {
  using type = std::tuple<typename Result<X>::type...>;
  static void add_outputs(Fields& outputs, const Fields& fields) {
    std::size_t first = 0;
    ((Result<X>::add_outputs(outputs, fields.slice(first, field_count<X>)), first += field_count<X>), ...);
  }
  static type collect(const Table& columns, std::size_t& next) { return type{Result<X>::collect(columns, next)...}; }
};

/// Converts the columns to the C++ result. It may move from `columns`.
template <class X> value_t<X> collect(Table& columns) {
  if constexpr (is_array<X> && !is_array<element_t<X>>) {
    return {FromTable{}, std::move(columns)};
  } else {
    std::size_t next = 0;
    return Result<staged_t<X>>::collect(columns, next);
  }
}

/// The columns of a result that hold one struct with undeclared members.
struct StructColumns {
  std::size_t first = 0, count = 0;
};

template <class X> void add_struct_columns(std::vector<StructColumns>& found, const Table& columns, std::size_t& next) {
  if constexpr (is_tuple<X>) {
    [&]<class... Y>(std::tuple<Y...>*) {
      (add_struct_columns<Y>(found, columns, next), ...);
    }(static_cast<X*>(nullptr));
  } else {
    (void)Result<X>::collect(columns, next);
    if constexpr (is_array<X>) {
      for_each_partial_struct<leaf_t<element_t<X>>>([&]<class S>(std::type_identity<S>, std::size_t first) {
        found.push_back({.first = next - field_count<X> + first, .count = field_count<S>});
      });
    }
  }
}

template <class X> std::vector<StructColumns> struct_columns(const Table& columns) {
  std::vector<StructColumns> found;
  std::size_t next = 0;
  add_struct_columns<staged_t<X>>(found, columns, next);
  return found;
}

/// Sets the `struct_order` of the columns that `structs` lists. `results` are the results of running `outputs`.
void note_struct_order(Table& results, std::span<const StructColumns> structs, const Fields& outputs);

template <class X> Fields outputs_of(const X& x) {
  Fields outputs;
  Result<staged_t<X>>::add_outputs(outputs, erase(x));
  return outputs;
}

} // namespace espalier::detail
