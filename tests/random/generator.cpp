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

es::Array<int> Generator::pair(Step producer, Step consumer) {
  const Environment flat{.scalars = {}, .arrays = {}, .repeats = most_work, .depth = 0};
  const Sized input{.array = es::use(random_ints(100, -9, 9)), .bound = 100};
  return apply(consumer, flat, apply(producer, flat, input)).array;
}
