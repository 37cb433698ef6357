// Finds the first k elements of a sorted vector without the sort.
//
// The vector is cut into blocks, and one pass finds the smallest key of each. The k smallest elements lie in the k
// blocks with the smallest minima, since any other block has k elements that come before all of its own. So only the
// minima and those blocks are sorted. With blocks of sqrt(n / k) elements, each of the two sorts has sqrt(n k) keys,
// whatever the data.
#include "derived/rearrange.hpp"
#include "derived/sorts.hpp"

namespace espalier::detail::derived {
namespace {

// Below this many elements for each that is wanted, the two sorts would take as long as one of everything.
constexpr std::int64_t least_selectivity = 24;

class Selection {
public:
  Selection(const SortedFrom& source, const Value& count, Site site)
      : source_(source), site_(site), keys_(scalar_keys(source.keys, site)), size_(graph::extent(source.values[0], 0)),
        wanted_(Scalar(count).max(0).min(size_)), block_(block_length()), blocks_(size_ / block_) {}

  Fields run() {
    const Value candidates = candidate_positions();
    const Value ordered = order_of(words_of(at_positions(keys_, candidates, site_)), {candidates}, site_);
    return at_positions(source_.values, first_of(ordered, wanted_), site_);
  }

private:
  /// A block that is longer than the vector leaves all elements to the final sort.
  [[nodiscard]] Scalar block_length() const {
    const Scalar share = size_ / wanted_.max(1);
    const Scalar root = share.as(Type::f64).apply(Op::sqrt).as(Type::i64);
    return select(share < least_selectivity, size_ + 1, (root + 7) & ~std::int64_t{7}).max(1);
  }

  /// A reversed sort is a sort of the reversed vector in the opposite direction.
  [[nodiscard]] std::vector<Words> words_of(const Fields& keys) const {
    return directed_words(
        keys, source_.is_descending != source_.is_reversed ? Direction::descending : Direction::ascending, site_);
  }
  [[nodiscard]] Scalar position_of(const Scalar& k) const { return source_.is_reversed ? size_ - 1 - k : k; }

  [[nodiscard]] Value first_of(const Value& vector, const Scalar& count) const {
    return graph::generate(
        {count}, [&](const Fields& at) { return graph::read({vector}, at, Bounds::lenient); }, site_)[0];
  }

  [[nodiscard]] std::vector<Words> minima() const {
    std::vector<Words> words = words_of(keys_);
    Fields vectors;
    for (const Words& each : words) vectors.add(each.vector);
    const auto element = [&](const Fields& at) {
      return graph::read(vectors, {position_of((Scalar(at[0]) * block_) + at[1])}, Bounds::trusted);
    };
    const auto lesser = [&](const Fields& both) {
      const Fields a = both.slice(0, words.size());
      const Fields b = both.from(words.size());
      return words.size() == 1 ? Fields{Scalar(a[0]).min(b[0])} : select_fields(comes_before(b, a), b, a);
    };
    const Fields largest = with_each(vectors, [](const Value& word) {
      return graph::constant(word.type(), ~Bits{0} >> (64 - width_of(word.type()) + (is_signed(word.type()) ? 1 : 0)));
    });
    const Fields blocks =
        graph::generate_as({{.extent = blocks_}, {.extent = block_}}, Bounds::trusted, element, site_);
    const Fields least = graph::fold(blocks, largest, {.function = lesser, .commutative = true}, 1, site_);
    for (std::size_t k = 0; k < words.size(); ++k) words[k].vector = least[k];
    return words;
  }

  /// The positions in the best blocks and in the incomplete last one, in the order that decides ties.
  [[nodiscard]] Value candidate_positions() const {
    const Scalar chosen = wanted_.min(blocks_);
    const Value best =
        graph::sort(first_of(order_of(minima(), {}, site_), chosen), 64, {}, /*carries=*/false, site_)[0];
    const Scalar in_blocks = chosen * block_;
    const Scalar skipped = (blocks_ - chosen) * block_;
    const auto candidate = [&](const Fields& at) {
      const Scalar k = at[0];
      const Scalar number = k / block_;
      const Scalar block = graph::read({best}, {number}, Bounds::lenient)[0];
      return Fields{position_of(k + select(k < in_blocks, (block - number) * block_, skipped))};
    };
    return graph::generate({(size_ - skipped).max(0)}, candidate, site_)[0];
  }

  const SortedFrom& source_;
  Site site_;
  Fields keys_;
  Scalar size_, wanted_, block_, blocks_;
};

} // namespace

Fields take(const Fields& array, const Value& count, int axis, Site site) {
  const std::optional<SortedFrom> source = axis == 0 ? sorted_from(array) : std::nullopt;
  return source ? Selection(*source, count, site).run() : slice(array, index_constant(0), count, axis, site);
}

} // namespace espalier::detail::derived
