// A graph in a canonical order, with a slot for each input and each literal. The order follows the wiring alone, so
// it does not depend on addresses or on the order in which C++ evaluated the user's expression.
#pragma once

#include "executor.hpp"
#include "node.hpp"

#include <map>
#include <span>

namespace espalier::detail {

/// One output of one entry.
struct Reference {
  std::uint32_t entry = 0;
  std::uint32_t output = 0;

  bool operator==(const Reference&) const = default;
};

/// A node's place in a listing. It comes after everything that it refers to.
struct Entry {
  const Node* node = nullptr;
  std::uint32_t first_reference = 0;
  std::uint32_t scalar_slot = 0; ///< The slot of a literal or an argument, or of an input's first extent.
  std::uint32_t buffer_slot = 0; ///< The slot of an input's buffer.
};

class Listing {
public:
  explicit Listing(Fields results);

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] const Node& node(std::uint32_t entry) const { return *entries_[entry].node; }
  [[nodiscard]] const std::vector<Reference>& results() const { return results_; }
  [[nodiscard]] Signature signature(Reference value) const { return node(value.entry).outputs[value.output]; }

  [[nodiscard]] std::span<const Reference> operands(std::uint32_t entry) const;
  [[nodiscard]] std::span<const Reference> variables(std::uint32_t entry) const;
  [[nodiscard]] std::span<const Reference> body(std::uint32_t entry) const;

  /// The values that the graph itself holds for the slots.
  [[nodiscard]] Arguments arguments() const;
  [[nodiscard]] std::size_t input_count() const { return buffer_slots_; }
  /// The scalar slots that hold literals.
  [[nodiscard]] const std::vector<Slot>& literal_slots() const { return literal_slots_; }
  /// Encodes the listing as words, whose hash is the cache key. Two listings have equal words exactly when they differ
  /// only in the values of their slots and in their messages.
  [[nodiscard]] std::vector<Bits> structure() const;

  /// Copies the graph with other values in place of some nodes, each of which has one output, and returns the copy's
  /// results.
  [[nodiscard]] Fields with_replaced(const std::map<const Node*, Value>& replacements) const;

private:
  void add(const Node& node, std::span<const Reference> references);

  Fields roots_; ///< Keeps the nodes alive.
  std::vector<Entry> entries_;
  std::vector<Reference> references_;
  std::vector<Reference> results_;
  std::vector<Slot> literal_slots_;
  std::uint32_t scalar_slots_ = 0;
  std::uint32_t buffer_slots_ = 0;
};

} // namespace espalier::detail
