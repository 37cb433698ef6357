// The named folds. Each does O(n) work at depth O(log n).
#include "derived/folds.hpp"

#include "derived/broadcast.hpp"
#include "failure.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

namespace espalier::detail::derived {
namespace {

Fields fold_with(const Fields& array, const Fields& init, Op op, Domain domain, int axis, Site site) {
  const auto combine = [&](const Fields& both) {
    return apply_to_scalars(op, domain, {both.slice(0, array.size()), both.from(array.size())}, site);
  };
  return graph::fold(array, init, {.function = combine, .commutative = domain.form != Domain::Form::tuple}, axis, site);
}

Fields neutral(Op op, Domain domain) {
  if (op == Op::min || op == Op::max) return {};
  return convert_to(domain, {truth_constant(op == Op::multiply || op == Op::bit_and)});
}

/// The number of elements that go into each result.
Scalar folded_count(const Value& array, int axis) {
  return axis == every_axis ? size(array) : graph::extent(array, axis);
}

/// Applies `function` to the one result of a fold, or to each.
Fields with_each_total(const Fields& total, Tracer function, Site site) {
  return total[0].is_array() ? graph::zip_with(total, total[0].rank(), function, site) : function(total);
}

/// An upper bound on the number of elements that go into each result. For a filtered vector or a group it is the length
/// of the vector that it came from, because counting its elements would take about as long as the sum itself.
Scalar most_folded(const Value& array, int axis) {
  if (array.rank() != 1) return folded_count(array, axis);
  // The limit keeps a long chain of maps, with a sum at each step, from taking quadratic time to build.
  constexpr int deepest_search = 32;
  const Value* source = &array;
  const Value* longest = &array;
  for (int depth = 0; depth < deepest_search; ++depth) {
    const Node& node = source->node();
    // `graph::zip_with` gives the variable for a group the whole grouped vector as its operand.
    if (node.kind == Kind::variable && !node.operands.empty()) return graph::extent(node.operands[0], 0);
    if (node.kind != Kind::filter && node.kind != Kind::zip_with) break;
    source = node.operands.begin();
    if (node.kind == Kind::filter) longest = source;
  }
  return graph::extent(*longest, 0);
}

// Sums 32-bit integers exactly. The fold is a plain `+` in 64 bits, so it vectorizes and fuses like any other, and only
// its results are checked. The order of the elements then cannot decide whether it fails. Up to 2^32 elements cannot
// overflow those 64 bits.
Fields exact_sum(const Fields& array, Type type, int axis, Site site) {
  const Type wide = integer_type(8, is_signed(type));
  const std::string cure = std::string(name_of(type)) + "; write es::sum(es::cast<std::" + name_of(wide) + ">(a))";
  const Scalar count = most_folded(array[0], axis);
  const auto narrowed = [&](const Fields& total) {
    const Scalar narrow = Scalar(total[0]).as(type);
    const Value fitted = graph::require(narrow.as(wide).equals(total[0]), narrow, ErrorClass::arithmetic,
                                        "the total {} does not fit " + cure, total, site);
    return Fields{graph::require(count.apply(Op::less_equal, std::int64_t{1} << 32), fitted, ErrorClass::arithmetic,
                                 "{} elements are too many for an exact total of " + cure, {count}, site)};
  };
  return with_each_total(wrapping_fold(array, Op::add, {.type = wide}, axis, site), narrowed, site);
}

void require_factors(const Fields& a, const Fields& b, Site site) {
  for (const int rank : {a[0].rank(), b[0].rank()}) {
    if (rank != 1 && rank != 2)
      throw ShapeError(describe(site, fmt::format("an array has rank {} where rank 1 or 2 is needed", rank)));
  }
}

Value shared_extent(const Fields& a, int a_axis, const Fields& b, int b_axis, Site site) {
  const Scalar extent = graph::extent(a[0], a_axis);
  const Fields a_shape = graph::shape(a[0]);
  const Fields b_shape = graph::shape(b[0]);
  const std::string format = fmt::format("the shapes {} and {} differ on the axis that they share",
                                         list_format(a_shape.size()), list_format(b_shape.size()));
  return graph::require(extent.equals(graph::extent(b[0], b_axis)), extent, ErrorClass::shape, format,
                        a_shape + b_shape, site);
}

/// `x - origin` as a `double`. A 64-bit integer may not fit one, so it is subtracted first.
Scalar deviation(const Scalar& x, const Scalar& origin) {
  if (!is_integer(x.type()) || size_of(x.type()) < 8) return x.as(Type::f64) - origin.as(Type::f64);
  const Scalar distance = (x.max(origin) - x.min(origin)).as(Type::u64).as(Type::f64);
  return select(x < origin, -distance, distance);
}

/// The variance of one field, in `double`. It is E[d^2] - E[d]^2, where d is an element minus the first one. That shift
/// leaves the variance alone, and keeps the two terms from canceling when the mean is large.
Value real_variance(const Value& array, int axis, Site site) {
  const auto total_of = [&](bool squares) {
    const auto term = [&](const Fields& at) {
      Fields first = at;
      for (int k = 0; k < array.rank(); ++k) {
        if (axis == every_axis || k == axis) first[static_cast<std::size_t>(k)] = index_constant(0);
      }
      const Scalar d =
          deviation(graph::read({array}, at, Bounds::trusted)[0], graph::read({array}, first, Bounds::lenient)[0]);
      return Fields{squares ? d * d : d};
    };
    const Fields terms = graph::generate_as(graph::broadcast_shape(array), Bounds::trusted, term, site);
    return fold_with(terms, {}, Op::add, {.type = Type::f64}, axis, site);
  };
  const Scalar count = folded_count(array, axis).as(Type::f64);
  const auto finish = [&](const Fields& totals) {
    const Scalar shift = Scalar(totals[0]) / count;
    return Fields{((Scalar(totals[1]) / count) - (shift * shift)).max(0)};
  };
  return with_each_total(total_of(false) + total_of(true), finish, site)[0];
}

/// The axes of a factor of `matmul` before those of its matrices.
BroadcastShape batch_axes(const Value& factor) {
  BroadcastShape axes = graph::broadcast_shape(factor);
  axes.resize(static_cast<std::size_t>(std::max(factor.rank() - 2, 0)));
  return axes;
}

Fields shared_batch(const Value& a, const Value& b, Site site) {
  const BroadcastShape of_a = batch_axes(a);
  const BroadcastShape of_b = batch_axes(b);
  const BroadcastShape both = widest_shape(of_a, of_b);
  if (of_a.empty() || of_b.empty()) return graph::extents_in(both);
  const std::string format = fmt::format("the shapes {} and {} differ on their batch axes",
                                         list_format(of_a.size() + 2), list_format(of_b.size() + 2));
  return graph::extents_in(required_shape(stretches_to(of_a, both) & stretches_to(of_b, both), both, format,
                                          graph::shape(a) + graph::shape(b), site));
}

} // namespace

Fields wrapping_fold(const Fields& array, Op op, Domain domain, int axis, Site site) {
  return fold_with(convert_each_to(domain, array, site), neutral(op, domain), op, domain, axis, site);
}

Fields reduce(const Fields& array, Op op, Domain domain, int axis, Site site) {
  if (op == Op::add && is_integer(domain.type) && size_of(domain.type) == 4)
    return exact_sum(array, domain.type, axis, site);
  return wrapping_fold(array, op, domain, axis, site);
}

// The variance of complex numbers is that of their real parts plus that of their imaginary parts.
Fields variance(const Fields& array, Type type, int axis, Site site) {
  const auto added = [&](const Fields& parts) {
    return Fields{(parts.size() == 1 ? Scalar(parts[0]) : Scalar(parts[0]) + parts[1]).as(type)};
  };
  return with_each_total(with_each(array, [&](const Value& part) { return real_variance(part, axis, site); }), added,
                         site);
}

Fields mean(const Fields& array, Domain domain, int axis, Site site) {
  const Fields total = fold_with(convert_each_to(domain, array, site), {}, Op::add, domain, axis, site);
  const Scalar count = folded_count(array[0], axis);
  const auto divide = [&](const Fields& parts) {
    return with_each(parts, [&](const Scalar& part) { return part / count.as(domain.type); });
  };
  return with_each_total(total, divide, site);
}

// Ties go to the lower position whichever side it comes from, which makes the operator commutative.
Fields first_extreme(const Value& array, const Fields& init, Op op, int axis, Site site) {
  const Fields shape = graph::shape(array);
  const auto with_position = [&](const Fields& at_and_element) {
    const Fields at = at_and_element.slice(0, shape.size());
    const Scalar position =
        axis == every_axis ? row_major_position(at, shape) : Scalar(at[static_cast<std::size_t>(axis)]);
    return Fields{at_and_element[shape.size()], position};
  };
  const auto better = [&](const Fields& both) {
    const Scalar x = both[0];
    const Scalar y = both[2];
    const Scalar earlier = Scalar(both[1]) < both[3];
    const Scalar wins = select(x.equals(y), earlier, op == Op::min ? x < y : y < x);
    return select_fields(is_floating(x.type()) ? select(x.is_nan(), earlier | ~y.is_nan(), wins) : wins,
                         both.slice(0, 2), both.from(2));
  };
  return graph::first_extreme(imap({array}, with_position, site), init, op, better, axis, site);
}

Fields position_of_extreme(const Value& array, Op op, int axis, Site site) {
  return first_extreme(array, {}, op, axis, site).from(1);
}

Fields inner_product(const Fields& a, const Fields& b, const Fields& init, Combiner plus, Tracer times, Site site) {
  require_factors(a, b, site);
  const auto a_rows = static_cast<std::size_t>(a[0].rank() - 1);
  const auto b_rows = static_cast<std::size_t>(b[0].rank() - 1);
  const Fields shape = graph::shape(a[0]).slice(0, a_rows) + graph::shape(b[0]).slice(0, b_rows) +
                       Fields{shared_extent(a, a[0].rank() - 1, b, b[0].rank() - 1, site)};
  const auto product = [&](const Fields& at) {
    return times(graph::read(a, at.slice(0, a_rows) + at.from(a_rows + b_rows), Bounds::trusted) +
                 graph::read(b, at.from(a_rows), Bounds::trusted));
  };
  return graph::fold(graph::generate(shape, product, site), init, plus, static_cast<int>(a_rows + b_rows), site);
}

// The shared axis comes before the columns, so that neighboring lanes read neighboring elements of `b`.
Fields matmul(const Fields& a, const Fields& b, Domain domain, Site site) {
  graph::require_first_axis(a[0], site);
  graph::require_first_axis(b[0], site);
  const BroadcastShape a_batch = batch_axes(a[0]);
  const BroadcastShape b_batch = batch_axes(b[0]);
  const Fields batch = shared_batch(a[0], b[0], site);
  const Fields rows = graph::shape(a[0]).slice(a_batch.size(), a[0].rank() > 1 ? 1 : 0);
  const Value shared = shared_extent(a, a[0].rank() - 1, b, static_cast<int>(b_batch.size()), site);
  const Fields shape = batch + rows + Fields{shared} + graph::shape(b[0]).from(b_batch.size() + 1);
  const std::size_t summed = batch.size() + rows.size();
  const auto product = [&](const Fields& at) {
    const Fields in_batch = at.slice(0, batch.size());
    const Fields in_a = stretched_indices(a_batch, in_batch) + at.slice(batch.size(), rows.size() + 1);
    const Fields in_b = stretched_indices(b_batch, in_batch) + at.from(summed);
    return apply_to_scalars(Op::multiply, domain,
                            {graph::read(a, in_a, Bounds::trusted), graph::read(b, in_b, Bounds::trusted)}, site);
  };
  return wrapping_fold(graph::generate(shape, product, site), Op::add, domain, static_cast<int>(summed), site);
}

} // namespace espalier::detail::derived
