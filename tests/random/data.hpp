// The data that a random program runs on.
#pragma once

#include "random/program.hpp"

namespace random_programs {

/// Any input, as rows. A scalar or a vector is one row, and a vector of structs has one integer for each.
struct Input {
  std::vector<std::vector<int>> rows;
  std::int64_t width = 0; ///< Of a matrix, which has one even without rows.
};

/// One for each of the grammar's inputs.
using DataSet = std::vector<Input>;

std::vector<Extents> extents_of(const DataSet& data);

/// From empty to many blocks, each as large as the program can take within `most_work`.
std::vector<DataSet> data_sets_for(const Program& program, unsigned seed, double most_work);

/// The same data with less in one of its inputs, in several ways.
std::vector<DataSet> smaller_than(const DataSet& data, std::size_t input);

} // namespace random_programs
