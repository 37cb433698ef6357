// A thread block takes one tile, with all of its buffers in shared memory. It loads a loop's state, runs each stage of
// each step between barriers, and stores the state again. Its threads form a box, and each keeps its place on the later
// axes while it walks down the first, so that the loop through the interior has no tests and no divisions.

#include "codegen/nvptx/primitives.hpp"
#include "codegen/nvptx/skeletons.hpp"
#include "codegen/nvptx/team.hpp"
#include "kernel_space.hpp"

#include <algorithm>
#include <ranges>

namespace espalier::detail::codegen::nvptx {
namespace {

class PipelineTile {
public:
  explicit PipelineTile(const Context& context)
      : context_(context), builder_(context.builder), emitter_(context.emitter),
        traits_(context.kernel.traits.as<form::TiledPipeline>().tiles), variables_(context.kernel.variables),
        words_{.rank = context.kernel.indices.size(), .buffers = traits_.buffers.size()}, axes_(words_.rank),
        buffers_(words_.buffers) {
    locate();
    arrange_threads();
    totals_ = empty_totals(builder_, folds_);
    // The two buffers of a field of the state are the halves of one array, and change places after each step.
    for (const TiledState& field : traits_.state)
      buffers_[field.old_buffer] = buffers_[field.new_buffer] =
          shared_array(builder_, traits_.buffers[field.old_buffer], static_cast<int>(2 * cells_));
    for (std::size_t buffer = 0; buffer < words_.buffers; ++buffer) {
      if (buffers_[buffer].value == nullptr)
        buffers_[buffer] = shared_array(builder_, traits_.buffers[buffer], static_cast<int>(cells_));
      emitter_.bind(variables_[words_.streams(buffer)], builder_.integer(0));
      for (std::size_t axis = 0; axis < words_.rank; ++axis)
        emitter_.bind(variables_[words_.stride(buffer, axis)], builder_.integer(axes_[axis].stride));
    }
  }

  void emit() {
    const Margins none(words_.rank);
    const bool loops = !traits_.state.empty();
    const Lanes steps = loops ? context_.frame.header(frame::first_argument) : builder_.integer(1);
    if (loops) each_point(none, steps, {}, [&](Lanes cell, Lanes position) { load_state(cell, position); });
    builder_.for_range(builder_.integer(0), steps, 1,
                       [&](Lanes step) { emit_step(step, builder_.plus(builder_.minus(steps, step), -1)); });
    if (loops)
      each_point(none, builder_.integer(0), {},
                 [&](Lanes cell, Lanes position) { store_state(steps, cell, position); });
    if (!folds_.empty()) deliver_totals();
  }

private:
  struct Span {
    Lanes extent, begin, end, origin;
    Lanes is_clipped;
    std::int64_t length = 0, stride = 0; ///< The axis's length and stride in a buffer.
    std::int64_t threads = 1;            ///< The side of the box of threads.
    Lanes own;                           ///< This thread's place in that box.
  };
  using Body = std::function<void(Lanes cell, Lanes position)>;
  /// One stage's walk over the places of a buffer.
  struct Walk {
    const ir::Interior& interior;
    const Body& body;
    std::vector<LaneRange> wanted = {}, inside = {};
    std::vector<Lanes> places = {};
  };

  void locate() {
    const std::vector<std::int64_t>& tile = traits_.tile_on_gpu;
    Lanes rest = thread_block_number(builder_);
    for (std::size_t axis = words_.rank; axis-- > 0;) {
      Span& span = axes_[axis];
      span.length = tile[axis] + traits_.widest(axis).width();
      span.stride = std::exchange(cells_, cells_ * span.length);
      span.extent = emitter_.extent_of(context_.kernel.indices[axis]);
      const Lanes is_whole = builder_.apply(Op::less_equal, span.extent, builder_.integer(span.length));
      const Lanes side = builder_.select(is_whole, span.extent, builder_.integer(tile[axis]));
      const Lanes count = divide(builder_, builder_.plus(span.extent, builder_.plus(side, -1)), side).first;
      std::tie(rest, span.begin) = divide(builder_, rest, count);
      span.begin = builder_.times(span.begin, side);
      span.end = builder_.apply(Op::min, builder_.plus(span.begin, side), span.extent);
      span.origin = builder_.select(is_whole, span.begin, builder_.plus(span.begin, -traits_.widest(axis).before));
      span.is_clipped = traits_.is_cyclic(axis) ? is_whole : builder_.boolean(true);
    }
  }

