// The meaning of the operations on rows and on keys. A nested array is a list of arrays here.
#include "interpreter/machine.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace espalier::detail {
namespace {

using Positions = std::vector<std::int64_t>;

Positions range(std::int64_t begin, std::int64_t end) {
  Positions positions(to_bits(end - begin));
  std::iota(positions.begin(), positions.end(), begin);
  return positions;
}

/// Maps an integer key to an unsigned one, preserving order.
Bits unsigned_key(const Datum& keys, std::int64_t position) {
  return keys.get(position) + (is_signed(keys.type) ? Bits{1} << 63U : 0);
}

class NestedOperation {
public:
  NestedOperation(Machine& machine, std::uint32_t entry)
      : machine_(machine), entry_(entry), node_(machine.listing().node(entry)) {}

  /// `nesting` has a bit for each axis at which rows begin, including the levels that `array` already has.
  Datum nest(const Datum& array, std::uint64_t nesting) {
    if (nesting == 0) return array;
    const int outer = std::countr_zero(nesting);
    const Extents shape(array.shape.begin(), array.shape.begin() + outer);
    const Extents rest(array.shape.begin() + outer, array.shape.end());
    const std::int64_t count = count_elements(shape);
    const std::int64_t width = count_elements(rest);
    Values rows;
    for (std::int64_t k = 0; k < std::max<std::int64_t>(count, 1); ++k) {
      const Datum row =
          rest.empty()
              ? (*array.rows)[to_bits(k)]
              : chosen(array, count == 0 ? Positions(to_bits(width), -1) : range(k * width, (k + 1) * width), rest);
      rows.push_back(nest(row, (nesting >> outer) & ~Bits{1}));
    }
    return array_of_rows(array.type, shape, std::move(rows));
  }

  Datum stack() {
    const Values& rows = *operand(0).rows;
    Extents shape = operand(0).shape;
    shape.insert(shape.end(), rows[0].shape.begin(), rows[0].shape.end());
    for (std::int64_t k = 0; const Datum& row : rows) {
      Extents first = rows[0].shape;
      first.insert(first.begin(), k++);
      if (row.shape == rows[0].shape) continue;
      machine_.fail(entry_, Reason::rows_differ, first, row.shape);
      return chosen(rows[0], Positions(to_bits(count_elements(shape)), -1), shape);
    }
    Datum joined = concat();
    joined.shape = shape;
    return joined;
  }

  Datum concat() {
    const std::span<const Datum> rows = existing_rows();
    const Datum& model = operand(0).rows->front();
    std::int64_t total = 0;
    for (const Datum& row : rows) total += row.size();
    if (total == 0) return chosen(model, {});
    if (model.rows) {
      Values inner;
      for (const Datum& row : rows) inner.insert(inner.end(), row.rows->begin(), row.rows->begin() + row.size());
      return array_of_rows(model.type, {total}, std::move(inner));
    }
    Datum joined = machine_.allocate(model.type, {total});
    for (std::int64_t next = 0; const Datum& row : rows) {
      for (std::int64_t k = 0; k < row.size(); ++k) joined.set(next++, row.get(k));
    }
    return joined;
  }

  Datum offsets() {
    Positions starts{0};
    for (const Datum& row : existing_rows()) starts.push_back(starts.back() + row.size());
    return integers(Type::i64, starts);
  }

  Values split() {
    const Datum& offsets = operand(0);
    const std::int64_t size = operand(1).size();
    if (offsets.size() == 0) machine_.fail(entry_, Reason::no_offsets, {});
    if (offsets.size() == 1 && size > 0 && node_.bounds == Bounds::lenient)
      machine_.fail(entry_, Reason::no_rows, {size});
    std::vector<Positions> rows;
    for (std::int64_t row = 0; row + 1 < offsets.size(); ++row) {
      const auto begin = from_bits<std::int64_t>(offsets.get(row));
      const auto end = from_bits<std::int64_t>(offsets.get(row + 1));
      const bool is_range = 0 <= begin && begin <= end && end <= size;
      if (!is_range) machine_.fail(entry_, Reason::bad_row, {row, begin, end, size});
      rows.push_back(is_range ? range(begin, end) : Positions{});
    }
    return rows_of_operands(1, rows);
  }

  Values group() {
    const Datum& numbers = operand(1);
    std::vector<Positions> groups(operand(0).bits);
    if (numbers.shape != operand(2).shape) {
      machine_.fail(entry_, Reason::shapes_differ, numbers.shape, operand(2).shape);
      return rows_of_operands(2, groups);
    }
    for (std::int64_t k = 0; k < numbers.size(); ++k) groups.at(numbers.get(k)).push_back(k);
    return rows_of_operands(2, groups);
  }

