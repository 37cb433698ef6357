// Compiles the left sides of rules, and their guards, into code that tests one cell.
#pragma once

#include "cells.hpp"
#include "rule_facts.hpp"

namespace espalier::tree {

/// What a name stands for: a cell, or the siblings from `cell` up to but not including `stop`.
struct Binding {
  Local<std::int32_t> cell = no_cell, stop = no_cell;
  bool is_siblings = false;
};

using Bindings = std::map<std::string, Binding>;

/// Shows `bindings` to a guard or a computation.
Match match_of(const Cells& cells, const RuleFacts& facts, const Bindings& bindings);

/// What a right side that is no name alone puts in its root's cell, apart from the children.
Cell root_of(const Pattern& pattern, const Cells& cells, const RuleFacts& facts, const Bindings& bindings,
             const Node& matched);

/// Runs `apply` for the first rule that matches `cell`, if any does. It takes the rule's number.
void with_first_match(Cells& cells, const std::vector<RuleFacts>& rules, const Node& cell,
                      const std::function<void(std::int32_t, const Bindings&)>& apply);

/// It is empty for a rule that may match any node.
std::optional<std::int32_t> root_label(const RuleFacts& facts);

} // namespace espalier::tree
