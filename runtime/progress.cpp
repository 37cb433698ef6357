#include "floating_mode.hpp"

#include <espalier/error.hpp>
#include <espalier/progress.hpp>

#include <fmt/format.h>

namespace espalier::detail {

void report_progress(const ProgressCallback& callback, const Progress& progress) {
  if (const CallersFloatingMode mode; callback(progress)) return;
  throw CanceledError(fmt::format("the progress callback canceled the run after {} step{}", progress.steps,
                                  progress.steps == 1 ? "" : "s"));
}

} // namespace espalier::detail
