// Chooses the reader for a file.
#pragma once

#include "request.hpp"

#include <espalier/tree_documents.hpp>

namespace espalier::tree::command {

/// Reads the source in the request's format. If the request leaves that open, it sets the format to JSON for a source
/// that is JSON, and raises `FormatError` for one that only looks like it.
Document read_document(const Source& source, Request& request);

} // namespace espalier::tree::command
