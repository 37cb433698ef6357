// The library kernels and exchanges in which every rank sends elements to every other.
#pragma once

#include "ranks/elements.hpp"
#include "ranks/launch.hpp"
#include "ranks/shuffle.hpp"

namespace espalier::detail::ranks {

/// The arguments and the results of one such launch.
struct AllToAll {
  const Context& context;
  const KernelCall& call;
  const Division& division;

  [[nodiscard]] int element_bytes(std::size_t input) const {
    return call.launch.split.value().arrays[input].element_bytes;
  }
  [[nodiscard]] const Buffer& input(std::size_t k) const { return call.buffers[call.launch.inputs[k]]; }
  /// Gives this rank's elements of an input, after moving them so that the input is cut at `elements`.
  [[nodiscard]] Buffer part(std::size_t k, const Cuts& elements) const {
    return part_of(context, input(k), elements.times(element_bytes(k)));
  }

  void give(std::size_t output, const Cuts& elements, Buffer own) const;
  void give_count(std::size_t output, std::int64_t count) const;
};

/// A dictionary encoding. Codes follow the order in which the keys first appear.
struct Dictionary {
  Buffer codes;  ///< A `uint32_t` for each key.
  Buffer firsts; ///< For each code, the `int64_t` position at which its key first appears.
  std::int64_t count = 0;
};

/// Encodes this rank's keys alone, with no communication.
Dictionary encoded_locally(const Context& context, Type type, const Buffer& keys, std::int64_t count);

void sample_sort(const AllToAll& job);
void dictionary_encode_by_hash(const AllToAll& job);
void remote_gather(const AllToAll& job);
void remote_scatter(const AllToAll& job);
void remote_transpose(const AllToAll& job);

} // namespace espalier::detail::ranks
