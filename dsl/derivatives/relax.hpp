// Copies a function's work for a derivative to do again. The function itself runs too, and reports its own failures.
#pragma once

#include "derivatives/facts.hpp"

namespace espalier::detail::derivatives {

/// The copy prints nothing, and its reads do not fail. Its extents do not depend on the arrays that have them, which
/// shows where they are the same in every call of the function.
class Relaxer {
public:
  Relaxer(Dependencies& dependencies, Facts& facts, const Fields& variables, const Fields& values);
  Relaxer(const Relaxer&) = delete;
  Relaxer& operator=(const Relaxer&) = delete;
  ~Relaxer() = default;

  Value operator()(const Value& value) { return copier_(value); }
  Fields operator()(const Fields& values) { return copier_(values); }
  /// The value that `copy` was made from.
  [[nodiscard]] std::optional<Value> origin(const Value& copy) const;

private:
  Fields relaxed(const Fields& copy);
  Fields as_generate(const Node& zip_with);

  Dependencies& dependencies_;
  Facts& facts_;
  Copier copier_;
  ValueMap<Value> origins_;
};

} // namespace espalier::detail::derivatives
