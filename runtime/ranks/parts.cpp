#include "ranks/parts.hpp"

#include <espalier/error.hpp>

namespace espalier::detail::ranks {
namespace {

// A split buffer's address only tells how far into the array it begins.
constexpr std::uintptr_t nominal_start = std::uintptr_t{1} << 60;

struct Parts final : Buffer::Owner {
  Parts(const Group& ranks, Cuts places, Buffer held)
      : Owner(held.borrowed()), group(ranks.weak_from_this()), rank(ranks.rank()), cuts(std::move(places)),
        own(std::move(held)) {}

  std::byte* on_host(std::uintptr_t /*address*/) override {
    throw DistributionError("this tensor is split over ranks; write es::mpi::local(engine, t) for this rank's rows, or "
                            "es::mpi::collect(engine, t) for all");
  }

  std::weak_ptr<const Group> group;
  int rank;
  Cuts cuts;
  Buffer own;
};

const Parts& parts_of(const Buffer& array) { return static_cast<const Parts&>(*array.owner()); }
std::int64_t skipped_by(const Buffer& array) { return static_cast<std::int64_t>(array.address() - nominal_start); }

} // namespace

Buffer split_buffer(const Group& group, Cuts bytes, Buffer own) {
  const std::size_t total = to_bits(bytes.total());
  return {std::bit_cast<const void*>(nominal_start), total, new Parts(group, std::move(bytes), std::move(own)),
          Memory::ranks};
}

Layout layout_of(const Buffer& array) {
  return array.memory() == Memory::ranks ? Layout(parts_of(array).cuts.from(skipped_by(array))) : std::nullopt;
}

Buffer own_part(const Buffer& array) {
  const Parts& parts = parts_of(array);
  const Range held = parts.cuts[parts.rank];
  return parts.own.from(to_bits(std::clamp<std::int64_t>(skipped_by(array) - held.begin, 0, held.size())));
}

void require_group(const Buffer& array, const Group& group) {
  if (array.memory() == Memory::ranks && parts_of(array).group.lock().get() != &group) {
    throw DistributionError("an array is split over the ranks of another call of es::mpi::engine; for a second engine "
                            "on the same ranks, copy the options of the first");
  }
}

Cuts rows_of(const Layout& layout, std::int64_t rows, std::int64_t row_bytes, int ranks) {
  return layout ? layout->in_rows(rows, row_bytes) : Cuts::even(rows, ranks);
}

std::int64_t bytes_of(const Column& column) { return column.size() * column.step * detail::size_of(column.type); }

std::int64_t row_bytes_of(const Column& column) {
  std::int64_t bytes = std::int64_t{column.step} * detail::size_of(column.type);
  for (std::size_t axis = 1; axis < column.shape.size(); ++axis) bytes *= column.shape[axis];
  return bytes;
}

void replace_buffers(std::span<Column> columns, const std::function<Buffer(const Column&)>& replacement) {
  for (std::size_t k = 0; k < columns.size(); k += to_bits(columns[k].step)) {
    Column& column = columns[k];
    if (column.shape.empty() && column.buffer.bytes() == 0) continue;
    column.buffer = replacement(column);
    if (column.step == 2) columns[k + 1].buffer = column.buffer.from(to_bits(detail::size_of(column.type)));
  }
}

} // namespace espalier::detail::ranks
