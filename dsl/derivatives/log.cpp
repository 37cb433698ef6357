#include "derivatives/log.hpp"

namespace espalier::detail::derivatives {

Fields empty_log(const Fields& values, Site site) {
  Fields log;
  const auto add = [&](Type type) { log.append(derived::fill({index_constant(0)}, {zero_of(type)}, site)); };
  for (const Value& value : values) {
    for (int k = 0; k <= value.rank(); ++k) add(Type::i64);
    add(value.type());
  }
  return log;
}

Fields appended_to_log(const Fields& log, const Fields& values, Site site) {
  Fields longer;
  const auto append = [&](const Fields& vector) {
    longer.append(derived::concat({log[longer.size()]}, vector, 0, site));
  };
  const auto append_one = [&](const Value& scalar) { append(derived::fill({index_constant(1)}, {scalar}, site)); };
  for (const Value& value : values) {
    if (!value.is_array()) {
      append_one(value);
      continue;
    }
    const Fields shape = graph::shape(value);
    append_one(graph::extent(log[longer.size() + 1 + shape.size()], 0));
    for (const Value& extent : shape) append_one(extent);
    append(shape.size() == 1 ? Fields{value} : graph::reshape({value}, {derived::size(value)}, site));
  }
  return longer;
}

Fields read_from_log(Context& context, const Fields& log, const Fields& values, const Scalar& step) {
  Fields found;
  std::size_t next = 0;
  const auto take = [&](const Scalar& position) { return Scalar(read_leniently({log[next++]}, position)[0]); };
  for (const Value& value : values) {
    const Scalar first = take(step);
    if (!value.is_array()) {
      found.add(first);
      continue;
    }
    Fields shape;
    const Scalar longest = graph::extent(log[next + static_cast<std::size_t>(value.rank())], 0);
    while (std::ssize(shape) < value.rank())
      shape.add(take(step).max(0).min(value.rank() == 1 ? longest : index_constant(INT32_MAX)));
    const OpenAxes at = axes_over(shape);
    found.add(array_over(context, at, take(first + row_major_position(indices_of(at), shape))));
  }
  return found;
}

} // namespace espalier::detail::derivatives
