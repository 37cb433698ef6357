#include "strides.hpp"

#include <algorithm>
#include <cstring>

namespace espalier::detail {
namespace {

bool has_plain_strides(const Column& column) {
  if (column.size() == 0) return true;
  std::int64_t wanted = std::int64_t{column.step} * size_of(column.type);
  for (std::size_t axis = column.shape.size(); axis-- > 0; wanted *= column.shape[axis]) {
    if (column.shape[axis] != 1 && column.strides[axis] != wanted) return false;
  }
  return true;
}

struct StridedCopy {
  std::vector<std::int64_t> shape, to_strides, from_strides;

  template <std::size_t Bytes> void run(std::byte* to, const std::byte* from, std::size_t axis) const {
    if (axis == shape.size()) {
      std::memcpy(to, from, Bytes);
      return;
    }
    const std::int64_t count = shape[axis];
    const std::int64_t to_stride = to_strides[axis];
    const std::int64_t from_stride = from_strides[axis];
    if (axis + 1 == shape.size()) {
      for (std::int64_t k = 0; k < count; ++k) std::memcpy(to + (k * to_stride), from + (k * from_stride), Bytes);
    } else {
      for (std::int64_t k = 0; k < count; ++k) run<Bytes>(to + (k * to_stride), from + (k * from_stride), axis + 1);
    }
  }
};

} // namespace

bool overlap(const Buffer& a, const Buffer& b) {
  return a.address() < b.address() + b.bytes() && b.address() < a.address() + a.bytes();
}

bool is_aligned(const Column& column) {
  Bits places = column.buffer.address();
  for (const std::int64_t stride : column.strides) places |= to_bits(stride);
  return (places & to_bits(size_of(column.type) - 1)) == 0;
}

std::vector<std::int64_t> row_major_strides(const std::vector<std::int64_t>& shape, std::int64_t element_bytes) {
  std::vector<std::int64_t> strides(shape.size(), element_bytes);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = from_bits<std::int64_t>(to_bits(strides[axis]) * to_bits(shape[axis]));
  return strides;
}

std::vector<std::int64_t> strides_of(const Column& column) {
  return column.strides.empty() ? row_major_strides(column.shape, std::int64_t{column.step} * size_of(column.type))
                                : column.strides;
}

std::int64_t origin_of(const Column& column) {
  std::int64_t origin = 0;
  for (std::size_t axis = 0; axis < column.strides.size(); ++axis)
    origin -= std::min<std::int64_t>(column.strides[axis], 0) * (column.shape[axis] - 1);
  return origin;
}

void drop_plain_strides(Column& column) {
  if (!column.strides.empty() && has_plain_strides(column)) column.strides.clear();
}

bool transpose_if_column_major(Column& column) {
  if (column.strides.empty()) return false;
  Column transposed = column;
  std::ranges::reverse(transposed.shape);
  std::ranges::reverse(transposed.strides);
  drop_plain_strides(transposed);
  if (!transposed.strides.empty()) return false;
  column = std::move(transposed);
  return true;
}

void ByteRuns::for_each_start(const std::function<void(std::int64_t)>& visit) const {
  std::vector<std::int64_t> position(counts.size());
  for (std::int64_t start = 0;;) {
    visit(start);
    std::size_t axis = 0;
    for (; axis < counts.size() && position[axis] + 1 == counts[axis]; ++axis)
      start -= std::exchange(position[axis], 0) * strides[axis];
    if (axis == counts.size()) return;
    ++position[axis];
    start += strides[axis];
  }
}

ByteRuns byte_runs_of(const Column& column) {
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (std::size_t axis = 0; const std::int64_t stride : strides_of(column))
    axes.emplace_back(std::abs(stride), column.shape[axis++]);
  std::ranges::sort(axes);
  ByteRuns runs{.length = size_of(column.type)};
  for (const auto& [stride, count] : axes) {
    if (count == 1) continue;
    if (stride <= runs.length) {
      runs.length += stride * (count - 1);
    } else if (!runs.counts.empty() && stride == runs.counts.back() * runs.strides.back()) {
      runs.counts.back() *= count;
    } else {
      runs.counts.push_back(count);
      runs.strides.push_back(stride);
    }
  }
  return runs;
}

void copy_strided(const Column& to, const Column& from) {
  if (from.size() == 0) return;
  StridedCopy copy{.shape = from.strides.empty() ? to.shape : from.shape, .to_strides = {}, .from_strides = {}};
  const auto strides = [&](Column column) {
    column.shape = copy.shape;
    return strides_of(column);
  };
  copy.to_strides = strides(to);
  copy.from_strides = strides(from);
  with_type(from.type, [&]<class T>(T) {
    copy.run<sizeof(T)>(to.buffer.data() + origin_of(to), from.buffer.data() + origin_of(from), 0);
  });
}

bool is_out_of_order(const Column& column) {
  std::int64_t inner_span = 0;
  for (std::size_t axis = column.strides.size(); axis-- > 0;) {
    if (column.shape[axis] <= 1) continue;
    if (column.strides[axis] <= inner_span) return true;
    inner_span += column.strides[axis] * (column.shape[axis] - 1);
  }
  return false;
}

} // namespace espalier::detail
