// Emits the nest of loops that one or more passes inside an element share.
#include "codegen/element/sink.hpp"
#include "ir/rewrite.hpp"

#include <deque>

namespace espalier::detail::codegen {
namespace {

using ir::Id;
using ir::Ids;

// Elements that cost less than this are computed even where they are not kept, because a branch would be mispredicted.
constexpr std::int64_t cheapest_skipped_element = 24;

class LoopNest {
public:
  LoopNest(Element& element, const ElementStep& step)
      : element_(element), emitter_(element.emitter), builder_(element.builder), program_(element.program),
        lanes_(inner_lanes(builder_) == 1 ? ir::LaneUse::none : step.lanes) {
    for (const Id id : step.work) {
      const Sink& sink = sinks_.emplace_back(element, step, id);
      work_ = ir::join(ir::join(std::move(work_), body_of(sink.operation())), totals_of(sink.operation()));
      operands_ =
          ir::join(ir::join(std::move(operands_), sink.operation().combiner().left), sink.operation().combiner().right);
    }
    space_ = sinks_.front().pass();
    for (std::size_t k = 0; k < space_.indices.size(); ++k) counters_.push_back(builder_.variable(builder_.integer(0)));
    unsettled_ = builder_.variable(builder_.integer(0));
  }

  void run(const ElementStep& step) {
    for (const Id operand : is_sure_update() ? work_ : Ids{}) element_.value_of(operand);
    builder_.when(emitter_(space_.work.needed), [&] {
      const Emitter::Scope scope(emitter_);
      for (Sink& sink : sinks_) sink.begin();
      enter(0);
      for (Sink& sink : sinks_) sink.end();
    });
    for (std::size_t k = 0; k < sinks_.size(); ++k) emitter_.bind_results(step.work[k], sinks_[k].results());
  }

private:
  /// Whether this updates one element, unless its index is wrong. Later work can then share its operands.
  [[nodiscard]] bool is_sure_update() const {
    const ir::Operation& work = space_.work;
    return work.is<ir::Scatter>() && space_.indices.empty() && work.combiner().combined.empty() &&
           work.needed == ir::Program::yes && (work.keep == ir::Program::yes || program_[work.keep].is(Op::inside)) &&
           std::ranges::none_of(work_, [&](Id id) { return program_.may_raise(id) || program_.prints_itself(id); });
  }

  /// Emits everything inside the first `depth` loops.
  void enter(std::size_t depth) {
    const bool starts_total = depth == space_.outer_loops;
    for (Sink& sink : sinks_) starts_total ? sink.begin_total() : void();
    depth == space_.indices.size() ? take_position() : run_loop(depth);
    for (Sink& sink : sinks_) starts_total ? sink.end_total() : void();
  }

  /// Computes what is the same for all steps of the loops from `depth` on.
  void hoist(std::size_t depth) {
    const auto from_here = [&](const Ids& list) { return std::span(list).subspan(depth); };
    const Ids later = ir::join(ir::join(operands_, from_here(space_.indices)), from_here(space_.positions));
    const Ids roots = ir::join(ir::join(work_, from_here(space_.keeps)), program_.extents(from_here(space_.indices)));
    element_.prepare(ir::invariants(program_, roots, later));
    emitter_.hoist(roots, later);
  }

  void run_loop(std::size_t depth) {
    const Lanes extent = element_.value_of(program_.extent_of(space_.indices[depth]));
    const Lanes zero = builder_.integer(0);
    builder_.when(builder_.less(zero, extent), [&] {
      const Emitter::Scope scope(emitter_);
      hoist(depth);
      if (depth + 1 < space_.indices.size()) {
        one_by_one(depth, zero, extent);
      } else if (std::ranges::none_of(sinks_,
                                      [&](const Sink& sink) { return rounds_totals(program_, sink.operation()); })) {
        innermost(zero, extent);
      } else {
        builder_.for_range(zero, extent, longest_plain_sum, [&](Lanes begin) {
          block(begin, builder_.apply(Op::min, builder_.plus(begin, longest_plain_sum), extent));
        });
      }
    });
  }

  void block(Lanes begin, Lanes end) {
    builder_.rarely(builder_.apply(Op::less_equal, builder_.integer(longest_plain_sum), builder_.get(unsettled_)), [&] {
      for (const Sink& sink : sinks_) sink.settles() ? sink.settle() : void();
      builder_.set(unsettled_, builder_.integer(0));
    });
    innermost(begin, end);
    builder_.set(unsettled_, builder_.plus(builder_.get(unsettled_), builder_.minus(end, begin)));
  }

  void innermost(Lanes begin, Lanes end) {
    const std::size_t depth = space_.indices.size() - 1;
    if (lanes_ == ir::LaneUse::masked) {
      in_vectors(begin, end);
      return;
    }
    if (lanes_ == ir::LaneUse::whole_vectors) {
      const Lanes whole =
          builder_.apply(Op::bit_and, builder_.minus(end, begin), builder_.integer(-inner_lanes(builder_)));
      builder_.when(builder_.less(builder_.integer(0), whole), [&] { in_vectors(begin, builder_.plus(begin, whole)); });
      begin = builder_.plus(begin, whole);
    }
    one_by_one(depth, begin, end);
  }

