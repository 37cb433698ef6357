// The meaning of each array operation, as plain sequential loops.
#include "interpreter/machine.hpp"

#include <algorithm>
#include <limits>

namespace espalier::detail {
namespace {

/// The fields of one element.
using Element = std::vector<Bits>;

Bits get(const Column& array, std::int64_t position) { return load_bits(array.type, array.buffer.data(), position); }
void set(const Column& array, std::int64_t position, Bits bits) {
  store_bits(array.type, array.buffer.data(), position, bits);
}

std::int64_t product(std::span<const std::int64_t> extents) {
  std::int64_t count = 1;
  for (const std::int64_t extent : extents) count *= extent;
  return count;
}

class Operation {
public:
  Operation(Machine& machine, std::uint32_t entry)
      : machine_(machine), entry_(entry), node_(machine.listing().node(entry)),
        operands_(machine.listing().operands(entry)), variables_(machine.listing().variables(entry)),
        body_(machine.listing().body(entry)), fields_(node_.outputs.size()) {}

  Columns generate() {
    const Extents shape = shape_from(0);
    return stack(shape, [&](std::int64_t position) { bind_indices(shape, position); });
  }

  Columns zip_with() {
    const auto outer = [&](std::size_t k) {
      return Extents(operand(k).shape.begin(), operand(k).shape.begin() + node_.axis);
    };
    Extents shape = outer(0);
    for (std::size_t k = 1; k < operands_.size(); ++k) {
      if (outer(k) == shape) continue;
      machine_.fail(entry_, Reason::shapes_differ, shape, outer(k));
      std::ranges::fill(shape, 0);
    }
    const bool empty = product(shape) == 0;
    return stack(shape, [&](std::int64_t position) {
      for (std::size_t k = 0; k < operands_.size(); ++k) bind_element(k, position, empty);
    });
  }

  Columns fold() {
    const Extents& shape = operand(0).shape;
    const auto [before, length, after] = around_axis();
    Extents kept = node_.axis == every_axis ? Extents{} : shape;
    if (!kept.empty()) kept.erase(kept.begin() + node_.axis);
    Columns results = allocate(kept);
    for (std::int64_t row = 0; row < before * after; ++row) {
      Element total = has_init() ? init() : Element(fields_);
      if (length > 0) {
        const Element rest = reduce(((row / after) * length * after) + (row % after), after, length);
        total = has_init() ? combine(total, rest) : rest;
      } else if (!has_init()) {
        machine_.fail(entry_, Reason::empty, shape);
      }
      store(results, row, total);
      for (std::size_t k = 0; k < fields_; ++k) results[k].bits = total[k];
    }
    return results;
  }

  Columns scan() {
    const auto [before, length, after] = around_axis();
    Columns results = allocate(operand(0).shape);
    for (std::int64_t row = 0; row < before * after && length > 0; ++row) {
      const std::int64_t first = ((row / after) * length * after) + (row % after);
      scan_row(results, node_.from_right ? first + ((length - 1) * after) : first, node_.from_right ? -after : after,
               length);
    }
    return results;
  }

  Columns filter() {
    const Column& mask = operand(0);
    std::vector<std::int64_t> kept;
    if (mask.shape != operand(1).shape) machine_.fail(entry_, Reason::shapes_differ, operand(1).shape, mask.shape);
    for (std::int64_t k = 0; k < std::min(mask.size(), operand(1).size()); ++k) {
      if (get(mask, k) != 0) kept.push_back(k);
    }
    Columns results = allocate({std::ssize(kept)});
    for (std::int64_t k = 0; k < std::ssize(kept); ++k)
      store(results, k, element(kept[static_cast<std::size_t>(k)], 1));
    return results;
  }

  Columns scatter() {
    const ScatterParts parts(node_);
    const Extents space = shape_from(fields_);
    Columns results = allocate(operand(0).shape);
    for (std::int64_t k = 0; k < operand(0).size(); ++k) store(results, k, element(k));
    for (std::int64_t update = 0; update < product(space); ++update) {
      bind_indices(space, update);
      if (scalar(body_[0]) == 0) continue;
      const std::optional<std::int64_t> target = locate(scalars(body_.subspan(1, parts.first_value - 1)));
      if (!target) continue;
      Element value = scalars(body_.subspan(parts.first_value, fields_));
      if (parts.combines) {
        Element old;
        for (const Column& result : results) old.push_back(get(result, *target));
        value = combine(old, value);
      }
      store(results, *target, value);
    }
    return results;
  }

