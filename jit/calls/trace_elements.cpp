// This is a forward data-flow analysis. For each value it finds the places that the value certainly depends on, where a
// place is an element of an input, such as `source[i, j]`. In an array, a place may mention the array's own axes. A
// read replaces those axes by its indices, and a `generate` or a map turns its indices back into axes. So a result has
// kept its positions if it has the place `source[axis 0, axis 1, ...]`. Two indices count as equal only if they are the
// same value of the graph.
#include "calls/trace_elements.hpp"

#include "node_parts.hpp"

#include <algorithm>

namespace espalier::detail {
namespace {

// Forgetting a place is safe, and without a limit a long sum of reads would take quadratic time.
constexpr std::size_t most_traced_places = 16;

/// An index, in a form that can be compared.
struct TracedIndex {
  enum class Form : std::uint8_t {
    axis,     ///< The position on axis `number` of the array that has this place.
    number,   ///< The constant `number`.
    value,    ///< Output `number` of `entry`.
    position, ///< The position on axis `number` of the map whose first variable is `entry`.
  };
  Form form = Form::axis;
  std::uint32_t entry = 0;
  Bits number = 0;
  /// If there is a table, the index is indirect: it is that vector's element at the position which the other members
  /// describe. Gathers and scatters have such indices.
  std::optional<Reference> table = std::nullopt;

  bool operator==(const TracedIndex&) const = default;
  [[nodiscard]] bool is_axis() const { return form == Form::axis; }
  [[nodiscard]] bool is_computed() const { return form == Form::value || form == Form::position; }
};
using TracedIndices = std::vector<TracedIndex>;

TracedIndices traced_axes(int rank) {
  TracedIndices axes;
  for (int axis = 0; axis < rank; ++axis) axes.push_back({.number = to_bits(axis)});
  return axes;
}

/// What `index` becomes when the first axes of its array are read at `at`.
std::optional<TracedIndex> index_after_read(TracedIndex index, const TracedIndices& at) {
  if (!index.is_axis()) return index;
  if (index.number >= at.size()) {
    index.number -= at.size();
    return index;
  }
  TracedIndex given = at[index.number];
  if (index.table && given.table) return std::nullopt;
  if (index.table) given.table = index.table;
  return given;
}

/// The inverse: what `index` becomes when the values at all positions `at` are collected in an array.
TracedIndex index_after_store(TracedIndex index, const TracedIndices& at) {
  if (index.is_axis()) {
    index.number += at.size();
    return index;
  }
  TracedIndex position = index;
  position.table.reset();
  for (std::size_t axis = 0; axis < at.size(); ++axis) {
    if (at[axis] == index) return {.number = axis};
    if (at[axis] == position) return {.number = axis, .table = index.table};
  }
  return index;
}

struct TracedPlace {
  std::size_t source = 0;
  TracedIndices indices;

  bool operator==(const TracedPlace&) const = default;
};

struct Dependence {
  bool is_traced = false;
  bool is_pure = false; ///< It has one place, and depends on no other traced element.
  std::vector<TracedPlace> places = {};

  bool operator==(const Dependence&) const = default;

  /// Applies `change` to each place. It edits the place's indices, and returns whether the place is still known.
  template <class Change> [[nodiscard]] Dependence with_places(const Change& change) const {
    Dependence changed{.is_traced = is_traced};
    for (TracedPlace place : places) {
      if (change(place.indices)) changed.places.push_back(std::move(place));
    }
    changed.is_pure = is_pure && !changed.places.empty();
    return changed;
  }

  template <class Test> [[nodiscard]] Dependence without(const Test& is_unknown) const {
    return with_places([&](const TracedIndices& indices) { return std::ranges::none_of(indices, is_unknown); });
  }

  /// The dependence of an array whose elements have moved to other positions.
  [[nodiscard]] Dependence moved() const { return without(&TracedIndex::is_axis); }