  void steps(Lanes begin, Lanes end, int stride, bool may_stop, const std::function<void(Lanes)>& body) {
    const Variable counter = builder_.variable(begin);
    const auto goes_on = [&] {
      Lanes undecided = builder_.boolean(!may_stop);
      for (const Sink& sink : sinks_)
        undecided = builder_.apply(Op::bit_or, undecided, sink.is_undecided().value_or(builder_.boolean(true)));
      return builder_.both(builder_.less(builder_.get(counter), end), undecided);
    };
    builder_.loop(goes_on, [&] {
      const Lanes k = builder_.get(counter);
      const Arena::Mark mark = element_.arena.mark();
      body(k);
      element_.arena.release(mark);
      builder_.set(counter, builder_.plus(k, stride));
    });
  }

  void one_by_one(std::size_t depth, Lanes begin, Lanes end) {
    const bool is_remainder = depth + 1 == space_.indices.size() && lanes_ != ir::LaneUse::none;
    steps(begin, end, 1, depth >= space_.outer_loops && !is_remainder, [&](Lanes k) {
      const Emitter::Scope scope(emitter_);
      emitter_.bind(space_.indices[depth], k);
      builder_.when(element_.value_of(space_.keeps[depth]), [&] {
        const Emitter::Scope kept(emitter_);
        const Lanes position = builder_.get(counters_[depth]);
        emitter_.bind(space_.positions[depth], position);
        enter(depth + 1);
        builder_.set(counters_[depth], builder_.plus(position, 1));
      });
    });
  }

  void in_vectors(Lanes begin, Lanes end) {
    const int lanes = inner_lanes(builder_);
    const Lanes shift = builder_.minus(builder_.get(counters_.back()), begin);
    const Emitter::Scope scope(emitter_);
    emitter_.widen_to(lanes);
    for (Sink& sink : sinks_) sink.begin_vectors();
    steps(begin, end, lanes, /*may_stop=*/true, [&](Lanes k) {
      const Lanes left =
          builder_.convert(builder_.apply(Op::min, builder_.minus(end, k), builder_.integer(lanes)), Type::i32);
      const Emitter::Scope vector(emitter_,
                                  lanes_ == ir::LaneUse::masked
                                      ? builder_.less(builder_.convert(builder_.lane_numbers(lanes), Type::i32), left)
                                      : builder_.boolean(true));
      emitter_.bind_consecutive(space_.indices.back(), k);
      emitter_.bind_consecutive(space_.positions.back(), builder_.plus(shift, k));
      take_position();
    });
    for (Sink& sink : sinks_) sink.end_vectors();
    builder_.set(counters_.back(), builder_.plus(shift, end));
  }

  /// What the sinks compute at a position, apart from the elements of recurrences, which need the state.
  [[nodiscard]] static Ids work_at_position(const std::vector<Sink*>& sinks) {
    Ids work;
    for (const Sink* sink : sinks) {
      if (!sink->operation().is_recurrence()) work = ir::join(std::move(work), sink->operation().elements);
      if (sink->operation().is<ir::Scatter>()) work = ir::join(std::move(work), positions_of(sink->operation()));
    }
    return work;
  }

  [[nodiscard]] bool is_worth_skipping(const Ids& work) const {
    std::int64_t cost = 0;
    ir::visit(program_, work, [&](Id id) {
      if (emitter_.has(id)) return false;
      cost += is_inner(program_[id].code) ? cheapest_skipped_element : ir::cost_of(program_, id);
      return cost < cheapest_skipped_element;
    });
    return cost >= cheapest_skipped_element;
  }

  void take_position() {
    std::map<Id, std::vector<Sink*>> by_mask;
    for (Sink& sink : sinks_) by_mask[sink.operation().keep].push_back(&sink);
    for (const auto& [mask, sinks] : by_mask) {
      const Lanes keep = element_.value_of(mask);
      const Ids work = work_at_position(sinks);
      const auto take = [&](Lanes where) {
        element_.prepare(work);
        for (Sink* sink : sinks) sink->take(where);
      };
      if (Builder::is_true(keep) || !is_worth_skipping(work)) {
        take(keep);
        continue;
      }
      builder_.when(builder_.any(builder_.both(emitter_.mask(), keep)), [&] {
        const Emitter::Scope scope(emitter_);
        take(keep.is_vector() ? keep : builder_.boolean(true));
      });
    }
  }

  Element& element_;
  Emitter& emitter_;
  Builder& builder_;
  const ir::Program& program_;
  ir::LaneUse lanes_;
  std::deque<Sink> sinks_;
  ir::InnerPass space_; ///< The first pass. All have the same loops.
  Ids work_;            ///< All that the passes compute.
  Ids operands_;        ///< The variables of their operators.
  std::vector<Variable> counters_;
  Variable unsettled_; ///< How many elements the recent parts of the sums have taken.
};

} // namespace

void emit_passes(Element& element, const ElementStep& step) { LoopNest(element, step).run(step); }

} // namespace espalier::detail::codegen
