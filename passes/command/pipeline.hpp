// Builds one array program from the passes that are named, runs it on a file, and writes the result.
#pragma once

#include "request.hpp"
#include "scheme.hpp"

#include <espalier/tree_passes.hpp>

#include <set>

namespace espalier::tree::command {

/// The times are in seconds.
struct Times {
  double read = 0, compile = 0, run = 0, write = 0;
};

struct Outcome {
  std::string text, plan;
  Times times;
  std::set<std::string> missing_kinds; ///< Kinds that the request names but no node has. They may be misspelled.
};

/// Whether a pass is one of Scheme's, and not an edit such as `remove:string`. Raises `Error` if it is neither.
bool is_scheme_pass(const std::string& name);
Program apply_passes(Program program, const std::vector<std::string>& passes);

Outcome transform(const Source& source, Request request, const Engine& engine, bool explains = false);

} // namespace espalier::tree::command