  [[nodiscard]] Dependence read_at(const TracedIndices& at) const {
    return with_places([&](TracedIndices& indices) {
      for (TracedIndex& index : indices) {
        const std::optional<TracedIndex> read = index_after_read(index, at);
        if (!read) return false;
        index = *read;
      }
      return true;
    });
  }

  [[nodiscard]] Dependence stored_at(const TracedIndices& at) const {
    return with_places([&](TracedIndices& indices) {
      for (TracedIndex& index : indices) index = index_after_store(index, at);
      return true;
    });
  }

  /// A reshape keeps row-major positions, so a place that named each element's own position still does.
  [[nodiscard]] Dependence reshaped(int from_rank, int to_rank) const {
    return with_places([&](TracedIndices& indices) {
      if (indices != traced_axes(from_rank)) return std::ranges::none_of(indices, &TracedIndex::is_axis);
      indices = traced_axes(to_rank);
      return true;
    });
  }
};

/// The dependence of a value that is computed from both `a` and `b`.
Dependence on_both(Dependence a, const Dependence& b) {
  if (!a.is_traced || !b.is_traced) return a.is_traced ? a : b;
  a.is_pure = a.is_pure && a == b;
  for (const TracedPlace& place : b.places) {
    if (a.places.size() < most_traced_places && std::ranges::count(a.places, place) == 0) a.places.push_back(place);
  }
  return a;
}

/// The dependence of a value that is either `a` or `b`.
Dependence on_either(Dependence a, const Dependence& b) {
  if (!a.is_traced || !b.is_traced) return a.is_traced ? a : b;
  a.is_pure = a.is_pure && a == b;
  std::erase_if(a.places, [&](const TracedPlace& place) { return std::ranges::count(b.places, place) == 0; });
  return a;
}

class ElementTracer {
public:
  ElementTracer(const Listing& listing, std::span<const TracedInput> inputs) : listing_(listing) {
    const auto count = static_cast<std::uint32_t>(listing.entries().size());
    facts_.resize(count);
    for (std::uint32_t entry = 0; entry < count; ++entry) {
      facts_[entry].outputs.resize(listing.node(entry).outputs.size());
      for (std::size_t k = 0; const Reference variable : listing.variables(entry))
        facts_[variable.entry].binder = {entry, k++};
    }
    for (const auto& [entry, source] : inputs) {
      facts_[entry].is_input = true;
      Dependence& input = facts_[entry].outputs[0].dependence = {.is_traced = true, .is_pure = source.has_value()};
      if (source) input.places = {{.source = *source, .indices = traced_axes(listing.node(entry).outputs[0].rank)}};
    }
    // A variable of a loop or a scatter depends on entries that come after it, so repeat until nothing changes.
    while (update_all()) {}
  }

  [[nodiscard]] Provenance provenance_of(Reference result) const {
    const Dependence& found = dependence(result);
    Provenance provenance{.is_traced = found.is_traced, .is_pure = found.is_pure, .sources = {}};
    for (const TracedPlace& place : found.places) {
      if (place.indices == traced_axes(listing_.signature(result).rank)) provenance.sources.push_back(place.source);
    }
    return provenance;
  }

private:
  struct Output {
    Dependence dependence;
    TracedIndex index; ///< The value seen as an index. For a vector, this is its element at the position on axis 0.
  };
  struct Facts {
    std::vector<Output> outputs;
    /// For a variable, the entry that binds it and its number there.
    std::optional<std::pair<std::uint32_t, std::size_t>> binder;
    bool is_input = false;
  };

  [[nodiscard]] const Dependence& dependence(Reference value) const {
    return facts_[value.entry].outputs[value.output].dependence;
  }
  [[nodiscard]] const TracedIndex& index(Reference value) const {
    return facts_[value.entry].outputs[value.output].index;
  }
  [[nodiscard]] TracedIndices indices(std::span<const Reference> values) const {
    TracedIndices all;
    for (const Reference value : values) all.push_back(index(value));
    return all;
  }
  [[nodiscard]] Dependence on_all(std::span<const Reference> values) const {
    Dependence all;
    for (const Reference value : values) all = on_both(std::move(all), dependence(value));
    return all;
  }

