// Tensors without their C++ types.
#include <espalier/detail/table.hpp>
#include <espalier/error.hpp>

#include <fmt/format.h>

namespace espalier::detail {
namespace {

Type type_of_letter(char letter) { return static_cast<Type>(letter - 'a'); }

} // namespace

Table::Table() = default;
Table::Table(std::vector<Column> columns) : columns_(std::move(columns)) {}
Table::Table(const Table& other) = default;
Table::Table(Table&& other) noexcept = default;
Table::~Table() = default;

Table& Table::operator=(Table other) noexcept {
  columns_.swap(other.columns_);
  levels_.swap(other.levels_);
  outer_shape_.swap(other.outer_shape_);
  is_part_ = other.is_part_;
  return *this;
}

Table Table::allocate(const char* layout, const std::vector<std::int64_t>& shape) {
  Table table;
  int parts = 1;
  for (const char letter : std::string_view(layout)) {
    if (letter == '*') parts = 2;
    if (letter < 'a') continue;
    Column column{.type = type_of_letter(letter), .bits = 0, .buffer = {}, .shape = shape, .step = parts};
    const auto bytes = static_cast<std::size_t>(size_of(column.type));
    column.buffer = Buffer::allocate(column.size(), bytes * static_cast<std::size_t>(parts));
    table.columns_.push_back(column);
    column.buffer = column.buffer.from(bytes);
    if (std::exchange(parts, 1) == 2) table.columns_.push_back(column);
  }
  return table;
}

const std::vector<std::int64_t>& Table::shape() const {
  if (columns_.empty()) throw Error("a tensor was used after it was moved from");
  return levels_.empty() ? columns_[0].shape : outer_shape_;
}

Table Table::fields(std::size_t first, std::size_t count) const {
  if (first + count > columns_.size()) throw Error("field: this member is not among those in ESPALIER_STRUCT");
  const auto part = std::span(columns_).subspan(first, count);
  return Table({part.begin(), part.end()});
}

std::int64_t Table::size() const {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape()) count *= extent;
  return count;
}

std::int64_t Table::position(std::span<const std::int64_t> indices, Site site) const {
  const std::vector<std::int64_t>& extents = shape();
  graph::require_rank(static_cast<int>(extents.size()), static_cast<int>(indices.size()), site);
  std::int64_t result = 0;
  for (std::size_t axis = 0; const std::int64_t index : indices) {
    if (index < 0 || index >= extents[axis]) {
      throw BoundsError(describe(site, fmt::format("index [{}] is outside an array of shape [{}]",
                                                   fmt::join(indices, ", "), fmt::join(extents, ", "))));
    }
    result = (result * extents[axis++]) + index;
  }
  return result;
}

std::int64_t Table::checked(std::int64_t position) const {
  if (position < 0 || position >= size()) {
    throw BoundsError(fmt::format("Tensor: index {} is outside an array of {} elements", position, size()));
  }
  return position;
}

std::uintptr_t Table::device_address() const {
  if (!on_device())
    throw DeviceError("device_data: this tensor is on the host; run es::use(t) on an engine for Target::cuda");
  if (const Buffer::Owner* owner = columns_[0].buffer.owner())
    std::ignore = owner->device_number(); // It raises if the GPU is lost.
  return columns_[0].buffer.address();
}

Bits Table::get(std::size_t field, std::int64_t position) const {
  const Column& column = columns_[field];
  return load_bits(column.type, column.buffer.data(), position * column.step);
}

void Table::set(std::size_t field, std::int64_t position, Bits bits) const {
  const Column& column = columns_[field];
  store_bits(column.type, column.buffer.data(), position * column.step, bits);
}

} // namespace espalier::detail
