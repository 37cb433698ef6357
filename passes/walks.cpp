#include "walks.hpp"

namespace espalier::tree {
namespace {

/// The tables of a batch of this size stay in the cache.
constexpr std::int64_t usual_batch = 2048;

} // namespace

Batches::Batches(const Nodes& depth, const Index& min_batch_nodes)
    : roots(cast<std::int32_t>(
          where(imap(depth, [](const Index& node, const Node& own) { return (own == 0) | (node == 0); })))) {
  const Node width = cast<std::int32_t>(bit_floor(max(min_batch_nodes, usual_batch)));
  // A root starts a batch if it is in another aligned range of `width` nodes than the root before it.
  const Nodes earlier = gather_or(roots, iota(roots.size()) - 1, INT32_MAX);
  starts = materialize(concat(compact(roots, (roots ^ earlier) >= width), fill(1, cast<std::int32_t>(depth.size()))));
}

Walk::Walk(const Nodes& depth, const Batch& batch)
    : Walk(depth, min(fold(generate(max(batch.size(), 0),
                                    [&](const Index& k) { return detail::trusted_element(depth, batch.begin + k); }),
                           0, max),
                      batch.size())) {}

Walk::Walk(Nodes depth, const Node& deepest)
    : depth_(std::move(depth)), levels_(max(cast<std::int64_t>(deepest) + 2, 2)), open_nodes_(*this, -1),
      open_depths_(*this, -1) {}

// Both walks stay within the attributes, and end, whatever the depths are.
void Walk::run(const Batch& batch, const Visit& visit) {
  for_range(batch.begin, batch.end, [&](const Node& node) {
    level_ = min(cast<std::int64_t>(cast<std::uint32_t>(at(depth_, node))) + 1, levels_ - 1);
    visit(node);
  });
}

void Walk::run(const Batch& batch, const Visit& enter, const Visit& leave) {
  next_ = batch.begin;
  repeat_while([&] { return next_ < batch.end; },
               [&] {
                 enter(next_.now());
                 next_ = next_ + 1;
                 Local<std::int32_t> next_depth;
                 when(next_ < batch.end, [&] { next_depth = max(at(depth_, next_), 0); });
                 repeat_while([&] { return open_depth_ >= next_depth; },
                              [&] {
                                leave(innermost());
                                level_ = level_ - 1;
                                open_depth_ = open_depths_.own();
                              });
               });
}

void Walk::open(const Node& node) {
  level_ = level_ + 1;
  open_depth_ = max(at(depth_, node), 0);
  open_nodes_.set(node);
  open_depths_.set(open_depth_);
}

Truth Walk::is_child_of_innermost(const Node& node) const { return at(depth_, node) == open_depth_ + 1; }

} // namespace espalier::tree
