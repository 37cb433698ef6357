// All-to-all exchanges.
#pragma once

#include "ranks/delivery.hpp"

namespace espalier::detail::ranks {

/// An all-to-all exchange of elements that are already grouped by receiver. Each rank receives its elements in the
/// order of their senders.
class Shuffle {
public:
  Shuffle(const Context& context, const std::vector<std::int64_t>& counts);

  [[nodiscard]] std::int64_t received() const { return from_.total(); }
  [[nodiscard]] const Cuts& senders() const { return from_; }
  [[nodiscard]] Buffer forth(const Buffer& elements, int size) const { return move(elements, size, to_, from_); }
  /// Sends an answer for each element back to the rank that the element came from.
  [[nodiscard]] Buffer back(const Buffer& answers, int size) const { return move(answers, size, from_, to_); }

private:
  [[nodiscard]] Buffer move(const Buffer& elements, int size, const Cuts& to, const Cuts& from) const;

  Context context_;
  Cuts to_, from_;
};

/// An all-to-all exchange of elements in any order. Those that go to the same rank keep their order.
class Deal {
public:
  static constexpr std::int64_t nowhere = -1;

  /// `receivers` holds an `int64_t` for each element: a rank, or `nowhere`. It is overwritten.
  Deal(const Context& context, Buffer receivers, std::int64_t count);

  [[nodiscard]] std::int64_t received() const { return shuffle_.received(); }
  [[nodiscard]] Buffer forth(const Buffer& elements, int size) const;
  /// An element that went nowhere gets 0.
  [[nodiscard]] Buffer back(const Buffer& answers, int size) const;

private:
  Context context_;
  Buffer memory_;
  std::span<std::int64_t> places_; ///< The position of each element among those that are sent.
  Shuffle shuffle_;
};

} // namespace espalier::detail::ranks
