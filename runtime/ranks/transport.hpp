// What ranks need of a message-passing library. The component `espalier::mpi` has the only implementation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace espalier::detail::ranks {

struct Message {
  int peer = 0;
  std::span<std::byte> bytes; ///< Of any length.
};

/// All but `start` and `wait` are called by all ranks together.
class Transport {
public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  [[nodiscard]] virtual int rank() const = 0;
  /// Raises `DistributionError` if this thread cannot communicate now.
  virtual void require_callable() const = 0;
  /// Raises `DistributionError` if some rank is known to have left for good.
  virtual void require_all_present() const = 0;

  /// The least of the ranks' numbers, none of which may be negative. Raises `DistributionError` if some rank has left
  /// for good.
  virtual std::int64_t least(std::int64_t own) = 0;
  virtual void broadcast(std::span<std::byte> bytes, int root) = 0;
  /// Fills `all` with what each rank has, in their order.
  virtual void gather(std::span<const std::byte> own, std::span<std::byte> all) = 0;
  /// An all-to-all exchange of one number between each pair of ranks.
  virtual void trade(std::span<const std::int64_t> to, std::span<std::int64_t> from) = 0;

  /// Between two ranks, messages arrive in the order in which they are listed.
  virtual void start(std::span<const Message> sent, std::span<const Message> received) = 0;
  virtual void wait() = 0;
};

} // namespace espalier::detail::ranks
