// The routines that move elements between all ranks.
#pragma once

#include "ranks/elements.hpp"
#include "ranks/launch.hpp"
#include "ranks/shuffle.hpp"

namespace espalier::detail::ranks {

/// A divided routine's arguments and results.
struct Routine {
  const Context& context;
  const KernelCall& call;
  const Division& division;

  [[nodiscard]] int element_bytes(std::size_t input) const {
    return call.launch.split.value().arrays[input].element_bytes;
  }
  [[nodiscard]] const Buffer& input(std::size_t k) const { return call.buffers[call.launch.inputs[k]]; }
  /// This rank's elements of an input, if that is cut there.
  [[nodiscard]] Buffer part(std::size_t k, const Cuts& elements) const {
    return part_of(context, input(k), elements.times(element_bytes(k)));
  }

  void give(std::size_t output, const Cuts& elements, Buffer own) const;
  void give_count(std::size_t output, std::int64_t count) const;
};

/// Distinct keys, in the order of their first appearance.
struct Classes {
  Buffer numbers; ///< A `uint32_t` for each key.
  Buffer firsts;  ///< An `int64_t` for each class.
  std::int64_t count = 0;
};

/// Of this rank's keys alone.
Classes classified(const Context& context, Type type, const Buffer& keys, std::int64_t count);

void sample_sort(const Routine& routine);
void classify_by_hash(const Routine& routine);
void fetch(const Routine& routine);
void route(const Routine& routine);
void turn(const Routine& routine);

} // namespace espalier::detail::ranks
