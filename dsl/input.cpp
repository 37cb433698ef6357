// Converts callers' memory to tables, and tables to the inputs of a graph.
#include "derived/arrangement.hpp"
#include "derived/levels.hpp"
#include "failure.hpp"
#include "strides.hpp"

#include <espalier/error.hpp>
#include <espalier/input.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace espalier::detail {
namespace {

// No processor has an address space of this many bytes.
constexpr std::int64_t widest_view = std::int64_t{1} << 56;

/// Checks a view. Returns its strides in bytes, with 0 for an axis of extent 1, and the number of bytes that it spans.
std::pair<std::vector<std::int64_t>, std::int64_t> measure_view(const Strided& view, Site site) {
  if (view.rank != dynamic_rank) graph::require_rank(static_cast<int>(view.shape.size()), view.rank, site);
  const auto refuse = [&](std::string_view problem) {
    throw ShapeError(describe(site, fmt::format("a view of the shape [{}] and the strides [{}] {}",
                                                fmt::join(view.shape, ", "), fmt::join(view.strides, ", "), problem)));
  };
  if (view.strides.size() != view.shape.size()) refuse("needs one stride for each axis");
  std::vector<std::int64_t> strides(view.shape.size());
  if (checked_size(view.shape, site) == 0) return {strides, 0};
  if (view.data == nullptr) refuse("has a null pointer");
  auto span = static_cast<std::int64_t>(view.element_bytes);
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (view.shape[axis] == 1) continue;
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(view.strides[axis], view.element_bytes, &strides[axis]) ||
        __builtin_mul_overflow(strides[axis], view.shape[axis] - 1, &reach) || reach < -widest_view ||
        std::abs(reach) > widest_view - span)
      refuse("spans more memory than there can be");
    span += std::abs(reach);
  }
  return {strides, span};
}

} // namespace

Buffer borrowed_from_device(const void* data, std::int64_t size, std::size_t element_bytes, std::size_t alignment) {
  const Site site{.operation = "DeviceSpan", .location = {}};
  std::size_t bytes = 0;
  if (size < 0 || __builtin_mul_overflow(size, element_bytes, &bytes))
    throw ShapeError(describe(site, fmt::format("{} is not a possible number of elements", size)));
  if (reinterpret_cast<std::uintptr_t>(data) % alignment != 0)
    throw DeviceError(describe(site, fmt::format("the address {} is not aligned for its elements", data)));
  return {data, bytes, nullptr, Memory::device};
}

void set_vector(Column& column, Type type, Buffer memory, std::int64_t size, std::size_t element_bytes) {
  const auto bytes = static_cast<std::size_t>(size_of(type));
  column.type = type;
  column.buffer = std::move(memory);
  column.shape.resize(1);
  column.shape[0] = size;
  column.step = static_cast<int>(element_bytes >> std::countr_zero(bytes));
  if ((element_bytes & (bytes - 1)) != 0 && size > 0) column.strides = {static_cast<std::int64_t>(element_bytes)};
}

std::vector<std::int64_t> row_major_strides(const std::vector<std::int64_t>& shape) {
  return row_major_strides(shape, 1);
}

std::vector<std::int64_t> column_major_strides(const std::vector<std::int64_t>& shape) {
  std::vector<std::int64_t> strides = row_major_strides({shape.rbegin(), shape.rend()}, 1);
  std::ranges::reverse(strides);
  return strides;
}

Table strided_table(const Strided& view, Site site, const std::function<Buffer::Owner*()>& make_owner) {
  const auto [strides, span] = measure_view(view, site);
  Column model{.type = Type::u8, .bits = 0, .buffer = {}, .shape = view.shape, .strides = strides};
  const Buffer memory(static_cast<const std::byte*>(view.data) - origin_of(model), to_bits(span),
                      make_owner ? make_owner() : nullptr, view.memory);
  std::vector<Column> columns;
  for (const auto& [type, offset] : view.fields) {
    Column& column = columns.emplace_back(model);
    column.type = type;
    column.buffer = memory.from(offset);
    column.step = static_cast<int>(view.element_bytes) / size_of(type);
    drop_plain_strides(column);
  }
  return Table(std::move(columns));
}

Table packed_copy(const Table& table, const char* layout, Site site) {
  if (table.on_device())
    throw DeviceError(describe(site, "a view of a GPU's memory stays the caller's; write es::borrow(view)"));
  Table copy = Table::allocate(layout, table.shape());
  const bool may_hold_structs = std::string_view(layout).starts_with('(');
  for (std::size_t k = 0; k < copy.columns().size(); ++k) {
    copy_strided(copy.columns()[k], table.columns()[k]);
    if (may_hold_structs && is_out_of_order(table.columns()[k])) copy.columns()[k].struct_order = StructOrder::moved;
  }
  return copy;
}

Fields inputs_of(const Table& table, Site site) {
  Fields inputs;
  if (table.levels().empty()) {
    for (const Column& column : table.columns()) inputs.add(derived::arranged_input(column, site));
    return inputs;
  }
  for (const Column& part : table.parts())
    inputs.add(part.shape.empty() ? graph::literal(part.type, part.type, part.bits) : graph::input(part, site));
  return derived::from_parts(inputs, derived::level_ranks(static_cast<int>(table.shape().size()), table.nesting()));
}

Fields inputs_of(const Table& table, const std::vector<std::int64_t>& shape, Site site) {
  validate_shape(shape, table.size(), site);
  std::vector<Column> columns = table.columns();
  for (Column& column : columns) {
    column.shape = shape;
    if (!column.strides.empty()) column.strides = row_major_strides(shape, column.strides.back());
  }
  return inputs_of(Table(std::move(columns)), site);
}

} // namespace espalier::detail
