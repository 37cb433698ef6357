// The header of a `.npy` file: a Python dictionary with the keys `descr`, `fortran_order` and `shape`.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace espalier::detail {

struct NpyHeader {
  std::string descr; ///< A byte order, a kind and a size, as in `<f4`.
  bool fortran_order = false;
  std::vector<std::int64_t> shape;
};

/// Its message is a predicate, such as "has a malformed header", so that it can follow the name of a file.
struct BadNpyHeader : std::runtime_error {
  using std::runtime_error::runtime_error;
};

NpyHeader parse_npy_header(std::string_view text);
/// The header as text, without padding.
std::string text_of(const NpyHeader& header);

} // namespace espalier::detail