  void arrange_threads() {
    axes_.back().threads = std::min<std::int64_t>(from_bits<std::int64_t>(std::bit_ceil(to_bits(axes_.back().length))),
                                                  gpu::block_threads);
    for (std::int64_t used = axes_.back().threads; used < gpu::block_threads; used *= 2)
      std::ranges::max_element(axes_, {}, [](const Span& span) {
        return divide_up(span.length, span.threads);
      })->threads *= 2;
    Lanes rest = thread_number(builder_);
    for (Span& span : std::views::reverse(axes_))
      std::tie(rest, span.own) = divide(builder_, rest, builder_.integer(span.threads));
  }

  [[nodiscard]] Lanes narrow(std::int64_t number) const { return builder_.constant(Type::i32, to_bits(number)); }

  /// The places in a buffer that hold the indices of `range`.
  [[nodiscard]] LaneRange places_of(const Span& span, LaneRange range) const {
    const auto place = [&](Lanes index) {
      const Lanes within =
          builder_.apply(Op::min, builder_.apply(Op::max, index, span.origin), builder_.plus(span.origin, span.length));
      return builder_.convert(builder_.minus(within, span.origin), Type::i32);
    };
    return {place(range.begin), place(range.end)};
  }

  /// Binds the indices and origins for each cell within `margins` and `steps` steps of the tile, and ends in a barrier.
  void each_point(const Margins& margins, Lanes steps, const ir::Interior& interior, const Body& body) {
    const Emitter::Scope scope(emitter_);
    for (std::size_t axis = 0; axis < words_.rank; ++axis) bind_origins(axis, axes_[axis].origin);
    Walk walk{.interior = interior, .body = body, .places = std::vector<Lanes>(words_.rank)};
    for (std::size_t axis = 0; const Span& span : axes_) {
      const auto reach = [&](std::int64_t Margin::* side) {
        const Lanes growth = builder_.times(builder_.convert(steps, Type::i32), narrow(traits_.growth[axis].*side));
        return builder_.plus(growth, narrow(margins[axis].*side));
      };
      const LaneRange tile = places_of(span, {span.begin, span.end});
      const LaneRange grid = places_of(span, {builder_.integer(0), span.extent});
      const Lanes begin = builder_.minus(tile.begin, reach(&Margin::before));
      const Lanes end = builder_.plus(tile.end, reach(&Margin::after));
      walk.wanted.push_back({builder_.select(span.is_clipped, builder_.apply(Op::max, begin, grid.begin), begin),
                             builder_.select(span.is_clipped, builder_.apply(Op::min, end, grid.end), end)});
      const Emitter::Scope bounds(emitter_); // What they compute from the origins does not hold where an axis wraps.
      walk.inside.push_back(interior ? places_of(span, {emitter_(interior.begin[axis]), emitter_(interior.end[axis])})
                                     : grid);
      ++axis;
    }
    walk_axis(walk, words_.rank - 1, builder_.boolean(true));
    barrier(builder_);
  }

  /// `is_inside` tells whether the places on the later axes are in the interior.
  void walk_axis(Walk& walk, std::size_t axis, Lanes is_inside) {
    const LaneRange wanted = walk.wanted[axis];
    const LaneRange inside = walk.inside[axis];
    const Variable next = builder_.variable(builder_.plus(wanted.begin, builder_.convert(axes_[axis].own, Type::i32)));
    const auto each_place_before = [&](Lanes end, const Builder::Block& body) {
      builder_.loop([&] { return builder_.less(builder_.get(next), end); }, body);
    };
    const auto is_next_inside = [&] {
      walk.places[axis] = builder_.get(next);
      return builder_.both(is_inside, builder_.both(builder_.apply(Op::less_equal, inside.begin, walk.places[axis]),
                                                    builder_.less(walk.places[axis], inside.end)));
    };
    const auto advance = [&] { builder_.set(next, builder_.plus(builder_.get(next), narrow(axes_[axis].threads))); };
    if (axis > 0) {
      each_place_before(wanted.end, [&] {
        walk_axis(walk, axis - 1, is_next_inside());
        advance();
      });
      return;
    }
    const auto run_to = [&](Lanes end) {
      const Lanes first = builder_.get(next);
      const Lanes left = builder_.convert(builder_.apply(Op::max, builder_.minus(end, first), narrow(0)), Type::i64);
      const Lanes count =
          divide(builder_, builder_.plus(left, axes_[0].threads - 1), builder_.integer(axes_[0].threads)).first;
      builder_.for_range(builder_.integer(0), count, 1, [&](Lanes k) {
        walk.places[0] =
            builder_.plus(builder_.convert(first, Type::i64), builder_.times(k, builder_.integer(axes_[0].threads)));
        visit(walk, /*is_inside=*/true);
      });
      builder_.set(next,
                   builder_.plus(first, builder_.times(builder_.convert(count, Type::i32), narrow(axes_[0].threads))));
    };
    if (!walk.interior && traits_.cyclic_axes == 0) return run_to(wanted.end);
    each_place_before(wanted.end, [&] {
      builder_.when(
          is_next_inside(), [&] { run_to(builder_.apply(Op::min, wanted.end, inside.end)); },
          [&] {
            walk.places[0] = builder_.get(next);
            visit(walk, /*is_inside=*/false);
            advance();
          });
    });
  }

