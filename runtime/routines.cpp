#include "routines.hpp"

#include <espalier/error.hpp>

#include <limits>
#include <random>

namespace espalier::detail {

SortCall::SortCall(const KernelCall& call)
    : traits(call.kernel.traits.keys), count(call.extents[0]), bits(static_cast<int>(call.integer(0))),
      keys(call.frame[call.input_word(0)]), sorted_keys(call.frame[call.output_word(0)]) {
  if (traits.payload_bytes != 0) sorted_payload = call.frame[call.output_word(1)];
  if (traits.payload_bytes != 0 && !traits.positions) payload = call.frame[call.input_word(1)];
  if (!traits.per_row) return;
  rows = call.integer(1);
  offsets = call.frame[call.input_word(call.launch.inputs.size() - 1)];
}

NearestCall::NearestCall(const KernelCall& call)
    : traits(call.kernel.traits.keys), count(call.extents[0]), keys(call.frame[frame::first_argument]),
      positions(call.frame[call.output_word(0)]) {
  while (size_of_level(levels - 1) > 1) ++levels;
}

std::int64_t NearestCall::start_of_level(int level) const {
  std::int64_t start = 0;
  for (int below = 1; below < level; ++below) start += size_of_level(below);
  return start;
}

ClassifyCall ClassifyCall::of(const KernelCall& call) {
  return {.type = call.kernel.traits.keys.type,
          .count = call.extents[0],
          .keys = call.frame[frame::first_argument],
          .numbers = call.frame[call.output_word(0)],
          .classes = call.frame[call.output_word(2)],
          .firsts = *call.found};
}

Bits hash_seed() {
  static const Bits seed = [] {
    std::random_device source;
    return std::uniform_int_distribution<Bits>()(source);
  }();
  return seed;
}

void require_numberable(std::int64_t classes) {
  if (classes >= std::numeric_limits<std::uint32_t>::max())
    throw MemoryError("cannot number more than 4,294,967,294 distinct keys");
}

} // namespace espalier::detail
