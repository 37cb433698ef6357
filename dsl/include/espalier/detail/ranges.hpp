// Converts callers' ranges, views and tensors to tables, and tables to the inputs of a graph.
#pragma once

#include <espalier/array.hpp>
#include <espalier/detail/partial_structs.hpp>
#include <espalier/tensor.hpp>
#include <espalier/view.hpp>

#include <ranges>

namespace espalier::detail {

/// The element type of the array that a range becomes.
template <class Range> struct RangeElement {
  using type = element_t<std::ranges::range_value_t<Range>>;
};
template <class T> struct RangeElement<DeviceSpan<T>> {
  using type = element_t<std::remove_const_t<T>>;
};
template <Viewable X> struct RangeElement<X> {
  using type = element_t<typename Viewer<X>::value_type>;
};
template <class Range> using range_element_t = typename RangeElement<std::remove_cvref_t<Range>>::type;
template <class Range>
  requires std::ranges::sized_range<std::ranges::range_value_t<Range>>
struct RangeElement<Range> {
  using type = Vector<range_element_t<std::ranges::range_value_t<Range>>>;
};

/// Whether kernels can read a range's memory in place, without a copy.
template <class Range>
concept InPlace = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
                  is_literal<std::ranges::range_value_t<Range>> &&
                  sizeof(std::ranges::range_value_t<Range>) == sizeof(range_element_t<Range>);

/// Elements of type `T`, as C++ lays them out.
template <class T> struct Elements {
  /// `visit` gets a field's type and memory, the number of elements, and the bytes of one.
  template <class Visit> void visit_fields(const Visit& visit) const {
    const T element{};
    for_each_field(element, element,
                   [&](Type type, std::size_t offset) { visit(type, memory.from(offset), size, sizeof(T)); });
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

/// Sets `column` to one field of a vector whose elements lie `element_bytes` apart.
void set_vector(Column& column, Type type, Buffer memory, std::int64_t size, std::size_t element_bytes);

template <class T> Table view_of(const Elements<T>& elements) {
  std::vector<Column> columns;
  elements.visit_fields([&](auto... field) { set_vector(columns.emplace_back(), std::move(field)...); });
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
  static_assert(is_literal<leaf_t<T>>, "espalier: an element is bool, an integer, float, double, std::complex, a "
                                       "std::tuple of these, or a struct after ESPALIER_STRUCT(Name, members...)");
  Offsets offsets(depth_of<T>, {0});
  measure(range, offsets, 0);
  // nvcc drops the braces around a conditional expression in an argument, so the size has a name.
  const std::int64_t size = is_array<T> ? offsets.back().back() : std::ranges::ssize(range);
  Table table = Table::allocate(layout_of<T>(), {size});
  std::int64_t position = 0;
  copy_into(table, range, position);
  return is_array<T> ? Table::nested(table, offsets) : table;
}

template <class Range> Table owned(Range&& range, Site site) {
  using Plain = std::remove_cvref_t<Range>;
  if constexpr (is_tensor<Plain>) {
    return table_of(range);
  } else if constexpr (Viewable<Plain>) {
    return packed_copy(viewed(range, site), layout_of<range_element_t<Plain>>(), site);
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

template <class Range>
concept OutlivedByElements = std::ranges::borrowed_range<Range> || std::is_lvalue_reference_v<Range> ||
                             is_device_span<std::remove_cvref_t<Range>> || viewer_t<Range>::is_handle;

template <class Range> Table borrowed(std::remove_reference_t<Range>& range, Location at) {
  static_assert(OutlivedByElements<Range>,
                "espalier: borrow would outlive this temporary; write es::use(data), which takes it over");
  if constexpr (is_tensor<std::remove_cvref_t<Range>>) {
    return table_of(range);
  } else if constexpr (Viewable<Range>) {
    return viewed(range, {"borrow", at});
  } else if constexpr (InPlace<Range> || is_device_span<std::remove_cvref_t<Range>>) {
    return view_of(elements_of(range));
  } else {
    static_assert(never<Range>, "espalier: borrow needs numbers, tuples, or structs after ESPALIER_STRUCT(Name, "
                                "members...), that are contiguous in memory; write es::use(data), which copies");
    return {};
  }
}

Fields inputs_of(const Table& table, Site site);
/// Raises `ShapeError` unless `shape` has as many elements as `table`.
Fields inputs_of(const Table& table, const std::vector<std::int64_t>& shape, Site site);

/// Makes the inputs of an array of the type `A`, and marks the columns that are fields of structs with undeclared
/// members.
template <class A, class... Where> A typed_inputs(const Table& table, const Where&... where) {
  if constexpr (holds_partial_struct<A>()) {
    Table marked = table;
    for (Column& column : marked.columns()) {
      if (column.struct_order == StructOrder::none) column.struct_order = StructOrder::kept;
    }
    return {Trusted{}, inputs_of(marked, where...)};
  } else {
    return {Trusted{}, inputs_of(table, where...)};
  }
}

template <class Range> struct InputOf {
  using type = Vector<range_element_t<Range>>;
};
template <class T, int R> struct InputOf<Tensor<T, R>> {
  using type = Array<T, R>;
};
template <Viewable X> struct InputOf<X> {
  using type = Array<range_element_t<X>, Viewer<X>::rank>;
};
template <class Range> using input_t = typename InputOf<std::remove_cvref_t<Range>>::type;

template <class Range, int R>
Array<element_t<input_t<Range>>, R> shaped_input(const Table& table, const std::vector<std::int64_t>& shape,
                                                 Site site) {
  static_assert(!Viewable<Range>, "espalier: this has a shape of its own; write es::reshape(es::borrow(view), shape)");
  require_flat<element_t<input_t<Range>>>();
  return typed_inputs<Array<element_t<input_t<Range>>, R>>(table, shape, site);
}

template <class Range>
concept Data = is_tensor<std::remove_cvref_t<Range>> || is_device_span<std::remove_cvref_t<Range>> || Viewable<Range> ||
               std::ranges::sized_range<Range>;

} // namespace espalier::detail
