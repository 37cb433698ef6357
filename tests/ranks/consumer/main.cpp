// A user's program that initializes MPI itself, and finalizes it while the engine is still alive.
#include <espalier/mpi.hpp>

#include <iostream>

namespace es = espalier;

int main(int count, char** arguments) {
  MPI_Init(&count, &arguments);
  const es::Engine engine = es::mpi::engine(MPI_COMM_WORLD);
  const auto ranks = es::mpi::from_parts(engine, es::use({es::mpi::rank(engine)}));
  const auto total = engine.run(es::sum(es::use(ranks)));
  if (es::mpi::rank(engine) == 0) std::cout << "the ranks add up to " << total << '\n';
  MPI_Finalize();
}
