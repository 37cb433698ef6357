// A row of a stencil consists of an edge, a run through the interior, and another edge. The run uses vectors that are
// aligned in memory. An edge of a few points uses scalar code, and a wider one uses masked vectors.
#include "codegen/interior.hpp"

#include <algorithm>

namespace espalier::detail::codegen {
namespace {

constexpr int widest_scalar_edge = 4;

class RowRegions {
public:
  RowRegions(Emitter& emitter, const ir::Interior& interior, const Row& row, const ir::Ids& work,
             const std::function<void(const Stride&)>& body)
      : emitter_(emitter), builder_(emitter.builder()), interior_(interior), row_(row), work_(work), body_(body),
        lanes_(emitter.lanes()), rank_(interior.begin.size()), only_stores_(only_stores(emitter.frame().kernel())) {}

  void emit() {
    const Lanes end = builder_.plus(row_.first, row_.length);
    Lanes from = builder_.apply(Op::min, builder_.apply(Op::max, emitter_(interior_.begin.back()), row_.first), end);
    Lanes to = builder_.apply(Op::max, builder_.apply(Op::min, emitter_(interior_.end.back()), end), from);
    // A one-dimensional array has only two edges, so they can also take the unaligned ends of the run.
    if (rank_ == 1) {
      from = builder_.plus(from, low_bits(builder_.apply(Op::negate, position_of(from))));
      to = builder_.minus(to, low_bits(position_of(to)));
    }
    const Lanes has_run = builder_.both(is_in_interior(emitter_, interior_, rank_ - 1), builder_.less(from, to));
    from = builder_.select(has_run, from, end);
    const Variable next = builder_.variable(row_.first);
    builder_.loop([&] { return builder_.less(builder_.get(next), end); },
                  [&] {
                    const Lanes at = builder_.get(next);
                    const Lanes left = builder_.minus(builder_.select(builder_.less(at, from), from, end), at);
                    const auto run = [&] {
                      emit_runs(from, to);
                      builder_.set(next, to);
                    };
                    builder_.when(builder_.equal(at, from), run,
                                  [&] { builder_.set(next, builder_.plus(at, emit_edge(at, left))); });
                  });
  }

private:
  Lanes position_of(Lanes index) { return builder_.plus(row_.position, builder_.minus(index, row_.first)); }
  Lanes low_bits(Lanes value) { return builder_.apply(Op::bit_and, value, builder_.integer(lanes_ - 1)); }

  void visit(const Stride& stride) {
    body_(stride);
    if (!takes_rows_below_) return;
    for (const ir::InteriorForms& forms : interior_.rows_below) {
      emitter_.enter(forms);
      body_(stride);
    }
  }

  void emit_part(Lanes at, Lanes count, bool is_scalar = false) {
    const Lanes lanes = builder_.convert(builder_.lane_numbers(emitter_.lanes()), Type::i32);
    const Emitter::Scope scope(emitter_, builder_.less(lanes, builder_.convert(count, Type::i32)));
    is_scalar ? emitter_.bind(row_.index, at) : emitter_.bind_consecutive(row_.index, at);
    visit({.position = position_of(at), .leftover = count});
  }

  /// Emits one step of an edge that has `left` points to go, and gives how many of them it took.
  Lanes emit_edge(Lanes at, Lanes left) {
    const Emitter::Scope scope(emitter_);
    if (only_stores_) emitter_.narrow_to(builder_.target().lanes());
    const Lanes is_narrow =
        rank_ == 1 ? builder_.boolean(false) : builder_.less(left, builder_.integer(widest_scalar_edge + 1));
    const Lanes count = builder_.select(is_narrow, builder_.integer(1),
                                        builder_.apply(Op::min, left, builder_.integer(emitter_.lanes())));
    builder_.when(
        is_narrow, [&] { emit_part(at, builder_.integer(1), /*is_scalar=*/true); }, [&] { emit_part(at, count); });
    return count;
  }

  void emit_whole(Lanes from, Lanes to) {
    builder_.for_range(from, to, lanes_, [&](Lanes at) {
      const Emitter::Scope scope(emitter_);
      emitter_.bind_consecutive(row_.index, at);
      visit({.position = position_of(at), .leftover = std::nullopt});
    });
  }

  /// Calls `body` for the points before the aligned vectors, for those, and for the rest.
  void each_part(Lanes from, Lanes to, const std::function<void(Lanes at, Lanes end, Lanes is_whole)>& body) {
    const Variable next = builder_.variable(from);
    builder_.loop(
        [&] { return builder_.less(builder_.get(next), to); },
        [&] {
          const Lanes at = builder_.get(next);
          const Lanes left = builder_.minus(to, at);
          const Lanes part =
              builder_.apply(Op::min, left, builder_.minus(builder_.integer(lanes_), low_bits(position_of(at))));
          const Lanes is_whole = builder_.equal(part, builder_.integer(lanes_));
          builder_.set(next, builder_.select(is_whole, builder_.minus(to, low_bits(left)), builder_.plus(at, part)));
          body(at, builder_.get(next), is_whole);
        });
  }

