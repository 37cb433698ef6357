// A program as its author sees it: an operation for each call in the source, however many nodes that made.
#pragma once

#include "ir/program.hpp"
#include "listing.hpp"

#include <set>

namespace espalier::detail {

class UserGraph {
public:
  struct Call {
    std::string name;
    std::string place; ///< Empty for an operator.
    bool is_input = false, is_loop = false, is_filter = false, is_fold = false;
    std::set<std::size_t> reads = {};
    std::string place_of_reader = {}; ///< For an operator: the first place that what it gives reaches.

    /// As in "sum at prices.cpp:41".
    [[nodiscard]] std::string text() const;
  };

  UserGraph() = default;
  explicit UserGraph(const Listing& listing);

  [[nodiscard]] const std::vector<Call>& calls() const { return calls_; }
  /// The calls that each result comes from.
  [[nodiscard]] const std::vector<std::set<std::size_t>>& results() const { return results_; }
  [[nodiscard]] std::optional<std::size_t> call_of(ir::Origin origin) const;
  [[nodiscard]] std::set<std::size_t> calls_of(const ir::Origins& origins) const;

private:
  void find_calls(const Listing& listing);
  void connect_calls(const Listing& listing);

  std::vector<Call> calls_;
  std::vector<std::set<std::size_t>> results_;
  std::vector<std::optional<std::size_t>> by_entry_;
};

} // namespace espalier::detail
