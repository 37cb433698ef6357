// Describes the machine and the compiler that produced a set of measurements.
#pragma once

#include <string>

/// For example, "AMD EPYC (family 25, model 1, AVX2, virtual machine), 2 threads, GCC 12.2.0".
std::string describe_machine();
