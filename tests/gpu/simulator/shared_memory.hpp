// One thread block's shared memory. It finds a race whatever the order in which the threads happened to run.
#pragma once

#include "memory.hpp"

namespace simulator {

struct SharedArray {
  std::size_t elements = 0, element_bytes = 0;
};

enum class Access : std::uint8_t { read, write, read_only, relaxed_read, relaxed_write, atomic };

constexpr bool synchronizes(Access access) {
  return access == Access::relaxed_read || access == Access::relaxed_write || access == Access::atomic;
}

class SharedMemory {
public:
  /// Such an address names its array, as a global one does its allocation.
  static Address address_of(std::size_t array) { return (array + 1) << 24U; }

  /// Fills the arrays with poison.
  void reset(const std::vector<SharedArray>& arrays);
  void pass_barrier() { ++epoch_; }

  /// Null unless the bytes are within one array.
  std::byte* translate(Address address, std::size_t size);
  /// Notes an access. False if another thread has made a conflicting one since the last barrier.
  bool is_ordered(Address address, std::size_t size, Access access, int thread);

private:
  static constexpr std::int16_t nobody = -1, several = -2;
  struct Users {
    std::uint64_t epoch = 0;
    std::int16_t reader = nobody, writer = nobody, atomic = nobody;
  };
  struct Array {
    std::size_t element_bytes = 1;
    std::vector<std::byte> bytes;
    std::vector<Users> users;
  };

  std::vector<Array> arrays_;
  std::uint64_t epoch_ = 0;
};

} // namespace simulator
