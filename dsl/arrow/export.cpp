// Describes a table's memory as an Arrow array. A consumer may move a child out and release the rest, so each node of
// the schema and of the array owns what it points to.
#include "arrow/formats.hpp"

#include <espalier/arrow.hpp>
#include <espalier/error.hpp>

#include <algorithm>
#include <cstring>
#include <deque>
#include <memory>

namespace espalier::detail {
namespace {

/// The private data of an `ArrowSchema` or an `ArrowArray`.
template <class Exported> struct Holdings {
  Holdings() = default;
  Holdings(const Holdings&) = delete;
  Holdings& operator=(const Holdings&) = delete;
  ~Holdings() {
    for (Exported& child : children) {
      if (child.release != nullptr) child.release(&child);
    }
  }

  void add(const Exported& child) { pointers.push_back(&children.emplace_back(child)); }

  static Exported hand_over(std::unique_ptr<Holdings> holdings, Exported exported) {
    exported.n_children = std::ssize(holdings->pointers);
    exported.children = holdings->pointers.data();
    exported.private_data = holdings.release();
    exported.release = [](Exported* self) {
      delete static_cast<Holdings*>(self->private_data);
      self->release = nullptr;
    };
    return exported;
  }

  std::deque<Exported> children;
  std::vector<Exported*> pointers;
  std::string format, name;
  Buffer memory;
  std::array<const void*, 2> buffers{};
};

ArrowSchema schema_of(const ArrowType& type, const std::string& name) {
  auto holdings = std::make_unique<Holdings<ArrowSchema>>();
  const std::array<std::string, 4> formats{arrow_format(type.number), "+s", "+L", "+w:" + std::to_string(type.count)};
  holdings->format = formats.at(static_cast<std::size_t>(type.form));
  holdings->name = name;
  for (std::size_t k = 0; k < type.children.size(); ++k)
    holdings->add(schema_of(type.children[k], type.form == ArrowType::Form::record ? type.member_names()[k] : "item"));
  ArrowSchema schema{};
  schema.format = holdings->format.c_str();
  schema.name = holdings->name.c_str();
  schema.flags = ARROW_FLAG_NULLABLE; // Types that differ only in this flag would count as different.
  return Holdings<ArrowSchema>::hand_over(std::move(holdings), schema);
}

/// The column's values side by side, with `bool`s packed into bits.
Buffer values_of(const Column& column) {
  const std::int64_t count = column.size();
  if (column.type != Type::boolean && column.step == 1 && count > 0) return column.buffer;
  Buffer copy =
      Buffer::allocate(column.type == Type::boolean ? (count / 8) + 1 : count + 1, to_bits(size_of(column.type)));
  std::memset(copy.data(), 0, copy.bytes());
  for (std::int64_t k = 0; k < count; ++k) {
    const Bits value = load_bits(column.type, column.buffer.data(), k * column.step);
    if (column.type != Type::boolean) store_bits(column.type, copy.data(), k, value);
    if (column.type == Type::boolean && value != 0) copy.data()[k / 8] |= std::byte{1} << (k % 8);
  }
  return copy;
}

/// A table keeps each member of a `std::array` in a column of its own, so a fixed list needs a copy.
Table interleaved(const Table& table, const ArrowType& type) {
  const std::size_t fields = type.children[0].fields();
  std::vector<Column> columns;
  for (std::size_t field = 0; field < fields; ++field) {
    const Type number = table.columns()[field].type;
    const std::int64_t count = table.size() * type.count;
    const Column& column = columns.emplace_back(
        Column{.type = number, .buffer = Buffer::allocate(count, to_bits(size_of(number))), .shape = {count}});
    for (std::int64_t k = 0; k < count; ++k)
      store_bits(number, column.buffer.data(), k,
                 table.get((to_bits(k % type.count) * fields) + field, k / type.count));
  }
  return Table(std::move(columns));
}

ArrowArray array_of(const ArrowType& type, const Table& table) {
  using enum ArrowType::Form;
  auto holdings = std::make_unique<Holdings<ArrowArray>>();
  for (std::size_t first = 0; const ArrowType& child : type.children) {
    holdings->add(array_of(child, type.form == list         ? table.values()
                                  : type.form == fixed_list ? interleaved(table, type)
                                                            : table.fields(first, child.fields())));
    first += child.fields();
  }
  ArrowArray array{};
  array.length = table.size();
  array.n_buffers = is_one_of(type.form, number, list) ? 2 : 1;
  array.buffers = holdings->buffers.data();
  if (array.n_buffers == 2) {
    holdings->memory = values_of(type.form == list ? table.offsets() : table.columns()[0]);
    holdings->buffers[1] = holdings->memory.data();
  }
  return Holdings<ArrowArray>::hand_over(std::move(holdings), array);
}

} // namespace

std::size_t ArrowType::fields() const {
  std::size_t total = form == Form::number ? 1 : 0;
  for (const ArrowType& child : children) total += child.fields();
  return form == Form::fixed_list ? total * to_bits(count) : total;
}

void export_arrow(const ArrowType& type, const Table& table, ArrowSchema* schema, ArrowArray* array, Site site) {
  if (schema == nullptr || array == nullptr) throw FormatError(describe(site, "the pointer is null"));
  graph::require_rank(static_cast<int>(table.shape().size()), 1, site);
  // If the schema cannot be made, this releases the array again.
  Holdings<ArrowArray> made;
  made.add(array_of(type, table));
  *schema = schema_of(type, "");
  *array = std::exchange(made.children[0], ArrowArray{});
}

} // namespace espalier::detail
