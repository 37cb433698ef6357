// Runs a Plan's kernels on the GPU. The host queues them, and learns of a failure only when it next waits: to read a
// scalar, around a kernel that prints or has a heap, before a library kernel, and at the end.
#pragma once

#include "../backend.hpp"
#include "gpu/geometry.hpp"
#include "gpu/memory.hpp"

#include <set>

namespace espalier::detail::gpu {

class GpuBackend final : public Backend {
public:
  GpuBackend(const Device& device, Resources& resources) : device_(device), resources_(resources) {}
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
  void raise_late_failure() override;
  void end_step() override;
  void finish() override;

private:
  void launch_with_heap(const KernelCall& call, Geometry geometry);
  /// Pairs the destination of each scatter with a copy of it.
  std::vector<std::pair<Buffer, Buffer>> save_destinations(const KernelCall& call);
  void launch_once(const KernelCall& call, Geometry geometry);
  /// Fills in the start of the frame, and gives the memory that it refers to.
  std::vector<Buffer> equip(const KernelCall& call, const Geometry& geometry);
  /// Tells the next launch where the failure record is, and its turn.
  void take_turn(const KernelCall& call, bool may_fail);
  /// Waits for all launches, reads `wanted`, and throws the first launch's `Failure` if there is one.
  void wait(Device::Piece wanted = {});

  const Device& device_;
  Device::InUse in_use_{device_};
  Resources& resources_;
  std::vector<Buffer> being_uploaded_; ///< The driver may read these until the next wait.
  std::set<std::shared_ptr<const void>> running_code_;
  Buffer failure_record_;
  std::int64_t unchecked_ = 0; ///< The launches since the last wait that may have failed.
  std::int64_t unchecked_steps_ = 0;
  std::int64_t heap_bytes_ = 0;
  bool is_busy_ = false; ///< Work has been queued since the last wait.
};

} // namespace espalier::detail::gpu