  Columns loop() {
    Columns state;
    for (std::size_t k = 0; k < fields_; ++k) state.push_back(operand(k));
    // On made-up variables, a loop might never end.
    if (machine_.rehearsing() && machine_.scopes()[entry_] != top_scope) return state;
    while (true) {
      for (std::size_t k = 0; k < fields_; ++k) machine_.bind(entry_, variables_[k]) = state[k];
      if (scalar(body_[0]) == 0) return state;
      for (std::size_t k = 0; k < fields_; ++k) state[k] = machine_.evaluate(body_[k + 1], entry_);
    }
  }

  Columns reshape() {
    Column result = operand(0);
    result.shape = shape_from(1);
    if (result.size() == operand(0).size()) return {result};
    machine_.fail(entry_, Reason::sizes_differ, operand(0).shape, result.shape);
    return allocate(result.shape);
  }

  Columns interleave() {
    const Column result = machine_.allocate(operand(0).type, operand(0).shape, 2);
    for (std::int64_t k = 0; k < 2 * result.size(); ++k)
      set(result, k, get(operand(static_cast<std::size_t>(k % 2)), k / 2));
    return {result};
  }

private:
  [[nodiscard]] const Column& operand(std::size_t k) const { return machine_[operands_[k]]; }
  [[nodiscard]] bool has_init() const { return operands_.size() > fields_; }
  Bits scalar(Reference value) { return machine_.evaluate(value, entry_).bits; }
  Element init() { return scalars(operands_.subspan(fields_)); }

  Element scalars(std::span<const Reference> values) {
    Element result;
    for (const Reference value : values) result.push_back(scalar(value));
    return result;
  }

  [[nodiscard]] Element element(std::int64_t position, std::size_t first_operand = 0) const {
    Element result;
    for (std::size_t k = 0; k < fields_; ++k) result.push_back(get(operand(first_operand + k), position));
    return result;
  }

  static void store(const Columns& arrays, std::int64_t position, const Element& value) {
    for (std::size_t k = 0; k < arrays.size(); ++k) set(arrays[k], position, value[k]);
  }

  Columns allocate(const Extents& shape) {
    Columns arrays;
    for (const Signature& output : node_.outputs) arrays.push_back(machine_.allocate(output.type, shape));
    return arrays;
  }

  [[nodiscard]] Extents validated(const Extents& shape) const {
    std::int64_t bound = 1;
    for (const std::int64_t extent : shape) {
      if (extent < 0 || extent > std::numeric_limits<std::int64_t>::max() / bound) {
        machine_.fail(entry_, Reason::bad_shape, shape);
        return Extents(shape.size());
      }
      bound *= std::max<std::int64_t>(extent, 1);
    }
    return shape;
  }

  Extents shape_from(std::size_t first_operand) {
    const Element extents = scalars(operands_.subspan(first_operand));
    return validated({extents.begin(), extents.end()});
  }

  /// The positions before the axis, on it, and after it.
  [[nodiscard]] std::array<std::int64_t, 3> around_axis() const {
    const std::span<const std::int64_t> shape = operand(0).shape;
    if (node_.axis == every_axis) return {1, product(shape), 1};
    const auto axis = static_cast<std::size_t>(node_.axis);
    return {product(shape.first(axis)), shape[axis], product(shape.subspan(axis + 1))};
  }

  void bind_indices(const Extents& shape, std::int64_t position) {
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      const std::int64_t extent = std::max<std::int64_t>(shape[axis], 1);
      machine_.bind(entry_, variables_[axis]).bits = to_bits(position % extent);
      position /= extent;
    }
  }

  void bind_element(std::size_t k, std::int64_t position, bool made_up) {
    const Column& array = operand(k);
    Column& variable = machine_.bind(entry_, variables_[k]);
    if (std::ssize(array.shape) == node_.axis) {
      variable.bits = made_up ? 0 : get(array, position);
      return;
    }
    variable = machine_.allocate(array.type, {array.shape.begin() + node_.axis, array.shape.end()});
    for (std::int64_t at = 0; at < variable.size(); ++at) {
      set(variable, at, made_up ? 0 : get(array, (position * variable.size()) + at));
    }
  }