  /// The position at which a `generate` or a map runs its body.
  [[nodiscard]] TracedIndices position_in(std::uint32_t entry) const {
    if (listing_.node(entry).kind == Kind::generate) return indices(listing_.variables(entry));
    TracedIndices position = traced_axes(listing_.node(entry).axis);
    for (TracedIndex& axis : position) {
      axis.form = TracedIndex::Form::position;
      axis.entry = listing_.variables(entry)[0].entry;
    }
    return position;
  }

  bool update_all() {
    bool has_changed = false;
    for (std::uint32_t entry = 0; entry < facts_.size(); ++entry) {
      for (std::uint32_t k = 0; Output & output : facts_[entry].outputs) {
        const Reference value{.entry = entry, .output = k++};
        const bool is_array = listing_.signature(value).rank >= 0;
        output.index = simpler_index(value).value_or(
            is_array ? TracedIndex{.table = value}
                     : TracedIndex{.form = TracedIndex::Form::value, .entry = entry, .number = value.output});
        if (facts_[entry].is_input) continue;
        Dependence found = facts_[entry].binder ? of_variable(entry) : of_output(value);
        has_changed |= found != output.dependence;
        output.dependence = std::move(found);
      }
    }
    return has_changed;
  }

  /// Sees through what derived operations put around an index: checks, conversions, `iota` and reads of index vectors.
  [[nodiscard]] std::optional<TracedIndex> simpler_index(Reference value) const {
    const Node& node = listing_.node(value.entry);
    const std::span operands = listing_.operands(value.entry);
    const Signature signature = listing_.signature(value);
    if (!is_integer(signature.type) || signature.rank == 0 || signature.rank > 1) return std::nullopt;
    const auto is_vector = [&](Reference array) { return listing_.signature(array).rank == 1; };
    const TracedIndex zero{.form = TracedIndex::Form::number};
    if (node.kind == Kind::constant || node.kind == Kind::literal)
      return TracedIndex{.form = TracedIndex::Form::number, .number = node.bits};
    if (node.kind == Kind::check) return index(CheckParts(listing_, value.entry).value);
    if (node.kind == Kind::read) {
      const SubscriptParts read(listing_, value.entry);
      if (is_vector(read.array)) return index_after_read(index(read.array), indices(read.indices));
    }
    if (node.kind == Kind::apply) {
      if (node.op == Op::cast && size_of(signature.type) >= 4) return index(only_operand(listing_, value.entry));
      const bool starts_with_zero = is_one_of(node.op, Op::multiply, Op::add) && index(operands.front()) == zero;
      if (starts_with_zero) return node.op == Op::multiply ? zero : index(operands.back());
    }
    if ((node.kind == Kind::generate || node.kind == Kind::zip_with) && position_in(value.entry).size() == 1) {
      const TracedIndex stored =
          index_after_store(index(listing_.body(value.entry)[value.output]), position_in(value.entry));
      if (stored.is_axis()) return stored;
    }
    if (const auto& binder = facts_[value.entry].binder;
        binder && listing_.node(binder->first).kind == Kind::zip_with) {
      const Reference array = listing_.operands(binder->first)[binder->second];
      if (is_vector(array) && signature.rank < 0) return index_after_read(index(array), position_in(binder->first));
    }
    return std::nullopt;
  }

