// Decides where one run of a program goes.
#pragma once

#include "executor.hpp"

#include <espalier/report.hpp>

namespace espalier::detail {

/// Gives `wanted`, unless that is `Target::automatic`. The driver is opened only for work that is worth a GPU.
Target choose_target(const Options& options, const Plan& plan, const Arguments& arguments,
                     std::string* reason = nullptr);

} // namespace espalier::detail
