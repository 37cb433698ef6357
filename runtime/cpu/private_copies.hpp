// Fills and merges the private copies of a destination that threads scatter into.
#pragma once

#include <espalier/detail/scalar.hpp>

#include <cstddef>

namespace espalier::detail {

void fill_elements(Type type, std::byte* array, std::int64_t count, Bits value);
/// Replaces each element of `into` by `op` of it and that of `from`.
void merge_elements(Op op, Type type, std::byte* into, const std::byte* from, std::int64_t count);

} // namespace espalier::detail
