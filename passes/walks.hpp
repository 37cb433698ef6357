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
  explicit Batches(const Nodes& depth, const Index& min_batch_nodes = 0);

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

  /// A local variable of the recursive function: a value for each open node. `own` is that of the innermost,
  /// and `parent` that of the next. Outside them all is the `initial` value.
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

  /// A walk for one batch.
  Walk(const Nodes& depth, const Batch& batch);
  /// A walk for any batches without a node deeper than `deepest`.
  Walk(Nodes depth, const Node& deepest);

  /// Calls `visit` for each node in pre-order, with that node and its ancestors open. This has no branch of its own.
  void run(const Batch& batch, const Visit& visit);
  /// Calls `enter` for each node in pre-order. If that opens the node, `leave` is called after its descendants.
  void run(const Batch& batch, const Visit& enter, const Visit& leave);

  // These are for a walk that leaves nodes.
  void open(const Node& node);
  [[nodiscard]] Node innermost() const { return open_nodes_.own(); }
  [[nodiscard]] Node around_innermost() const { return open_nodes_.parent(); }
  [[nodiscard]] Truth is_child_of_innermost(const Node& node) const;
  /// The end of the subtree that is being left.
  [[nodiscard]] Node end() const { return next_.now(); }

private:
  Nodes depth_;
  Index levels_;
  Local<std::int64_t> level_; ///< The number of open nodes.
  Local<std::int32_t> next_, open_depth_ = -1;
  Attribute<std::int32_t> open_nodes_, open_depths_;
};

template <class T> using Attribute = Walk::Attribute<T>;

} // namespace espalier::tree
