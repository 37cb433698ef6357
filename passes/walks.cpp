#include "unchecked.hpp"

#include <espalier/error.hpp>

namespace espalier::tree {
namespace {

/// The tables of a batch of this size stay in the cache.
constexpr std::int64_t usual_batch = 2048;

Node deepest_in(const Nodes& depth, const Batch& batch) {
  const auto depth_at = [&](const Index& k) { return detail::trusted_element(depth, batch.begin() + k); };
  return min(fold(generate(max(batch.size(), 0), depth_at), 0, max), batch.size());
}

} // namespace

Batches::Batches(detail::Trusted /*tag*/, Nodes depth, const Index& least_nodes)
    : depth_(std::move(depth)),
      roots_(cast<std::int32_t>(
          where(imap(depth_, [](const Index& node, const Node& own) { return (own == 0) | (node == 0); })))) {
  const Node width = cast<std::int32_t>(bit_floor(clamp(least_nodes, usual_batch, INT32_MAX)));
  // A root starts a batch if it is in another aligned range of `width` nodes than the root before it.
  const Nodes earlier = gather_or(roots_, iota(roots_.size()) - 1, INT32_MIN);
  const Vector<bool> starts_batch = cast<std::uint32_t>(roots_ ^ earlier) >= cast<std::uint32_t>(width);
  starts_ = materialize(concat(compact(roots_, starts_batch), fill(1, cast<std::int32_t>(depth_.size()))));
}

Walk::Walk(const Batch& batch) : Walk({}, batch, deepest_in(batch.depth_, batch)) {}

Walk::Walk(detail::Trusted /*tag*/, Batch first, const Node& deepest)
    : batch_(std::move(first)), levels_(max(cast<std::int64_t>(deepest), 0) + outside + 2), open_nodes_(*this, -1),
      open_depths_(*this, -1) {}

Node Walk::depth_of(const Node& node) const { return at(batch_.depth_, node); }

void Walk::start() {
  if (std::exchange(is_running_, true)) throw Error("Walk::run: this walk is running already; make another Walk");
}

// Both walks stay within the attributes, and end, whatever the depths are.
void Walk::run(const Visit& visit) {
  start();
  for_range(batch_.begin(), batch_.end(), [&](const Node& node) {
    level_ = min(cast<std::int64_t>(cast<std::uint32_t>(depth_of(node))) + outside + 1, levels_ - 1);
    open_nodes_.set(node);
    visit(node);
  });
  level_ = outside;
  is_running_ = false;
}

void Walk::run(const Visit& enter, const Visit& leave) {
  start();
  next_ = batch_.begin();
  repeat_while([&] { return next_ < batch_.end(); },
               [&] {
                 level_on_entry_ = level_.now();
                 enter(next_.now());
                 level_on_entry_.reset();
                 next_ = next_ + 1;
                 Local<std::int32_t> next_depth;
                 when(next_ < batch_.end(), [&] { next_depth = max(depth_of(next_), 0); });
                 repeat_while([&] { return open_depth_ >= next_depth; },
                              [&] {
                                leave(innermost());
                                level_ = level_ - 1;
                                open_depth_ = open_depths_.own();
                              });
               });
  is_running_ = false;
}

const Index& Walk::level_on_entry(const char* operation) const {
  if (!level_on_entry_) throw Error(std::string(operation) + ": this is only for the `enter` of run(enter, leave)");
  return *level_on_entry_;
}

void Walk::open() {
  level_ = level_on_entry("Walk::open") + 1;
  open_depth_ = max(depth_of(next_), 0);
  open_nodes_.set(next_);
  open_depths_.set(open_depth_);
}

Exp<bool> Walk::enters_child() const {
  static_cast<void>(level_on_entry("Walk::enters_child"));
  return depth_of(next_) == open_depth_ + 1;
}

} // namespace espalier::tree
