// Runs the steps of a loop backward.
#pragma once

#include "derivatives/replay.hpp"
#include "derivatives/shelf.hpp"

namespace espalier::detail::derivatives {

/// Gives a loop of the primal program more state, and gives its last value.
Fields add_state(const Node& primal, const Fields& first, Tracer next);
/// Copies work that the primal program does anyway, without its prints.
Copier silently(Context& context, const Fields& variables, const Fields& values);

/// Sets `Node::sequential` if the loop is one kernel but its reverse would not be. Its tape passes that on to the loops
/// that it makes. It must come before any inner loop gets a tape.
void mark_if_sequential(Context& context, const Node& loop);

class Tape {
public:
  /// Makes the loop record what the replayed expressions `needed` use.
  Tape(Context& context, const Node& loop, Replay& replay, const Fields& needed);

  /// The number of steps.
  [[nodiscard]] const Value& count() const { return count_; }
  /// The state after `next`, which is replayed and uses `variables`, has been applied for each step from the last on.
  Fields run_backward(const Fields& first, const Fields& variables, const Fields& next);

private:
  /// `step` takes the state and the number of steps so far.
  template <class Step> Fields repeated(const Value& count, const Fields& state, Site site, const Step& step) const;
  Shelf shelf_for(const Fields& values);
  [[nodiscard]] bool is_inner_loop_on_arrays() const;
  void record_by_appending(const Fields& values);
  void survey();
  [[nodiscard]] bool may_outgrow_budget() const;
  void run_to_last_segment();
  [[nodiscard]] Scalar most_whole_steps() const;
  [[nodiscard]] Scalar last_length() const;

  Fields refilled(const Fields& tape, const Scalar& segment, const Scalar& steps);

  Context& context_;
  const Node& loop_;
  Replay& replay_;
  Value count_;
  Value length_, segments_; ///< The steps are cut into segments of this length, of which only the last is shorter.
  Fields recorded_;         ///< The variable that each item of the tape replaces.
  Shelf tape_, checkpoint_;
  std::vector<std::size_t> saved_; ///< The field of the state that each item of the checkpoints holds.
  Fields last_tape_, checkpoints_;
  bool appends_ = false; ///< `last_tape_` is a log, and not a shelf.
};

} // namespace espalier::detail::derivatives
