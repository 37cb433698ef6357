// Copies a function for differentiation, and brings its active nodes into the few forms that have rules.
#pragma once

#include "derivatives/context.hpp"

namespace espalier::detail::derivatives {

/// A function that has been traced.
struct Traced {
  Traced(const Fields& model, Tracer function);

  Fields variables, results;
};

/// Gives the results of `function` at `argument`, and sets the sources and the active values of `context`. Raises
/// `Error` if a derivative would be lost.
Fields prepared(Context& context, const Traced& function, const Fields& argument);

/// The same values, which are computed after `earlier`, and fail wherever one of those does.
Fields after(const Fields& earlier, const Fields& values);

} // namespace espalier::detail::derivatives
