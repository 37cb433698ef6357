#include "library_kernels.hpp"

#include <espalier/error.hpp>

#include <limits>
#include <random>

namespace espalier::detail {

SortCall SortCall::of(const KernelCall& call) {
  const auto& traits = call.kernel.traits.as<form::Sort>();
  SortCall sort{.traits = traits,
                .count = call.extents[0],
                .bits = static_cast<int>(call.integer(0)),
                .keys = call.frame[call.input_word(0)],
                .sorted_keys = call.frame[call.output_word(0)]};
  if (traits.payload_bytes != 0) sort.sorted_payload = call.frame[call.output_word(1)];
  if (traits.payload_bytes != 0 && !traits.positions) sort.payload = call.frame[call.input_word(1)];
  if (traits.per_row) {
    sort.rows = call.integer(1);
    sort.offsets = call.frame[call.input_word(call.launch.inputs.size() - 1)];
  }
  return sort;
}

NearestCall::NearestCall(const form::Nearest& search, std::int64_t key_count) : traits(search), count(key_count) {
  while (size_of_level(levels - 1) > 1) ++levels;
}

NearestCall::NearestCall(const KernelCall& call)
    : NearestCall(call.kernel.traits.as<form::Nearest>(), call.extents[0]) {
  keys = call.frame[call.input_word(0)];
  positions = call.frame[call.output_word(0)];
}

std::int64_t NearestCall::start_of_level(int level) const {
  std::int64_t start = 0;
  for (int below = 1; below < level; ++below) start += size_of_level(below);
  return start;
}

DictionaryEncodeCall DictionaryEncodeCall::of(const KernelCall& call) {
  return {.type = call.kernel.traits.as<form::DictionaryEncode>().type,
          .count = call.extents[0],
          .keys = call.frame[call.input_word(0)],
          .codes = call.frame[call.output_word(0)],
          .distinct_count = call.frame[call.output_word(2)],
          .firsts = *call.found};
}

Bits hash_seed() {
  static const Bits seed = [] {
    std::random_device source;
    return std::uniform_int_distribution<Bits>()(source);
  }();
  return seed;
}

void require_encodable(std::int64_t distinct_keys) {
  if (distinct_keys >= std::numeric_limits<std::uint32_t>::max())
    throw MemoryError("cannot number more than 4,294,967,294 distinct keys");
}

} // namespace espalier::detail
