// One machine scalar, or one array of them, without its C++ type.
#pragma once

#include <espalier/detail/buffer.hpp>
#include <espalier/detail/scalar.hpp>

#include <vector>

namespace espalier::detail {

/// What `into` must know about a field of structs that have members which `ESPALIER_STRUCT` leaves out.
enum class StructOrder : std::uint8_t {
  none,  ///< The column is no such field.
  kept,  ///< Each struct is at the position that it had in the caller's data.
  moved, ///< A program may have put the structs at other positions.
};

/// One field of a result or of an input: a scalar in `bits`, or a row-major array in `buffer`.
struct Column {
  Type type = Type::boolean;
  Bits bits = 0;
  Buffer buffer = {};
  std::vector<std::int64_t> shape = {};
  int step = 1; ///< The distance from one element to the next, in scalars.
  /// For a caller's array that is not row-major, the bytes to the next element on each axis. `buffer` then begins at
  /// the element that is lowest in memory.
  std::vector<std::int64_t> strides = {};
  bool has_gaps = false; ///< The column is the memory that a strided array spans, so parts of it may be uninitialized.
  StructOrder struct_order = StructOrder::none;

  [[nodiscard]] std::int64_t size() const {
    std::uint64_t count = 1;
    for (const std::int64_t extent : shape) count *= static_cast<std::uint64_t>(extent);
    return static_cast<std::int64_t>(count);
  }
};

} // namespace espalier::detail
