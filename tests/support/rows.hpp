// Rows of integers with awkward lengths, and a function of rows checked against plain C++.
#pragma once

#include "support/configurations.hpp"

#include <algorithm>

using Rows = std::vector<Ints>;

inline Rows rows_of_lengths(const Ints& lengths) {
  Rows rows;
  for (const int length : lengths) rows.push_back(random_ints(length, -9, 40, static_cast<unsigned>(rows.size())));
  return rows;
}

/// No rows; empty rows at the start, in the middle and at the end; lengths around each vector and block; a long run of
/// empty rows; one row that holds everything.
inline const std::vector<Rows>& awkward_rows() {
  static const std::vector<Rows> all = [] {
    Ints gap(300);
    gap.front() = gap.back() = 5;
    return std::vector{Rows{},
                       Rows(3),
                       rows_of_lengths({0, 0, 1, 5, 6, 0, 15, 16, 17, 31, 32, 33, 0, 255, 256, 257, 1025, 2, 0}),
                       rows_of_lengths(gap),
                       rows_of_lengths(random_ints(200, 0, 9)),
                       rows_of_lengths({0, 5000, 0})};
  }();
  return all;
}

/// `ours` of each row gives what `plain` does, on all of `awkward_rows`.
template <class Ours, class Plain> void expect_for_each_row(Ours ours, Plain plain, Here here = Here::current()) {
  for (const Rows& rows : awkward_rows()) {
    const auto program = es::map(es::use(rows), ours);
    decltype(es::run(program).to_vector()) wanted;
    for (const Ints& row : rows) wanted.push_back(plain(row));
    expect(program, wanted, {}, here);
  }
}
