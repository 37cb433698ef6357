#include "gpu/transfer.hpp"

#include "threads.hpp"

#include <algorithm>
#include <bit>

namespace espalier::detail::gpu {
namespace {

constexpr std::size_t fewest_staged_bytes = std::size_t{4} << 20;
/// This many threads copy faster than the bus does.
constexpr int most_copying_threads = 8;

/// The parts of one large copy, which take turns in the halves of the staging memory.
class StagedCopy {
public:
  StagedCopy(const Device& device, std::size_t bytes, int threads)
      : device_(device), staging_(device.staging()), bytes_(bytes), half_(staging_.bytes.size() / 2),
        threads_(std::min(usable_threads(threads), most_copying_threads)) {}

  void upload(Address to, const std::byte* from) const {
    with_team(threads_, [&] {
      for (std::size_t at = 0; at < bytes_; at += half_) {
        copy_bytes(half_for(at), from + at, size_at(at), threads_);
        device_.synchronize(); // The other half is filled next.
        device_.upload(to + at, half_for(at), size_at(at));
      }
    });
    device_.synchronize();
  }

  void download(std::byte* to, Address from) const {
    device_.start_download(half_for(0), from, size_at(0));
    with_team(threads_, [&] {
      for (std::size_t at = 0; at < bytes_; at += half_) {
        device_.synchronize();
        if (const std::size_t next = at + half_; next < bytes_)
          device_.start_download(half_for(next), from + next, size_at(next));
        copy_bytes(to + at, half_for(at), size_at(at), threads_);
      }
    });
  }

private:
  [[nodiscard]] std::byte* half_for(std::size_t at) const { return &staging_.bytes[at % (2 * half_)]; }
  [[nodiscard]] std::size_t size_at(std::size_t at) const { return std::min(half_, bytes_ - at); }

  const Device& device_;
  Device::Pinned staging_;
  std::size_t bytes_, half_;
  int threads_;
};

/// Memory that the driver knows is pinned already.
bool needs_staging(const Device& device, const std::byte* on_host, std::size_t bytes) {
  return bytes >= fewest_staged_bytes && !device.home_of(std::bit_cast<Address>(on_host));
}

} // namespace

void download(const Device& device, std::byte* to, Address from, std::size_t bytes, int threads) {
  if (needs_staging(device, to, bytes)) {
    StagedCopy(device, bytes, threads).download(to, from);
  } else {
    device.fetch({{to, from, bytes}});
  }
}

void transfer(const Device& device, const Buffer& to, const Buffer& from, std::size_t bytes, int threads) {
  if (bytes == 0) return;
  if (!to.on_device()) {
    download(device, to.data(), from.address(), bytes, threads);
  } else if (from.on_device()) {
    device.copy(to.address(), from.address(), bytes);
  } else if (needs_staging(device, from.data(), bytes)) {
    StagedCopy(device, bytes, threads).upload(to.address(), from.data());
  } else {
    device.upload(to.address(), from.data(), bytes);
  }
}

} // namespace espalier::detail::gpu
