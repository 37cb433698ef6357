// A program for each kind of kernel and routine, for tests of the circumstances in which they run.
#pragma once

#include "support/configurations.hpp"

struct KernelKind {
  std::string name;
  es::Vector<int> program;
  Ints wanted; ///< From the interpreter.
};

/// Large enough that each uses several threads.
const std::vector<KernelKind>& kernel_kinds();
