// Arrays of which each rank has a part. Their buffers are in `Memory::ranks`, and have the size of the whole.
#pragma once

#include "ranks/group.hpp"

#include <espalier/detail/column.hpp>

#include <functional>
#include <optional>

namespace espalier::detail::ranks {

/// Where each rank's bytes are. Empty for an array that every rank has whole.
using Layout = std::optional<Cuts>;

Buffer split_buffer(const Group& group, Cuts bytes, Buffer own);
Layout layout_of(const Buffer& array);
/// This rank's bytes of a split array.
Buffer own_part(const Buffer& array);
/// Raises `DistributionError` if `array` is split over other ranks than these.
void require_group(const Buffer& array, const Group& group);

/// Cuts an array between rows. Each rank gets the rows whose start it has, or an even share if the array is whole.
Cuts rows_of(const Layout& layout, std::int64_t rows, std::int64_t row_bytes, int ranks);

/// Replaces the buffer of each array among `columns`. The imaginary parts of a complex array stay in the buffer of its
/// real parts.
void replace_buffers(std::span<Column> columns, const std::function<Buffer(const Column&)>& replacement);
std::int64_t row_bytes_of(const Column& column);
std::int64_t bytes_of(const Column& column);

} // namespace espalier::detail::ranks
