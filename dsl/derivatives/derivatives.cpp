// The functions behind <espalier/derivatives.hpp>.
#include "derivatives/prepare.hpp"
#include "derivatives/rules.hpp"
#include "failure.hpp"

#include <espalier/detail/derivatives.hpp>

#include <fmt/format.h>

namespace espalier::detail::derivatives {
namespace {

/// A user's tangent or cotangent, which fails unless it has the shape of `primal`.
Value conformed(const Value& given, const Value& primal, Site site) {
  graph::require_ranks(given, primal, site);
  if (!primal.is_array()) return given;
  const Fields shape = graph::shape(primal);
  Scalar fits = truth_constant(true);
  for (int axis = 0; const Value& extent : shape) fits = fits & Scalar(extent).equals(graph::extent(given, axis++));
  const auto element = [&](const Fields& at) {
    return Fields{
        conformed(graph::read({given}, at, Bounds::lenient)[0], graph::read({primal}, at, Bounds::trusted)[0], site)};
  };
  const std::string format =
      fmt::format("a derivative has the shape {0}, but its value has the shape {0}", list_format(shape.size()));
  return graph::require(fits, graph::generate(shape, element, site)[0], ErrorClass::shape, format,
                        graph::shape(given) + shape, site);
}

Fields all_conformed(const Fields& given, const Fields& primal, Site site) {
  Fields all;
  for (std::size_t k = 0; k < primal.size(); ++k) all.add(conformed(given[k], primal[k], site));
  return all;
}

/// The results, and then their tangents.
Fields forward(const Traced& function, const Fields& x, const Fields& dx, bool has_holes, Site site) {
  Context context(site);
  const Fields y = prepared(context, function, x);
  ForwardPass pass(context);
  for (std::size_t k = 0; k < x.size(); ++k) pass.set(context.sources[k], {.value = dx[k], .has_holes = has_holes});
  pass.run(y);
  return y + after(y + dx, with_each(y, [&](const Value& field) {
                     return context.is_active(field) ? pass.of(field).value : zeros_like(context, field);
                   }));
}

/// The results, and then the cotangents of the argument. `seed` gives those of the results.
Fields reverse(const Traced& function, const Fields& x, Tracer seed, bool has_holes, Site site) {
  Context context(site);
  const Fields y = prepared(context, function, x);
  const Fields dy = seed(y);
  ReversePass pass(context, nullptr, context.sources, y, y);
  for (std::size_t k = 0; k < y.size(); ++k) pass.add_whole(y[k], {.value = dy[k], .has_holes = has_holes});
  pass.run();
  context.site = site;
  return y + after(y + dy, with_each(context.sources, [&](const Value& source) {
                     return cotangent_of(context, source, pass.take(source)).value;
                   }));
}

Value unit_vector(const Value& like, const Value& position, Site site) {
  const auto element = [&](const Fields& at) { return Fields{Scalar(at[0]).equals(position).as(like.type())}; };
  return graph::generate(graph::shape(like), element, site)[0];
}

} // namespace

Fields jvp(const Fields& x, const Fields& dx, Tracer function, Site site) {
  return forward({x, function}, x, all_conformed(dx, x, site), /*has_holes=*/false, site);
}

Fields vjp(const Fields& x, const Fields& dy, Tracer function, Site site) {
  return reverse(
      {x, function}, x, [&](const Fields& y) { return all_conformed(dy, y, site); }, /*has_holes=*/false, site);
}

// Forward mode gives a column for each call, and reverse mode a row, so the shorter side decides.
Value jacobian(const Value& x, Tracer function, bool is_square, Site site) {
  const Traced traced({x}, function);
  graph::require_rank(x.rank(), 1, site);
  graph::require_rank(traced.results[0].rank(), 1, site);
  Context context(site);
  const Value y = context.substitution(traced.variables, {x})(traced.results[0]);
  const Fields shape{context.facts.extent(is_square ? x : y, 0), context.facts.extent(x, 0)};
  const auto matrix = [&](bool by_columns) {
    const auto line = [&](const Fields& at) {
      const auto seed = [&](const Fields& result) { return Fields{unit_vector(result[0], at[0], site)}; };
      return (by_columns ? forward(traced, {x}, seed({x}), true, site) : reverse(traced, {x}, seed, true, site))
          .from(1);
    };
    const Value lines = graph::generate({shape[by_columns ? 1 : 0]}, line, site)[0];
    const auto element = [&](const Fields& at) {
      return Fields{element_at(lines, by_columns ? Fields{at[1], at[0]} : at, Bounds::lenient)};
    };
    return graph::generate(shape, element, site);
  };
  const Scalar is_wide = Scalar(shape[0]) < shape[1];
  const std::optional<std::int64_t> known = is_square ? 0 : context.facts.number(is_wide);
  return after({y}, known ? matrix(*known == 0) : graph::cond(is_wide, matrix(false), matrix(true), site))[0];
}

Fields stop_gradient(const Fields& x) {
  return with_each(x, [](const Value& field) { return graph::differentiated_as(field, {zero_of(field.type())}); });
}

Fields with_derivative(const Fields& x, Tracer function, Tracer forward_rule, Tracer reverse_rule, Site site) {
  const Fields y = function(stop_gradient(x));
  auto rule = graph::node(Kind::rule, x, site);
  const Fields dx = variables_like(x);
  const Fields dy = variables_like(y);
  rule->variables = dx + dy;
  rule->body = all_conformed(forward_rule(x + dx), y, site) + all_conformed(reverse_rule(x + dy), x, site);
  return graph::with_rule(y, std::move(rule));
}

} // namespace espalier::detail::derivatives
