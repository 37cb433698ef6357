// The ranks that run a program together, and how they stay in step when one fails.
//
// Every communication starts with a status check, a collective that asks whether any rank has failed. A failed rank
// abandons its work but still joins the next status check, so no other rank waits for it forever.
#pragma once

#include "ranks/ranges.hpp"
#include "ranks/transport.hpp"
#include "split.hpp"
#include "threads.hpp"

#include <espalier/detail/scalar.hpp>

#include <exception>
#include <memory>
#include <mutex>
#include <string_view>

namespace espalier::detail::ranks {

struct Counters {
  std::size_t bytes = 0, messages = 0, collectives = 0;
};

/// A hash of something that all ranks must have alike.
struct Claim {
  Bits hash = 0;
  std::string_view difference; ///< Completes "ranks 0 and 1 ...". If it is empty, a difference is no error.
};

class Group : public std::enable_shared_from_this<Group> {
public:
  static constexpr std::size_t most_claims = 8;

  Group(std::unique_ptr<Transport> transport, const Sharing& sharing);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return sharing_.ranks; }
  [[nodiscard]] const Sharing& sharing() const { return sharing_; }
  [[nodiscard]] const Counters& counters() const { return counters_; }
  /// The `hash_seed` of rank 0.
  [[nodiscard]] Bits seed() const { return seed_; }

  /// If `work` throws on any rank, this throws on all. The functions below may be called only from within `work`.
  void together(FunctionView<> work);
  /// Counts progress through the run. If several ranks fail, all throw the failure that came after the fewest
  /// milestones.
  void pass_milestones(std::int64_t count) { milestones_ += count; }
  void check_for_failure();

  /// Must be the first call in `work`. Raises `DistributionError` unless all ranks make the same `call` with the same
  /// claims. Gives the claims of each rank.
  std::vector<std::array<Bits, most_claims>> require_alike(std::string_view call, std::span<const Claim> claims);

  template <class T> std::vector<T> gather(std::span<const T> own) {
    std::vector<T> all(own.size() * to_bits(size()));
    prepare_collective(own.size_bytes());
    transport_->gather(std::as_bytes(own), std::as_writable_bytes(std::span(all)));
    return all;
  }
  /// The cuts between the parts of all ranks, given the size of this rank's part.
  Cuts cuts_for(std::int64_t own_size) { return Cuts::from_sizes(gather<std::int64_t>({&own_size, 1})); }
  std::vector<std::int64_t> trade(const std::vector<std::int64_t>& to);
  void broadcast(std::span<std::byte> bytes, int root);

  /// Sends and receives messages. `meanwhile` runs while they are under way.
  void exchange(std::span<const Message> sent, std::span<const Message> received, FunctionView<> meanwhile);
  /// The same without a status check, for when no rank can have abandoned its work since the last one.
  void exchange_at_once(std::span<const Message> sent, std::span<const Message> received);

private:
  void prepare_collective(std::size_t bytes);
  void start(std::span<const Message> sent, std::span<const Message> received);
  /// Gives the failure that all are to throw, if there is one.
  std::exception_ptr agree(const std::exception_ptr& own);

  std::unique_ptr<Transport> transport_;
  int rank_;
  Sharing sharing_;
  Bits seed_;
  Counters counters_;
  std::int64_t milestones_ = 0;
  std::recursive_mutex mutex_;
  bool is_busy_ = false;
};

} // namespace espalier::detail::ranks
