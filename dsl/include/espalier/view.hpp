// Memory that the caller owns: spans on a GPU, and arrays with any strides.
#pragma once

#include <espalier/detail/table.hpp>

#include <functional>

namespace espalier {

/// Numbers in a GPU's memory that the caller owns. It can be borrowed, passed to a compiled function, and written to.
template <class T> struct DeviceSpan {
  static_assert(detail::Number<std::remove_const_t<T>>, "espalier: a DeviceSpan holds numbers; zip several for tuples");
  using value_type = std::remove_const_t<T>;

  template <detail::Integer N> DeviceSpan(T* first, N count) : data(first), size(static_cast<std::int64_t>(count)) {}

  T* data;
  std::int64_t size;
};

namespace detail {

template <class X> inline constexpr bool is_device_span = false;
template <class T> inline constexpr bool is_device_span<DeviceSpan<T>> = true;

/// An extent or a stride of existing data. It converts from any C++ integer.
struct Size {
  template <Integer N> Size(N extent) : value(static_cast<std::int64_t>(extent)) {}
  std::int64_t value;
};

/// The rank that a `std::array` or a `std::vector` of such integers describes, or `no_rank`.
template <class S> inline constexpr int sizes_rank = no_rank;
template <Integer N, std::size_t R> inline constexpr int sizes_rank<std::array<N, R>> = static_cast<int>(R);
template <Integer N> inline constexpr int sizes_rank<std::vector<N>> = dynamic_rank;

template <class S>
concept Sizes = sizes_rank<S> != no_rank;

template <class Range> std::vector<std::int64_t> sizes_of(const Range& shape) {
  std::vector<std::int64_t> sizes;
  for (const Size size : shape) sizes.push_back(size.value);
  return sizes;
}

// These strides count elements, not bytes.
std::vector<std::int64_t> row_major_strides(const std::vector<std::int64_t>& shape);
std::vector<std::int64_t> column_major_strides(const std::vector<std::int64_t>& shape);

} // namespace detail

/// An array in the caller's memory, whose element `(i, j, ...)` is `data[i * strides[0] + j * strides[1] + ...]`.
/// It can be borrowed, passed to a compiled function, and written to. Strides may be negative or zero.
template <class T, int R = dynamic_rank> struct View {
  using value_type = std::remove_const_t<T>;
  static_assert(detail::is_literal<value_type> && sizeof(T) == sizeof(detail::element_t<T>),
                "espalier: a View holds numbers, tuples of them, or structs after ESPALIER_STRUCT(Name, members...)");

  template <std::size_t N>
    requires(R == dynamic_rank || R == static_cast<int>(N))
  View(T* first, const detail::Size (&extents)[N], const detail::Size (&steps)[N])
      : data(first), shape(detail::sizes_of(extents)), strides(detail::sizes_of(steps)) {}
  template <detail::Sizes S, detail::Sizes Steps>
    requires(detail::ranks_agree(R, detail::sizes_rank<S>))
  View(T* first, const S& extents, const Steps& steps)
      : data(first), shape(detail::sizes_of(extents)), strides(detail::sizes_of(steps)) {}

  /// The same view, with `data` taken as a pointer into a GPU's memory.
  [[nodiscard]] View in_device_memory() const {
    View there = *this;
    there.is_on_device = true;
    return there;
  }

  T* data;
  std::vector<std::int64_t> shape, strides;
  bool is_on_device = false;
};

template <class T, std::size_t N> View(T*, const detail::Size (&)[N], const detail::Size (&)[N]) -> View<T, N>;
template <class T, detail::Sizes S, detail::Sizes Steps>
View(T*, const S&, const Steps&) -> View<T, detail::sizes_rank<S>>;

/// An array whose first axis is contiguous, as Fortran and the BLAS keep them.
template <class T, std::size_t N> View<T, N> column_major(T* data, const detail::Size (&shape)[N]) {
  return {data, detail::sizes_of(shape), detail::column_major_strides(detail::sizes_of(shape))};
}
template <class T, detail::Sizes S> View<T, detail::sizes_rank<S>> column_major(T* data, const S& shape) {
  return {data, shape, detail::column_major_strides(detail::sizes_of(shape))};
}

namespace detail {

/// Specializations say how to see a type as a `View`. `is_handle` is true if the elements outlive a temporary of that
/// type.
template <class X> struct Viewer;
template <class T, int R> struct Viewer<View<T, R>> {
  using value_type = std::remove_const_t<T>;
  static constexpr int rank = R;
  static constexpr bool is_handle = true;
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): callers use it within the same expression.
  static const View<T, R>& view(const View<T, R>& x) { return x; }
};

template <class X> using viewer_t = Viewer<std::remove_cvref_t<X>>;
template <class X>
concept Viewable = requires { typename viewer_t<X>::value_type; };

/// Calls `visit` with the type and the offset of each field of `part`, which lies within `whole`.
template <class Whole, class Part, class Visit>
void for_each_field(const Whole& whole, const Part& part, const Visit& visit) {
  if constexpr (is_tuple<Part>) {
    std::apply([&](const auto&... members) { (for_each_field(whole, members, visit), ...); }, part);
  } else {
    const auto start = reinterpret_cast<const char*>(&part) - reinterpret_cast<const char*>(&whole);
    for_each_scalar<Part>(static_cast<std::size_t>(start),
                          [&](auto scalar, std::size_t offset) { visit(type_of<decltype(scalar)>(), offset); });
  }
}

/// A `View` without its type.
struct Strided {
  const void* data = nullptr;
  std::size_t element_bytes = 0;
  std::vector<std::pair<Type, std::size_t>> fields = {}; ///< The type and the offset of each field.
  std::vector<std::int64_t> shape = {}, strides = {};
  int rank = dynamic_rank; ///< The rank that the view's type states.
  Memory memory = Memory::host;
};

/// Makes a table over the view's memory. Raises `ShapeError` if no memory can have that shape and those strides. It
/// calls `make_owner` only after that check, so the caller keeps ownership on an error.
Table strided_table(const Strided& view, Site site, const std::function<Buffer::Owner*()>& make_owner = nullptr);
/// A row-major copy. Raises `DeviceError` unless the table is on the host.
Table packed_copy(const Table& table, const char* layout, Site site);

template <class T, int R> Strided erase_view(const View<T, R>& view) {
  Strided erased{.data = view.data,
                 .element_bytes = sizeof(T),
                 .shape = view.shape,
                 .strides = view.strides,
                 .rank = R,
                 .memory = view.is_on_device ? Memory::device : Memory::host};
  const T element{};
  for_each_field(element, element, [&](Type type, std::size_t offset) { erased.fields.emplace_back(type, offset); });
  return erased;
}

template <Viewable X> Table viewed(X& x, Site site) { return strided_table(erase_view(viewer_t<X>::view(x)), site); }

} // namespace detail
} // namespace espalier
