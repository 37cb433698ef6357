// Kernels and compiled programs as bytes. Only the build that wrote them can read them.
#pragma once

#include "cache/machine_code.hpp"
#include "optimize/elaborate/faults.hpp"

namespace espalier::detail {

/// The value of each scalar slot that is compiled in.
using Constants = std::vector<std::optional<Bits>>;

struct StoredProgram {
  struct Code {
    Recipe recipe;
    KernelBinary binary;
  };
  /// What one kernel of the Plan uses, as positions in `kernels` and in `codes`.
  struct Use {
    std::size_t kernel = 0;
    std::vector<std::size_t> codes;
  };

  Plan plan;
  std::vector<FailureSite> sites;
  std::vector<ir::Origins> origins;
  Constants constants;
  std::vector<std::string> kernels;
  std::vector<Code> codes;
  std::vector<Use> uses;
};

// Equal values give equal bytes.
std::string bytes_of(const ir::Kernel& kernel);
std::string bytes_of(const Recipe& recipe);
std::string bytes_of(const StoredProgram& program);

// These throw if the bytes do not have the right structure. Only the checksum of their file guards their values.
ir::Kernel kernel_from(const std::string& bytes);
StoredProgram program_from(const std::string& bytes);

} // namespace espalier::detail