  // Covers the unaligned ends of a run with vectors that overlap their neighbors, which is faster than masks where
  // those are slow or missing.
  void emit_overlapping(Lanes from, Lanes to) {
    const Lanes last = builder_.plus(to, -lanes_);
    const auto narrow = [&] {
      const Emitter::Scope scope(emitter_);
      emitter_.narrow_to(builder_.target().lanes());
      builder_.for_range(from, to, emitter_.lanes(), [&](Lanes at) {
        const Lanes first =
            builder_.apply(Op::max, from, builder_.apply(Op::min, at, builder_.plus(to, -emitter_.lanes())));
        emit_part(first, builder_.minus(to, first));
      });
    };
    builder_.when(builder_.less(last, from), narrow, [&] {
      each_part(from, to, [&](Lanes at, Lanes end, Lanes is_whole) {
        const Lanes first = builder_.apply(Op::min, at, last);
        emit_whole(first, builder_.select(is_whole, end, builder_.plus(first, 1)));
      });
    });
  }

  /// Emits the run of this row alone, or together with those of the rows below it. If a row above has computed this
  /// one, it does nothing.
  void emit_runs(Lanes from, Lanes to) {
    if (!row_.group || !builder_.target().tuning.pairs_stencil_rows ||
        !emitter_.frame().kernel().branches.choices.empty())
      return emit_run(from, to);
    const Variable done = row_.group->done;
    const std::int64_t below = std::ssize(interior_.rows_below);
    const Lanes last = builder_.plus(emitter_(emitter_.frame().kernel().indices[rank_ - 2]), below);
    const Lanes fits = builder_.both(row_.group->is_possible, builder_.less(last, emitter_(interior_.end[rank_ - 2])));
    const auto together = [&] {
      const Emitter::Scope scope(emitter_);
      emitter_.describe_loop({.rows_at_once = 1 + below});
      takes_rows_below_ = true;
      emit_run(from, to);
      takes_rows_below_ = false;
      builder_.set(done, builder_.integer(below));
    };
    builder_.when(
        builder_.equal(builder_.get(done), builder_.integer(0)),
        [&] { builder_.when(fits, together, [&] { emit_run(from, to); }); },
        [&] { builder_.set(done, builder_.plus(builder_.get(done), -1)); });
  }

  void emit_run(Lanes from, Lanes to) {
    const Emitter::Scope scope(emitter_);
    for (std::size_t k = 0; takes_rows_below_ && k < interior_.rows_below.size(); ++k) {
      emitter_.enter(interior_.rows_below[k]);
      emitter_.hoist(work_, {row_.index});
    }
    emitter_.enter(interior_.forms);
    emitter_.hoist(work_, {row_.index});
    if (rank_ == 1) {
      emit_whole(from, to);
    } else if (is_repeatable(emitter_.frame().kernel()) && builder_.target().tuning.overlaps_last_vector) {
      emit_overlapping(from, to);
    } else {
      each_part(from, to, [&](Lanes at, Lanes end, Lanes is_whole) {
        builder_.when(is_whole, [&] { emit_whole(at, end); }, [&] { emit_part(at, builder_.minus(end, at)); });
      });
    }
  }

  Emitter& emitter_;
  Builder& builder_;
  const ir::Interior& interior_;
  const Row& row_;
  const ir::Ids& work_;
  const std::function<void(const Stride&)>& body_;
  int lanes_;
  std::size_t rank_;
  bool only_stores_;
  bool takes_rows_below_ = false; ///< Whether the run that is being emitted includes the rows below.
};

} // namespace

Lanes is_in_interior(Emitter& emitter, const ir::Interior& interior, std::size_t axes) {
  Builder& builder = emitter.builder();
  Lanes holds = builder.boolean(true);
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const Position at = emitter.position(emitter.frame().kernel().indices[axis]);
    const Lanes first = at.first.value_or(at.lanes);
    holds = builder.both(holds, builder.apply(Op::less_equal, emitter(interior.begin[axis]), first));
    holds = builder.both(holds, builder.less(builder.plus(first, at.lanes.count - 1), emitter(interior.end[axis])));
  }
  return holds;
}

void by_region(Emitter& emitter, const ir::Interior& interior, const Builder::Block& body) {
  const auto emit = [&](bool is_inside) {
    const Emitter::Scope scope(emitter);
    if (is_inside) emitter.enter(interior.forms);
    body();
  };
  Builder& builder = emitter.builder();
  builder.when(
      interior ? is_in_interior(emitter, interior, interior.begin.size()) : builder.boolean(false), [&] { emit(true); },
      [&] { emit(false); });
}

void walk_row_by_region(Emitter& emitter, const ir::Interior& interior, const Row& row, const ir::Ids& work,
                        const std::function<void(const Stride&)>& body) {
  RowRegions(emitter, interior, row, work, body).emit();
}

} // namespace espalier::detail::codegen
