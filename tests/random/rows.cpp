// Random work on rows of different lengths, sorts and keys.
#include "random/generator.hpp"

namespace {

using Row = es::Vector<int>;

Row as_ints(const es::Vector<std::int64_t>& positions) { return es::cast<int>(positions); }

/// Depends on where each row ends, as well as on what it holds.
Row digest(const Nested& rows) { return es::concat(es::concat(rows), as_ints(es::lengths(rows))); }

// A simulated GPU takes long over each pass of a sort.
constexpr std::int64_t most_sorted = 9000;

} // namespace

Sized Generator::sort(const Environment& environment, const Sized& input) {
  if (environment.repeats * input.bound > most_sorted) return input;
  const Row flat = es::flatten(input.array);
  const auto result = [&]() -> Row {
    switch (pick(4)) {
    case 0: return es::sort(flat);
    case 1: return as_ints(es::grade(es::cast<std::int8_t>(flat)));
    case 2:
      return es::sort_by(flat, [](const Scalar& x) { return std::tuple{x % 2 == 0, es::cast<std::uint8_t>(x % 5)}; });
    default:
      return es::sort_by(
          flat, [&](const Scalar& x) { return es::cast<float>(scalar(inside(environment, input.bound, {x}), 1)); });
    }
  };
  return {.array = result(), .bound = input.bound};
}

Sized Generator::nearest(const Sized& input) {
  const Row flat = es::flatten(input.array);
  const auto search =
      pick(std::vector{es::previous_smaller, es::previous_smaller_equal, es::next_smaller, es::next_smaller_equal});
  const int form = pick(3);
  const auto found = form == 0   ? search(flat)
                     : form == 1 ? search(es::cast<double>(flat))
                                 : search(es::zip(flat % 3, flat));
  return {.array = as_ints(pick(2) == 0 ? found : found * 2), .bound = input.bound};
}

Sized Generator::key(const Environment& environment, const Sized& input) {
  if (environment.repeats * input.bound > most_sorted) return input;
  const Row flat = es::flatten(input.array);
  const Row keys = flat % (2 + pick(9));
  const auto op = associative(false);
  const auto result = [&]() -> Row {
    switch (pick(9)) {
    case 0: return es::unique(flat);
    case 1: return as_ints(es::index_of(flat, keys));
    case 2:
      return es::key(keys, flat, [&](const Scalar& key, const Row& group) { return es::fold(group + key, key, op); });
    case 3:
      return es::key(keys, flat,
                     [&](const Scalar&, const Row& group) { return es::fold(group - es::minimum(group), op); });
    case 4:
      return es::map(std::get<1>(es::group_by(es::cast<std::int64_t>(keys), flat)),
                     [](const Row& group) { return es::last(group); });
    case 5:
      return es::key(keys, flat, [&](const Scalar& key, const Row& group) {
        const Scalar member = group[pick(2) == 0 ? es::argmax(group % 7) : es::mod(key, group.size())];
        const auto mixed = [&](const es::Index& k, const Scalar& x) {
          return scalar(inside(environment, input.bound, {x, es::cast<int>(k), member, es::head(group)}), 2);
        };
        return es::fold(es::imap(group, mixed), member, op);
      });
    case 6:
    case 7: {
      const int width = 1 + pick(4);
      const es::Index height = flat.size() / width;
      const es::Matrix<int> table = es::reshape(es::take(flat, height * width), {height, width});
      return es::concat(es::key(es::take(keys, height), table, [&](const Scalar& key, const es::Matrix<int>& group) {
        return fold_rows(group, key);
      }));
    }
    default:
      return es::concat(es::key(
          keys, flat, [&](const Scalar&, const Row& group) { return change_row(environment, group, input.bound); }));
    }
  };
  return {.array = result(), .bound = input.bound};
}

/// The result is no longer than a row of `group`, which has at least one element.
Row Generator::fold_rows(const es::Matrix<int>& group, const Scalar& key) {
  const auto op = associative(false);
  const es::Axis down{0};
  switch (pick(6)) {
  case 0: return es::fold(group, key, op, down);
  case 1: return es::vector_of(pick(2) == 0 ? es::fold(group, op) : es::fold(es::transpose(group), key, op));
  case 2: return es::vector_of(es::fold(es::fold(group, op, es::Axis{1}), op));
  case 3: return as_ints(es::argmin(group % 5, down)) + es::last(es::rows(group));
  case 4: return es::fold(group - es::replicate(es::minimum(group, down), group.extent(0)), op, down);
  default: return es::map(es::rows(es::transpose(group)), [&](const Row& column) { return es::fold(column, key, op); });
  }
}

