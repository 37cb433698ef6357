// The steps that find nearest smaller values, in the pyramid that `NearestCall` describes.
#include "codegen/nvptx/library_steps.hpp"
#include "codegen/nvptx/primitives.hpp"
#include "library_kernels.hpp"

namespace espalier::detail::codegen::nvptx {
namespace {

namespace library = gpu::library;

class Pyramid {
public:
  explicit Pyramid(const StepContext& step)
      : step_(step), builder_(step.builder), last_(builder_.plus(step.word(library::key_count), -1)) {}

  [[nodiscard]] Lanes size_of_level(Lanes level) const {
    return builder_.plus(
        builder_.apply(Op::shift_right, last_, builder_.times(level, builder_.integer(NearestCall::fan_out_bits))), 1);
  }

  /// Where a key is in memory.
  [[nodiscard]] Lanes position(Lanes place) const {
    return builder_.select(builder_.convert(step_.word(library::from_right), Type::boolean),
                           builder_.minus(last_, place), place);
  }

  [[nodiscard]] Lanes entry(Lanes level, Lanes level_start, Lanes place) const {
    const Type type = step_.column_type(0);
    const Lanes is_key = builder_.equal(level, builder_.integer(0));
    const Pointer array =
        builder_.pointer(builder_.select(is_key, step_.word(library::from), step_.word(library::pyramid)), type);
    const Lanes stored =
        builder_.load(array, builder_.select(is_key, position(place), builder_.plus(level_start, place)));
    return builder_.select(
        is_key, builder_.apply(Op::bit_xor, stored, builder_.convert(step_.word(library::mix), type)), stored);
  }

  /// From the start of `level` to that of the next.
  [[nodiscard]] Lanes room_for(Lanes level) const {
    return builder_.select(builder_.less(builder_.integer(0), level), size_of_level(level), builder_.integer(0));
  }

private:
  const StepContext& step_;
  Builder& builder_;
  Lanes last_;
};

} // namespace

void emit_minima(const StepContext& step) {
  Builder& builder = step.builder;
  const Pyramid pyramid(step);
  const Lanes level = step.word(library::level);
  const Lanes last = builder.plus(pyramid.size_of_level(level), -1);
  step.each_position([&](Lanes group) {
    const auto member = [&](int k) {
      const Lanes place = builder.plus(builder.times(group, builder.integer(NearestCall::fan_out)), k);
      return pyramid.entry(level, step.word(library::level_start), builder.apply(Op::min, place, last));
    };
    Lanes least = member(0);
    for (int k = 1; k < NearestCall::fan_out; ++k) least = builder.apply(Op::min, least, member(k));
    builder.store(step.array(library::to, least.type), group, least);
  });
}

void emit_search(const StepContext& step) {
  Builder& builder = step.builder;
  const Pyramid pyramid(step);
  const Lanes zero = builder.integer(0);
  const Lanes bits = builder.integer(NearestCall::fan_out_bits);
  const Lanes or_equal = builder.convert(step.word(library::or_equal), Type::boolean);
  step.each_position([&](Lanes place) {
    const Lanes own = pyramid.entry(zero, zero, place);
    const Variable cursor = builder.variable(builder.plus(place, -1));
    const Variable level = builder.variable(zero); // -1 once the cursor is on the answer.
    const Variable start = builder.variable(zero);
    const auto descend = [&] {
      builder.set(level, builder.plus(builder.get(level), -1));
      builder.when(builder.apply(Op::less_equal, zero, builder.get(level)), [&] {
        builder.set(start, builder.minus(builder.get(start), pyramid.room_for(builder.get(level))));
        builder.set(cursor,
                    builder.plus(builder.apply(Op::shift_left, builder.get(cursor), bits), NearestCall::fan_out - 1));
      });
    };
    const auto recede = [&] {
      builder.when(
          builder.equal(builder.apply(Op::bit_and, builder.get(cursor), builder.integer(NearestCall::fan_out - 1)),
                        zero),
          [&] {
            builder.set(start, builder.plus(builder.get(start), pyramid.room_for(builder.get(level))));
            builder.set(level, builder.plus(builder.get(level), 1));
            builder.set(cursor, builder.apply(Op::shift_right, builder.get(cursor), bits));
          });
      builder.set(cursor, builder.plus(builder.get(cursor), -1));
    };
    builder.loop(
        [&] {
          return builder.apply(Op::less_equal, zero, builder.apply(Op::min, builder.get(cursor), builder.get(level)));
        },
        [&] {
          const Lanes other = pyramid.entry(builder.get(level), builder.get(start), builder.get(cursor));
          builder.when(builder.select(builder.equal(other, own), or_equal, builder.less(other, own)), descend, recede);
        });
    builder.store(step.array(library::to, step.column_type(1)), pyramid.position(place),
                  builder.convert(pyramid.position(builder.get(cursor)), step.column_type(1)));
  });
}

} // namespace espalier::detail::codegen::nvptx
