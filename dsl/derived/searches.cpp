// Searches a vector, and lists its combinations.
#include "derived/folds.hpp"
#include "derived/words.hpp"

namespace espalier::detail::derived {
namespace {

Fields ordered_form(const Fields& key) {
  return with_each(key, [](const Scalar& field) { return unsigned_form(field); });
}

} // namespace

Value position_of_best(const Fields& keys, Op op, Site site) {
  const Fields scalars = scalar_keys(keys, site);
  if (scalars.size() == 1) return position_of_extreme(scalars[0], op, every_axis, site)[0];
  const auto with_position = [&](const Fields& at_and_key) {
    const Fields key = ordered_form(at_and_key.from(1));
    return (op == Op::min ? key : with_each(key, [](const Scalar& field) { return ~field; })) + at_and_key.slice(0, 1);
  };
  const auto better = [&](const Fields& both) {
    const Fields a = both.slice(0, both.size() / 2);
    const Fields b = both.from(both.size() / 2);
    return select_fields(comes_before(b, a), b, a);
  };
  return graph::fold(imap(scalars, with_position, site), {}, {.function = better, .commutative = true}, every_axis,
                     site)[scalars.size()];
}

Value find(const Value& mask, Site site) {
  return first_extreme(mask, {truth_constant(false), index_constant(-1)}, Op::max, every_axis, site)[1];
}

// The number of steps depends only on the length, so the searches for neighboring keys share vectors.
Value bound(const Fields& sorted, const Fields& key, Op op, Site site) {
  const Scalar size = graph::extent(sorted[0], 0);
  const auto is_passed = [&](const Scalar& position) {
    const Fields other = ordered_form(graph::read(sorted, {position}, Bounds::lenient));
    return op == Op::less ? comes_before(other, ordered_form(key)) : ~comes_before(ordered_form(key), other);
  };
  // The answer is one of `count` positions from `first` on.
  const auto test = [](const Fields& state) { return Fields{Scalar(state[1]) > 1}; };
  const auto step = [&](const Fields& state) {
    const Scalar first = state[0];
    const Scalar half = Scalar(state[1]) >> 1;
    return Fields{select(is_passed(first + half - 1), first + half, first), Scalar(state[1]) - half};
  };
  return graph::loop({index_constant(0), size + 1}, test, step, site)[0];
}

// Each round extends the tuples of positions by every later position that leaves room for the remaining members.
Fields combinations(const Fields& vector, std::size_t count, Site site) {
  const Scalar size = graph::extent(vector[0], 0);
  const auto extended = [&](const Fields& tuple) {
    const Scalar first = tuple.empty() ? index_constant(0) : Scalar(tuple[tuple.size() - 1]) + 1;
    const Scalar choices = (size - first - (count - 1 - tuple.size())).max(0);
    return graph::generate_as(
        {{.extent = choices}}, Bounds::trusted, [&](const Fields& at) { return tuple + Fields{first + at[0]}; }, site);
  };
  Fields tuples = extended({});
  while (tuples.size() < count) tuples = graph::concat(graph::zip_with(tuples, 1, extended, site), site);
  const auto members = [&](const Fields& tuple) {
    Fields all;
    for (const Value& position : tuple) all.append(graph::read(vector, {position}, Bounds::lenient));
    return all;
  };
  return graph::zip_with(tuples, 1, members, site);
}

} // namespace espalier::detail::derived
