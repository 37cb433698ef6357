#include "calls/copy_results.hpp"

#include "gpu/transfer.hpp"
#include "threads.hpp"

#include <espalier/error.hpp>

#include <algorithm>
#include <optional>

namespace espalier::detail {
namespace {

/// Writes only the elements, since another thread may be writing between them. They are laid out on the host first,
/// because the driver takes any pitch only in a copy from there.
void copy_strided_to_device(const gpu::Device& device, const Column& to, const Column& from) {
  Column staged = to;
  staged.buffer = Buffer::allocate(static_cast<std::int64_t>(to.buffer.bytes()), 1);
  copy_strided(staged, from);
  ByteRuns runs = byte_runs_of(to);
  // One call of the driver copies along one axis, so the longest needs the fewest calls.
  std::int64_t rows = 1;
  std::int64_t pitch = runs.length;
  if (const auto longest = std::ranges::max_element(runs.counts); longest != runs.counts.end()) {
    rows = std::exchange(*longest, 1);
    pitch = runs.strides[to_bits(longest - runs.counts.begin())];
  }
  try {
    runs.for_each_start([&](std::int64_t start) {
      device.upload_rows(to.buffer.address() + to_bits(start), staged.buffer.data() + start, to_bits(runs.length),
                         to_bits(rows), to_bits(pitch));
    });
  } catch (const Error&) {
    device.synchronize(); // The copies that are queued still read `staged`.
    throw;
  }
  device.synchronize();
}

/// If `scalars` is given, both columns are contiguous and have that many scalars. Otherwise the copy follows their
/// strides.
void copy_elements(const Column& to, const Column& from, std::optional<std::int64_t> scalars, const Options& options) {
  if (!scalars) {
    to.buffer.on_device() ? copy_strided_to_device(gpu::Device::open(options.device), to, from)
                          : copy_strided(to, from);
    return;
  }
  const auto bytes = static_cast<std::size_t>(*scalars * size_of(from.type));
  if (to.buffer.on_device() || from.buffer.on_device()) {
    const gpu::Device& device = gpu::Device::open(options.device);
    gpu::transfer(device, to.buffer, from.buffer, bytes, options.threads);
    device.synchronize();
  } else {
    copy_bytes(to.buffer.data(), from.buffer.data(), bytes, options.threads);
  }
}

} // namespace

// The two parts of a complex result are copied as one.
void copy_results(std::span<const Column> to, std::span<const Column> from, const Options& options) {
  for (std::size_t k = 0; k < from.size();) {
    const auto parts = static_cast<std::size_t>(from[k].step);
    const bool is_alike = to[k].strides.empty() && to[k].step == from[k].step;
    for (std::size_t part = k; part < k + (is_alike ? 1 : parts); ++part) {
      if (to[k].buffer.bytes() == 0 || (is_alike && to[k].buffer.address() == from[k].buffer.address())) continue;
      copy_elements(to[part], from[part], is_alike ? std::optional(from[k].size() * from[k].step) : std::nullopt,
                    options);
    }
    k += parts;
  }
}

} // namespace espalier::detail
