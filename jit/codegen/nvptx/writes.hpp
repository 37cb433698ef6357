// Stores and scatters on a GPU. Updates that may collide take, in order of preference: a thread block's own copy of a
// small destination in shared memory, a native atomic, compare-and-swap, and for tuples whose fields depend on
// each other, a lock. A copy holds floating sums at twice their precision.
#pragma once

#include "codegen/nvptx/skeletons.hpp"

#include <map>

namespace espalier::detail::codegen::nvptx {

class Writes {
public:
  /// With private copies, every thread of the thread block must reach this and `merge_copies`.
  explicit Writes(const Context& context);

  /// Emits the stores and scatters of one phase at the current position. If every thread of the warp reaches this, they
  /// combine their colliding updates first.
  void emit(ir::Phase phase, bool has_whole_warp = false) const;
  void merge_copies() const;

private:
  struct Copy {
    Pointer cells;
    Op op;
    Lanes identity;
    Pointer destination;
    int wide_parts; ///< 0 unless it holds floating sums.
  };

  void make_copy(const ir::Member& member, std::size_t field);
  void merge_sum(int output, const Copy& copy, Lanes at) const;
  void each_cell(int output, const std::function<void(Lanes)>& body) const;
  /// Gives the old value.
  Lanes update(Op op, Pointer array, Lanes at, Lanes value) const;
  void update_field(const ir::Member& member, std::size_t field, Lanes at, Lanes value) const;
  void keep_error(int output, Lanes at, Lanes old, Lanes value) const;
  [[nodiscard]] bool combines_in_warp(const ir::Member& member) const;
  /// `own` gives the value of an index.
  void scatter_one(const ir::Member& member, Lanes at, const Total& values,
                   const std::function<Lanes(ir::Id)>& own) const;

  const Context& context_;
  Builder& builder_;
  std::map<int, Copy> copies_; ///< By output.
};

} // namespace espalier::detail::codegen::nvptx
