#include "random/data.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

namespace random_programs {
namespace {

int rank_of_input(std::size_t input) { return grammar().inputs[input].type->rank; }
bool is_matrix(std::size_t input) { return std::string_view(grammar().inputs[input].type->name) == "Mat"; }

/// Extents on both sides of each vector, block and thread boundary.
Extents large_extents(Dice& dice, int rank) {
  const auto longest = dice.among<double>({8191, 8192, 8193, 16385, 16385, 40001, 140001});
  if (rank == 1) return {longest};
  const auto other = dice.among<double>({1, 2, 3, 4, 5, 8, 17, 65, 129});
  const double rest = std::ceil(longest / other * 2);
  return dice.percent(60) ? Extents{rest, other} : Extents{other, rest};
}

/// Halves the largest extent until the work is small enough. Returns false if even the smallest data is too much.
bool fit(const Program& program, std::vector<Extents>& shapes, double most_work) {
  while (estimate(program, shapes).work > most_work) {
    double* largest = nullptr;
    for (Extents& shape : shapes) {
      for (double& extent : shape) largest = largest == nullptr || extent > *largest ? &extent : largest;
    }
    if (largest == nullptr || *largest <= 1) return false;
    *largest = std::ceil(*largest / 2);
  }
  return true;
}

Input filled_input(Dice& dice, std::size_t input, const Extents& shape) {
  const int count = shape.size() == 2 ? static_cast<int>(shape[0]) : 1;
  const int width = shape.empty() ? 1 : static_cast<int>(shape.back());
  const bool is_ragged = shape.size() == 2 && !is_matrix(input);
  const int empty_percent = dice.among<int>({0, 20, 20, 70});
  const int highest = shape.empty() || dice.percent(30) ? 6 : 40;
  Input filled{.rows = {}, .width = width};
  for (int row = 0; row < count; ++row) {
    int length = width;
    if (is_ragged && width > 0) length = dice.percent(empty_percent) ? 0 : dice.between(1, width);
    std::vector<int>& values = filled.rows.emplace_back(static_cast<std::size_t>(length));
    for (int& value : values) value = dice.between(-highest / 4, highest);
  }
  return filled;
}

} // namespace

std::vector<Extents> extents_of(const DataSet& data) {
  std::vector<Extents> shapes;
  for (std::size_t k = 0; k < data.size(); ++k) {
    auto longest = static_cast<std::size_t>(is_matrix(k) ? data[k].width : 0);
    for (const std::vector<int>& row : data[k].rows) longest = std::max(longest, row.size());
    const Extents both{static_cast<double>(data[k].rows.size()), static_cast<double>(longest)};
    shapes.emplace_back(both.end() - rank_of_input(k), both.end());
  }
  return shapes;
}

std::vector<DataSet> data_sets_for(const Program& program, unsigned seed, double most_work) {
  // Each data set draws its extents from one of these lists. In the last set, one input is far larger.
  static const std::vector<std::vector<double>> lists{{0},
                                                      {1},
                                                      {0, 1, 2, 3},
                                                      {2, 3, 4, 5},
                                                      {0, 3, 4, 7},
                                                      {5, 7, 8, 9, 15, 16, 17},
                                                      {3, 31, 32, 33, 64, 65, 127, 129, 257, 513},
                                                      {1, 2, 3, 5}};
  std::vector<Id> used = reached_from(program, program.result);
  std::erase_if(used, [](Id id) { return id >= grammar().inputs.size() || rank_of_input(id) == 0; });
  Dice dice(~seed);
  std::vector<DataSet> sets;
  for (const std::vector<double>& list : lists) {
    std::vector<Extents> shapes;
    for (const Variable& input : grammar().inputs) shapes.emplace_back(static_cast<std::size_t>(input.type->rank));
    for (const Id input : used) {
      for (double& extent : shapes[input]) extent = dice.among(list);
    }
    const bool is_largest = &list == &lists.back();
    if (is_largest && !used.empty()) {
      const Id input = dice.among(used);
      shapes[input] = large_extents(dice, rank_of_input(input));
    }
    if (!fit(program, shapes, is_largest ? most_work : most_work / 10)) continue;
    DataSet& data = sets.emplace_back();
    for (std::size_t k = 0; k < shapes.size(); ++k) data.push_back(filled_input(dice, k, shapes[k]));
  }
  return sets;
}

std::vector<DataSet> smaller_than(const DataSet& data, std::size_t input) {
  std::vector<DataSet> smaller;
  const auto offer = [&](const std::function<void(Input&)>& change) {
    DataSet changed = data;
    change(changed[input]);
    if (changed[input].rows != data[input].rows) smaller.push_back(std::move(changed));
  };
  for (const std::size_t divisor : {1, 2, 8, 1000000}) {
    const auto part_of = [&](std::size_t count) {
      return static_cast<std::ptrdiff_t>((count + divisor - 1) / divisor);
    };
    for (const bool at_front : {false, true}) {
      const auto cut = [&](auto& list) {
        const auto first = at_front ? list.begin() : list.end() - part_of(list.size());
        list.erase(first, first + part_of(list.size()));
      };
      if (rank_of_input(input) == 2) offer([&](Input& changed) { cut(changed.rows); });
      if (rank_of_input(input) == 0) continue;
      offer([&](Input& changed) {
        std::ranges::for_each(changed.rows, cut);
        changed.width -= part_of(static_cast<std::size_t>(changed.width));
      });
    }
  }
  return smaller;
}

} // namespace random_programs
