// The only code that differs when an example is built to run under `mpirun`.
#pragma once

#ifdef ON_RANKS
#include <espalier/mpi.hpp>

#include <iostream>

inline void set_up() {
  namespace es = espalier;
  // The examples are small, and would otherwise run whole on each rank.
  es::default_engine() = es::mpi::engine(MPI_COMM_WORLD, es::options_from_environment(), {.smallest_split = 1024});
  if (es::mpi::rank(es::default_engine()) != 0) std::cout.setstate(std::ios::failbit);
}
#else
inline void set_up() {}
#endif
