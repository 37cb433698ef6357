// Adds up the launches of each kernel.
#pragma once

#include "cache/machine_code.hpp"

#include <espalier/profile.hpp>

namespace espalier::detail {

class Profiler {
public:
  struct Row {
    KernelProfile totals; ///< Without `work`, which follows from the kernel and the extents.
    std::shared_ptr<const ir::Kernel> kernel;
    std::vector<std::int64_t> smallest_extents = {}, largest_extents = {}; ///< On each axis, of all launches.
    /// The most bytes of each input that one position reads. Empty if that has no bound.
    std::vector<std::int64_t> reads;
  };

  /// Equal kernels share a row if they come from the same lines of the same pass.
  Row& row_for(const KernelSource& source, const std::string& operations, std::string_view pass);
  void add(Row& row, const KernelCall& call, std::span<const Buffer> buffers, double seconds);
  [[nodiscard]] RunProfile totals() const;
  void reset();

private:
  mutable std::mutex mutex_;
  std::map<std::tuple<Digest, std::string, std::string_view>, Row> rows_;
};

} // namespace espalier::detail
