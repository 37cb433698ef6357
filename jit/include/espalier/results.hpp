// The C++ values that running an expression gives.
#pragma once

#include <espalier/input.hpp>

namespace espalier::detail {

/// Adds the fields of an array as outputs. The parts of a complex number go side by side, as C++ keeps them.
void add_array_outputs(Fields& outputs, const Fields& array, const char* layout);

template <class X> struct Result;
template <class X> using value_t = typename Result<staged_t<X>>::type;

template <class T> struct Result<Exp<T>> {
  using type = T;
  static void add_outputs(Fields& outputs, const Fields& fields) { outputs.append(fields); }
  static T collect(const Table& columns) {
    return assemble<T>([&](std::size_t field) { return columns.columns()[field].bits; });
  }
};

template <class T, int R> struct Result<Array<T, R>> {
  using type = Tensor<T, R>;
  static void add_outputs(Fields& outputs, const Fields& fields) { add_array_outputs(outputs, fields, layout_of<T>()); }
  static type collect(Table columns) { return {FromTable{}, std::move(columns)}; }
};

template <class... X> struct Result<std::tuple<X...>> {
  using type = std::tuple<typename Result<X>::type...>;

  static void add_outputs(Fields& outputs, const Fields& fields) {
    std::size_t first = 0;
    ((Result<X>::add_outputs(outputs, fields.slice(first, field_count<X>)), first += field_count<X>), ...);
  }

  static type collect(const Table& columns) {
    return [&]<std::size_t... K>(std::index_sequence<K...>) {
      return type{Result<X>::collect(columns.fields(field_offset<K, std::tuple<X...>>, field_count<X>))...};
    }(std::index_sequence_for<X...>{});
  }
};

template <class X> Fields outputs_of(const X& x) {
  Fields outputs;
  Result<staged_t<X>>::add_outputs(outputs, erase(x));
  return outputs;
}

} // namespace espalier::detail
