// A thread's vector is one access of up to 128 bits where its address allows, and otherwise one per lane. Narrow
// elements travel inside 32-bit words, which are all that the hardware's vectors hold.
#include "codegen/llvm/builder_state.hpp"
#include "codegen/nvptx/primitives.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>

namespace espalier::detail::codegen::nvptx {
namespace {

/// How one wide access holds `elements` elements.
struct Packing {
  Packing(Type type, int count)
      : element(stored_type(type)), elements(std::min(count, 16 / size_of(type))), bytes(elements * size_of(type)),
        word(size_of(type) >= 4 ? type : integer_type(std::min(bytes, 4), false)), words(bytes / size_of(word)),
        per_word(elements / words) {}

  Type element;
  int elements, bytes;
  Type word;
  int words, per_word;
};

Lanes starts_a_vector(Builder& builder, Pointer array, Lanes position, int elements) {
  if (!array.is_aligned || elements == 1) return builder.boolean(false);
  const llvm::KnownBits known = llvm::computeKnownBits(position.value, builder.state().module.getDataLayout());
  if (std::cmp_greater_equal(known.countMinTrailingZeros(), std::countr_zero(to_bits(elements))))
    return builder.boolean(true);
  return builder.equal(builder.apply(Op::bit_and, position, builder.integer(elements - 1)), builder.integer(0));
}

void load_wide(Builder& builder, Pointer array, Lanes position, const Packing& packing, std::vector<Lanes>& lanes) {
  const Lanes words{.value = builder.state().load(array, builder.state().type_of(packing.word, packing.words),
                                                  element_address(builder, array, position),
                                                  llvm::Align(to_bits(packing.bytes))),
                    .type = packing.word,
                    .count = packing.words};
  for (int k = 0; k < packing.elements; ++k) {
    Lanes word = builder.lane(words, builder.integer(k / packing.per_word));
    if (packing.per_word > 1) {
      const Lanes shift = builder.constant(packing.word, to_bits(k % packing.per_word * width_of(packing.element)));
      word = builder.convert(builder.apply(Op::shift_right, word, shift), packing.element);
    }
    lanes.push_back(builder.convert(word, array.type));
  }
}

void store_wide(Builder& builder, Pointer array, Lanes position, const Packing& packing, Lanes value, int first) {
  std::vector<Lanes> words;
  for (int k = 0; k < packing.elements; ++k) {
    Lanes part = builder.convert(builder.lane(value, builder.integer(first + k)), packing.element);
    if (packing.per_word > 1)
      part = builder.convert(builder.convert(part, integer_type(size_of(packing.element), false)), packing.word);
    if (k % packing.per_word == 0) {
      words.push_back(part);
      continue;
    }
    const Lanes shift = builder.constant(packing.word, to_bits(k % packing.per_word * width_of(packing.element)));
    words.back() = builder.apply(Op::bit_or, words.back(), builder.apply(Op::shift_left, part, shift));
  }
  builder.state().ir.CreateAlignedStore(builder.vector_of(words).value, element_address(builder, array, position),
                                        llvm::Align(to_bits(packing.bytes)));
}

} // namespace

Lanes load_vector(Builder& builder, Pointer array, Lanes position, int count) {
  const Packing packing(array.type, count);
  const Variable result = builder.variable(builder.constant(array.type, 0), count);
  const auto wide = [&] {
    std::vector<Lanes> lanes;
    for (int k = 0; k < count; k += packing.elements)
      load_wide(builder, array, builder.plus(position, k), packing, lanes);
    builder.set(result, builder.vector_of(lanes));
  };
  builder.when(starts_a_vector(builder, array, position, packing.elements), wide, [&] {
    builder.set(result,
                gather(builder, array, builder.plus(position, builder.lane_numbers(count)), builder.boolean(true)));
  });
  return builder.get(result);
}

Lanes gather(Builder& builder, Pointer array, Lanes positions, Lanes mask) {
  std::vector<Lanes> lanes;
  for (int k = 0; k < positions.count; ++k)
    lanes.push_back(
        builder.load(array, builder.lane(positions, builder.integer(k)), 1, builder.lane(mask, builder.integer(k))));
  return builder.vector_of(lanes);
}

void store_vector(Builder& builder, Pointer array, Lanes position, Lanes value) {
  const Packing packing(array.type, value.count);
  const auto wide = [&] {
    for (int k = 0; k < value.count; k += packing.elements)
      store_wide(builder, array, builder.plus(position, k), packing, value, k);
  };
  builder.when(starts_a_vector(builder, array, position, packing.elements), wide, [&] {
    scatter(builder, array, builder.plus(position, builder.lane_numbers(value.count)), value, builder.boolean(true));
  });
}

void scatter(Builder& builder, Pointer array, Lanes positions, Lanes value, Lanes mask) {
  for (int k = 0; k < positions.count; ++k) {
    const auto own = [&](Lanes vector) { return builder.lane(vector, builder.integer(k)); };
    builder.when(own(mask), [&] { builder.store(array, own(positions), own(value)); });
  }
}

} // namespace espalier::detail::codegen::nvptx