Nested Generator::cut(const Row& flat) {
  const es::Index size = flat.size();
  const es::Index count = 1 + (size / (1 + (pick(3) * 7))) + pick(3);
  const auto offsets = es::generate(count + 1, [&](const es::Index& k) { return size * k / count * k / count; });
  switch (pick(5)) {
  case 0: return es::from_offsets(flat, offsets);
  case 1: return es::unconcat(flat, es::drop(offsets, 1) - es::take(offsets, count));
  case 2: return es::from_offsets(flat, es::slice(offsets, 1, es::max(count, 2)));
  case 3: return es::group(flat / 9);
  default:
    return es::filter(es::reshape(es::take(flat, size / 3 * 3), {size / 3, 3}),
                      [](const Scalar& x) { return x % 3 != 0; });
  }
}

Row Generator::row_loop(const Environment& environment, const Row& row) {
  const auto count = row.size() % 4;
  if (pick(2) == 0)
    return es::iterate(count, row, [](const Row& now) { return es::drop(es::scan(now, std::plus{}), now.size() % 3); });
  const bool scatters = pick(3) == 2;
  const auto step = [&](const std::tuple<Row, es::Index>& state) {
    const auto [table, k] = state;
    const es::Index at = es::mod(table[k], table.size());
    const Scalar value =
        scalar({.scalars = {table[at], row[k]}, .arrays = {}, .repeats = environment.repeats * 9, .depth = 3}, 2);
    if (scatters)
      return std::tuple{es::scatter(table, es::vector_of(at, k), es::vector_of(value, table[k]), std::plus{}), k + 1};
    return std::tuple{es::cond(value % 3 != 0, es::update(table, at, value), table), k + 1};
  };
  return std::get<0>(es::iterate(es::min(row.size(), 5), std::tuple{row, es::Index{0}}, step));
}

/// The result is no longer than the row.
Row Generator::change_row(const Environment& environment, const Row& row, std::int64_t bound) {
  const Environment inner = inside(environment, bound, {es::cast<int>(row.size())});
  Sized current{.array = row, .bound = 1};
  for (int more = 1 + pick(2); more > 0; --more) {
    const std::vector steps{Step::map,    Step::reverse, Step::rotate, Step::slice, Step::gather,   Step::scan,
                            Step::filter, Step::update,  Step::cond,   Step::check, Step::zip_with, Step::materialize,
                            Step::sort,   Step::nearest, Step::key,    Step::ragged};
    const int form = pick(8);
    const Row now = current.array.as_rank<1>();
    if (form == 5) {
      current.array = es::scatter(now, es::iota(now.size()) / 2, now, associative(true));
    } else if (form == 6) {
      current.array = row_loop(inner, now);
    } else if (form == 7) {
      current.array =
          es::cond(now.size() > 0 && es::maximum(now) % 2 == 0, es::take(es::scan(now, std::plus{}), now[0]), now);
    } else {
      current = apply(pick(steps), inner, current);
    }
  }
  return es::take(current.array.as_rank<1>(), row.size());
}

Nested Generator::change_rows(const Environment& environment, const Nested& rows, std::int64_t bound) {
  const auto each = [&](const Row& row) { return change_row(environment, row, bound); };
  const auto pairs = [&] { return es::from_offsets(rows, es::min(es::iota((rows.size() + 3) / 2) * 2, rows.size())); };
  switch (pick(10)) {
  case 0: return es::reverse(rows);
  case 1: return es::filter(rows, [](const Row& row) { return es::sum(row) % 2 == 0; });
  case 2: return es::cond(condition(environment), es::map(rows, each), es::drop(rows, 1));
  case 3: return es::concat(es::map(pairs(), [&](const Nested& two) { return es::map(es::reverse(two), each); }));
  case 4: return es::map(pairs(), [&](const Nested& two) { return each(es::concat(two)); });
  case 5: return es::zip_with(rows, es::map(rows, [](const Row& row) { return es::scan(row, es::max); }), std::minus{});
  case 6:
    return es::iterate(2, rows, [](const Nested& now) {
      return es::map(es::drop(now, 1), [](const Row& row) { return es::drop(row, 1) * 3; });
    });
  default: return es::map(rows, each);
  }
}

Sized Generator::ragged(const Environment& environment, const Sized& input) {
  if (environment.depth > 1 || environment.repeats * input.bound * 3 > most_work) return input;
  Nested rows = cut(es::flatten(input.array));
  for (int more = (pick(4) + 1) / 2; more > 0; --more) rows = change_rows(environment, rows, input.bound);
  if (pick(2) == 0) return {.array = digest(rows), .bound = (2 * input.bound) + 4};
  const auto op = associative(false);
  return {.array = es::map(rows, [&](const Row& row) { return es::fold(row, es::cast<int>(row.size()), op); }),
          .bound = input.bound + 4};
}
