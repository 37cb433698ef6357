// Runs a Plan's kernels on this processor.
#pragma once

#include "../backend.hpp"

namespace espalier::detail {

class CpuBackend : public Backend {
public:
  explicit CpuBackend(Resources& resources) : resources_(resources) {}

  [[nodiscard]] Memory memory() const override { return Memory::host; }
  [[nodiscard]] bool allows_direct_calls() const override { return true; }
  Buffer allocate(std::int64_t count, std::size_t element_bytes) override;
  void copy(const Buffer& to, const Buffer& from, std::size_t bytes) override;
  Bits element(const Buffer& buffer, Type type, std::int64_t position) override;
  Bits address_for_kernel(Buffer& buffer) override;
  void launch(const KernelCall& call) override;
  Buffer as_result(Buffer buffer, std::size_t /*bytes*/) override { return buffer; }
  void finish() override {}

private:
  Resources& resources_;
};

/// Runs one launch. The addresses of its arrays must already be in the call's frame.
void launch_on_cpu(const KernelCall& call, Pool& pool, int threads);

} // namespace espalier::detail
