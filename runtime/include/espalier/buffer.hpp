// A shared handle on the memory of one array.
#pragma once

#include <cstddef>
#include <cstdint>

namespace espalier::detail {

class Buffer {
public:
  /// Whatever keeps a buffer's memory alive. It is destroyed with the last handle.
  class Owner {
  public:
    Owner() = default;
    Owner(const Owner&) = delete;
    Owner& operator=(const Owner&) = delete;
    virtual ~Owner() = default;

  private:
    friend class Buffer;
    std::size_t handles_ = 1;
  };

  Buffer() = default;
  /// Takes over `owner`. Without one, the memory is borrowed.
  Buffer(const void* data, std::size_t bytes, Owner* owner = nullptr);
  Buffer(const Buffer& other);
  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer other) noexcept;
  ~Buffer();

  /// Uninitialized memory, aligned to 64 bytes. Raises `MemoryError`.
  static Buffer allocate(std::int64_t count, std::size_t element_bytes);

  /// The same memory without its first `offset` bytes.
  [[nodiscard]] Buffer from(std::size_t offset) const;

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] bool borrowed() const { return owner_ == nullptr; }
  /// Whether no other handle can see a write to this memory.
  [[nodiscard]] bool unique() const;

private:
  std::byte* data_ = nullptr;
  std::size_t bytes_ = 0;
  Owner* owner_ = nullptr;
};

} // namespace espalier::detail
