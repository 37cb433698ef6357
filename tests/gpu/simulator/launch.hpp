// Runs a grid: a fiber per thread, a few thread blocks at a time, in an order that a seed decides.
#pragma once

#include "shared_memory.hpp"

#include <functional>
#include <optional>
#include <string>

namespace simulator {

struct Kernel {
  std::function<void(const std::uint64_t* parameters)> entry;
  std::size_t parameters = 0;
  std::vector<SharedArray> shared;
};

/// What went wrong, if anything did. One launch runs at a time.
std::optional<std::string> launch(const Kernel& kernel, const std::vector<std::uint64_t>& parameters,
                                  std::uint32_t blocks, int threads, std::uint64_t seed);

/// What a translated kernel calls. A `site` is the number of one instruction.
namespace hook {
std::uint32_t thread_number();
std::uint32_t block_number();
void barrier(std::uint32_t site);
std::uint32_t shuffle(std::uint32_t mask, std::uint32_t value, std::uint32_t lane, std::uint32_t clamp,
                      std::uint32_t site);
std::uint32_t ballot(std::uint32_t mask, std::uint32_t holds, std::uint32_t site);
std::uint32_t match(std::uint32_t value, std::uint32_t site);
std::uint32_t earlier_lanes();
void pause();
/// Ends the launch, and never returns.
void fail(const std::string& problem);
/// These give the host's address for an access.
std::byte* global_access(Address address, std::uint32_t size, std::uint32_t alignment, std::uint32_t access);
std::byte* shared_access(Address address, std::uint32_t size, std::uint32_t alignment, std::uint32_t access);
} // namespace hook

} // namespace simulator
