// The cost model that decides whether to compute an array where it is read, or to store it once.
#pragma once

#include "ir/program.hpp"

namespace espalier::detail::ir {

/// How an array is read.
struct Reading {
  std::size_t in_kernels = 0; ///< The number of distinct reads that run at every position of some kernel.
  std::size_t singly = 0;     ///< The number of reads that take one fixed element.
  bool repeatedly = false;    ///< Whether one of the reads may take the same element many times.
  bool is_packed = false; ///< Whether a contraction packs it, which it does again for each few hundred rows or columns.
};

/// Whether computing an element of this cost at each read takes no longer than storing it and loading it.
bool is_cheaper_than_memory(std::int64_t cost, const Reading& reading);

class InliningPolicy {
public:
  /// `operations` holds every operation of the program, in order.
  InliningPolicy(const Program& program, const Ids& operations);

  [[nodiscard]] bool inlines(Id generate, const Reading& reading) const;

private:
  struct Cost {
    std::int64_t own = 0;
    /// The cost with its producers inlined too, except the costly ones that have other readers.
    std::int64_t with_producers = 0;
  };

  [[nodiscard]] Cost measure(Id generate) const;

  const Program& program_;
  std::unordered_map<Id, std::size_t> reads_;
  std::unordered_map<Id, Cost> costs_;
};

} // namespace espalier::detail::ir