  /// Evaluates the body at each position, and lays its elements or rows end to end.
  template <class Bind> Columns stack(const Extents& shape, const Bind& bind) {
    const auto make = [&](std::size_t k, const Column& row) {
      Extents whole = shape;
      whole.insert(whole.end(), row.shape.begin(), row.shape.end());
      return machine_.allocate(node_.outputs[k].type, validated(whole));
    };
    Columns results;
    if (product(shape) == 0) {
      bind(0);
      for (const Column& row : machine_.rehearse(entry_)) results.push_back(make(results.size(), row));
    }
    for (std::int64_t position = 0; position < product(shape); ++position) {
      bind(position);
      for (std::size_t k = 0; k < fields_; ++k) {
        const Column& row = machine_.evaluate(body_[k], entry_);
        const bool is_scalar = node_.body[k].rank() == scalar_rank;
        if (position == 0) results.push_back(make(k, is_scalar ? Column{} : row));
        if (is_scalar) {
          set(results[k], position, row.bits);
        } else {
          place_row(results[k], position, row);
        }
      }
    }
    return results;
  }

  void place_row(const Column& whole, std::int64_t position, const Column& row) const {
    const Extents wanted(whole.shape.end() - std::ssize(row.shape), whole.shape.end());
    if (row.shape != wanted) {
      machine_.fail(entry_, Reason::rows_differ, wanted, row.shape);
      return;
    }
    for (std::int64_t at = 0; at < row.size(); ++at) set(whole, (position * row.size()) + at, get(row, at));
  }

  /// The operator's variables and results are the last ones, in folds, scans and scatters alike.
  Element combine(const Element& left, const Element& right) {
    const auto variables = variables_.last(2 * fields_);
    for (std::size_t k = 0; k < fields_; ++k) {
      machine_.bind(entry_, variables[k]).bits = left[k];
      machine_.bind(entry_, variables[fields_ + k]).bits = right[k];
    }
    return scalars(body_.last(fields_));
  }

  /// By halves, which keeps the operands in order and floating sums accurate.
  Element reduce(std::int64_t first, std::int64_t stride, std::int64_t count) {
    if (count == 1) return element(first);
    const Element left = reduce(first, stride, count / 2);
    return combine(left, reduce(first + (count / 2 * stride), stride, count - (count / 2)));
  }

  /// Blocked, for the sake of floating sums.
  void scan_row(const Columns& results, std::int64_t first, std::int64_t stride, std::int64_t length) {
    constexpr std::int64_t block = 4096;
    const auto extend = [&](const Element& earlier, const Element& later) {
      if (earlier.empty() || later.empty()) return earlier.empty() ? later : earlier;
      return node_.from_right ? combine(later, earlier) : combine(earlier, later);
    };
    Element before_block = init();
    Element in_block;
    const std::int64_t lag = has_init() ? 1 : 0;
    for (std::int64_t k = 0; k < length; ++k) {
      if (k % block == 0) before_block = extend(before_block, std::exchange(in_block, {}));
      if (k >= lag) in_block = extend(in_block, element(first + ((k - lag) * stride)));
      store(results, first + (k * stride), extend(before_block, in_block));
    }
  }

  [[nodiscard]] std::optional<std::int64_t> locate(const Element& target) const {
    const Extents& shape = operand(0).shape;
    Bits position = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (target[axis] >= to_bits(shape[axis])) {
        machine_.fail(entry_, Reason::outside, {target.begin(), target.end()}, shape);
        return std::nullopt;
      }
      position = (position * to_bits(shape[axis])) + target[axis];
    }
    return from_bits<std::int64_t>(position);
  }

  Machine& machine_;
  std::uint32_t entry_;
  const Node& node_;
  std::span<const Reference> operands_, variables_, body_;
  std::size_t fields_;
};

} // namespace

Columns run_array_operation(Machine& machine, std::uint32_t entry) {
  Operation operation(machine, entry);
  switch (machine.listing().node(entry).kind) {
  case Kind::generate: return operation.generate();
  case Kind::zip_with: return operation.zip_with();
  case Kind::fold: return operation.fold();
  case Kind::scan: return operation.scan();
  case Kind::filter: return operation.filter();
  case Kind::scatter: return operation.scatter();
  case Kind::loop: return operation.loop();
  case Kind::reshape: return operation.reshape();
  default: return operation.interleave();
  }
}

} // namespace espalier::detail