  [[nodiscard]] Dependence of_variable(std::uint32_t variable) const {
    const auto [entry, k] = *facts_[variable].binder;
    const Node& node = listing_.node(entry);
    const std::span operands = listing_.operands(entry);
    const std::size_t fields = node.outputs.size();
    if (node.kind == Kind::zip_with) return dependence(operands[k]).read_at(position_in(entry));
    if (node.kind == Kind::loop) {
      // An index that the loop computes names another element in the next step.
      const std::uint32_t first = listing_.variables(entry)[0].entry;
      const Dependence next = dependence(listing_.body(entry)[k + 1]).without([&](const TracedIndex& index) {
        return (index.is_computed() && index.entry >= first) || (index.table && index.table->entry >= first);
      });
      return on_either(dependence({.entry = variable}), on_either(dependence(operands[k]), next));
    }
    if (node.kind == Kind::scatter && k + fields >= operands.size()) {
      const std::size_t field = k + fields - operands.size();
      return field < fields ? dependence(operands[field]) : scattered(entry, field - fields);
    }
    if (node.kind != Kind::fold && node.kind != Kind::scan) return {};
    const bool is_total = (k < fields) != node.from_right;
    const Dependence& element = dependence(operands[k % fields]);
    const bool has_init = operands.size() > fields;
    if (is_total && has_init) return dependence(operands[fields + (k % fields)]);
    // Only an inclusive scan combines each element at its own position.
    return node.kind == Kind::scan && !is_total && !has_init ? element : element.moved();
  }

  /// What a scatter writes to one field, in the axes of its destination.
  [[nodiscard]] Dependence scattered(std::uint32_t entry, std::size_t field) const {
    const ScatterParts parts(listing_.node(entry));
    const std::span body = listing_.body(entry);
    return dependence(body[parts.first_value + field]).stored_at(indices(body.subspan(1, parts.first_value - 1)));
  }

  [[nodiscard]] Dependence of_output(Reference value) const {
    const auto [entry, k] = value;
    const Node& node = listing_.node(entry);
    const std::span operands = listing_.operands(entry);
    const std::span body = listing_.body(entry);
    // A choice among untraced values, or a read of an untraced table, is a function of its condition or its indices.
    const auto or_else = [&](Dependence found, std::span<const Reference> deciding) {
      return found.is_traced ? found : on_all(deciding);
    };
    if (node.kind == Kind::cond || (node.kind == Kind::apply && node.op == Op::select)) {
      const CondParts choice(listing_, entry);
      return or_else(on_either(dependence(choice.if_true), dependence(choice.if_false)), {&choice.condition, 1});
    }
    switch (node.kind) {
    case Kind::apply:
    case Kind::interleave:
    case Kind::materialize:
    case Kind::nest:
    case Kind::stack: return on_all(operands);
    case Kind::check: return dependence(CheckParts(listing_, entry).value);
    case Kind::extent:
    case Kind::offsets: return {};
    case Kind::read:
    case Kind::row: {
      const SubscriptParts read(listing_, entry);
      return or_else(dependence(read.array).read_at(indices(read.indices)), read.indices);
    }
    case Kind::generate:
    case Kind::zip_with: return dependence(body[k]).stored_at(position_in(entry));
    case Kind::reshape:
    case Kind::concat:
      return dependence(operands.front()).reshaped(listing_.signature(operands.front()).rank, node.outputs[k].rank);
    case Kind::loop: return dependence(listing_.variables(entry)[k]);
    case Kind::fold:
    case Kind::scan: return dependence(body[k]);
    case Kind::scatter: {
      const ScatterParts parts(node);
      return on_either(dependence(operands[k]),
                       parts.combines ? dependence(body[parts.first_value + parts.fields + k]) : scattered(entry, k));
    }
    // Sorts, filters, groups and any other operation may put an element anywhere.
    default: return {.is_traced = on_all(operands).is_traced || on_all(body).is_traced};
    }
  }

  const Listing& listing_;
  std::vector<Facts> facts_;
};

} // namespace

std::vector<Provenance> trace_elements(const Listing& listing, std::span<const TracedInput> inputs) {
  const ElementTracer tracer(listing, inputs);
  std::vector<Provenance> results;
  for (const Reference result : listing.results()) results.push_back(tracer.provenance_of(result));
  return results;
}

} // namespace espalier::detail
