// A thread block takes one tile, with all of its buffers in shared memory. It loads a loop's state, runs each stage of
// each step between barriers, and stores the state again.
#include "codegen/interior.hpp"
#include "codegen/nvptx/primitives.hpp"
#include "codegen/nvptx/skeletons.hpp"
#include "codegen/nvptx/team.hpp"
#include "tile_shape.hpp"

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
    if (loops) each_point(none, steps, [&](Lanes cell, Lanes position) { load_state(cell, position); });
    builder_.for_range(builder_.integer(0), steps, 1,
                       [&](Lanes step) { emit_step(step, builder_.plus(builder_.minus(steps, step), -1)); });
    if (loops)
      each_point(none, builder_.integer(0), [&](Lanes cell, Lanes position) { store_state(steps, cell, position); });
    if (!folds_.empty()) deliver_totals();
  }

private:
  struct Span {
    Lanes extent, begin, end, origin;
    Lanes is_clipped;
    std::int64_t length = 0, stride = 0; ///< The axis's length and stride in a buffer.
  };

  void locate() {
    const std::vector<std::int64_t> tile = gpu_tile(traits_).value();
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

  /// Binds the indices and origins for each cell within `margins` and `steps` steps of the tile, and ends in a barrier.
  void each_point(const Margins& margins, Lanes steps, const std::function<void(Lanes cell, Lanes position)>& body) {
    std::vector<std::pair<Lanes, Lanes>> ranges;
    for (std::size_t axis = 0; const Span& span : axes_) {
      const auto reach = [&](std::int64_t Margin::* side) {
        return builder_.plus(builder_.times(steps, builder_.integer(traits_.growth[axis].*side)), margins[axis].*side);
      };
      const Lanes begin = builder_.minus(span.begin, reach(&Margin::before));
      const Lanes end = builder_.plus(span.end, reach(&Margin::after));
      const auto in_buffer = [&](Lanes clipped, Lanes whole) {
        return builder_.convert(builder_.minus(builder_.select(span.is_clipped, clipped, whole), span.origin),
                                Type::u32);
      };
      ranges.emplace_back(in_buffer(builder_.apply(Op::max, begin, builder_.integer(0)), begin),
                          in_buffer(builder_.apply(Op::min, end, span.extent), end));
      ++axis;
    }
    builder_.for_range(thread_number(builder_), builder_.integer(cells_), gpu::block_threads, [&](Lanes cell) {
      std::vector<Lanes> places;
      Lanes is_wanted = builder_.boolean(true);
      for (std::size_t axis = 0; axis < words_.rank; ++axis) {
        const Lanes line = builder_.apply(Op::divide, builder_.convert(cell, Type::u32),
                                          builder_.constant(Type::u32, to_bits(axes_[axis].stride)));
        places.push_back(builder_.apply(Op::modulo, line, builder_.constant(Type::u32, to_bits(axes_[axis].length))));
        is_wanted =
            builder_.both(is_wanted, builder_.both(builder_.apply(Op::less_equal, ranges[axis].first, places[axis]),
                                                   builder_.less(places[axis], ranges[axis].second)));
      }
      builder_.when(is_wanted, [&] {
        const Emitter::Scope scope(emitter_);
        body(cell, bind_point(places));
      });
    });
    barrier(builder_);
  }

  /// Binds the indices of the point at these places in a buffer, and gives its row-major position in the grid.
  Lanes bind_point(const std::vector<Lanes>& places) {
    Lanes position = builder_.integer(0);
    for (std::size_t axis = 0; axis < words_.rank; ++axis) {
      const Span& span = axes_[axis];
      const Lanes place = builder_.convert(places[axis], Type::i64);
      Lanes index = builder_.plus(span.origin, place);
      if (traits_.is_cyclic(axis)) {
        const Lanes back =
            builder_.select(builder_.less(index, span.extent), index, builder_.minus(index, span.extent));
        index = builder_.select(builder_.less(index, builder_.integer(0)), builder_.plus(index, span.extent), back);
      }
      emitter_.bind(context_.kernel.indices[axis], index);
      for (std::size_t buffer = 0; buffer < words_.buffers; ++buffer)
        emitter_.bind(variables_[words_.origin(buffer, axis)], builder_.minus(index, place));
      position = builder_.plus(builder_.times(position, span.extent), index);
    }
    return position;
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
      each_point(traits_.stages[stage], steps_left, [&](Lanes, Lanes position) {
        context_.failures.at(FailureOrder::elements, context_.position_of(stages_begun, position));
        by_region(emitter_, context_.kernel.interiors[stage], [&] {
          emit_stage_stores(emitter_, stage);
          for (std::size_t k = 0; k < folds_.size() && stage + 1 == traits_.stages.size(); ++k)
            folds_[k].advance(totals_[k]);
        });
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
