// Tells the engine to run a program again, in the form that carries the failures of hoisted work as values.
#pragma once

#include <stdexcept>
#include <string>

namespace espalier::detail {

struct SpeculationFailed : std::logic_error {
  explicit SpeculationFailed(const std::string& message = "espalier: internal error: work that was skipped is needed")
      : std::logic_error(message) {}
};

} // namespace espalier::detail
