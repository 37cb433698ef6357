// The transport over MPI.
#pragma once

#include "ranks/transport.hpp"

#include <mpi.h>

#include <memory>

namespace espalier::detail::ranks {

/// It has a duplicate of `communicator`, so that its messages never meet the user's.
std::unique_ptr<Transport> transport_over(MPI_Comm communicator);

} // namespace espalier::detail::ranks
