// Emits the scalar instructions of a kernel for any number of lanes. A value that is the same in all lanes stays a
// scalar. The emitter also tracks which positions have a constant stride across the lanes, so that their loads need not
// be gathers.
#pragma once

#include "codegen/frame.hpp"
#include "streaming.hpp"

namespace espalier::detail::codegen {

/// A position in memory for each lane.
struct Position {
  Lanes lanes;
  /// The position of lane 0, if the others follow from it by `stride` or `pattern`.
  std::optional<Lanes> first = std::nullopt;
  std::optional<Lanes> stride = std::nullopt;
  std::optional<Lanes> pattern = std::nullopt; ///< In place of `stride`: each lane's distance from `first`.
  bool mostly_consecutive = false;             ///< The position rises by 1, except where it jumps back or stands still.
  bool may_jump_forward = false;               ///< With `mostly_consecutive`: it may jump forward too.

  [[nodiscard]] std::optional<std::int64_t> known_stride() const {
    return stride ? Builder::known(*stride) : std::nullopt;
  }
};

class Emitter {
public:
  /// What is emitted or bound while a scope lives is forgotten at its end, as is a change of mask, lanes, region,
  /// streaming or prefetching.
  class Scope {
  public:
    explicit Scope(Emitter& emitter);
    Scope(Emitter& emitter, Lanes mask) : Scope(emitter) { emitter.mask_ = mask; }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

  private:
    Emitter& emitter_;
    std::size_t height_;
    Lanes mask_, streams_;
    int lanes_, prefetched_vectors_;
    const ir::InteriorForms* forms_;
  };

  Emitter(const Frame& frame, int lanes);

  [[nodiscard]] const Frame& frame() const { return frame_; }
  [[nodiscard]] Builder& builder() const { return builder_; }
  [[nodiscard]] int lanes() const { return lanes_; }
  /// The lanes that are active. The others neither access memory nor fail.
  [[nodiscard]] Lanes mask() const { return mask_; }

  /// Turns software prefetch off: for a loop that reads so many places at once that it would evict what it prefetched,
  /// or whose loads have been prefetched already.
  void stop_prefetching() { prefetched_vectors_ = 0; }
  /// Makes each load also prefetch for the next vectors of an unrolled loop, so that no line is prefetched twice.
  void prefetch_for(int vectors) { prefetched_vectors_ *= vectors; }

  /// These tell runtime/streaming.hpp about the loop and the row that the coming stores are in.
  void describe_loop(const streaming::Loop& loop) { stream_only_if(builder_.boolean(streaming::suits_loop(loop))); }
  void describe_row(Lanes length, Lanes extent, bool has_edges) {
    stream_only_if(streaming::suits_row(builder_, length, extent, lanes_, has_edges));
  }
  /// Whether a store streams here, given whether its output suits that.
  [[nodiscard]] Lanes streams(Lanes wanted) const { return builder_.both(streams_, wanted); }

  /// Uses fewer lanes. A fold whose lanes share a row must not, since the width decides how it is grouped.
  void narrow_to(int lanes) { lanes_ = std::min(lanes_, lanes); }
  /// Uses more lanes, in a loop inside one element.
  void widen_to(int lanes) { lanes_ = lanes; }
  /// Declares that all active lanes are in an interior, so that the members' values are emitted in the forms that they
  /// have there, without tests for edges.
  void enter(const ir::InteriorForms& forms) { forms_ = &forms; }

