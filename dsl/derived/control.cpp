// Loops. A nested array in a loop's state is carried as its flat parts (see levels.hpp).
#include "derived/levels.hpp"
#include "derived/scalar.hpp"

namespace espalier::detail::derived {

Fields while_loop(const Fields& state, Widths widths, Tracer test, Tracer step, Site site) {
  std::vector<std::size_t> counts;
  const auto flat = [&](const Fields& fields) {
    Fields parts;
    counts.clear();
    for (std::size_t first = 0; const std::size_t width : widths) {
      const Fields member = fields.slice(first, width);
      graph::require_ranks(member[0], state[first], site);
      const Fields more = member[0].is_nested() ? parts_of(member, /*abbreviated=*/false) : member;
      counts.push_back(more.size());
      parts.append(more);
      first += width;
    }
    return parts;
  };
  const auto nested = [&](const Fields& parts) {
    Fields fields;
    for (std::size_t first = 0; const std::size_t count : counts) {
      const Value& model = state[fields.size()];
      const Fields member = parts.slice(std::exchange(first, first + count), count);
      fields.append(model.is_nested() ? from_parts(member, level_ranks(model)) : member);
    }
    return fields;
  };
  return nested(graph::loop(
      flat(state), [&](const Fields& parts) { return test(nested(parts)); },
      [&](const Fields& parts) { return flat(step(nested(parts))); }, site));
}

Fields counted_loop(const Value& count, const Fields& state, Widths widths, Tracer step, Site site) {
  const auto test = [&](const Fields& counted) { return Fields{Scalar(counted[0]) < count}; };
  const auto next = [&](const Fields& counted) {
    return Fields{Scalar(counted[0]) + 1} + step(counted.from(1) + Fields{counted[0]});
  };
  widths.insert(widths.begin(), 1);
  return while_loop(Fields{index_constant(0)} + state, std::move(widths), test, next, site).from(1);
}

Fields iterate(const Value& count, const Fields& state, Widths widths, Tracer step, Site site) {
  const auto next = [&](const Fields& now) { return step(now.slice(0, state.size())); };
  return counted_loop(count, state, std::move(widths), next, site);
}

Fields for_loop(const Value& begin, const Value& end, const Fields& state, Widths widths, Tracer step, Site site) {
  const auto next = [&](const Fields& now) {
    return step(now.slice(0, state.size()) + Fields{Scalar(begin) + now[state.size()]});
  };
  return counted_loop(Scalar(end) - begin, state, std::move(widths), next, site);
}

Fields iterate_until(const Fields& limit, const Fields& state, Widths widths, Tracer step, Site site) {
  const auto test = [&](const Fields& counted) {
    const Scalar goes_on = ~Scalar(counted[1]);
    return Fields{limit.empty() ? goes_on : (Scalar(counted[0]) < limit[0]) & goes_on};
  };
  const auto next = [&](const Fields& counted) {
    return Fields{Scalar(counted[0]) + 1} + step(Fields{counted[0]} + counted.from(2));
  };
  widths.insert(widths.begin(), {1, 1});
  const Fields first{index_constant(0), truth_constant(false)};
  const Fields last = while_loop(first + state, std::move(widths), test, next, site);
  return Fields{last[0]} + last.from(2);
}

Fields logged(const Fields& log, const Value& count, const Fields& value, Site site) {
  const Scalar size = graph::extent(log[0], 0);
  const Fields longer = graph::generate(
      {(size * 2).max(1024)}, [&](const Fields& at) { return graph::read(log, at, Bounds::lenient); }, site);
  return scatter(graph::cond(Scalar(count) < size, log, longer, site), count, value, {}, nullptr, site);
}

} // namespace espalier::detail::derived
