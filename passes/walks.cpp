#include "walks.hpp"

namespace espalier::tree {
namespace {

/// The tables of a batch of this size stay in the cache.
constexpr std::int64_t usual_batch = 2048;

} // namespace

Batches::Batches(const Nodes& depth, const Index& least_nodes)
    : roots(cast<std::int32_t>(
          where(imap(depth, [](const Index& node, const Node& own) { return (own == 0) | (node == 0); })))) {
  const Node width = cast<std::int32_t>(bit_floor(max(least_nodes, usual_batch)));
  const Nodes earlier = gather_or(roots, iota(roots.size()) - 1, INT32_MAX);
  starts = materialize(concat(compact(roots, (roots ^ earlier) >= width), fill(1, cast<std::int32_t>(depth.size()))));
}

Walk::Walk(Nodes depth, const Node& most_nodes)
    : depth_(std::move(depth)), levels_(max(most_nodes, 0) + 2), path_(*this, -1) {}

// Both walks stay within the attributes, and end, whatever the depths are.
void Walk::run(const Batch& batch, const Visit& enter) {
  for_range(batch.begin, batch.end, [&](const Node& node) {
    level_ = min(cast<std::int64_t>(cast<std::uint32_t>(at(depth_, node))) + 1, levels_ - 1);
    enter(node);
  });
}

void Walk::run(const Batch& batch, const Visit& enter, const Visit& leave) {
  level_ = 0;
  for_range(batch.begin, batch.end, [&](const Node& node) {
    level_ = level_ + 1;
    path_.set(node);
    enter(node);
    const Node next_depth = cond(node + 1 < batch.end, max(at(depth_, min(node + 1, batch.end - 1)), 0), 0);
    repeat_while([&] { return level_ > next_depth; },
                 [&] {
                   leave(path_.own());
                   level_ = level_ - 1;
                 });
  });
}

} // namespace espalier::tree
