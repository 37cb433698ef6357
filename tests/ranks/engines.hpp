// For the tests that are about ranks.
#pragma once

#include "support/configurations.hpp"

#include <espalier/mpi.hpp>

/// An engine whose `small_size` is 16, so that a test which passes on it has not collected any array on one rank.
inline const es::Engine& tight() {
  static const es::Engine engine =
      es::mpi::engine(MPI_COMM_WORLD, {}, {.small_size = 16, .largest_table = 16, .smallest_split = 0});
  return engine;
}

inline int my_rank() { return es::mpi::rank(tight()); }
inline int last_rank() { return es::mpi::rank_count(tight()) - 1; }

/// Distributes an array over the ranks in even parts.
template <class T, int R> es::Array<T, R> split(const es::Array<T, R>& whole, const es::Engine& engine = tight()) {
  const es::mpi::Rows rows = es::mpi::own_rows(engine, es::run(whole.extent(0)));
  return es::use(es::mpi::from_parts(engine, es::slice(whole, rows.begin, rows.end)));
}

template <class T, int R> auto all_of(const es::Array<T, R>& array, const es::Engine& engine = tight()) {
  return es::mpi::collect(engine, engine.run(array)).to_vector();
}

/// What `function` gives for each number below `count`.
template <class F> auto listed(int count, const F& function) {
  std::vector<std::decay_t<decltype(function(0))>> values;
  for (int k = 0; k < count; ++k) values.push_back(function(k));
  return values;
}

template <class Error>
void require_error(const std::function<void()>& action, const std::string& text, Here here = Here::current()) {
  INFO("line ", here.line());
  CHECK(problem_with_error<Error>(action, text) == "");
}
