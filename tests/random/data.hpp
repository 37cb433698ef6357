// The data that a random program runs on.
#pragma once

#include "random/program.hpp"

namespace random_programs {

/// Any input, as rows. A scalar or a vector is one row, and a vector of structs has one integer for each.
struct Input {
  std::vector<std::vector<int>> rows;
  std::int64_t width = 0; ///< The width of a matrix, which it has even without rows.
};

/// A data set has one `Input` for each of the grammar's inputs.
using DataSet = std::vector<Input>;

std::vector<Extents> extents_of(const DataSet& data);

/// Data sets that range from empty to many blocks, each as large as the program can take within `most_work`.
std::vector<DataSet> data_sets_for(const Program& program, unsigned seed, double most_work);

/// Several variants of `data` in which one input is smaller.
std::vector<DataSet> smaller_than(const DataSet& data, std::size_t input);

} // namespace random_programs
