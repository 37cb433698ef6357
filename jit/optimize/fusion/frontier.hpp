// A worklist that yields a program's operations from the results backward, each after all of its users.
#pragma once

#include "ir/program.hpp"

#include <functional>
#include <queue>

namespace espalier::detail::ir {

class Frontier {
public:
  /// `operations` must be sorted. Among those that are ready, the one with the lowest `distance` comes first.
  Frontier(const Program& program, const Ids& roots, const Ids& operations, std::function<int(Id)> distance);

  /// The caller must have finished with the operation that the previous call gave.
  std::optional<Id> next();

private:
  const Program& program_;
  const Ids& operations_;
  std::function<int(Id)> distance_;
  std::unordered_map<Id, std::size_t> users_left_;
  Ids released_; ///< Has an instruction once for each of its uses that is finished.
  std::priority_queue<std::pair<int, Id>> ready_;
};

} // namespace espalier::detail::ir
