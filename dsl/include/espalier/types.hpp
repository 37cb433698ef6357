// The names of the language's types.
#pragma once

#include <espalier/detail/standard.hpp>

#include <cstdint>

namespace espalier {

/// The rank of an `Array` or `Tensor` whose rank is known only at run time.
inline constexpr int dynamic_rank = -1;

template <class T> class Exp;
template <class T, int R = dynamic_rank> class Array;
template <class T, int R = dynamic_rank> class Tensor;
template <class T> using Vector = Array<T, 1>;
template <class T> using Matrix = Array<T, 2>;
using Index = Exp<std::int64_t>;

} // namespace espalier
