#include <espalier/detail/buffer.hpp>

#include <atomic>

namespace espalier::detail {

void Buffer::add_handle(Owner& owner) noexcept {
  std::atomic_ref(owner.handles_).fetch_add(1, std::memory_order_relaxed);
}

void Buffer::drop_handle(Owner* owner) noexcept {
  if (std::atomic_ref(owner->handles_).fetch_sub(1, std::memory_order_acq_rel) == 1) delete owner;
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
  return !borrowed() && std::atomic_ref(owner_->handles_).load(std::memory_order_acquire) == 1;
}

} // namespace espalier::detail
