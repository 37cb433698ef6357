// Random array operations, at the top of a program and inside its functions.
#include "random/generator.hpp"

#include <algorithm>

namespace {

constexpr std::array step_names{"map",       "zip_with", "reverse", "rotate", "slice",       "concat", "transpose",
                                "replicate", "reshape",  "gather",  "fold",   "scan",        "filter", "scatter",
                                "update",    "cond",     "loop",    "check",  "materialize", "rows",   "stack",
                                "sort",      "nearest",  "key",     "ragged", "stencil"};
static_assert(step_names.size() == static_cast<std::size_t>(Step::count));

} // namespace

es::Array<int> Generator::view(const Longs& shape) {
  static const Ints memory = random_ints(1 << 20, -9, 40);
  log_ += " view";
  Longs strides(shape.size());
  const auto first_axis = static_cast<std::size_t>(pick(static_cast<int>(shape.size())));
  std::int64_t reach = pick(3) + 1;
  for (std::size_t k = 0; k < shape.size(); ++k) {
    const std::size_t axis = (first_axis + k) % shape.size();
    const std::int64_t longest = std::ssize(memory) / 8 / std::max<std::int64_t>(shape[axis], 1);
    strides[axis] = std::min(reach, longest) * std::array{1, 1, 1, -1, 0}.at(static_cast<std::size_t>(pick(5)));
    reach = (reach * shape[axis]) + pick(2);
  }
  const auto* middle = reinterpret_cast<const char*>(&memory[memory.size() / 2]);
  if (pick(4) != 3) return es::borrow(reinterpret_cast<const int*>(middle), shape, strides);
  return es::borrow(reinterpret_cast<const int*>(middle + 1), shape, strides) % 41;
}

Sized Generator::source(const Environment& environment) {
  const std::int64_t room = most_work / environment.repeats;
  if (!environment.arrays.empty() && pick(3) != 2) {
    if (const Sized& known = pick(environment.arrays); known.bound <= room) return known;
  }
  Longs shape;
  std::int64_t size = 1;
  for (int rank = pick(8) / 3 + 1; rank > 0; --rank) {
    const std::int64_t wanted = environment.depth == 0 && pick(2) == 1 ? pick(awkward_sizes()) : (pick(10) + 1) % 10;
    shape.push_back(wanted * size <= room ? wanted : std::min<std::int64_t>(room / size, 3));
    size *= std::max<std::int64_t>(shape.back(), 1);
    log_ += (shape.size() == 1 ? " " : "x") + std::to_string(shape.back());
  }
  const int form = pick(5);
  if (form == 4) return {.array = view(shape), .bound = size};
  if (form < 2)
    return {
        .array = placed(es::use(
            random_ints(std::ranges::count(shape, 0) > 0 ? 0 : size, -9, 40, static_cast<unsigned>(pick(99))), shape)),
        .bound = size};
  const auto element = [&](const std::vector<es::Index>& at) {
    return scalar(inside(environment, size, {es::cast<int>(at.back()), es::cast<int>(at.front())}), 2);
  };
  return {.array = es::generate(shape, element), .bound = size};
}

Sized Generator::array(const Environment& environment, int steps) {
  log_ += " (";
  Sized current = source(environment);
  for (; steps > 0; --steps)
    current = apply(static_cast<Step>(pick(static_cast<int>(Step::count))), environment, current);
  log_ += " )";
  return current;
}

es::Array<int> Generator::like(const Environment& environment, const Sized& model) {
  if (pick(3) == 0) return es::reverse(model.array, es::Axis{-1});
  return es::imap(model.array, [&](const std::vector<es::Index>& at, const Scalar& x) {
    return scalar(inside(environment, model.bound, {x, es::cast<int>(at[0])}), 2);
  });
}