  void bind_origins(std::size_t axis, Lanes origin) {
    for (std::size_t buffer = 0; buffer < words_.buffers; ++buffer)
      emitter_.bind(variables_[words_.origin(buffer, axis)], origin);
  }

  void visit(const Walk& walk, bool is_inside) {
    const Emitter::Scope scope(emitter_);
    Lanes cell = builder_.integer(0);
    Lanes position = cell;
    for (std::size_t axis = 0; axis < words_.rank; ++axis) {
      const Span& span = axes_[axis];
      const Lanes place = builder_.convert(walk.places[axis], Type::i64);
      Lanes index = builder_.plus(span.origin, place);
      if (traits_.is_cyclic(axis) && !is_inside) {
        const Lanes back =
            builder_.select(builder_.less(index, span.extent), index, builder_.minus(index, span.extent));
        index = builder_.select(builder_.less(index, builder_.integer(0)), builder_.plus(index, span.extent), back);
        bind_origins(axis, builder_.minus(index, place));
      }
      emitter_.bind(context_.kernel.indices[axis], index);
      cell = builder_.plus(cell, builder_.times(place, builder_.integer(span.stride)));
      position = builder_.plus(builder_.times(position, span.extent), index);
    }
    if (is_inside && walk.interior) emitter_.enter(walk.interior.forms);
    walk.body(cell, position);
  }

  /// Where a field of the state is after some steps.
  Pointer state_after(const TiledState& field, Lanes steps) {
    const Lanes half = builder_.apply(Op::bit_and, steps, builder_.integer(1));
    return builder_.advanced(buffers_[field.old_buffer], builder_.times(half, builder_.integer(cells_)));
  }

  void load_state(Lanes cell, Lanes position) {
    for (Bits input = 0; const TiledState& field : traits_.state) {
      const Pointer grid = context_.frame.input(encode(ir::Input{.slot = input++}, traits_.buffers[field.old_buffer]));
      builder_.store(buffers_[field.old_buffer], cell, builder_.load(grid, position));
    }
  }

  void store_state(Lanes steps, Lanes cell, Lanes position) {
    for (int output = 0; const TiledState& field : traits_.state)
      builder_.store(context_.frame.output(output++, traits_.buffers[field.old_buffer]), position,
                     builder_.load(state_after(field, steps), cell));
  }

  void deliver_totals() {
    const Team team(builder_, gpu::block_threads);
    context_.failures.at(FailureOrder::totals, team.number());
    const std::vector<Total> totals = team.fold_each(folds_, totals_);
    builder_.when(team.is_last(), [&] { deliver(context_, folds_, totals, builder_.integer(0), team.number()); });
  }

  void emit_step(Lanes step, Lanes steps_left) {
    const Emitter::Scope scope(emitter_);
    emitter_.bind(variables_[TileWords::step], step);
    std::vector<Pointer> buffers = buffers_;
    for (const TiledState& field : traits_.state) {
      buffers[field.old_buffer] = state_after(field, step);
      buffers[field.new_buffer] = state_after(field, builder_.plus(step, 1));
    }
    for (std::size_t buffer = 0; buffer < words_.buffers; ++buffer)
      emitter_.bind_array(variables_[words_.address(buffer)], buffers[buffer]);
    for (std::size_t stage = 0; stage < traits_.stages.size(); ++stage) {
      const Lanes stages_begun = builder_.plus(builder_.times(step, builder_.integer(std::ssize(traits_.stages))),
                                               static_cast<std::int64_t>(stage));
      each_point(traits_.stages[stage], steps_left, context_.kernel.interiors[stage], [&](Lanes, Lanes position) {
        context_.failures.at(FailureOrder::elements, context_.position_of(stages_begun, position));
        emit_stage_stores(emitter_, stage);
        for (std::size_t k = 0; k < folds_.size() && stage + 1 == traits_.stages.size(); ++k)
          folds_[k].advance(totals_[k]);
      });
    }
  }

  const Context& context_;
  Builder& builder_;
  Emitter& emitter_;
  const TileTraits& traits_;
  const ir::Ids& variables_;
  TileWords words_;
  std::vector<Span> axes_;
  std::vector<Pointer> buffers_;
  std::vector<Monoid> folds_ = monoids_of(emitter_, ir::Code::fold);
  Totals totals_;
  std::int64_t cells_ = 1; ///< The elements of one buffer.
};

} // namespace

void emit_tiled_pipeline(const Context& context) { PipelineTile(context).emit(); }

} // namespace espalier::detail::codegen::nvptx