  /// A scalar or an array.
  struct Value {
    Lanes scalar = {};
    Pointer array = {};
  };
  [[nodiscard]] bool has(ir::Id id) const { return emitted_.contains(id); }
  void forget(ir::Id id) { emitted_.erase(id); }
  void bind_results(ir::Id work, const std::vector<Value>& results);
  void bind_array(ir::Id id, Pointer start) { remember(id, {.array = start}); }
  [[nodiscard]] Pointer array(ir::Id id) const { return known(id).array; }
  void bind(ir::Id id, Lanes value) { remember(id, {.position = {.lanes = value}}); }
  /// Gives an index the values `first`, `first + 1`, ... across the lanes.
  void bind_consecutive(ir::Id index, Lanes first);
  /// Gives an index the values `first + pattern`, for a constant `pattern` whose lane 0 is 0.
  void bind_pattern(ir::Id index, Lanes first, Lanes pattern);
  void bind_member_value(std::size_t member, std::size_t field, Lanes value) {
    member_values_[{member, field}] = value;
  }

  Lanes operator()(ir::Id id) { return emit(form_of(id)).position.lanes; }
  std::vector<Lanes> operator()(const ir::Ids& ids);
  Lanes extent_of(ir::Id index) { return (*this)(program_.extent_of(index)); }
  Position position(ir::Id id);
  /// Emits the parts of `roots` that do not depend on `later`, so that a loop over those need not repeat them.
  void hoist(const ir::Ids& roots, const ir::Ids& later);

  void store(Pointer array, const Position& at, Lanes value, Lanes streaming);
  /// Runs the sequential work of a kernel that has no members for `row`, and stores its results.
  void run_outermost(ir::Id work, Lanes row);

private:
  struct Emitted {
    Position position = {};
    bool is_sum = false; ///< It is a sum or a product of positions, whose strides `located` works out.
    Pointer array = {};
    std::vector<Emitted> results = {};
  };

  void stream_only_if(Lanes condition) { streams_ = builder_.both(streams_, condition); }
  [[nodiscard]] ir::Id form_of(ir::Id id) const;
  [[nodiscard]] const ir::Instruction& with_branches(ir::Id id) const;
  [[nodiscard]] ir::Ids needed_before(ir::Id id) const;
  const Emitted& emit(ir::Id root);
  void take(const ir::Branch& branch);
  [[nodiscard]] const Emitted& known(ir::Id id) const { return emitted_.at(id); }
  void remember(ir::Id id, Emitted value);
  Emitted compute(ir::Id id);
  Emitted apply(const ir::Instruction& instruction);
  Lanes search(const ir::RowOf& row);
  void raise(const ir::Raise& failure);
  void print(const ir::Raise& message);

  // positions.cpp
  bool stays_in_order(const ir::Instruction& instruction);
  std::optional<Position> constant_lanes(const ir::Apply& apply, Type type);
  void follow_lanes(ir::Binary step, Emitted& result);
  Position located(ir::Id id);
  Lanes load(const ir::Instruction& instruction);
  Lanes load_by_pattern(Pointer array, const Position& at, Lanes guard);

  // kernel_loop.cpp
  Emitted run_lane_by_lane(ir::Id id);
  void run_outermost_loop(const ir::Loop& loop);
  Emitted update(const ir::Operation& scatter);
  Emitted run_loop(const ir::Loop& loop, std::vector<Emitted> state);
  void iterate(const ir::Loop& loop, const std::vector<Emitted>& arrays, const std::vector<Variable>& scalars,
               Lanes active, bool diverges);
  void advance(const ir::Loop& loop, const std::vector<Variable>& scalars, bool diverges);
  [[nodiscard]] ir::Ids vector_state(const ir::Loop& loop) const;
  [[nodiscard]] bool differs_by_lane(ir::Id id, const ir::Ids& vector_state) const;

  const Frame& frame_;
  Builder& builder_;
  const ir::Program& program_;
  int lanes_;
  Lanes mask_, streams_;
  int prefetched_vectors_;
  bool takes_branches_ = true;
  const ir::InteriorForms* forms_ = nullptr;
  std::unordered_map<ir::Id, Emitted> emitted_;
  std::vector<std::pair<ir::Id, std::optional<Emitted>>> history_; ///< Each binding, and the one that it shadows.
  std::map<std::pair<std::size_t, std::size_t>, Lanes> member_values_;
};

} // namespace espalier::detail::codegen