Sized Generator::apply(Step step, const Environment& environment, const Sized& input) {
  log_ += std::string(" ") + step_names.at(static_cast<std::size_t>(step));
  steps_.emplace(step, environment.depth > 0);
  const es::Array<int>& a = input.array;
  const auto same_size = [&](const es::Array<int>& result) { return Sized{.array = result, .bound = input.bound}; };
  switch (step) {
  case Step::map:
    return same_size(es::map(a, [&](const Scalar& x) { return scalar(inside(environment, input.bound, {x}), 3); }));
  case Step::zip_with:
    return same_size(
        es::zip_with(a, like(environment, input), [&](const Scalar& x, const Scalar& y) { return arithmetic(x, y); }));
  case Step::fold:
  case Step::scan: return combine(step, input);
  case Step::filter:
    return same_size(
        es::filter(es::flatten(a), [&](const Scalar& x) { return condition(inside(environment, input.bound, {x})); }));
  case Step::scatter: return scatter(environment, input);
  case Step::update: {
    const Scalar at = scalar(environment, 1);
    return same_size(es::cond(at >= 0 && at < a.extent(0), es::update(a, at, scalar(environment, 1)), a));
  }
  case Step::cond: {
    const es::Exp<bool> holds = condition(environment);
    return same_size(pick(2) == 0 ? es::cond(holds, a, like(environment, input))
                                  : es::cond(a > 3, like(environment, input), a));
  }
  case Step::loop: return loop(environment, input);
  case Step::check: return same_size(es::cond(es::all(a != 0), es::check(es::all(a != 0), 100 / a, "zero"), a));
  case Step::materialize: return same_size(es::materialize(a));
  case Step::rows:
  case Step::stack: return nest(step, environment, input);
  case Step::sort: return sort(environment, input);
  case Step::nearest: return nearest(input);
  case Step::key: return key(environment, input);
  case Step::ragged: return ragged(environment, input);
  case Step::stencil: return stencil(environment, input);
  default: return rearrange(step, environment, input);
  }
}

Sized Generator::rearrange(Step step, const Environment& environment, const Sized& input) {
  const es::Array<int>& a = input.array;
  const es::Axis axis{pick(a.rank())};
  const bool may_grow = input.bound * 3 * environment.repeats <= most_work && a.rank() < 4;
  const auto same_size = [&](const es::Array<int>& result) { return Sized{.array = result, .bound = input.bound}; };
  switch (step) {
  case Step::rotate: return same_size(es::rotate(a, scalar(environment, 1), axis));
  case Step::slice: {
    const int begin = pick(4);
    return same_size(es::slice(a, begin, a.extent(axis) - pick(3), axis));
  }
  case Step::transpose: return same_size(es::transpose(a));
  case Step::reshape: return same_size(es::reshape(es::take(es::flatten(a), a.size() / 2 * 2), {a.size() / 2, 2}));
  case Step::gather: return same_size(es::gather_or(es::flatten(a), like(environment, input), 1));
  default: break;
  }
  if (step == Step::reverse || !may_grow) return same_size(es::reverse(a, axis));
  if (step == Step::concat) return {.array = es::concat(a, like(environment, input), axis), .bound = input.bound * 2};
  return {.array = es::replicate(a, (pick(4) + 1) % 4, axis), .bound = input.bound * 3};
}

Sized Generator::combine(Step step, const Sized& input) {
  const es::Array<int>& a = input.array;
  const es::Axis axis{pick(a.rank())};
  const auto op = associative(false);
  const auto compose = [](auto first, auto second) {
    return std::tuple{es::get<0>(first) * es::get<0>(second),
                      es::get<1>(first) * es::get<0>(second) + es::get<1>(second)};
  };
  const int form = pick(5);
  es::Array<int> result;
  if (step == Step::fold) {
    result = form < 4 ? es::fold(a, 3, op, axis)
                      : std::get<1>(es::unzip(es::fold(es::zip(a | 1, a), std::tuple{1, 0}, compose, axis)));
    if (result.rank() == 0) result = es::flatten(result);
  } else if (form == 4) {
    result = std::get<1>(es::unzip(es::scan(es::zip(a | 1, a), compose, axis)));
  } else if (form < 2) {
    result = form == 0 ? es::scan(a, op, axis) : es::exclusive_scan(a, 3, op, axis);
  } else {
    result = form == 2 ? es::scan_right(a, op, axis) : es::exclusive_scan_right(a, 3, op, axis);
  }
  return {.array = result, .bound = input.bound};
}

Sized Generator::scatter(const Environment& environment, const Sized& input) {
  const es::Array<int>& a = input.array;
  const int form = pick(3);
  if (form == 0)
    return {.array = es::scatter_if(es::use(Ints(7, 1)), a, a + 1, a >= 0 && a < 7, associative(true)), .bound = 7};
  const es::Index rows = a.extent(0);
  if (form == 1)
    return {.array = es::scatter(a, rows - 1 - es::iota(rows), like(environment, input)), .bound = input.bound};
  return {.array = es::scatter(a, es::iota(rows) / 2, a, associative(true)), .bound = input.bound};
}

