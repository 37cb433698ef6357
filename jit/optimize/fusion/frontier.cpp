#include "optimize/fusion/frontier.hpp"

#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::ir {

Frontier::Frontier(const Program& program, const Ids& roots, const Ids& operations, std::function<int(Id)> distance)
    : program_(program), operations_(operations), distance_(std::move(distance)), released_(roots) {
  for (const Id root : roots) ++users_left_[root];
  visit(program, roots, [&](Id id) {
    if (!program.needs_work(id)) return false;
    for (const Id operand : program[id].operands) ++users_left_[operand];
    return true;
  });
}

std::optional<Id> Frontier::next() {
  while (!released_.empty()) {
    const Id id = released_.back();
    released_.pop_back();
    if (!program_.needs_work(id) || --users_left_[id] > 0) continue;
    if (std::ranges::binary_search(operations_, id)) {
      ready_.emplace(-distance_(id), id);
    } else {
      released_ = join(std::move(released_), program_[id].operands);
    }
  }
  if (ready_.empty()) return std::nullopt;
  const Id id = ready_.top().second;
  ready_.pop();
  released_ = program_[id].operands;
  return id;
}

} // namespace espalier::detail::ir
