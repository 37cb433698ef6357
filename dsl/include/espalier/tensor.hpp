// `Tensor<T, R>`, computed data.
#pragma once

#include <espalier/detail/element_iterator.hpp>
#include <espalier/detail/table.hpp>
#include <espalier/struct_exp.hpp>

#include <array>

namespace espalier {
namespace detail {

/// Builds a `T` from the fields that `bits(k)` gives, from `first` on.
template <class T, class Get> T assemble(const Get& bits, std::size_t first = 0) {
  if constexpr (is_tuple<T>) {
    return [&]<std::size_t... K>(std::index_sequence<K...>) {
      return T{assemble<std::tuple_element_t<K, T>>(bits, first + field_offset<K, T>)...};
    }(std::make_index_sequence<std::tuple_size_v<T>>{});
  } else if constexpr (Struct<T>) {
    T value{};
    for_each_scalar<T>(0, [&](auto scalar, std::size_t offset) {
      scalar = from_bits<decltype(scalar)>(bits(first++));
      std::memcpy(reinterpret_cast<std::byte*>(&value) + offset, &scalar, sizeof scalar);
    });
    return value;
  } else if constexpr (is_complex<T>) {
    return {from_bits<real_t<T>>(bits(first)), from_bits<real_t<T>>(bits(first + 1))};
  } else {
    return from_bits<T>(bits(first));
  }
}

/// Calls `put(k, bits)` for each field of `value`.
template <class T, class Put> void disassemble(const T& value, const Put& put, std::size_t first = 0) {
  if constexpr (is_tuple<T>) {
    [&]<std::size_t... K>(std::index_sequence<K...>) {
      (disassemble(std::get<K>(value), put, first + field_offset<K, T>), ...);
    }(std::make_index_sequence<std::tuple_size_v<T>>{});
  } else if constexpr (Struct<T>) {
    read_struct(value, [&](Type /*type*/, Bits bits) { put(first++, bits); });
  } else if constexpr (is_complex<T>) {
    put(first, to_bits(value.real()));
    put(first + 1, to_bits(value.imag()));
  } else {
    put(first, to_bits(value));
  }
}

/// What indexing a tensor gives, and what `to_vector` holds.
template <class T> struct Stored {
  using type = T;
  using copied = T;
};
template <class T, int R> struct Stored<Array<T, R>> {
  using type = Tensor<T, R>;
  using copied = std::vector<typename Stored<T>::copied>;
};

struct FromTable {};

template <class T, int R> const Table& table_of(const Tensor<T, R>& tensor) { return tensor.table_; }

} // namespace detail

/// An immutable, row-major result. Copies share its memory. A tensor on a GPU is copied to the host when the host first
/// reads it.
template <class T, int R> class Tensor {
public:
  using value_type = typename detail::Stored<T>::type;

  /// An empty tensor.
  Tensor() : table_(detail::Table::empty(detail::layout_of<T>(), R > 0 ? R : 1, detail::nesting_of<T>)) {}
  /// Converts to a type whose rank, or whose rows' rank, is dynamic.
  template <class U, int Q>
    requires detail::admits<Array<T, R>, Array<U, Q>>
  Tensor(const Tensor<U, Q>& other) : table_(detail::table_of(other)) {}
  Tensor(detail::FromTable /*tag*/, detail::Table table) : table_(std::move(table)) {}

  [[nodiscard]] int rank() const { return static_cast<int>(table_.shape().size()); }
  [[nodiscard]] std::int64_t size() const { return table_.size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] std::vector<std::int64_t> shape() const { return table_.shape(); }
  [[nodiscard]] std::int64_t extent(int axis, detail::Location at = detail::Location::current()) const {
    return table_.shape()[static_cast<std::size_t>(detail::graph::resolve_axis(axis, rank(), {"extent", at}))];
  }

  /// The same tensor with the static rank `Q`. Raises `ShapeError` if its rank differs.
  template <int Q> [[nodiscard]] Tensor<T, Q> as_rank(detail::Location at = detail::Location::current()) const {
    static_assert(R == dynamic_rank || R == Q, "espalier: this tensor has another rank; write es::use(t, shape)");
    detail::graph::require_rank(rank(), Q, {"as_rank", at});
    return {detail::FromTable{}, table_};
  }

  [[nodiscard]] const T* data() const
    requires detail::Number<T>
  {
    return reinterpret_cast<const T*>(table_.columns()[0].buffer.data());
  }

  [[nodiscard]] bool on_device() const { return table_.on_device(); }
  /// The elements in the GPU's memory, which stay valid while a copy of this tensor lives. Raises `DeviceError` if the
  /// tensor is on the host.
  [[nodiscard]] const T* device_data() const
    requires detail::Number<T>
  {
    return std::bit_cast<const T*>(table_.device_address());
  }

  /// The tensor of member `K` of each tuple or struct.
  template <std::size_t K>
    requires detail::is_tuple<detail::as_tuple_t<T>>
  [[nodiscard]] auto field() const {
    using Member = std::tuple_element_t<K, detail::as_tuple_t<T>>;
    return Tensor<Member, R>{detail::FromTable{}, table_.fields(detail::field_offset<K, detail::as_tuple_t<T>>,
                                                                detail::field_count<Member>)};
  }

  /// The same by name, as in `t.field(&Particle::mass)`. Raises `Error` for a member that was not declared.
  template <class M, class Whole>
    requires std::is_base_of_v<Whole, T>
  [[nodiscard]] auto field(M Whole::* member) const {
    using Member = typename detail::MemberOf<M>::element;
    const T model{};
    const auto wanted = reinterpret_cast<const char*>(&(model.*member)) - reinterpret_cast<const char*>(&model);
    std::size_t first = detail::field_count<T>;
    std::size_t next = 0;
    detail::for_each_scalar<T>(0, [&](auto /*scalar*/, std::size_t offset) {
      if (std::cmp_equal(offset, wanted)) first = next;
      ++next;
    });
    return Tensor<Member, R>{detail::FromTable{}, table_.fields(first, detail::field_count<Member>)};
  }

  /// The concatenation of the rows. It shares their memory.
  [[nodiscard]] auto values() const
    requires detail::is_array<T>
  {
    return Tensor<typename T::value_type, 1>{detail::FromTable{}, table_.values()};
  }

  /// Where each row starts in `values()`, and then where the last ends, as in an Arrow list.
  [[nodiscard]] Tensor<std::int64_t, 1> offsets() const
    requires detail::is_array<T>
  {
    return {detail::FromTable{}, detail::Table({table_.offsets()})};
  }

  /// The element at a row-major position. Raises `BoundsError`.
  value_type operator[](std::int64_t position) const { return at(table_.checked(position)); }

  template <detail::Integer... K> value_type operator()(K... indices) const {
    static_assert(R == dynamic_rank || R == static_cast<int>(sizeof...(K)),
                  "espalier: a tensor takes one index per axis, as in t(i, j); t[k] takes a row-major position");
    const std::array<std::int64_t, sizeof...(K)> all{static_cast<std::int64_t>(indices)...};
    return at(table_.position(all, {"Tensor", {}}));
  }

  /// The same, with the indices in a `std::vector`.
  value_type operator()(const std::vector<std::int64_t>& indices,
                        detail::Location location = detail::Location::current()) const {
    return at(table_.position(indices, {"Tensor", location}));
  }

  [[nodiscard]] auto begin() const { return iterator_at(0); }
  [[nodiscard]] auto end() const { return iterator_at(size()); }

  /// A flat, row-major copy; for a nested result, vectors of vectors.
  [[nodiscard]] std::vector<typename detail::Stored<T>::copied> to_vector() const {
    if constexpr (detail::is_array<T>) {
      std::vector<typename detail::Stored<T>::copied> copies;
      for (const value_type& row : *this) copies.push_back(row.to_vector());
      return copies;
    } else {
      return std::vector<T>(begin(), end()); // With braces, two pointers would convert to a vector of two bools.
    }
  }

  friend std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
    tensor.table_.print(out, detail::layout_of<T>());
    return out;
  }

private:
  template <class U, int Q> friend const detail::Table& detail::table_of(const Tensor<U, Q>& tensor);

  [[nodiscard]] value_type at(std::int64_t position) const {
    if constexpr (detail::is_array<T>) {
      return {detail::FromTable{}, table_.row(position)};
    } else if constexpr (detail::Number<T>) {
      return data()[position];
    } else {
      return detail::assemble<T>([&](std::size_t field) { return table_.get(field, position); });
    }
  }

  [[nodiscard]] auto iterator_at(std::int64_t position) const {
    if constexpr (detail::Number<T>) {
      return data() + position;
    } else {
      return detail::ElementIterator<Tensor>(this, position);
    }
  }

  detail::Table table_;
};

} // namespace espalier
