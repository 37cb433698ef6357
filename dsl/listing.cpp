#include "listing.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_map>

namespace espalier::detail {
namespace {

std::size_t child_count(const Node& node) { return node.operands.size() + node.variables.size() + node.body.size(); }

const Value& child(const Node& node, std::size_t k) {
  if (k < node.operands.size()) return node.operands[k];
  k -= node.operands.size();
  return k < node.variables.size() ? node.variables[k] : node.body[k - node.variables.size()];
}

template <class... Part> Bits packed_word(const Part&... parts) {
  static_assert((sizeof(Part) + ...) <= sizeof(Bits), "these do not fit one word; put some in another");
  static_assert((std::has_unique_object_representations_v<Part> && ...));
  Bits word = 0;
  auto* place = reinterpret_cast<std::byte*>(&word);
  ((std::memcpy(place, &parts, sizeof parts), place += sizeof parts), ...);
  return word;
}

// A structured binding must name every member, so a new member does not compile until it is named here. Add it to the
// words if the optimizer reads it. The members that are left out serve only tracing and messages, or are the values of
// slots.
void add_structure_of(const Node& node, std::vector<Bits>& words) {
  const auto& [kind, op, bounds, error, commutative, from_right, sweeps, repeatable, sequential, from_operator,
               is_parameter, prints_site, axis, bits, outputs, site, format, stretching, joined_by, pass] =
      static_cast<const NodeAttributes&>(node);
  const auto count = [](const auto& list) { return static_cast<std::uint32_t>(list.size()); };
  words.insert(words.end(),
               {packed_word(kind, op, bounds, error, commutative, from_right, sweeps, repeatable),
                packed_word(axis, count(outputs)), packed_word(count(node.operands), count(node.variables)),
                packed_word(count(node.body), sequential)});
  for (const auto& [type, rank, nesting] : outputs) words.insert(words.end(), {packed_word(type, rank), nesting});
  if (kind == Kind::constant) words.push_back(bits);
  if (kind != Kind::input) return;
  // An input is always row-major: a strided array enters as a `generate` over the memory that it spans.
  const auto& [type, scalar, buffer, shape, step, strides, has_gaps, struct_order] = *node.data;
  words.push_back(packed_word(type, step));
}

} // namespace

Listing::Listing(Fields results) : roots_(std::move(results)) {
  struct Visit {
    const Value* value;
    std::size_t next_child;
  };
  std::unordered_map<const Node*, std::uint32_t> listed;
  std::vector<Visit> stack;
  // `results_` doubles as the stack of finished children.
  const auto enter = [&](const Value& value) {
    const auto found = listed.find(&value.node());
    if (found == listed.end()) {
      stack.push_back({.value = &value, .next_child = 0});
    } else {
      results_.push_back({.entry = found->second, .output = value.output()});
    }
  };
  for (const Value& root : roots_) {
    enter(root);
    while (!stack.empty()) {
      const Value& value = *stack.back().value;
      const Node& node = value.node();
      const std::size_t children = child_count(node);
      if (stack.back().next_child < children) {
        enter(child(node, stack.back().next_child++));
        continue;
      }
      stack.pop_back();
      const auto entry = static_cast<std::uint32_t>(entries_.size());
      listed.emplace(&node, entry);
      add(node, std::span(results_).last(children));
      results_.resize(results_.size() - children);
      results_.push_back({.entry = entry, .output = value.output()});
    }
  }
}

void Listing::add(const Node& node, std::span<const Reference> references) {
  entries_.push_back({.node = &node,
                      .first_reference = static_cast<std::uint32_t>(references_.size()),
                      .scalar_slot = scalar_slots_,
                      .buffer_slot = buffer_slots_});
  references_.insert(references_.end(), references.begin(), references.end());
  if (node.kind == Kind::literal) literal_slots_.push_back(scalar_slots_);
  if (node.kind == Kind::literal || node.kind == Kind::argument) ++scalar_slots_;
  if (node.kind == Kind::input) {
    scalar_slots_ += static_cast<std::uint32_t>(node.data->shape.size());
    ++buffer_slots_;
  }
}

std::span<const Reference> Listing::operands(std::uint32_t entry) const {
  return std::span(references_).subspan(entries_[entry].first_reference, node(entry).operands.size());
}

std::span<const Reference> Listing::variables(std::uint32_t entry) const {
  return {std::to_address(operands(entry).end()), node(entry).variables.size()};
}

std::span<const Reference> Listing::body(std::uint32_t entry) const {
  return {std::to_address(variables(entry).end()), node(entry).body.size()};
}

Arguments Listing::arguments() const {
  Arguments arguments;
  arguments.scalars.reserve(scalar_slots_);
  for (const Entry& entry : entries_) {
    const Node& node = *entry.node;
    if (node.kind == Kind::literal || node.kind == Kind::argument) arguments.scalars.push_back(node.bits);
    if (node.kind == Kind::input) {
      arguments.scalars.insert(arguments.scalars.end(), node.data->shape.begin(), node.data->shape.end());
      arguments.buffers.push_back(node.data->buffer);
    }
  }
  return arguments;
}

Fields Listing::with_replaced(const std::map<const Node*, Value>& replacements) const {
  std::vector<Fields> changed(entries_.size());
  const auto is_changed = [&](Reference used) { return !changed[used.entry].empty(); };
  const auto updated = [&](Fields values, std::span<const Reference> references) {
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (is_changed(references[k])) values[k] = changed[references[k].entry][references[k].output];
    }
    return values;
  };
  for (std::uint32_t entry = 0; entry < entries_.size(); ++entry) {
    const Node& original = node(entry);
    if (const auto found = replacements.find(&original); found != replacements.end()) changed[entry] = {found->second};
    if (std::ranges::none_of(operands(entry), is_changed) && std::ranges::none_of(body(entry), is_changed)) continue;
    auto copy = std::make_unique<Node>();
    static_cast<NodeAttributes&>(*copy) = original;
    copy->operands = updated(original.operands, operands(entry));
    copy->variables = original.variables;
    copy->body = updated(original.body, body(entry));
    changed[entry] = graph::finish(std::move(copy));
  }
  return updated(roots_, results_);
}

std::vector<Bits> Listing::structure() const {
  std::vector<Bits> words{entries_.size(), references_.size()};
  words.reserve((6 * entries_.size()) + references_.size());
  for (const Entry& entry : entries_) add_structure_of(*entry.node, words);
  for (const auto* references : {&references_, &results_}) {
    for (const auto& [entry, output] : *references) words.push_back(packed_word(entry, output));
  }
  return words;
}

} // namespace espalier::detail