  Values sort() {
    const Datum& keys = operand(0);
    Positions order = range(0, keys.size());
    if (is_floating(keys.type)) {
      std::ranges::sort(order, {}, [&](std::int64_t k) {
        const double key = keys.type == Type::f32 ? from_bits<float>(keys.get(k)) : from_bits<double>(keys.get(k));
        return std::tuple(std::isnan(key), std::isnan(key) ? 0 : key, k);
      });
    } else {
      std::ranges::sort(order, {}, [&](std::int64_t k) { return std::pair(unsigned_key(keys, k), k); });
    }
    Values results{chosen(keys, order)};
    if (node_.outputs.size() > 1)
      results.push_back(node_.operands.size() > 1 ? chosen(operand(1), order) : integers(Type::i64, order));
    return results;
  }

  Datum nearest() {
    const Datum& keys = operand(0);
    const auto is_smaller = [&](std::int64_t a, std::int64_t b) {
      return keys.get(a) == keys.get(b) ? node_.op == Op::less_equal : unsigned_key(keys, a) < unsigned_key(keys, b);
    };
    const std::int64_t step = node_.from_right ? -1 : 1;
    const std::int64_t none = node_.from_right ? keys.size() : -1;
    Positions found(to_bits(keys.size()));
    for (std::int64_t k = none + step; 0 <= k && k < keys.size(); k += step) {
      std::int64_t other = k - step;
      while (other != none && !is_smaller(other, k)) other = found[to_bits(other)];
      found[to_bits(k)] = other;
    }
    return integers(Type::i64, found);
  }

  Values dictionary_encode() {
    std::map<Bits, std::int64_t> known;
    Positions numbers;
    Positions firsts;
    for (std::int64_t k = 0; k < operand(0).size(); ++k) {
      const auto [place, is_new] = known.try_emplace(operand(0).get(k), std::ssize(firsts));
      if (is_new) firsts.push_back(k);
      numbers.push_back(place->second);
    }
    return {integers(Type::u32, numbers), integers(Type::i64, firsts)};
  }

  [[nodiscard]] const Datum& operand(std::size_t k) const { return machine_[machine_.listing().operands(entry_)[k]]; }

private:
  [[nodiscard]] std::span<const Datum> existing_rows() const {
    return std::span(*operand(0).rows).first(to_bits(operand(0).size()));
  }

  Datum integers(Type type, const Positions& values) {
    Datum vector = machine_.allocate(type, {std::ssize(values)});
    for (std::int64_t k = 0; const std::int64_t value : values) vector.set(k++, to_bits(value));
    return vector;
  }

  /// The elements or rows at these row-major positions. A position that is outside gives a dummy value.
  Datum chosen(const Datum& array, const Positions& positions, const Extents& shape) {
    const auto exists = [&](std::int64_t position) { return 0 <= position && position < array.size(); };
    if (array.rows) {
      Values rows;
      for (const std::int64_t position : positions)
        rows.push_back((*array.rows)[exists(position) ? to_bits(position) : 0]);
      if (rows.empty()) rows.push_back(array.rows->front());
      return array_of_rows(array.type, shape, std::move(rows));
    }
    Datum part = machine_.allocate(array.type, shape);
    for (std::int64_t k = 0; const std::int64_t position : positions)
      part.set(k++, exists(position) ? array.get(position) : 0);
    return part;
  }

  Datum chosen(const Datum& array, const Positions& positions) {
    return chosen(array, positions, {std::ssize(positions)});
  }

  Values rows_of_operands(std::size_t first, const std::vector<Positions>& members) {
    Values results;
    for (std::size_t k = first; k < node_.operands.size(); ++k) {
      Values rows;
      for (const Positions& positions : members) rows.push_back(chosen(operand(k), positions));
      if (rows.empty()) rows.push_back(chosen(operand(k), {}));
      results.push_back(array_of_rows(operand(k).type, {std::ssize(members)}, std::move(rows)));
    }
    return results;
  }

  Machine& machine_;
  std::uint32_t entry_;
  const Node& node_;
};

} // namespace

Datum array_of_rows(Type type, Extents shape, Values rows) {
  Datum array;
  array.type = type;
  array.shape = std::move(shape);
  array.rows = std::make_shared<const Values>(std::move(rows));
  return array;
}

Values run_nested_operation(Machine& machine, std::uint32_t entry) {
  NestedOperation operation(machine, entry);
  const Node& node = machine.listing().node(entry);
  switch (node.kind) {
  case Kind::nest: return {operation.nest(operation.operand(0), node.outputs[0].nesting)};
  case Kind::stack: return {operation.stack()};
  case Kind::concat: return {operation.concat()};
  case Kind::offsets: return {operation.offsets()};
  case Kind::split: return operation.split();
  case Kind::sort: return operation.sort();
  case Kind::nearest: return {operation.nearest()};
  case Kind::dictionary_encode: return operation.dictionary_encode();
  default: return operation.group();
  }
}

} // namespace espalier::detail
