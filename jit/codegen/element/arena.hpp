// The scratch memory of one thread, which holds the arrays that it makes while it runs one element. It is a stack, kept
// in a chain of chunks: allocating moves the top, and releasing moves it back to a mark.
#pragma once

#include "codegen/frame.hpp"

namespace espalier::detail::codegen {

class Arena {
public:
  struct Mark {
    Lanes top, end;
  };

  /// If memory runs out, the generated code records a failure and then runs `escape`.
  Arena(const Frame& frame, Builder::Block escape);

  /// A vector may be stored at any position of the array, even if it reaches beyond the end.
  Pointer allocate(Type type, Lanes count);
  /// An array of no elements. A load that is switched off may still touch it.
  [[nodiscard]] Pointer nothing(Type type) const;
  [[nodiscard]] Mark mark() const;
  void release(const Mark& mark) const;

private:
  void take_next_chunk(Lanes bytes) const;
  [[nodiscard]] Lanes next_chunk_on_gpu(Lanes bytes) const;

  const Frame& frame_;
  Builder& builder_;
  Variable top_, end_;
  Builder::Block escape_;
};

/// Copies `count` elements between arrays that do not overlap.
void copy_elements(Builder& builder, Pointer to, Pointer from, Lanes count);

/// The lanes of a loop inside one element. On a GPU, that is one.
inline int inner_lanes(const Builder& builder) { return builder.target().is_gpu() ? 1 : builder.target().lanes(); }

inline Lanes address_of(Builder& builder, Pointer array) { return builder.address(array, builder.integer(0)); }

} // namespace espalier::detail::codegen
