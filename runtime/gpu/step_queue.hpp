// Where the steps of a library kernel go: to a device, or to a list for a report.
#pragma once

#include "gpu/interface.hpp"

#include <espalier/detail/buffer.hpp>

#include <span>

namespace espalier::detail::gpu {

class StepQueue {
public:
  StepQueue() = default;
  StepQueue(const StepQueue&) = delete;
  StepQueue& operator=(const StepQueue&) = delete;
  virtual ~StepQueue() = default;

  virtual Buffer allocate(std::int64_t count, int bytes) = 0;
  virtual void clear(Bits address, std::size_t bytes) = 0;
  virtual void launch(const LibraryStep& step, std::int64_t grid, std::span<Bits> words) = 0;
  /// Waits for the steps so far, and reads what they have written.
  virtual void read(std::span<std::int64_t> to, Bits address) = 0;

  /// The address of memory that lives as long as the queue.
  Bits temporary(std::int64_t count, int bytes) { return memory_.emplace_back(allocate(count, bytes)).address(); }

private:
  std::vector<Buffer> memory_;
};

} // namespace espalier::detail::gpu
