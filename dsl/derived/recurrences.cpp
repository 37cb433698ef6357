// `accumulate` and `recurrence`. Each is one counted loop over an axis, whose step advances all lines along that axis
// with one map. The optimizer recognizes this form, and runs it as a single kernel.
#include "derived/broadcast.hpp"

namespace espalier::detail::derived {
namespace {

Fields inserted(const Fields& values, int axis, const Value& value) {
  const auto place = static_cast<std::size_t>(axis);
  return values.slice(0, place) + Fields{value} + values.from(place);
}

Fields zeros_like(const Fields& fields) {
  return with_each(fields, [](const Value& field) { return graph::constant(field.type(), 0); });
}

/// Runs `step`, which takes the state and then a position, at each position of an axis of `count` elements.
Fields loop_over_axis(const Scalar& count, Fields state, Widths widths, bool from_right, Tracer step, Site site) {
  // A loop whose test has failed still takes a step, to pick that failure up, and the step's trusted reads would then
  // be outside. But no loop starts from a state that has failed, so the state is made to depend on the count.
  state[0] = graph::require(count.equals(count), state[0], ErrorClass::shape, "", {}, site);
  const auto at_position = [&](Fields counted) {
    Value& counter = counted[counted.size() - 1];
    if (from_right) counter = count - 1 - counter;
    return step(counted);
  };
  return counted_loop(count, state, std::move(widths), at_position, site);
}

/// The lines of an array along one axis. Their states are arrays over the other axes, or scalars if there is no other.
class AxisLines {
public:
  AxisLines(const Fields& array, int axis, Site site) : array_(array), axis_(axis), site_(site) {
    for (int other = 0; other < array[0].outer_rank(); ++other) {
      if (other != axis) across_.add(graph::extent(array[0], other));
    }
  }

  [[nodiscard]] Scalar length() const { return graph::extent(array_[0], axis_); }

  [[nodiscard]] Fields first_state(const Fields& init) const {
    BroadcastShape shape;
    for (const Value& extent : across_) shape.push_back({.extent = extent});
    for (const Value& field : init) shape = shape_filled_by(field, shape, "the first state", "the other axes", site_);
    const auto element = [&](const Fields& at) { return read_stretched(init, at); };
    return across_.empty() ? element({}) : graph::generate_as(shape, Bounds::trusted, element, site_);
  }

  [[nodiscard]] Fields advanced(const Fields& state, const Value& k, Tracer step) const {
    const auto element = [&](const Fields& at) {
      return step(of_line(state, at) + graph::read(array_, inserted(at, axis_, k), Bounds::trusted, site_));
    };
    return across_.empty() ? element({}) : graph::generate(across_, element, site_);
  }

  /// Writes `state` at position `k` of each line of `history`.
  [[nodiscard]] Fields recorded(const Fields& history, const Fields& state, const Value& k) const {
    const auto update = [&](const Fields& at) {
      return Fields{truth_constant(true)} + inserted(at, axis_, k) + of_line(state, at);
    };
    return graph::overwrite_part(history, across_, update, site_);
  }

private:
  [[nodiscard]] Fields of_line(const Fields& state, const Fields& at) const {
    return across_.empty() ? state : graph::read(state, at, Bounds::trusted, site_);
  }

  Fields array_;
  int axis_;
  Site site_;
  Fields across_;
};

} // namespace

Fields accumulate(const Fields& array, const Fields& init, Widths widths, Tracer step, Site site) {
  const Scalar count = size(array[0]);
  const bool needs_flattening = array[0].outer_rank() != 1 && !array[0].is_nested();
  const Fields source = needs_flattening ? graph::reshape(array, {count}, site) : array;
  const auto next = [&](const Fields& now) {
    const Fields at = unraveled(now[init.size()], graph::shape(source[0]));
    return step(now.slice(0, init.size()) + graph::read(source, at, Bounds::trusted, site));
  };
  return loop_over_axis(size(source[0]), init, std::move(widths), false, next, site);
}

Fields accumulate_along(const Fields& array, const Fields& init, Tracer step, int axis, Site site) {
  const AxisLines lines(array, axis, site);
  const std::size_t width = init.size();
  const auto next = [&](const Fields& now) { return lines.advanced(now.slice(0, width), now[width], step); };
  return loop_over_axis(lines.length(), lines.first_state(init), {width}, false, next, site);
}

Fields recurrence(const Fields& array, const Fields& init, Tracer step, int axis, bool from_right, Site site) {
  const AxisLines lines(array, axis, site);
  const std::size_t width = init.size();
  const auto next = [&](const Fields& now) {
    const Value& k = now[2 * width];
    const Fields state = lines.advanced(now.slice(0, width), k, step);
    return state + lines.recorded(now.slice(width, width), state, k);
  };
  const Fields first = lines.first_state(init) + fill(graph::shape(array[0]), zeros_like(init), site);
  return loop_over_axis(lines.length(), first, {width, width}, from_right, next, site).from(width);
}

// Each field of the state has its own shape, and so its own history with one more axis.
Fields recurrence_of_arrays(const Fields& vector, const Fields& init, Tracer step, bool from_right, Site site) {
  const Scalar count = graph::extent(vector[0], 0);
  const std::size_t width = init.size();
  const auto next = [&](const Fields& now) {
    const Value& k = now[2 * width];
    Fields fields = step(now.slice(0, width) + graph::read(vector, {k}, Bounds::trusted, site));
    for (std::size_t field = 0; field < width; ++field) {
      const Value state = fields[field];
      const Value& history = now[width + field];
      graph::require_rank(state.rank(), init[field].rank(), site);
      const auto update = [&](const Fields& at) {
        const Fields value = state.is_array() ? graph::read({state}, at, Bounds::trusted) : Fields{state};
        return Fields{truth_constant(true), k} + at + value;
      };
      const Fields space = graph::same_shape(graph::shape(history).from(1), graph::shape(state), site);
      fields.append(graph::overwrite_part({history}, space, update, site));
    }
    return fields;
  };
  const Fields histories = with_each(init, [&](const Value& field) {
    return fill(Fields{count} + graph::shape(field), zeros_like({field}), site)[0];
  });
  return with_each(loop_over_axis(count, init + histories, Widths(2 * width, 1), from_right, next, site).from(width),
                   [](const Value& history) { return graph::nest({history}, history.rank() > 1 ? 2 : 0)[0]; });
}

} // namespace espalier::detail::derived
