// Visits the trees of a forest as a recursive function would, with a stack in place of the calls. The trees are cut
// into batches, which run side by side.
#pragma once

#include <espalier/tree_statements.hpp>

namespace espalier::tree {

/// The nodes of some consecutive whole trees.
class Batch {
public:
  Batch(detail::Trusted /*tag*/, Nodes depth, Index number, Node begin, Node end)
      : depth_(std::move(depth)), number_(std::move(number)), begin_(std::move(begin)), end_(std::move(end)) {}

  /// Its position among the batches.
  [[nodiscard]] const Index& number() const { return number_; }
  [[nodiscard]] const Node& begin() const { return begin_; }
  [[nodiscard]] const Node& end() const { return end_; }
  [[nodiscard]] Node size() const { return end_ - begin_; }
  [[nodiscard]] Exp<bool> has(const Node& node) const { return (node >= begin_) & (node < end_); }
  /// A table whose positions are the nodes of this batch.
  template <class T> [[nodiscard]] Table<T> by_node(const Exp<T>& initial) const { return {size(), initial, begin_}; }

private:
  friend class Walk;

  Nodes depth_;
  Index number_;
  Node begin_, end_;
};

class Batches {
public:
  /// A batch has a few thousand nodes, or about `least_nodes` if that is more.
  explicit Batches(const Forest& forest, const Index& least_nodes = 0)
      : Batches(detail::Trusted{}, forest.depth, least_nodes) {}
  Batches(detail::Trusted tag, Nodes depth, const Index& least_nodes = 0);

  /// Gives the results of `procedure(batch)` for all batches.
  template <class Procedure> [[nodiscard]] auto map(Procedure procedure) const {
    return generate(starts_.size() - 1, [&](const Index& k) {
      const Batch batch({}, depth_, k, detail::trusted_element(starts_, k), detail::trusted_element(starts_, k + 1));
      std::optional<decltype(procedure(batch))> result;
      detail::without_assignment([&] { result.emplace(procedure(batch)); },
                                 "Batches::map: batches run side by side, so they cannot assign a variable from "
                                 "outside; declare it inside the function, and return its value");
      return *result;
    });
  }

  [[nodiscard]] const Nodes& roots() const { return roots_; }

private:
  Nodes depth_, roots_;
  Nodes starts_; ///< The first node of each batch, and then the number of all nodes.
};

class Walk {
public:
  using Visit = std::function<void(const Node&)>;

  /// A local variable of the recursive function: a value for each open node. `own` is that of the innermost,
  /// and `parent` that of the next. Outside them all is the `initial` value.
  template <class T> class Attribute {
  public:
    Attribute(const Walk& walk, const Exp<T>& initial) : level_(walk.level_), values_(fill(walk.levels_, initial)) {}

    [[nodiscard]] Exp<T> own() const { return detail::trusted_element(values_, detail::in_branch(level_.now())); }
    [[nodiscard]] Exp<T> parent() const { return detail::trusted_element(values_, detail::in_branch(level_ - 1)); }
    void set(const Exp<T>& value) { values_ = detail::trusted_update(values_, level_.now(), value); }
    void set_parent(const Exp<T>& value) { values_ = detail::trusted_update(values_, level_ - 1, value); }

  private:
    const Local<std::int64_t>& level_;
    Vector<T> values_;
    detail::Assignable assignable_{values_};
  };

  explicit Walk(const Batch& batch);
  /// A walk for any batches of a forest that have no node deeper than `deepest`.
  Walk(detail::Trusted tag, Batch first, const Node& deepest);
  void move_to(detail::Trusted /*tag*/, const Batch& batch) { batch_ = batch; }

  /// Calls `visit` for each node in pre-order, with that node and its ancestors open. This has no branch of its own.
  void run(const Visit& visit);
  /// Calls `enter` for each node in pre-order. If that opens the node, `leave` is called after its descendants.
  void run(const Visit& enter, const Visit& leave);

  /// Opens the node that is being entered. Raises `Error` anywhere else.
  void open();
  /// The innermost open node and the one around it, or -1.
  [[nodiscard]] Node innermost() const { return open_nodes_.own(); }
  [[nodiscard]] Node around_innermost() const { return open_nodes_.parent(); }
  /// Whether the node that is being entered, and is not yet open, is a child of the innermost open one, or is a root.
  [[nodiscard]] Exp<bool> enters_child() const;
  /// The end of the subtree that is being left.
  [[nodiscard]] Node end() const { return next_.now(); }

private:
  /// The level where no node is open. The one below it keeps `parent` inside the attributes.
  static constexpr std::int64_t outside = 1;

  void start();
  [[nodiscard]] Node depth_of(const Node& node) const;
  [[nodiscard]] const Index& level_on_entry(const char* operation) const;

  Batch batch_;
  bool is_running_ = false;
  Index levels_;
  Local<std::int64_t> level_ = outside;
  std::optional<Index> level_on_entry_; ///< It has a value while `enter` is traced.
  Local<std::int32_t> next_, open_depth_ = -1;
  Attribute<std::int32_t> open_nodes_, open_depths_;
};

template <class T> using Attribute = Walk::Attribute<T>;

} // namespace espalier::tree
