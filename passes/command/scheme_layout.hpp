// What must be known of a whole compiled program before any part of it can be written as Scheme.
#pragma once

#include "scheme_helpers.hpp"

#include <future>
#include <set>

namespace espalier::tree::command {

struct Layout {
  Spellings spellings;
  Helpers helpers;
  /// The top-level forms that must be written as one `begin`. A name refers to the system's own binding until the
  /// top-level form that defines it. So if the roots of one form use a name before its definition, they must remain one
  /// form.
  std::set<std::int32_t> joined_forms;
  /// The recursive blocks in which an initial value reads one of the block's own variables, so that their order
  /// matters.
  std::set<std::int32_t> ordered_blocks;
};

/// `policy` says whether a second thread may do some of the work.
Layout layout_of(const Compiled& program, const Expanded& expanded, std::launch policy);

/// The number of the top-level form of the file that a node comes from.
std::int32_t form_of(const Compiled& program, const Expanded& expanded, std::int32_t node);

} // namespace espalier::tree::command
