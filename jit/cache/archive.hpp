// Kernels and compiled programs as bytes. Only the build that wrote them can read them.
#pragma once

#include "cache/machine_code.hpp"
#include "optimize/elaborate/faults.hpp"

namespace espalier::detail {

/// The value of each scalar slot that is compiled in.
using Constants = std::vector<std::optional<Bits>>;

struct StoredProgram {
  Plan plan;
  std::vector<FailureSite> sites;
  std::vector<ir::Origins> origins;
  Constants constants;
  std::vector<std::string> kernels;
  std::vector<std::size_t> uses; ///< For each kernel of the Plan, its position in `kernels`.
};

struct StoredKernel {
  struct Code {
    Recipe recipe;
    KernelBinary binary;
  };

  Digest source = {}; ///< That of its `KernelSource`.
  std::vector<Code> codes;
};

// Equal values give equal bytes.
std::string bytes_of(const ir::Kernel& kernel);
std::string bytes_of(const Recipe& recipe);
std::string bytes_of(const StoredProgram& program);
std::string bytes_of(const StoredKernel& kernel);

// These throw if the bytes do not have the right structure. Only the checksum of their file guards their values.
ir::Kernel kernel_from(const std::string& bytes);
StoredProgram program_from(const std::string& bytes);
StoredKernel stored_kernel_from(const std::string& bytes);

} // namespace espalier::detail
