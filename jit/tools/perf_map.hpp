// Names machine code for `perf`, in the file where it looks for the functions of a JIT.
#pragma once

#include <cstddef>
#include <string_view>

namespace espalier::detail {

/// Whether `ESPALIER_PERF` asks for a map file.
bool wants_perf_map();

/// If the file cannot be written safely, this says so once on the standard error, and the program goes on.
void add_to_perf_map(std::string_view name, const void* code, std::size_t bytes);

} // namespace espalier::detail