Sized Generator::loop(const Environment& environment, const Sized& input) {
  if (environment.depth > 1 || environment.repeats * input.bound * 3 > most_work) return input;
  const Sized first = environment.depth == 0 || pick(2) == 1
                          ? input
                          : Sized{.array = es::fill(3, es::sum(input.array)) + es::iota<int>(3), .bound = 3};
  const bool is_fixed = pick(3) == 2;
  const Scalar count = is_fixed ? Scalar(2) : scalar(environment, 0) & 3;
  const auto step = [&](const std::tuple<es::Array<int>, Scalar>& state) {
    const auto [a, k] = state;
    Environment inner = inside(environment, 3, {k});
    inner.arrays.insert(inner.arrays.begin(), {.array = a, .bound = first.bound});
    std::vector steps{Step::map,      Step::update, Step::scan,   Step::rotate,
                      Step::zip_with, Step::cond,   Step::update, Step::check};
    steps.insert(steps.end(), {Step::slice, Step::transpose, Step::stencil});
    if (environment.depth == 0 && a.rank() == 1) steps.push_back(Step::loop);
    Sized next = inner.arrays[0];
    for (int more = 1 + pick(2); more > 0; --more) next = apply(pick(steps), inner, next);
    return std::tuple{next.array, k + 1};
  };
  return {.array = std::get<0>(es::iterate(count, std::tuple{first.array, Scalar(0)}, step)), .bound = first.bound};
}

Sized Generator::stencil(const Environment& environment, const Sized& input) {
  const int rule = pick(4);
  const es::boundary::Any<int> boundary = rule < 3 ? es::boundary::Any<int>(static_cast<es::boundary::Rule>(rule))
                                                   : es::boundary::constant(scalar(environment, 0));
  const bool is_box = pick(4) == 3 && input.array.rank() == 2;
  const auto point = [&](const es::Neighbors<int>& at) {
    if (is_box) {
      Scalar total = arithmetic(at(0, 0), scalar(environment, 0));
      for (int k = 0; k < 9; ++k) total = total + at((k / 3) - 1, (k % 3) - 1) * (k + 1);
      return total;
    }
    const Scalar far = at.along(es::Axis{pick(at.rank())}, pick(7) - 3);
    return arithmetic(far, at.along(es::Axis{-1}, -1)) + at.along(es::Axis{0}, 1) - scalar(environment, 0);
  };
  const auto step = [&](const es::Array<int>& grid) { return es::stencil(grid, boundary, point); };
  const int form = environment.depth > 1 || environment.repeats * input.bound * 3 > most_work ? 0 : pick(4);
  if (form == 3) return {.array = es::sweep(input.array, boundary, point), .bound = input.bound};
  return {.array = form == 0   ? step(input.array)
                   : form == 1 ? step(step(step(input.array)))
                               : es::iterate(3, input.array, step),
          .bound = input.bound};
}

Sized Generator::nest(Step step, const Environment& environment, const Sized& input) {
  if (environment.depth > 1 || environment.repeats * input.bound * 9 > most_work) return input;
  const es::Vector<int> flat = es::flatten(input.array);
  const int width = 1 + pick(5);
  const auto rows = es::rows(
      input.array.rank() == 2 ? input.array.as_rank<2>()
                              : es::reshape(es::take(flat, flat.size() / width * width), {flat.size() / width, width}));
  const auto with_row = [&](const es::Vector<int>& row) {
    Environment inner = inside(environment, input.bound, {es::sum(row)});
    inner.arrays.insert(inner.arrays.begin(), {.array = row, .bound = 1});
    return inner;
  };
  if (step == Step::rows)
    return {.array = es::map(rows, [&](const es::Vector<int>& row) { return summary(with_row(row)); }),
            .bound = input.bound};
  const auto new_row = [&](const es::Vector<int>& row) {
    const Environment inner = with_row(row);
    const std::vector steps{Step::map,      Step::scan,  Step::update, Step::rotate,     Step::cond,
                            Step::zip_with, Step::check, Step::gather, Step::materialize};
    return apply(pick(steps), inner, inner.arrays[0]).array.as_rank<1>();
  };
  return {.array = es::stack(es::map(rows, new_row)), .bound = input.bound};
}
