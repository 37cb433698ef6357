// Whether to compute an array where it is read, or once into memory.
#pragma once

#include "ir/program.hpp"

namespace espalier::detail::ir {

/// How an array is read.
struct Reading {
  std::size_t in_kernels = 0; ///< Distinct reads at each position of some kernel.
  std::size_t singly = 0;     ///< Reads of one element.
  bool repeatedly = false;    ///< Some element may be read many times by one of them.
};

/// Whether to compute an element of this cost at each read takes no longer than to store it and load it.
bool is_cheaper_than_memory(std::int64_t cost, const Reading& reading);

class InliningPolicy {
public:
  /// `operations` holds every operation of the program, in order.
  InliningPolicy(const Program& program, const Ids& operations);

  [[nodiscard]] bool inlines(Id generate, const Reading& reading) const;

private:
  struct Cost {
    std::int64_t own = 0;
    std::int64_t with_producers = 0; ///< If they were inlined too, except costly ones that others share.
  };

  [[nodiscard]] Cost measure(Id generate) const;

  const Program& program_;
  std::unordered_map<Id, std::size_t> reads_;
  std::unordered_map<Id, Cost> costs_;
};

} // namespace espalier::detail::ir
