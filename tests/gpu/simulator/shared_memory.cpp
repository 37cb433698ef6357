#include "shared_memory.hpp"

namespace simulator {

void SharedMemory::reset(const std::vector<SharedArray>& arrays) {
  ++epoch_;
  arrays_.resize(arrays.size());
  for (std::size_t k = 0; const SharedArray& wanted : arrays) {
    Array& array = arrays_[k++];
    array.element_bytes = wanted.element_bytes;
    array.bytes.assign(wanted.elements * wanted.element_bytes, std::byte{poison});
    array.users.resize(wanted.elements);
  }
}

std::byte* SharedMemory::translate(Address address, std::size_t size) {
  const std::size_t array = (address / address_of(0)) - 1;
  const std::size_t offset = address % address_of(0);
  return array < arrays_.size() && offset + size <= arrays_[array].bytes.size() ? &arrays_[array].bytes[offset]
                                                                                : nullptr;
}

bool SharedMemory::is_ordered(Address address, std::size_t size, Access access, int thread) {
  Array& array = arrays_[(address / address_of(0)) - 1];
  const std::size_t offset = address % address_of(0);
  const auto is_other = [&](int user) { return user != nobody && user != thread; };
  for (std::size_t k = offset / array.element_bytes; k * array.element_bytes < offset + size; ++k) {
    Users& users = array.users[k];
    if (users.epoch != epoch_) users = {.epoch = epoch_};
    if (is_other(users.writer) || (access != Access::read && is_other(users.reader)) ||
        ((access == Access::read || access == Access::write) && is_other(users.atomic)))
      return false;
    std::int16_t& own = access == Access::read ? users.reader : access == Access::write ? users.writer : users.atomic;
    own = is_other(own) ? several : static_cast<std::int16_t>(thread);
  }
  return true;
}

} // namespace simulator
