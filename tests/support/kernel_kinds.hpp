// A program for each kind of generated kernel and library kernel, for tests of the circumstances in which they run.
#pragma once

#include "support/configurations.hpp"

struct KernelKind {
  std::string name;
  es::Vector<int> program;
  Ints wanted; ///< From the interpreter.
};

/// The programs are large enough that each uses several threads.
const std::vector<KernelKind>& kernel_kinds();
