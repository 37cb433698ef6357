// The meaning of each array operation, as plain sequential loops.
#include "interpreter/machine.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <map>

namespace espalier::detail {
namespace {

/// The fields of one element.
using Element = std::vector<Bits>;

/// Scans and scatters combine at most this many floating elements sequentially, which limits the rounding error.
constexpr std::int64_t longest_chain = 1024;

/// Combines elements as they arrive, in a balanced tree, which keeps them in order and floating sums accurate.
class Cascade {
public:
  using Combine = std::function<Element(const Element&, const Element&)>;

  void add(Element element, const Combine& combine) {
    for (std::uint64_t carries = count_++; carries % 2 == 1; carries /= 2) {
      element = combine(subtrees_.back(), element);
      subtrees_.pop_back();
    }
    totals_.resize(subtrees_.size());
    totals_.push_back(totals_.empty() ? element : combine(totals_.back(), element));
    subtrees_.push_back(std::move(element));
  }
  [[nodiscard]] const Element& total() const { return totals_.back(); }

private:
  std::uint64_t count_ = 0;
  std::vector<Element> subtrees_; ///< The total of a run of elements for each set bit of the count.
  std::vector<Element> totals_;   ///< For each subtree, the total of all subtrees up to and including it.
};

class Operation {
public:
  Operation(Machine& machine, std::uint32_t entry)
      : machine_(machine), entry_(entry), node_(machine.listing().node(entry)),
        operands_(machine.listing().operands(entry)), variables_(machine.listing().variables(entry)),
        body_(machine.listing().body(entry)), fields_(node_.outputs.size()) {}

  Values generate() {
    const Extents shape = shape_from(0);
    return stack(shape, [&](std::int64_t position) { bind_indices(shape, position); });
  }

  Values zip_with() {
    const auto outer = [&](std::size_t k) {
      return Extents(operand(k).shape.begin(), operand(k).shape.begin() + node_.axis);
    };
    Extents shape = outer(0);
    for (std::size_t k = 1; k < operands_.size(); ++k) {
      if (outer(k) == shape) continue;
      Extents details = shape;
      details.insert(details.begin(), static_cast<std::int64_t>(k));
      machine_.fail(entry_, Reason::operands_differ, details, outer(k));
      std::ranges::fill(shape, 0);
    }
    const bool empty = count_elements(shape) == 0;
    return stack(shape, [&](std::int64_t position) {
      for (std::size_t k = 0; k < operands_.size(); ++k) bind_element(k, position, empty);
    });
  }

