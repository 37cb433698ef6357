#include "gpu/memory.hpp"

#include "gpu/transfer.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <bit>

namespace espalier::detail::gpu {
namespace {

/// Owns memory on the GPU, and copies it to the host when the host first reads it. That copy stays valid, because
/// nothing writes to an array that the host can see.
class Mirrored : public Buffer::Owner {
public:
  Mirrored(const Device& device, Address address, std::size_t bytes, int threads)
      : device_(device), address_(address), bytes_(bytes), threads_(threads) {}

  std::byte* on_host(std::uintptr_t address) override {
    const std::scoped_lock lock(mutex_);
    if (mirror_.borrowed()) {
      require_device();
      Buffer copy = Buffer::allocate(static_cast<std::int64_t>(bytes_), 1);
      if (bytes_ > 0) download(device_, copy.data(), address_, bytes_, threads_);
      mirror_ = std::move(copy);
    }
    return mirror_.data() + (address - address_);
  }

  /// Raises `DeviceError` after a reset.
  [[nodiscard]] int device_number() const override {
    require_device();
    return device_.number();
  }
  [[nodiscard]] bool belongs_to(const Device& device) const { return &device == &device_; }

protected:
  const Device& device_;
  Address address_;
  std::size_t bytes_;

private:
  void require_device() const {
    if (device_.is_lost())
      throw DeviceError("the tensor was on a GPU that has been reset or has failed since, so its memory there is lost");
  }

  int threads_;
  std::mutex mutex_;
  Buffer mirror_;
};

class Allocation final : public Mirrored {
public:
  // Even an empty array can be read at its start, and the last byte can be updated as part of a 32-bit word.
  Allocation(const Device& device, const Resources& engine, std::size_t bytes)
      : Mirrored(device, device.allocate(std::max<std::size_t>((bytes + 3) / 4 * 4, 8)), bytes, engine.threads),
        ledger_(engine.pool) {
    ledger_->add_live(bytes);
  }
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation() override {
    device_.free(address_);
    ledger_->remove_live(bytes_);
  }

  [[nodiscard]] Address address() const { return address_; }

private:
  std::shared_ptr<Pool> ledger_;
};

class Part final : public Mirrored {
public:
  Part(const Device& device, const Buffer& whole, std::size_t bytes, int threads)
      : Mirrored(device, whole.address(), bytes, threads), whole_(whole) {}

private:
  Buffer whole_;
};

} // namespace

Buffer allocate(const Device& device, const Resources& engine, std::int64_t count, std::size_t element_bytes) {
  const std::size_t bytes = checked_bytes(count, element_bytes);
  auto* owner = new Allocation(device, engine, bytes);
  return {std::bit_cast<void*>(owner->address()), bytes, owner, Memory::device};
}

Buffer first_part(const Device& device, const Resources& engine, Buffer buffer, std::size_t bytes) {
  if (bytes >= buffer.bytes()) return buffer;
  return {std::bit_cast<void*>(buffer.address()), bytes, new Part(device, buffer, bytes, engine.threads),
          Memory::device};
}

bool is_allocated_on(const Device& device, const Buffer& buffer) {
  const auto* owner = dynamic_cast<const Mirrored*>(buffer.owner());
  return owner != nullptr && owner->belongs_to(device);
}

void require_known(const Device& device, const Buffer& buffer) {
  if (!buffer.on_device() || !buffer.borrowed() || buffer.bytes() == 0) return;
  if (device.reaches(buffer.address()) && device.reaches(buffer.address() + buffer.bytes() - 1)) return;
  if (const std::optional<int> home = device.home_of(buffer.address()); home && *home != device.number()) {
    throw DeviceError(fmt::format(
        "the memory at {:#x} is on GPU {}, which the engine's GPU {} cannot reach; set the option device to {}",
        buffer.address(), *home, device.number(), *home));
  }
  throw DeviceError(fmt::format("the {} bytes at {:#x} are not all memory that CUDA has allocated; for the "
                                "host's memory, write es::borrow(data)",
                                buffer.bytes(), buffer.address()));
}

} // namespace espalier::detail::gpu
