#include "memory.hpp"

#include <cstring>
#include <utility>

namespace simulator {

Address Memory::reserve(std::size_t size, int device, bool is_pooled) {
  allocations_.push_back({.bytes = nullptr, .size = size, .device = device, .is_pooled = is_pooled});
  return (first_number + allocations_.size() - 1) << offset_bits;
}

void Memory::commit(Address address) {
  Allocation& allocation = *find(address, 1);
  allocation.bytes = std::make_unique_for_overwrite<std::byte[]>(allocation.size);
  std::memset(allocation.bytes.get(), poison, allocation.size);
}

void Memory::release(Address address) { *find(address, 1) = {}; }

std::size_t Memory::reset(int device) {
  std::size_t bytes = 0;
  for (Allocation& allocation : allocations_) {
    if (allocation.device == device && !allocation.is_pooled) bytes += std::exchange(allocation, {}).size;
  }
  return bytes;
}

Memory::Allocation* Memory::find(Address address, std::size_t size) {
  const Address number = (address >> offset_bits) - first_number;
  const bool is_inside = number < allocations_.size() && offset_of(address) + size <= allocations_[number].size;
  return is_inside ? &allocations_[number] : nullptr;
}

std::byte* Memory::translate(Address address, std::size_t size) {
  const Allocation* allocation = find(address, size);
  return allocation != nullptr && allocation->bytes ? allocation->bytes.get() + offset_of(address) : nullptr;
}

Memory& memory() {
  static auto* const only = new Memory;
  return *only;
}

} // namespace simulator