  Values fold() {
    const Extents& shape = operand(0).shape;
    const auto [before, length, after] = around_axis();
    Extents kept = node_.axis == every_axis ? Extents{} : shape;
    if (!kept.empty()) kept.erase(kept.begin() + node_.axis);
    Values results = allocate(kept);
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

  Values scan() {
    const auto [before, length, after] = around_axis();
    Values results = allocate(operand(0).shape);
    for (std::int64_t row = 0; row < before * after && length > 0; ++row) {
      const std::int64_t first = ((row / after) * length * after) + (row % after);
      scan_row(results, node_.from_right ? first + ((length - 1) * after) : first, node_.from_right ? -after : after,
               length);
    }
    return results;
  }

  Values filter() {
    const Datum& mask = operand(0);
    std::vector<std::int64_t> kept;
    if (mask.shape != operand(1).shape) machine_.fail(entry_, Reason::shapes_differ, operand(1).shape, mask.shape);
    for (std::int64_t k = 0; k < std::min(mask.size(), operand(1).size()); ++k) {
      if (mask.get(k) != 0) kept.push_back(k);
    }
    Values results = allocate({std::ssize(kept)});
    for (std::int64_t k = 0; k < std::ssize(kept); ++k)
      store(results, k, element(kept[static_cast<std::size_t>(k)], 1));
    return results;
  }

  Values scatter() {
    const ScatterParts parts(node_);
    const Extents space = shape_from(fields_);
    // A sweep's loop has already copied the grid, so its scatter updates that copy in place.
    Values results;
    for (std::size_t k = 0; k < fields_; ++k) results.push_back(node_.sweeps ? operand(k) : next_version(operand(k)));
    const bool is_repeated = !node_.sweeps && machine_.scopes()[entry_] != top_scope;
    const bool keeps_versions = is_repeated && count_elements(space) < operand(0).size();
    std::vector<std::int64_t> overwritten;
    const auto apply = [&](std::int64_t target, const Element& value) {
      if (keeps_versions) overwritten.push_back(target);
      Element old;
      for (const Datum& result : results) old.push_back(result.get(target));
      store(results, target, parts.combines ? combine(old, value) : value);
    };
    const Cascade::Combine in_order = [&](const Element& left, const Element& right) { return combine(left, right); };
    const bool gathers_first = parts.combines && rounds() && count_elements(space) > longest_chain;
    std::map<std::int64_t, Cascade> gathered;
    for (std::int64_t update = 0; update < count_elements(space); ++update) {
      bind_indices(space, update);
      if (scalar(body_[0]) == 0) continue;
      const std::optional<std::int64_t> target = locate(scalars(body_.subspan(1, parts.first_value - 1)));
      if (!target) continue;
      const Element value = scalars(body_.subspan(parts.first_value, fields_));
      if (gathers_first) {
        gathered[*target].add(value, in_order);
      } else {
        apply(*target, value);
      }
    }
    for (const auto& [target, updates] : gathered) apply(target, updates.total());
    for (std::size_t k = 0; k < fields_; ++k) {
      if (keeps_versions) {
        add_version(*results[k].versions, {.buffer = operand(k).buffer, .overwritten = overwritten});
      } else {
        results[k].versions = nullptr;
      }
    }
    return results;
  }

  Values loop() {
    Values state;
    for (std::size_t k = 0; k < fields_; ++k) state.push_back(operand(k));
    // A rehearsal has dummy variables, on which a loop might never end.
    if (machine_.rehearsing() && machine_.scopes()[entry_] != top_scope) return state;
    const auto is_array = [](const Value& field) { return field.is_array(); };
    for (std::size_t k = 0; node_.sweeps && is_array(node_.operands[k]); ++k) state[k] = copy_of(state[k]);
    const bool reports = !node_.sweeps && std::ranges::any_of(node_.operands, is_array);
    for (std::int64_t steps = 0;; ++steps) {
      for (std::size_t k = 0; k < fields_; ++k) machine_.bind(entry_, variables_[k]) = state[k];
      const bool goes_on = scalar(body_[0]) != 0;
      if (reports) machine_.note_progress(entry_, {.steps = steps, .limit = limit()});
      if (!goes_on) return state;
      for (std::size_t k = 0; k < fields_; ++k) state[k] = machine_.evaluate(body_[k + 1], entry_);
    }
  }

  Values reshape() {
    Datum result = operand(0);
    result.shape = shape_from(1);
    if (result.size() == operand(0).size()) return {result};
    machine_.fail(entry_, Reason::sizes_differ, operand(0).shape, result.shape);
    return allocate(result.shape);
  }

  Values interleave() {
    const Datum result = machine_.allocate(operand(0).type, operand(0).shape, 2);
    for (std::int64_t k = 0; k < 2 * result.size(); ++k)
      result.set(k, operand(static_cast<std::size_t>(k % 2)).get(k / 2));
    return {result};
  }

private:
  [[nodiscard]] const Datum& operand(std::size_t k) const { return machine_[operands_[k]]; }
  [[nodiscard]] bool has_init() const { return operands_.size() > fields_; }
  [[nodiscard]] bool rounds() const {
    return std::ranges::any_of(node_.outputs, [](const Signature& output) { return is_floating(output.type); });
  }
  Bits scalar(Reference value) { return machine_.evaluate(value, entry_).bits; }
  Element init() { return scalars(operands_.subspan(fields_)); }

  Element scalars(std::span<const Reference> values) {
    Element result;
    for (const Reference value : values) result.push_back(scalar(value));
    return result;
  }

  [[nodiscard]] Element element(std::int64_t position, std::size_t first_operand = 0) const {
    Element result;
    for (std::size_t k = 0; k < fields_; ++k) result.push_back(operand(first_operand + k).get(position));
    return result;
  }

  static void store(const Values& arrays, std::int64_t position, const Element& value) {
    for (std::size_t k = 0; k < arrays.size(); ++k) arrays[k].set(position, value[k]);
  }

  Datum copy_of(const Datum& array) {
    Datum copy = machine_.allocate(array.type, array.shape);
    for (std::int64_t k = 0; k < copy.size(); ++k) copy.set(k, array.get(k));
    return copy;
  }

  /// A copy of `array` that takes over its earlier versions.
  Datum next_version(const Datum& array) {
    auto versions = std::make_shared<EarlierVersions>();
    if (array.versions) versions->swap(*array.versions);
    const std::optional<Buffer> spare = recycled_copy(*versions, array);
    Datum copy = spare ? Datum(Column{.type = array.type, .buffer = *spare, .shape = array.shape}) : copy_of(array);
    copy.versions = std::move(versions);
    return copy;
  }

  /// The step limit of a counted loop, such as `iterate` makes: the value that its test compares the counter with.
  [[nodiscard]] std::optional<std::int64_t> limit() const {
    const Listing& listing = machine_.listing();
    const auto is = [&](Reference value, Op op) {
      return listing.node(value.entry).kind == Kind::apply && listing.node(value.entry).op == op;
    };
    const Reference test = is(body_[0], Op::bit_and) ? listing.operands(body_[0].entry)[0] : body_[0];
    if (node_.operands[0].node().kind != Kind::constant || !is(test, Op::less)) return std::nullopt;
    const auto sides = listing.operands(test.entry);
    if (sides[0].entry != variables_[0].entry || node_.variables[0].type() != Type::i64) return std::nullopt;
    return from_bits<std::int64_t>(machine_[sides[1]].bits);
  }

  Values allocate(const Extents& shape) {
    Values arrays;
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

  /// The number of positions on the axes before the node's axis, on that axis, and on the axes after it.
  [[nodiscard]] std::array<std::int64_t, 3> around_axis() const {
    const std::span<const std::int64_t> shape = operand(0).shape;
    if (node_.axis == every_axis) return {1, count_elements(shape), 1};
    const auto axis = static_cast<std::size_t>(node_.axis);
    return {count_elements(shape.first(axis)), shape[axis], count_elements(shape.subspan(axis + 1))};
  }

  void bind_indices(const Extents& shape, std::int64_t position) {
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      const std::int64_t extent = std::max<std::int64_t>(shape[axis], 1);
      machine_.bind(entry_, variables_[axis]).bits = to_bits(position % extent);
      position /= extent;
    }
  }

  void bind_element(std::size_t k, std::int64_t position, bool made_up) {
    const Datum& array = operand(k);
    Datum& variable = machine_.bind(entry_, variables_[k]);
    if (array.rows) {
      variable = (*array.rows)[to_bits(position)];
    } else {
      variable.bits = made_up ? 0 : array.get(position);
    }
  }

  /// Evaluates the body at each position, and collects its elements or rows.
  template <class Bind> Values stack(const Extents& shape, const Bind& bind) {
    const auto gives_rows = [&](std::size_t k) { return node_.body[k].rank() > 0; };
    Values results(fields_);
    std::vector<Values> rows(fields_);
    for (std::size_t k = 0; k < fields_; ++k) {
      if (!gives_rows(k)) results[k] = machine_.allocate(node_.outputs[k].type, shape);
    }
    if (count_elements(shape) == 0) {
      bind(0);
      for (std::size_t k = 0; const Datum& model : machine_.rehearse(entry_)) rows[k++] = {model};
    }
    for (std::int64_t position = 0; position < count_elements(shape); ++position) {
      bind(position);
      machine_.note_position(entry_, position);
      for (std::size_t k = 0; k < fields_; ++k) {
        const Datum& value = machine_.evaluate(body_[k], entry_);
        if (gives_rows(k)) {
          rows[k].push_back(value);
        } else {
          results[k].set(position, node_.body[k].is_array() ? value.get(0) : value.bits);
        }
      }
    }
    for (std::size_t k = 0; k < fields_; ++k) {
      if (gives_rows(k)) results[k] = array_of_rows(node_.outputs[k].type, shape, std::move(rows[k]));
    }
    return results;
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

  /// Folds by recursive halving, which keeps the operands in order and floating sums accurate.
  Element reduce(std::int64_t first, std::int64_t stride, std::int64_t count) {
    if (count == 1) return element(first);
    const Element left = reduce(first, stride, count / 2);
    return combine(left, reduce(first + (count / 2 * stride), stride, count - (count / 2)));
  }

  /// Scans in blocks whose totals are combined in a tree, which keeps floating sums accurate.
  void scan_row(const Values& results, std::int64_t first, std::int64_t stride, std::int64_t length) {
    const Cascade::Combine extend = [&](const Element& earlier, const Element& later) {
      if (earlier.empty() || later.empty()) return earlier.empty() ? later : earlier;
      return node_.from_right ? combine(later, earlier) : combine(earlier, later);
    };
    Cascade before_block;
    Element in_block = init();
    const std::int64_t lag = has_init() ? 1 : 0;
    for (std::int64_t k = 0; k < length; ++k) {
      if (k % longest_chain == 0) before_block.add(std::exchange(in_block, {}), extend);
      if (k >= lag) in_block = extend(in_block, element(first + ((k - lag) * stride)));
      store(results, first + (k * stride), extend(before_block.total(), in_block));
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

Values run_array_operation(Machine& machine, std::uint32_t entry) {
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
