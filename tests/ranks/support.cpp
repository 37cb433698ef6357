#include "ranks/support.hpp"

#ifdef ESPALIER_TEST_MPI
#include <espalier/mpi.hpp>

#include <algorithm>
#include <cstdlib>
#include <random>

bool tests_ranks() { return std::getenv("ESPALIER_TEST_RANKS") != nullptr; }

es::Engine tested_engine(const es::Options& options, Splits splits) {
  constexpr std::int64_t any = std::int64_t{1} << 40;
  constexpr std::array<es::mpi::Splitting, 4> sizes{{{any, any, 0}, {any, 0, 0}, {any, 40, 20}, {64, 16, 8}}};
  return tests_ranks() ? es::mpi::engine(MPI_COMM_WORLD, options, sizes.at(static_cast<std::size_t>(splits)))
                       : es::Engine(options);
}

es::Array<int> placed_for(const es::Engine& engine, const es::Array<int>& array) {
  if (!engine.options().ranks) return array;
  static const es::Engine alone({.target = es::Target::interpreter});
  const es::Tensor<int> all = alone.run(array);
  std::mt19937 random(static_cast<unsigned>(all.size() + (all.empty() ? 0 : all[0])));
  std::vector<std::int64_t> cuts{0, all.extent(0)};
  while (std::ssize(cuts) <= es::mpi::rank_count(engine))
    cuts.push_back(random() % 4 == 0 ? cuts[random() % cuts.size()]
                                     : static_cast<std::int64_t>(random()) % (all.extent(0) + 1));
  std::ranges::sort(cuts);
  const auto me = static_cast<std::size_t>(es::mpi::rank(engine));
  return es::use(es::mpi::from_parts(engine, es::use(alone.run(es::slice(array, cuts[me], cuts[me + 1])))));
}

es::Tensor<int> collected(const es::Engine& engine, const es::Tensor<int>& tensor) {
  return engine.options().ranks ? es::mpi::collect(engine, tensor) : tensor;
}
#else
bool tests_ranks() { return false; }
es::Engine tested_engine(const es::Options& options, Splits /*splits*/) { return es::Engine(options); }
es::Array<int> placed_for(const es::Engine& /*engine*/, const es::Array<int>& array) { return array; }
es::Tensor<int> collected(const es::Engine& /*engine*/, const es::Tensor<int>& tensor) { return tensor; }
#endif
