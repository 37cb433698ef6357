// The simulated device's memory. Its addresses are not the host's, so neither side can touch the other's by mistake,
// and each names its allocation, so that every access is checked against exact bounds.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace simulator {

using Address = std::uint64_t;

/// What new memory holds: as a `float` or an index, it is absurd.
inline constexpr int poison = 0xfa;

class Memory {
public:
  struct Allocation {
    std::unique_ptr<std::byte[]> bytes;
    std::size_t size = 0;
    int device = 0;
    bool is_pooled = false;
    std::uint64_t written_in = 0, cached_in = 0; ///< The last launch that wrote it, and that took it as read-only.
  };

  /// An address that has no memory until `commit`.
  Address reserve(std::size_t size, int device, bool is_pooled);
  void commit(Address address);
  void release(Address address);
  /// Releases all of a device's memory that is not from a pool, and gives its size.
  std::size_t reset(int device);

  /// Null unless `size` bytes at `address` are within one allocation.
  Allocation* find(Address address, std::size_t size);
  /// Null unless they are also committed.
  std::byte* translate(Address address, std::size_t size);

  static std::size_t offset_of(Address address) { return address & ((Address{1} << offset_bits) - 1); }

private:
  static constexpr int offset_bits = 36;
  static constexpr Address first_number = Address{1} << (62 - offset_bits);

  std::vector<Allocation> allocations_; ///< A number is never used again.
};

Memory& memory();

} // namespace simulator
