// Ranks rows by refining classes of rows that are equal so far, from their first elements on.
//
// Each round compares every row of a class with one of them, the pivot, as multikey quicksort does. It then sorts the
// class by where and in which direction each row leaves the pivot, and by the few elements from there on. So a long
// common prefix costs one scan, and not a round for each word of it. A row that is alone in its class drops out.
#include "derived/rearrange.hpp"
#include "derived/row_keys.hpp"
#include "derived/sorts.hpp"

namespace espalier::detail::derived {
namespace {

constexpr std::int64_t longest_skip = std::int64_t{1} << 30;

/// The rows that are still in a class with others. The members of a class are neighbors.
struct Unsettled {
  Value rows;
  Value pivots;
  Value depths; ///< How many elements the row is known to share with its class.
  Value ranks;  ///< The number of rows that come before the class.

  static Unsettled from(const Fields& fields) { return {fields[0], fields[1], fields[2], fields[3]}; }
  [[nodiscard]] Fields fields() const { return {rows, pivots, depths, ranks}; }
};

class RowRanker {
public:
  RowRanker(Fields rows, Site site) : rows_(std::move(rows)), site_(site) {
    int bytes = 0;
    for (const Value& field : rows_) bytes += size_of(field.type());
    per_round_ = std::max(1, 7 / bytes);
  }

  Value run() {
    const Fields shape{graph::extent(rows_[0], 0)};
    const Value zeros = fill(shape, {index_constant(0)}, site_)[0];
    const Value first_ranks = fill(shape, {graph::constant(Type::u32, 0)}, site_)[0];
    const Unsettled all{
        .rows = iota(shape, Type::i64, site_)[0], .pivots = zeros, .depths = zeros, .ranks = first_ranks};
    const auto test = [](const Fields& state) { return Fields{Scalar(graph::extent(state[0], 0)) > 0}; };
    return graph::loop(
        all.fields() + Fields{first_ranks}, test,
        [this](const Fields& state) { return round(Unsettled::from(state), state[4]); }, site_)[4];
  }

private:
  static Fields element_of(const Fields& row, const Scalar& position) {
    return with_each(read_leniently(row, position), [&](const Scalar& field) {
      const Scalar digit = unsigned_form(field);
      return select(position < graph::extent(row[0], 0), digit, digit.like(0));
    });
  }

  /// How many elements from `depth` on a row shares with the pivot. The first round compares nothing.
  [[nodiscard]] Scalar shared_length(const Fields& row, const Fields& pivot, const Scalar& depth,
                                     const Scalar& is_pivot) const {
    const Scalar common =
        (Scalar(graph::extent(row[0], 0)).min(graph::extent(pivot[0], 0)) - depth).max(0).min(longest_skip);
    const Scalar most = select(depth > 0, common, depth.like(0));
    const auto differs = [&](const Fields& at) {
      return Fields{~are_equal(read_leniently(row, depth + at[0]), read_leniently(pivot, depth + at[0]), site_)};
    };
    const Scalar first = find(graph::generate({select(is_pivot, most.like(0), most)}, differs, site_)[0], site_);
    return select(first < 0, most, first);
  }

  /// Gives the new depth, and then the key: the rank, the place beside the pivot, the next elements, and how many of
  /// those exist. That number is one more than `per_round_` if the row goes on.
  [[nodiscard]] Fields key_of(const Unsettled& member) const {
    const Fields row = read_leniently(rows_, member.rows);
    const Fields pivot = read_leniently(rows_, member.pivots);
    const Scalar shared = shared_length(row, pivot, member.depths, Scalar(member.rows).equals(member.pivots));
    const Scalar from = shared + member.depths;
    const auto next_of = [&](const Fields& each) {
      return Fields{from < graph::extent(each[0], 0)} + element_of(each, from);
    };
    const Scalar is_compared = Scalar(member.depths) > 0;
    const auto as_numbers = [](const Fields& next) { return Fields{Scalar(next[0]).as(Type::u8)} + next.from(1); };
    const Fields own = as_numbers(next_of(row));
    const Fields other = as_numbers(next_of(pivot));
    const Scalar place =
        select(comes_before(own, other), shared,
               select(comes_before(other, own), shared.like(0xffffffff) - shared, shared.like(0x7fffffff)));
    Fields key{from + per_round_, member.ranks, select(is_compared, place, place.like(0)).as(Type::u32)};
    for (int k = 0; k < per_round_; ++k) key.append(element_of(row, from + k));
    return key + Fields{(Scalar(graph::extent(row[0], 0)) - from).max(0).min(per_round_ + 1).as(Type::u8)};
  }

