// Runs a Plan's kernels on the GPU. The host waits only to read a scalar, after a kernel that can fail, and at the end.
#pragma once

#include "../backend.hpp"
#include "gpu/geometry.hpp"
#include "gpu/memory.hpp"

#include <set>

namespace espalier::detail::gpu {

class GpuBackend final : public Backend {
public:
  GpuBackend(const Device& device, Resources& resources) : device_(device), pool_(*resources.pool) {}
  GpuBackend(const GpuBackend&) = delete;
  GpuBackend& operator=(const GpuBackend&) = delete;
  ~GpuBackend() override;

  [[nodiscard]] Memory memory() const override { return Memory::device; }
  Buffer allocate(std::int64_t count, std::size_t element_bytes) override;
  void copy(const Buffer& to, const Buffer& from, std::size_t bytes) override;
  Bits element(const Buffer& buffer, Type type, std::int64_t position) override;
  Bits address_for_kernel(Buffer& buffer) override;
  void launch(const KernelCall& call) override;
  Buffer as_result(Buffer buffer, std::size_t bytes) override;
  void finish() override;

private:
  void launch_with_heap(const KernelCall& call, Geometry geometry);
  /// Pairs the destination of each scatter with a copy of it.
  std::vector<std::pair<Buffer, Buffer>> save_destinations(const KernelCall& call);
  void launch_once(const KernelCall& call, Geometry geometry);
  /// Fills in the start of the frame, and gives the memory that it refers to.
  std::vector<Buffer> equip(const KernelCall& call, const Geometry& geometry);
  void note_wait();
  void raise_any_failure(const KernelCall& call);

  const Device& device_;
  Pool& pool_;
  std::vector<Buffer> being_uploaded_; ///< The driver may read these until the next wait.
  std::set<std::shared_ptr<const void>> running_code_;
  std::int64_t heap_bytes_ = 0;
  bool is_busy_ = false; ///< Work has been queued since the last wait.
};

} // namespace espalier::detail::gpu
