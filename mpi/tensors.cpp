// Converts between distributed tensors and the parts that ranks hold.
#include "cache/digest.hpp"
#include "group_of.hpp"
#include "node.hpp"
#include "ranks/delivery.hpp"
#include "strides.hpp"

#include <espalier/mpi.hpp>

#include <fmt/format.h>

namespace espalier::detail::ranks {
namespace {

/// Hashes a table's types, its division among the ranks, and its extents from `first_axis` on.
Bits hash_of_form(const Table& table, std::size_t first_axis) {
  std::vector<Bits> words(table.shape().begin() + static_cast<std::ptrdiff_t>(first_axis), table.shape().end());
  for (const Column& column : table.columns()) {
    words.insert(words.end(), {static_cast<Bits>(column.type), to_bits(column.step)});
    if (const Layout layout = layout_of(column.buffer))
      words.insert(words.end(), layout->places().begin(), layout->places().end());
  }
  return digest_of(words)[0];
}

void require_axis(const Table& table, std::string_view call) {
  if (table.shape().empty()) throw ShapeError(fmt::format("{}: an array of rank 0 has no axis to split", call));
}

/// Calls `action` with the columns, and with each array of each level.
template <class AnyTable, class Action> void for_all_columns(AnyTable& table, const Action& action) {
  action(std::span(table.columns()));
  for (auto& level : table.levels()) {
    action(std::span(&level.offsets, 1));
    action(std::span(level.extents));
  }
}

} // namespace

std::optional<Table> as_it_lies(const Fields& array) {
  std::vector<Column> columns;
  for (const Value& field : array) {
    const Node& node = field.node();
    if (node.kind != Kind::input || node.is_parameter) return std::nullopt;
    const Column& column = columns.emplace_back(*node.data);
    if (column.step != 1 || !column.strides.empty() || !is_aligned(column) || column.buffer.memory() != Memory::host)
      return std::nullopt;
  }
  return Table(std::move(columns));
}

Table from_parts(const Engine& engine, const std::function<Table(const Engine& alone)>& part) {
  constexpr std::string_view call = "mpi::from_parts";
  Group& group = group_of(engine, call);
  Options alone = engine.options();
  alone.ranks = nullptr;
  Table table;
  group.together([&] {
    table = part(Engine(alone));
    require_axis(table, call);
    const Claim form{hash_of_form(table, 1), "have parts whose types differ, or whose shapes do beyond the first axis"};
    group.require_alike(call, {&form, 1});
    const Cuts rows = group.cuts_for(table.shape()[0]);
    replace_buffers(table.columns(), [&](const Column& column) {
      return split_buffer(group, rows.times(row_bytes_of(column)), column.buffer);
    });
    for (Column& column : table.columns()) column.shape[0] = rows.total();
  });
  return table;
}

mpi::Rows held_rows(const Engine& engine, const Table& table) {
  const Group& group = group_of(engine, "mpi::local");
  require_axis(table, "mpi::local");
  const auto split =
      std::ranges::find(table.columns(), Memory::ranks, [](const Column& column) { return column.buffer.memory(); });
  const Column& column = split != table.columns().end() ? *split : table.columns()[0];
  require_group(column.buffer, group);
  const Range rows =
      rows_of(layout_of(column.buffer), column.shape[0], row_bytes_of(column), group.size())[group.rank()];
  return {.begin = rows.begin, .end = rows.end};
}

Table local_part(const Engine& engine, const Table& table) {
  const mpi::Rows rows = held_rows(engine, table);
  Table part = table;
  replace_buffers(part.columns(), [&](const Column& column) {
    return column.buffer.memory() == Memory::ranks ? own_part(column.buffer)
                                                   : column.buffer.from(to_bits(rows.begin * row_bytes_of(column)));
  });
  for (Column& column : part.columns()) column.shape[0] = rows.end - rows.begin;
  return part;
}

Table collect(const Engine& engine, const Table& table, std::optional<int> root) {
  constexpr std::string_view call = "mpi::collect";
  Group& group = group_of(engine, call);
  const auto pool = std::make_shared<Pool>(0);
  const Context context{.group = group, .pool = *pool, .threads = engine.options().threads};
  const auto receives = [&](int rank) { return root.value_or(rank) == rank; };
  const auto brought = [&](const Column& column) {
    require_group(column.buffer, group);
    const Range all{0, bytes_of(column)};
    return deliver(context, column.buffer, [&](int rank) { return receives(rank) ? all : Range{}; });
  };
  Table whole = table;
  group.together([&] {
    if (root && (*root < 0 || *root >= group.size()))
      throw DistributionError(
          fmt::format("{}: the root is {}, but the ranks are 0 to {}", call, *root, group.size() - 1));
    const std::array<Claim, 2> claims{
        {{hash_of_form(table, 0), "pass different tensors"}, {to_bits(root.value_or(-1)), "name different roots"}}};
    group.require_alike(call, claims);
    for_all_columns(whole, [&](std::span<Column> columns) { replace_buffers(columns, brought); });
  });
  return receives(group.rank()) ? whole : table.without_rows();
}

bool is_split(const Table& table) {
  bool found = false;
  for_all_columns(table, [&](std::span<const Column> columns) {
    found |= std::ranges::any_of(columns, [](const Column& column) { return column.buffer.memory() == Memory::ranks; });
  });
  return found;
}

} // namespace espalier::detail::ranks
