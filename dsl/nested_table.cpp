// Tables of rows. A row shares its table's memory.
#include "derived/levels.hpp"

#include <espalier/detail/table.hpp>

#include <algorithm>

namespace espalier::detail {
namespace {

Column part_of(Column column, std::int64_t begin, std::int64_t count) {
  column.buffer = column.buffer.from(to_bits(begin * column.step * size_of(column.type)));
  column.shape = {count};
  return column;
}

std::int64_t integer_at(const Column& column, std::int64_t position) {
  return reinterpret_cast<const std::int64_t*>(column.buffer.data())[position];
}

template <class Function> Column integers(std::int64_t count, const Function& function) {
  Column column = Table::allocate(layout_of<std::int64_t>(), {count}).columns()[0];
  auto* const memory = reinterpret_cast<std::int64_t*>(column.buffer.data());
  for (std::int64_t k = 0; k < count; ++k) memory[k] = function(k);
  return column;
}

bool is_even(const Table::Level& level) { return level.offsets.shape.empty(); }

} // namespace

Table Table::empty(const char* layout, int rank, Nesting nesting) {
  const std::vector<std::int64_t> shape(to_bits(rank));
  if (nesting == 1) return allocate(layout, shape);
  Table table = allocate(layout, {0});
  table.outer_shape_ = shape;
  const auto zero = [](std::int64_t) { return 0; };
  const std::vector<int> ranks = derived::level_ranks(rank, nesting);
  for (const int axes : std::span(ranks).subspan(1))
    table.levels_.push_back({integers(1, zero), std::vector(axes > 1 ? to_bits(axes) : 0, integers(0, zero))});
  return table;
}

Table Table::nested(Table scalars, const std::vector<std::vector<std::int64_t>>& offsets) {
  scalars.outer_shape_ = {std::ssize(offsets[0]) - 1};
  for (const std::vector<std::int64_t>& level : offsets)
    scalars.levels_.push_back({integers(std::ssize(level), [&](std::int64_t k) { return level[to_bits(k)]; }), {}});
  return scalars;
}

Table Table::from_results(const Table& results, std::size_t& next, std::size_t fields, Nesting nesting) {
  const auto take = [&](std::size_t count) {
    return std::span(results.columns_).subspan(std::exchange(next, next + count), count);
  };
  const auto copy = [&](std::size_t count) {
    const std::span<const Column> part = take(count);
    return std::vector(part.begin(), part.end());
  };
  if (nesting == 1) return Table(copy(fields));
  Table table;
  for (const Column& extent : take(take(1)[0].bits)) table.outer_shape_.push_back(from_bits<std::int64_t>(extent.bits));
  const std::vector<int> ranks = derived::level_ranks(0, nesting);
  for (const int axes : std::span(ranks).subspan(1))
    table.levels_.push_back({.offsets = take(1)[0], .extents = copy(axes > 1 ? to_bits(axes) : 0)});
  table.columns_ = copy(fields);
  return table;
}

Nesting Table::nesting() const {
  Nesting marks = 1;
  std::size_t axis = 0;
  for (const Level& level : levels_) {
    axis += std::max<std::size_t>(level.extents.size(), 1);
    marks |= Nesting{1} << axis;
  }
  return marks;
}

std::int64_t Table::start(std::int64_t row) const {
  if (levels_.empty()) return row;
  const Column& offsets = levels_[0].offsets;
  return is_even(levels_[0]) ? row * from_bits<std::int64_t>(offsets.bits) : integer_at(offsets, row);
}

// The rows from `begin` to `end` of the level below the first. Offsets count from the start of the level below them, so
// slicing stops at the first level that has offsets, and continues only through levels of equal-length rows.
Table Table::inner(std::int64_t begin, std::int64_t end) const {
  Table part(columns_);
  if (!levels_.empty()) part.levels_.assign(levels_.begin() + 1, levels_.end());
  part.outer_shape_ = {end - begin};
  part.is_part_ = true;
  std::int64_t count = end - begin;
  for (Level& level : part.levels_) {
    for (Column& extent : level.extents) extent = part_of(extent, begin, count);
    if (!is_even(level)) {
      level.offsets = part_of(level.offsets, begin, count + 1);
      return part;
    }
    begin *= from_bits<std::int64_t>(level.offsets.bits);
    count *= from_bits<std::int64_t>(level.offsets.bits);
  }
  for (Column& column : part.columns_) column = part_of(column, begin, count);
  return part;
}

Table Table::row(std::int64_t position) const {
  Table part = inner(start(position), start(position + 1));
  if (levels_.empty()) {
    for (Column& column : part.columns_) column.shape.clear();
    return part;
  }
  if (levels_[0].extents.empty()) return part;
  part.outer_shape_.clear();
  for (const Column& extent : levels_[0].extents) part.outer_shape_.push_back(integer_at(extent, position));
  for (Column& column : part.columns_) column.shape = part.levels_.empty() ? part.outer_shape_ : column.shape;
  return part;
}

Table Table::without_rows() const {
  Table none = *this;
  if (shape().empty()) return none;
  const auto clear = [](Column& column) {
    column.buffer = {};
    column.shape[0] = 0;
  };
  std::ranges::for_each(none.columns_, clear);
  for (Level& level : none.levels_) {
    std::ranges::for_each(level.extents, clear);
    level.offsets = integers(1, [](std::int64_t) { return 0; });
    none.outer_shape_[0] = 0;
  }
  return none;
}

// This avoids reading the offsets of a table that is not a slice, because they may be on a GPU.
Table Table::values() const {
  const std::int64_t rows = size();
  if (levels_.empty()) return inner(0, rows);
  const bool is_last = levels_.size() == 1;
  const bool is_known = !is_part_ && (is_last || !is_even(levels_[1]));
  Table held =
      is_known ? inner(0, is_last ? columns_[0].size() : levels_[1].offsets.size() - 1) : inner(start(0), start(rows));
  held.is_part_ = is_part_;
  return held;
}

Column Table::offsets() const {
  if (!levels_.empty() && !is_even(levels_[0]) && (!is_part_ || start(0) == 0)) return levels_[0].offsets;
  const std::int64_t first = start(0);
  return integers(size() + 1, [&](std::int64_t row) { return start(row) - first; });
}

bool Table::is_whole() const { return levels_.empty() || (!is_part_ && std::ranges::none_of(levels_, is_even)); }

std::vector<Column> Table::parts() const {
  std::vector<Column> all;
  for (const std::int64_t extent : outer_shape_) all.push_back({Type::i64, to_bits(extent), {}, {}, 1});
  Table rest = *this;
  for (; !rest.levels_.empty(); rest = rest.values()) {
    all.push_back(rest.offsets());
    std::ranges::copy(rest.levels_[0].extents, std::back_inserter(all));
  }
  std::ranges::copy(rest.columns_, std::back_inserter(all));
  return all;
}

} // namespace espalier::detail
