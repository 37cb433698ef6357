// Under `mpiexec`, with ESPALIER_TEST_RANKS set, the tested engines are over all its ranks.
#pragma once

#include <espalier/espalier.hpp>

namespace es = espalier;

/// How an engine distributes work. All but the last choice refuse nothing, and replicate their results on every rank.
enum class Splits : std::uint8_t {
  with_tables,    ///< Every kernel is divided. Gathers and scatters use a copy on each rank.
  without_tables, ///< They send each element instead.
  some,           ///< Small kernels are not divided, and only small tables are copied.
  tightly,        ///< Next to nothing is small.
};

bool tests_ranks();
/// An engine over all ranks if `tests_ranks`, and otherwise an ordinary engine.
es::Engine tested_engine(const es::Options& options, Splits splits = Splits::with_tables);

/// On an engine over ranks, the same elements in uneven parts, some of which may be empty.
es::Array<int> placed_for(const es::Engine& engine, const es::Array<int>& array);
es::Tensor<int> collected(const es::Engine& engine, const es::Tensor<int>& tensor);
