// Compiles the left sides of rules, their guards and their computations into code that tests one cell.
#pragma once

#include "cells.hpp"
#include "right_sides.hpp"

namespace espalier::tree {

/// Sets `chosen` to the first rule that matches `cell`, or to the rule -1.
void choose_rule(Cells& cells, const std::vector<RuleFacts>& rules, const Node& cell, Chosen& chosen);

} // namespace espalier::tree
