// A thread block takes a square tile of two axes: the last, along which it writes, and one along which some inputs lie.
// It first reads those inputs in their own direction into shared memory, so that both sides coalesce.
#include "codegen/nvptx/primitives.hpp"
#include "codegen/nvptx/writes.hpp"

namespace espalier::detail::codegen::nvptx {
namespace {

using gpu::tile_side;

constexpr int lines_per_round = gpu::block_threads / tile_side;
// With one more element in each line, a column lies in different banks.
constexpr int line_length = tile_side + 1;

class TransposeTile {
public:
  explicit TransposeTile(const Context& context)
      : context_(context), builder_(context.builder), emitter_(context.emitter), indices_(context.kernel.indices),
        transposed_(to_bits(context.kernel.traits.as<form::Fused>().transposed.value().axis)),
        last_(indices_.size() - 1), corner_(indices_.size()) {
    std::tie(line_, column_) = divide(builder_, thread_number(builder_), builder_.integer(tile_side));
    Lanes rest = thread_block_number(builder_);
    for (std::size_t axis = indices_.size(); axis-- > 0;) {
      const Lanes side = builder_.integer(axis == transposed_ || axis == last_ ? tile_side : 1);
      const Lanes count = divide(builder_, builder_.plus(extent(axis), builder_.plus(side, -1)), side).first;
      std::tie(rest, corner_[axis]) = divide(builder_, rest, count);
      corner_[axis] = builder_.times(corner_[axis], side);
    }
    for (const ir::Id load : context.kernel.transposed_loads)
      tiles_.emplace_back(load, shared_array(builder_, context.kernel.program[load].type, tile_side * line_length));
  }

  void emit() {
    for (int first = 0; first < tile_side; first += lines_per_round) read_line(builder_.plus(line_, first));
    barrier(builder_);
    const Writes writes(context_);
    builder_.for_range(builder_.integer(0), builder_.integer(tile_side), lines_per_round,
                       [&](Lanes first) { write_line(builder_.plus(line_, first), writes); });
  }

private:
  Lanes extent(std::size_t axis) { return emitter_.extent_of(indices_[axis]); }
  Lanes place_in_tile(Lanes line, Lanes column) {
    return builder_.plus(builder_.times(line, builder_.integer(line_length)), column);
  }

  std::vector<Lanes> indices_at(Lanes along_transposed, Lanes along_last) {
    std::vector<Lanes> at = corner_;
    at[transposed_] = builder_.plus(at[transposed_], along_transposed);
    at[last_] = builder_.plus(at[last_], along_last);
    return at;
  }

  // Beyond the edge, it reads the edge again. Without branches, all of a thread's loads are in flight at once.
  void read_line(Lanes line) {
    const Emitter::Scope scope(emitter_);
    for (std::size_t axis = 0; const Lanes index : indices_at(column_, line)) {
      emitter_.bind(indices_[axis], builder_.apply(Op::min, index, builder_.plus(extent(axis), -1)));
      ++axis;
    }
    for (const auto& [load, tile] : tiles_) builder_.store(tile, place_in_tile(line, column_), emitter_(load));
  }

  void write_line(Lanes line, const Writes& writes) {
    const std::vector<Lanes> at = indices_at(line, column_);
    builder_.when(
        builder_.both(builder_.less(at[transposed_], extent(transposed_)), builder_.less(at[last_], extent(last_))),
        [&] {
          const Emitter::Scope scope(emitter_);
          Lanes position = builder_.integer(0);
          for (std::size_t axis = 0; axis < at.size(); ++axis) {
            emitter_.bind(indices_[axis], at[axis]);
            position = builder_.plus(builder_.times(position, extent(axis)), at[axis]);
          }
          context_.failures.at(FailureOrder::elements, position);
          for (const auto& [load, tile] : tiles_)
            emitter_.bind(load, builder_.load(tile, place_in_tile(column_, line)));
          writes.emit(ir::Phase::early);
        });
  }

  const Context& context_;
  Builder& builder_;
  Emitter& emitter_;
  const ir::Ids& indices_;
  std::size_t transposed_, last_;
  std::vector<Lanes> corner_;
  Lanes line_, column_;
  std::vector<std::pair<ir::Id, Pointer>> tiles_;
};

} // namespace

void emit_transpose(const Context& context) { TransposeTile(context).emit(); }

} // namespace espalier::detail::codegen::nvptx
