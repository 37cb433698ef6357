#include "blocks.hpp"

#include "sieve.hpp"

#include <algorithm>

namespace espalier::tree {
namespace {

constexpr std::int32_t block_nodes = 4096, least_gap = 127, room_to_grow = 2048;
/// Rules that put more nodes than this back into a block's input may never end.
constexpr std::int32_t most_block_work = 4 * block_nodes;

/// What a position of the output holds. The gap counts as `inner`.
namespace place {
constexpr std::uint8_t inner = 0, finished_root = 1, unfinished = 2;
} // namespace place

class BlockRewriter {
public:
  /// Position 0 is `no_cell`, and the last position has a depth that is no node's.
  BlockRewriter(const Nodes& depths, const Nodes& labels, const Vector<std::int64_t>& values, const Node& begin,
                std::int32_t room, const std::vector<RuleFacts>& rules, const Sieve& sieve, const RightSides& sides)
      : rules_(rules), sieve_(sieve), sides_(sides), chosen_(rules), room_(room), depths_(padded(depths, begin, -1)),
        cells_(padded(labels, begin, no_label), padded(values, begin, 0), iota<std::int32_t>(room + 1) + (begin - 1),
               fill(room + 1, no_cell), fill(room + 1, no_cell), fill(room + 1, 0)),
        states_(room, sieve.empty_list), places_(room, place::inner),
        input_end_(min(cast<std::int32_t>(depths.size()) - begin, block_nodes) + 1), top_(room),
        floor_(gather_or(depths, begin + block_nodes, 0)) {
    repeat_while([&] { return input_end_ > 1; }, [&] { step(); });
    mark_finished_roots();
  }

  [[nodiscard]] auto results() const {
    return std::tuple{depths_.contents(),        cells_.labels.contents(), cells_.values.contents(),
                      cells_.sources.contents(), cells_.totals.contents(), places_.contents(),
                      most_growth_.now()};
  }

private:
  template <class T>
  [[nodiscard]] Vector<T> padded(const Vector<T>& column, const Node& begin, std::type_identity_t<T> padding) const {
    return materialize(gather_or(slice(column, begin, begin + block_nodes), iota(room_ + 1) - 1, padding));
  }

  void step() {
    input_end_ = input_end_ - 1;
    const Node depth = depths_.inside(input_end_);
    const Truth has_children = top_depth_ == depth + 1;
    const Node first = cond(has_children, top_.now(), no_cell);
    const Node end = top_ + cond(has_children, top_total_.now(), 0);
    const Truth has_next = depths_.inside(end) == depth;
    const Node next = cond(has_next, end, no_cell);
    const Node cell = top_ - 1;
    Cell content = cells_.at(input_end_);
    content.first = first;
    top_depth_ = depth;
    top_total_ = end - cell + cond(has_next, cells_.total(end), 0);
    cells_.totals.set_inside(cell, top_total_);
    cells_.nexts.set_inside(cell, next);
    cells_.write(cell, content);
    depths_.set_inside(cell, depth);
    top_ = cell;
    const Sieve::Word suits = sieve_.places(content.label, content.value, cells_.label(end));
    states_.set_inside(cell, Sieve::state(suits, states_.inside(next)));
    when(
        depth < floor_, [&] { leave_unfinished(depth); },
        [&] {
          when(Sieve::may_match(suits, states_.inside(first)), [&] {
            choose_rule(cells_, rules_, cell, chosen_);
            when(chosen_.rule >= 0, [&] { apply(depth, end); });
          });
        });
  }

  /// Setting `floor_` also leaves this node's ancestors unfinished.
  void leave_unfinished(const Node& depth) {
    places_.set_inside(top_, place::unfinished);
    floor_ = depth;
  }

  void apply(const Node& depth, const Node& end) {
    const auto for_each = [&](const std::function<void(const Part&)>& body) {
      for_range(0, sides_.count(chosen_), [&](const Node& number) { body(sides_.part(chosen_, number)); });
    };
    Local<std::int32_t> size;
    for_each([&](const Part& part) { size = size + nodes_for(part); });
    when((size <= top_ - input_end_) & (work_ < most_block_work),
         [&] {
           for_each([&](const Part& part) { put_back(part, depth + part.level); });
           most_growth_ = max(most_growth_, (cast<std::int64_t>(size - (end - top_)) << 32) + chosen_.rule);
           top_ = end;
           top_depth_ = depths_.inside(end);
           top_total_ = cells_.total(end);
           work_ = work_ + size;
         },
         [&] { leave_unfinished(depth); });
  }

