// Compiles a random program for an engine, with its inputs as parameters, and runs it on data sets.
#pragma once

#include "random/data.hpp"
#include "random/types.hpp"

namespace random_programs {

/// How the inputs `u`, `m` and `p` lie in memory. All but the first make them views.
enum class Layout : std::uint8_t { packed, column_major, gaps, backward, repeating, unaligned };
inline constexpr int layout_count = 6;

/// An error, or the shapes, offsets and values of a result.
struct Outcome {
  std::string error; ///< The error's class.
  std::string message;
  std::vector<std::pair<std::string, std::vector<std::int64_t>>> parts;

  bool operator==(const Outcome& other) const { return error == other.error && parts == other.parts; }
};

struct Executable {
  /// On an engine over ranks, the regular inputs are split.
  std::function<Outcome(const DataSet&, Layout)> run;
  std::function<es::Report(const DataSet&)> explain;
};

/// The result refers to `program`, which must outlive it. Kernels are compiled when a run first needs them.
Executable executable(const Program& program, const es::Engine& engine);

/// The arguments of a call, as C++.
std::string print(const DataSet& data, Layout layout);

} // namespace random_programs
