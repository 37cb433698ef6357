// Names the cause when the language standard is too old. Headers reach this before their first use of C++20.
#pragma once

// GCC 10 gives 201709L for C++20, and C++17 is 201703L.
#if __cplusplus <= 201703L
#error "espalier: the headers need C++20; compile with -std=c++20, or in CMake link to espalier::espalier"
#endif