  /// For each position, the nearest one at which `fields` differ from the position before: at or before it, or after
  /// it.
  [[nodiscard]] Value nearest_change(const Fields& fields, bool is_after) const {
    const Scalar count = graph::extent(fields[0], 0);
    const auto change = [&](const Fields& at) {
      const Scalar k = Scalar(at[0]) + (is_after ? 1 : 0);
      const Scalar is_same = are_equal(read_leniently(fields, k - 1), read_leniently(fields, k), site_);
      return Fields{select(is_same, is_after ? count : k.like(0), k)};
    };
    const auto nearer = [&](const Fields& both) {
      return Fields{Scalar(both[0]).apply(is_after ? Op::min : Op::max, both[1])};
    };
    return graph::scan(graph::generate({count}, change, site_), {}, {.function = nearer, .commutative = true}, 0,
                       is_after, site_)[0];
  }

  [[nodiscard]] Fields round(const Unsettled& unsettled, const Value& all_ranks) const {
    const Fields keys = graph::zip_with(
        unsettled.fields(), 1, [this](const Fields& member) { return key_of(Unsettled::from(member)); }, site_);
    std::vector<Words> words = sorting_words(keys.from(1), site_);
    Fields columns{unsettled.rows, keys[0], keys[keys.size() - 1]};
    for (const Words& word : words) columns.add(word.vector);
    // The sort keeps the classes where they are, so the old ranks are still in place.
    const Fields sorted = at_positions(columns, order_of(words, {}, site_), site_);
    const Fields bounds{nearest_change({unsettled.ranks}, false), nearest_change(sorted.from(3), false),
                        nearest_change(sorted.from(3), true)};
    const auto refined = [&](const Fields& each) {
      const Scalar begin = each[1];
      const Scalar end = each[2];
      return Fields{(end - begin > 1) & (Scalar(each[4]) > per_round_),
                    read_leniently({sorted[0]}, (begin + end) >> 1)[0], (begin - each[0]).as(Type::u32) + each[3]};
    };
    const Fields next = graph::zip_with(bounds + Fields{unsettled.ranks, sorted[2]}, 1, refined, site_);
    const auto update = [&](const Fields& at) {
      return Fields{truth_constant(true)} + read_leniently({sorted[0], next[2]}, at[0]);
    };
    return graph::filter(
               Unsettled{.rows = sorted[0], .pivots = next[1], .depths = sorted[1], .ranks = next[2]}.fields(), next[0],
               site_) +
           graph::scatter({all_ranks}, graph::shape(sorted[0]), update, nullptr, site_);
  }

  Fields rows_;
  Site site_;
  int per_round_ = 1; ///< The elements that one round compares, beyond those that it skips.
};

} // namespace

// The rows within rows are ranked first.
Value ranks_of_rows(const Fields& keys, Site site) {
  const Fields rows = graph::nest(keys, (Bits{1} << keys[0].rank()) - 2);
  if (rows[0].rank() == 2) return RowRanker(rows, site).run();
  return RowRanker(graph::split({ranks_of_rows(graph::concat(rows, site), site)}, graph::offsets(rows[0], site),
                                Bounds::trusted, site),
                   site)
      .run();
}

} // namespace espalier::detail::derived
