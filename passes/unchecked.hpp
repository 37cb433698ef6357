// Reads and tables for the library's own walks. Those know their positions to be right for a valid tree, so they leave
// out the checks that a user's walk gets.
#pragma once

#include <espalier/tree_walks.hpp>

namespace espalier::tree {

using Truth = Exp<bool>;

/// The element of a vector at a position that is known to be inside it.
template <class T> Exp<T> at(const Vector<T>& column, const Node& position) {
  return detail::trusted_element(column, detail::in_branch(position));
}

/// A batch's element of a vector that has one for each batch.
inline Node at(const Nodes& by_batch, const Batch& batch) { return detail::trusted_element(by_batch, batch.number()); }

/// A `Table` that never raises. All positions outside it share one spare element, so a malformed tree cannot make a
/// walk leave its memory.
template <class T> class Scratch {
public:
  Scratch(const Node& size, const Exp<T>& initial, Node first = 0)
      : first_(std::move(first)), elements_(fill(max(cast<std::int64_t>(size) + 1, 1), initial)) {}
  /// Has a position for each node of a batch.
  Scratch(const Batch& batch, const Exp<T>& initial) : Scratch(batch.size(), initial, batch.begin()) {}
  /// The last of the elements is the spare one.
  explicit Scratch(Vector<T> elements) : elements_(std::move(elements)) {}

  [[nodiscard]] Node size() const { return cast<std::int32_t>(elements_.size() - 1); }
  Exp<T> operator[](const Node& position) const {
    return detail::trusted_element(elements_, detail::in_branch(offset(position)));
  }
  void set(const Node& position, const Exp<T>& value) {
    elements_ = detail::trusted_update(elements_, offset(position), value);
  }
  /// These skip the range test, so `position` must be inside the table.
  [[nodiscard]] Exp<T> inside(const Node& position) const { return at(elements_, position - first_); }
  void set_inside(const Node& position, const Exp<T>& value) {
    elements_ = detail::trusted_update(elements_, position - first_, value);
  }

  void add(const Node& position, const Exp<T>& term) { set(position, (*this)[position] + term); }
  [[nodiscard]] Vector<T> contents() const { return take(elements_, elements_.size() - 1); }
  void grow_if(const Truth& condition, const Index& more) {
    elements_ = cond(condition, concat(elements_, fill(more, Exp<T>())), elements_);
  }

private:
  [[nodiscard]] Index offset(const Node& position) const {
    return cast<std::int64_t>(min(cast<std::uint32_t>(position - first_), cast<std::uint32_t>(size())));
  }

  Node first_;
  Vector<T> elements_;
  detail::Assignable assignable_{elements_};
};

} // namespace espalier::tree
