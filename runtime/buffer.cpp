#include <espalier/buffer.hpp>

#include <atomic>
#include <utility>

namespace espalier::detail {

Buffer::Buffer(const void* data, std::size_t bytes, Owner* owner, Memory memory)
    : data_(static_cast<std::byte*>(const_cast<void*>(data))), bytes_(bytes), owner_(owner), memory_(memory) {}

Buffer::Buffer(const Buffer& other)
    : data_(other.data_), bytes_(other.bytes_), owner_(other.owner_), memory_(other.memory_) {
  if (owner_ != nullptr) std::atomic_ref(owner_->handles_).fetch_add(1, std::memory_order_relaxed);
}

Buffer::Buffer(Buffer&& other) noexcept
    : data_(std::exchange(other.data_, nullptr)), bytes_(std::exchange(other.bytes_, 0)),
      owner_(std::exchange(other.owner_, nullptr)), memory_(std::exchange(other.memory_, Memory::host)) {}

Buffer& Buffer::operator=(Buffer other) noexcept {
  std::swap(data_, other.data_);
  std::swap(bytes_, other.bytes_);
  std::swap(owner_, other.owner_);
  std::swap(memory_, other.memory_);
  return *this;
}

Buffer::~Buffer() {
  if (owner_ != nullptr && std::atomic_ref(owner_->handles_).fetch_sub(1, std::memory_order_acq_rel) == 1) {
    delete owner_;
  }
}

Buffer Buffer::from(std::size_t offset) const {
  Buffer rest = *this;
  if (offset <= bytes_) {
    rest.data_ += offset;
    rest.bytes_ -= offset;
  }
  return rest;
}

bool Buffer::unique() const {
  return owner_ != nullptr && std::atomic_ref(owner_->handles_).load(std::memory_order_acquire) == 1;
}

} // namespace espalier::detail
