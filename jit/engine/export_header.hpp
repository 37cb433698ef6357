// Writes the header of an exported function.
#pragma once

#include <espalier/export.hpp>

namespace espalier::detail {

/// The name of the function's `ExportedObject`.
inline std::string exported_symbol(const std::string& name) { return "espalier_exported_" + name; }

/// Raises `Error` for a name, a type or an include that a header cannot hold.
std::string exported_header(const std::string& name, const ExportedTypes& types,
                            const std::vector<std::string>& includes, Site site);

} // namespace espalier::detail
