// A program as its author sees it: an operation for each call in the source, however many nodes that made.
#pragma once

#include "ir/program.hpp"
#include "listing.hpp"
#include "scopes.hpp"

#include <set>

namespace espalier::detail {

class UserGraph {
public:
  using Entries = std::set<ir::Origin>;

  struct Call {
    std::string name;
    std::string place; ///< Empty for an operator.
    bool is_input = false, is_loop = false, is_filter = false, is_fold = false;
    bool arranges = false; ///< It makes rows, sorts or groups, so any fold in it only counts or checks.
    std::set<std::size_t> reads = {};
    /// For an operator, which has no place of its own: that of the first call that uses its result.
    std::string place_of_reader = {};

    /// As in "sum at prices.cpp:41".
    [[nodiscard]] std::string text() const;
  };

  UserGraph() = default;
  explicit UserGraph(const Listing& listing);

  [[nodiscard]] const std::vector<Call>& calls() const { return calls_; }
  /// For each entry that belongs to a call, the nearest such entries that it uses. A function of the user's that is
  /// called several times has one call for all of them, which only these tell apart.
  [[nodiscard]] const std::vector<Entries>& reads() const { return reads_; }
  /// The same for each result.
  [[nodiscard]] const std::vector<Entries>& results() const { return results_; }
  [[nodiscard]] std::optional<std::size_t> call_of(ir::Origin origin) const;
  [[nodiscard]] std::set<std::size_t> calls_of(const ir::Origins& origins) const;
  /// The pass of the latest origin that has one, since a kernel may also finish the work of an earlier pass.
  [[nodiscard]] std::string_view pass_of(const ir::Origins& origins) const;
  /// Whether `entry` is part of a function or a step of `owner`.
  [[nodiscard]] bool is_inside(ir::Origin entry, ir::Origin owner) const;

private:
  void find_calls(const Listing& listing);
  void connect_calls(const Listing& listing);

  std::optional<Scopes> scopes_;
  std::vector<Call> calls_;
  std::vector<const char*> passes_; ///< By entry.
  std::vector<Entries> reads_, results_;
  std::vector<std::optional<std::size_t>> by_entry_;
};

} // namespace espalier::detail