  /// The number of nodes that a part of a right side stands for, apart from those of its own parts.
  [[nodiscard]] Node nodes_for(const Part& part) const {
    const Node cell = cond(part.is(Pattern::Form::term), no_cell, part.cell);
    const Node stop = cond(part.is(Pattern::Form::siblings), part.stop, no_cell);
    return cond(part.is(Pattern::Form::siblings), cells_.total(cell) - cells_.total(stop),
                cond(part.is(Pattern::Form::subtree), cells_.size(cell), 1));
  }

  void put_back(const Part& part, const Node& depth) {
    when(
        part.is(Pattern::Form::term),
        [&] { add_to_input(depth, {part.label, part.value, cells_.source(top_), no_cell}); },
        [&] {
          const Node shift = depth - depths_.inside(part.cell);
          for_range(part.cell, part.cell + nodes_for(part),
                    [&](const Node& cell) { add_to_input(depths_.inside(cell) + shift, cells_.at(cell)); });
        });
  }

  void add_to_input(const Node& depth, const Cell& content) {
    depths_.set_inside(input_end_, depth);
    cells_.labels.set_inside(input_end_, content.label);
    cells_.values.set_inside(input_end_, content.value);
    cells_.sources.set_inside(input_end_, content.source);
    input_end_ = input_end_ + 1;
  }

  void mark_finished_roots() {
    repeat_while([&] { return top_ < room_; },
                 [&] {
                   const Truth is_finished = places_.inside(top_) != place::unfinished;
                   places_.set_inside(top_, cond(is_finished, place::finished_root, place::unfinished));
                   top_ = top_ + cond(is_finished, cells_.size(top_), 1);
                 });
  }

  const std::vector<RuleFacts>& rules_;
  const Sieve& sieve_;
  const RightSides& sides_;
  Chosen chosen_;
  std::int32_t room_;
  Scratch<std::int32_t> depths_;
  Cells cells_;
  Scratch<std::uint64_t> states_; ///< What the sieve says of the list that starts at each cell.
  Scratch<std::uint8_t> places_;
  Local<std::int32_t> input_end_, top_; ///< The gap is between these.
  /// Each step needs these of the cell at `top_` at once, and reading them back would delay it.
  Local<std::int32_t> top_depth_ = -1, top_total_;
  Local<std::int32_t> floor_; ///< The next node is unfinished if it is shallower than this.
  Local<std::int32_t> work_;
  /// The most nodes that one replacement has added, and in the low 32 bits its rule.
  Local<std::int64_t> most_growth_;
};

} // namespace

RewrittenBlocks rewrite_blocks(const Nodes& depths, const Nodes& labels, const Vector<std::int64_t>& values,
                               const std::vector<RuleFacts>& rules, const RightSides& sides) {
  const std::int32_t room =
      1 + block_nodes + least_gap + (std::ranges::any_of(rules, &RuleFacts::may_grow) ? room_to_grow : 0);
  const Sieve sieve(rules);
  // Even an empty forest has a block, so that each column has a first element to read.
  const auto [depth, label, value, source, total, places, growths] =
      generate(max((depths.size() + block_nodes - 1) / block_nodes, 1), [&](const Index& block) {
        return BlockRewriter(depths, labels, values, cast<std::int32_t>(block) * block_nodes, room, rules, sieve, sides)
            .results();
      });
  const Index growth = maximum(growths);
  const Vector<std::uint8_t> all_places = concat(places);
  const Nodes upper = cast<std::int32_t>(where(all_places != place::inner));
  return {.nodes = {concat(depth), concat(label), concat(value), concat(source), concat(total)},
          .upper = upper,
          .is_unfinished = gather(all_places, upper) == place::unfinished,
          .grower = cond((growth >> 32) > 0, cast<std::int32_t>(growth), -1)};
}

} // namespace espalier::tree
