#include "random/generator.hpp"

int Generator::pick(int choices) {
  const std::uint32_t number = next_ < tape_.size() ? tape_[next_] : 0;
  ++next_;
  return static_cast<int>(number % static_cast<std::uint32_t>(choices));
}

Environment Generator::inside(Environment outer, std::int64_t repeats, const std::vector<Scalar>& parameters) {
  outer.scalars.insert(outer.scalars.begin(), parameters.begin(), parameters.end());
  outer.repeats *= std::max<std::int64_t>(repeats, 1);
  ++outer.depth;
  return outer;
}

std::vector<es::Array<int>> Generator::program() {
  Environment top;
  for (int count = 1 + pick(3); count > 0; --count) top.arrays.insert(top.arrays.begin(), array(top, 1 + pick(3)));
  // Rows of different lengths have so many forms that they get more than one step's share.
  if (pick(3) == 2) {
    const int size = pick(700);
    const Sized values{.array = placed(es::use(random_ints(size, -9, 40, static_cast<unsigned>(size)))), .bound = size};
    top.arrays.insert(top.arrays.begin(), apply(Step::ragged, top, values));
  }
  es::Array<int> first = top.arrays[0].array;
  if (pick(6) == 5) first = pick(2) == 0 ? 1000 / first : es::gather(es::iota<int>(50), first);
  const Sized second = pick(top.arrays);
  return {first, second.array, es::fill(1, scalar(top, 2))};
}

std::vector<es::Array<int>> Generator::inner_program() {
  const int size = 2 + pick(20);
  const auto element = [&](const Scalar& x) {
    Environment inner = inside({}, size, {x});
    const int form = pick(4);
    Sized current = form == 0   ? Sized{.array = es::iota<int>(3) * x, .bound = 3}
                    : form == 1 ? Sized{.array = es::iota<int>(x & 7) + x, .bound = 7}
                    : form == 2 ? Sized{.array = es::replicate(es::iota<int>(x & 3) - x, 2), .bound = 6}
                                : source(inner);
    for (int steps = 1 + pick(3); steps > 0; --steps) {
      inner.arrays.push_back(current);
      current =
          apply(pick(4) == 3 ? Step::loop : static_cast<Step>(pick(static_cast<int>(Step::count))), inner, current);
    }
    const es::Vector<int> flat = es::flatten(current.array);
    const Scalar checksum = es::sum((flat + 1) * (es::iota<int>(flat.size()) + 1));
    return pick(3) == 0 ? checksum : es::cond(x % 3 != 0, checksum, x);
  };
  return {es::map(es::use(random_ints(size, -9, 40, static_cast<unsigned>(size))), element)};
}

es::Array<int> Generator::pair(Step producer, Step consumer) {
  const Environment flat{.scalars = {}, .arrays = {}, .repeats = most_work, .depth = 0};
  const Sized input{.array = es::use(random_ints(100, -9, 9)), .bound = 100};
  return apply(consumer, flat, apply(producer, flat, input)).array;
}
