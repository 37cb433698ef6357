// Visits the trees of a forest as a recursive function would, with a stack in place of the calls. The trees are cut
// into batches, which run side by side.
#pragma once

#include "procedures.hpp"

namespace espalier::tree {

/// The nodes of some consecutive whole trees.
struct Batch {
  template <class T> [[nodiscard]] Table<T> by_node(const Exp<T>& initial) const { return {size(), initial, begin}; }
  /// This batch's element of a vector that has one for each batch.
  [[nodiscard]] Node own(const Nodes& by_batch) const { return detail::trusted_element(by_batch, number); }
  [[nodiscard]] Node size() const { return end - begin; }
  [[nodiscard]] Truth has(const Node& node) const { return (node >= begin) & (node < end); }

  Index number;
  Node begin, end;
};

struct Batches {
  explicit Batches(const Nodes& depth, const Index& least_nodes = 0);

  /// Gives the results of `procedure(batch)` for all batches.
  template <class Procedure> auto map(Procedure procedure) const {
    return generate(starts.size() - 1, [&](const Index& k) {
      return procedure(Batch{k, detail::trusted_element(starts, k), detail::trusted_element(starts, k + 1)});
    });
  }

  Nodes roots;
  Nodes starts; ///< The first node of each batch, and then the number of all nodes.
};

class Walk {
public:
  using Visit = std::function<void(const Node&)>;

  /// A local variable of the recursive function: a value for each node on the path to the one that is being visited.
  /// The parent of a root has the `initial` value.
  template <class T> class Attribute {
  public:
    Attribute(const Walk& walk, const Exp<T>& initial) : level_(walk.level_), values_(fill(walk.levels_, initial)) {}

    [[nodiscard]] Exp<T> own() const { return detail::trusted_element(values_, in_branch(level_.now())); }
    [[nodiscard]] Exp<T> parent() const { return detail::trusted_element(values_, in_branch(level_ - 1)); }
    void set(const Exp<T>& value) { values_ = detail::trusted_update(values_, level_.now(), value); }
    void set_parent(const Exp<T>& value) { values_ = detail::trusted_update(values_, level_ - 1, value); }

  private:
    const Local<std::int64_t>& level_;
    Vector<T> values_;
    Assignable assignable_{values_};
  };

  /// It can visit trees of up to `most_nodes` nodes.
  Walk(Nodes depth, const Node& most_nodes);

  /// Calls `enter` for each node in pre-order. This has no branch of its own.
  void run(const Batch& batch, const Visit& enter);
  /// Also calls `leave` for each node after its children.
  void run(const Batch& batch, const Visit& enter, const Visit& leave);

private:
  Nodes depth_;
  Index levels_;
  Local<std::int64_t> level_; ///< The position of the visited node in the attributes, which is its depth plus 1.
  Attribute<std::int32_t> path_;
};

template <class T> using Attribute = Walk::Attribute<T>;

/// The element of a column for a node that a walk has visited.
template <class T> Exp<T> at(const Vector<T>& column, const Node& node) {
  return detail::trusted_element(column, node);
}

} // namespace espalier::tree
