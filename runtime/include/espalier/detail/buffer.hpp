// A shared handle on the memory of one array.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace espalier::detail {

enum class Memory : std::uint8_t {
  host,
  device,
  ranks, ///< The array is distributed: each rank has a part.
};

class Buffer {
public:
  /// Whatever keeps a buffer's memory alive. It is destroyed with the last handle.
  class Owner {
  public:
    Owner() = default;
    /// With `lends`, someone else may write to the memory that this keeps alive, so the buffer counts as borrowed.
    explicit Owner(bool lends) : lends_(lends) {}
    Owner(const Owner&) = delete;
    Owner& operator=(const Owner&) = delete;
    virtual ~Owner() = default;
    /// Given an address in a GPU's memory, returns where the host can read its contents.
    virtual std::byte* on_host(std::uintptr_t /*address*/) { return nullptr; }

    /// The number of that GPU.
    [[nodiscard]] virtual int device_number() const { return 0; }

  private:
    friend class Buffer;
    std::size_t handles_ = 1;
    bool lends_ = false;
  };

  Buffer() = default;
  /// Takes over `owner`. Without one, the memory is borrowed.
  Buffer(const void* data, std::size_t bytes, Owner* owner = nullptr, Memory memory = Memory::host)
      : data_(static_cast<std::byte*>(const_cast<void*>(data))), bytes_(bytes), owner_(owner), memory_(memory) {}
  Buffer(const Buffer& other) : Buffer(other.data_, other.bytes_, other.owner_, other.memory_) {
    if (owner_ != nullptr) add_handle(*owner_);
  }
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() {
    if (owner_ != nullptr) drop_handle(owner_);
  }

  /// Uninitialized memory, aligned to 64 bytes. Raises `MemoryError`.
  static Buffer allocate(std::int64_t count, std::size_t element_bytes);

  /// The same memory without its first `offset` bytes.
  [[nodiscard]] Buffer from(std::size_t offset) const;

  /// The contents on the host. A GPU's buffer, which must not be borrowed, is copied to the host on first use.
  [[nodiscard]] std::byte* data() const { return memory_ != Memory::host ? owner_->on_host(address()) : data_; }
  /// The address in the buffer's own memory, which may be a GPU's.
  [[nodiscard]] std::uintptr_t address() const { return reinterpret_cast<std::uintptr_t>(data_); }
  [[nodiscard]] const Owner* owner() const { return owner_; }
  [[nodiscard]] Memory memory() const { return memory_; }
  [[nodiscard]] bool on_device() const { return memory_ == Memory::device; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] bool borrowed() const { return owner_ == nullptr || owner_->lends_; }
  /// Whether no other handle can see a write to this memory.
  [[nodiscard]] bool unique() const;

private:
  static void add_handle(Owner& owner) noexcept;
  static void drop_handle(Owner* owner) noexcept;
  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    std::swap(owner_, other.owner_);
    std::swap(memory_, other.memory_);
  }

  std::byte* data_ = nullptr;
  std::size_t bytes_ = 0;
  Owner* owner_ = nullptr;
  Memory memory_ = Memory::host;
};

} // namespace espalier::detail
