// Brings C++ data into a program.
#pragma once

#include <espalier/array.hpp>
#include <espalier/tensor.hpp>

#include <ranges>

namespace espalier {

/// Numbers in a GPU's memory that the caller owns. It can be borrowed, passed to a compiled function, and written to.
template <class T> struct DeviceSpan {
  static_assert(detail::Number<std::remove_const_t<T>>, "espalier: a DeviceSpan holds numbers; zip several for tuples");
  using value_type = std::remove_const_t<T>;

  template <detail::Integer I> DeviceSpan(T* first, I count) : data(first), size(static_cast<std::int64_t>(count)) {}

  T* data;
  std::int64_t size;
};

namespace detail {

template <class X> inline constexpr bool is_device_span = false;
template <class T> inline constexpr bool is_device_span<DeviceSpan<T>> = true;

/// An extent of data that is already there: any C++ integer.
struct Size {
  template <Integer I> Size(I extent) : value(static_cast<std::int64_t>(extent)) {}
  std::int64_t value;
};

template <std::size_t R> std::vector<std::int64_t> sizes_of(const Size (&shape)[R]) {
  std::vector<std::int64_t> sizes;
  for (const Size& size : shape) sizes.push_back(size.value);
  return sizes;
}

/// The element type of the array that a range becomes.
template <class Range> struct RangeElement {
  using type = element_t<std::ranges::range_value_t<Range>>;
};
template <class T> struct RangeElement<DeviceSpan<T>> {
  using type = element_t<std::remove_const_t<T>>;
};
template <class Range> using range_element_t = typename RangeElement<std::remove_cvref_t<Range>>::type;
template <class Range>
  requires std::ranges::sized_range<std::ranges::range_value_t<Range>>
struct RangeElement<Range> {
  using type = Vector<range_element_t<std::ranges::range_value_t<Range>>>;
};

/// Whether a range's memory can be read where it is.
template <class Range>
concept InPlace = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
                  is_literal<std::ranges::range_value_t<Range>> &&
                  sizeof(std::ranges::range_value_t<Range>) == sizeof(range_element_t<Range>);

/// Calls `visit` with the type, the memory and the step of each field of `part`. That lies within `whole`, a stand-in
/// for each element of `memory`.
template <class Whole, class Part, class Visit>
void for_each_field(const Buffer& memory, const Whole& whole, const Part& part, const Visit& visit) {
  if constexpr (is_tuple<Part>) {
    std::apply([&](const auto&... members) { (for_each_field(memory, whole, members, visit), ...); }, part);
  } else {
    using Real = real_t<Part>;
    const auto offset =
        static_cast<std::size_t>(reinterpret_cast<const char*>(&part) - reinterpret_cast<const char*>(&whole));
    for (std::size_t k = 0; k < field_count<Part>; ++k)
      visit(type_of<Real>(), memory.from(offset + (k * sizeof(Real))), static_cast<int>(sizeof(Whole) / sizeof(Real)));
  }
}

/// Elements of type `T`, as C++ lays them out.
template <class T> struct Elements {
  /// `visit` gets a field's type, memory, size and step.
  template <class Visit> void visit_fields(const Visit& visit) const {
    const T element{};
    for_each_field(memory, element, element,
                   [&](Type type, Buffer field, int step) { visit(type, std::move(field), size, step); });
  }

  Buffer memory;
  std::int64_t size;
};

template <InPlace Range> auto elements_of(Range& range, Buffer::Owner* owner = nullptr) {
  using T = std::ranges::range_value_t<Range>;
  const auto size = static_cast<std::size_t>(std::ranges::size(range));
  return Elements<T>{Buffer(std::ranges::data(range), size * sizeof(T), owner), static_cast<std::int64_t>(size)};
}

/// Raises `ShapeError` for a size that is negative or too large, and `DeviceError` for a misaligned address.
Buffer borrowed_from_device(const void* data, std::int64_t size, std::size_t element_bytes, std::size_t alignment);

template <class T> Elements<T> elements_of(DeviceSpan<T> span) {
  return {borrowed_from_device(span.data, span.size, sizeof(T), alignof(T)), span.size};
}

template <class T> Table view_of(const Elements<T>& elements) {
  std::vector<Column> columns;
  elements.visit_fields([&](Type type, Buffer memory, std::int64_t size, int step) {
    columns.push_back({type, 0, std::move(memory), {size}, step});
  });
  return Table(std::move(columns));
}

template <class Container> struct Holder final : Buffer::Owner {
  explicit Holder(Container&& moved) : container(std::move(moved)) {}
  Container container;
};

using Offsets = std::vector<std::vector<std::int64_t>>;

/// Adds the rows of `range` to the offsets of each level from `level` on.
template <class Range> void measure(Range& range, Offsets& offsets, std::size_t level) {
  if constexpr (is_array<range_element_t<Range>>) {
    for (auto&& row : range) {
      offsets[level].push_back(offsets[level].back() + std::ranges::ssize(row));
      measure(row, offsets, level + 1);
    }
  }
}

template <class Range> void copy_into(const Table& table, Range& range, std::int64_t& position) {
  using T = range_element_t<Range>;
  [[maybe_unused]] std::byte* const memory = table.columns()[0].buffer.data();
  for (auto&& element : range) {
    if constexpr (is_array<T>) {
      copy_into(table, element, position);
    } else if constexpr (Number<T>) {
      reinterpret_cast<T*>(memory)[position++] = static_cast<T>(element);
    } else {
      disassemble(T(element), [&](std::size_t field, Bits bits) { table.set(field, position, bits); });
      ++position;
    }
  }
}

template <class Range> Table copy_of(Range& range) {
  using T = range_element_t<Range>;
  static_assert(is_literal<leaf_t<T>>,
                "espalier: an element is bool, an integer, float, double, std::complex or a std::tuple of these");
  Offsets offsets(depth_of<T>, {0});
  measure(range, offsets, 0);
  Table table = Table::allocate(layout_of<T>(), {is_array<T> ? offsets.back().back() : std::ranges::ssize(range)});
  std::int64_t position = 0;
  copy_into(table, range, position);
  return is_array<T> ? Table::nested(table, offsets) : table;
}

template <class Range> Table owned(Range&& range) {
  using Plain = std::remove_cvref_t<Range>;
  if constexpr (is_tensor<Plain>) {
    return range.table();
  } else if constexpr (is_device_span<Plain>) {
    static_assert(never<Range>, "espalier: a DeviceSpan stays the caller's; write es::borrow(span)");
    return {};
  } else if constexpr (std::is_same_v<Range, Plain> && InPlace<Plain> && !std::ranges::view<Plain> &&
                       requires { range.shrink_to_fit(); }) {
    auto* holder = new Holder<Plain>(std::forward<Range>(range));
    return view_of(elements_of(holder->container, holder));
  } else {
    return copy_of(range);
  }
}

template <class Range> Table borrowed(std::remove_reference_t<Range>& range) {
  static_assert(std::ranges::borrowed_range<Range> || is_device_span<std::remove_cvref_t<Range>>,
                "espalier: borrow would outlive this temporary; write es::use(data), which takes it over");
  if constexpr (is_tensor<std::remove_cvref_t<Range>>) {
    return range.table();
  } else if constexpr (InPlace<Range> || is_device_span<std::remove_cvref_t<Range>>) {
    return view_of(elements_of(range));
  } else {
    static_assert(
        never<Range>,
        "espalier: borrow needs numbers or tuples that are contiguous in memory; write es::use(data), which copies");
    return {};
  }
}

Fields inputs_of(const Table& table);
/// Raises `ShapeError` unless `shape` has as many elements as `table`.
Fields inputs_of(const Table& table, const std::vector<std::int64_t>& shape, Site site);

template <class Range> struct InputOf {
  using type = Vector<range_element_t<Range>>;
};
template <class T, int R> struct InputOf<Tensor<T, R>> {
  using type = Array<T, R>;
};
template <class Range> using input_t = typename InputOf<std::remove_cvref_t<Range>>::type;

template <class Range, int R>
Array<element_t<input_t<Range>>, R> shaped_input(const Table& table, const std::vector<std::int64_t>& shape,
                                                 Site site) {
  require_flat<element_t<input_t<Range>>>();
  return {Trusted{}, inputs_of(table, shape, site)};
}

template <class Range>
concept Data = is_tensor<std::remove_cvref_t<Range>> || is_device_span<std::remove_cvref_t<Range>> ||
               std::ranges::sized_range<Range>;

} // namespace detail

/// An array that owns its data: a copy of a range, a container that is moved in, or a shared `Tensor`.
template <detail::Data Range> detail::input_t<Range> use(Range&& data) {
  return {detail::Trusted{}, detail::inputs_of(detail::owned(std::forward<Range>(data)))};
}
template <class T> auto use(std::initializer_list<T> data) {
  return detail::typed<detail::input_t<decltype(data)>>(detail::inputs_of(detail::copy_of(data)));
}
template <detail::Data Range, std::size_t R>
auto use(Range&& data, const detail::Size (&shape)[R], detail::Location at = detail::Location::current()) {
  return detail::shaped_input<Range, R>(detail::owned(std::forward<Range>(data)), detail::sizes_of(shape), {"use", at});
}
template <detail::Data Range, std::same_as<std::vector<std::int64_t>> S>
auto use(Range&& data, const S& shape, detail::Location at = detail::Location::current()) {
  return detail::shaped_input<Range, dynamic_rank>(detail::owned(std::forward<Range>(data)), shape, {"use", at});
}

/// An array over the caller's memory, which is read when a program runs and must be there until then.
template <detail::Data Range> detail::input_t<Range> borrow(Range&& data) {
  return {detail::Trusted{}, detail::inputs_of(detail::borrowed<Range>(data))};
}
template <detail::Data Range, std::size_t R>
auto borrow(Range&& data, const detail::Size (&shape)[R], detail::Location at = detail::Location::current()) {
  return detail::shaped_input<Range, R>(detail::borrowed<Range>(data), detail::sizes_of(shape), {"borrow", at});
}
template <detail::Data Range, std::same_as<std::vector<std::int64_t>> S>
auto borrow(Range&& data, const S& shape, detail::Location at = detail::Location::current()) {
  return detail::shaped_input<Range, dynamic_rank>(detail::borrowed<Range>(data), shape, {"borrow", at});
}

} // namespace espalier
