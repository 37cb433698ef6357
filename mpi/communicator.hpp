// The transport over MPI.
#pragma once

#include "ranks/transport.hpp"

#include <mpi.h>

#include <memory>

namespace espalier::detail::ranks {

/// The transport duplicates `communicator`, so that its messages never mix with the user's.
std::unique_ptr<Transport> transport_over(MPI_Comm communicator);

} // namespace espalier::detail::ranks
