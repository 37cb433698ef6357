// Derivatives without their C++ types. A derivative has a field for each field of its value.
#pragma once

#include <espalier/detail/graph.hpp>

namespace espalier::detail::derivatives {

/// Gives the function's results, and then their tangents.
Fields jvp(const Fields& x, const Fields& dx, Tracer function, Site site);
/// Gives the function's results, and then the cotangents of `x`.
Fields vjp(const Fields& x, const Fields& dy, Tracer function, Site site);
/// With `is_square`, the function is known to give as many results as it takes.
Value jacobian(const Value& x, Tracer function, bool is_square, Site site);
Fields stop_gradient(const Fields& x);
/// Each rule takes `x`, and then a tangent of `x` or a cotangent of the result.
Fields with_derivative(const Fields& x, Tracer function, Tracer forward_rule, Tracer reverse_rule, Site site);

} // namespace espalier::detail::derivatives
