// Hands out a program's operations from the results backward, each after all that use it.
#pragma once

#include "ir/program.hpp"

#include <functional>
#include <queue>

namespace espalier::detail::ir {

class Frontier {
public:
  /// `operations` are sorted. Among those that are ready, the one with the lowest `distance` comes first.
  Frontier(const Program& program, const Ids& roots, const Ids& operations, std::function<int(Id)> distance);

  /// The one before it must have been dealt with.
  std::optional<Id> next();

private:
  const Program& program_;
  const Ids& operations_;
  std::function<int(Id)> distance_;
  std::unordered_map<Id, std::size_t> users_left_;
  Ids released_; ///< Once for each use that has been dealt with.
  std::priority_queue<std::pair<int, Id>> ready_;
};

} // namespace espalier::detail::ir
