// Made-up texts, and problems on them in plain C++.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace irregular {

/// Two columns of strands of DNA.
struct Strands {
  std::vector<std::string> first, second;
};

Strands random_strands(std::size_t pairs, std::size_t shortest, std::size_t longest);
/// It has six numbers on each line, and each number ends with a comma or a line feed.
std::string random_csv(std::size_t numbers);
/// Words of 2 to 12 letters with spaces between them. Their frequencies follow Zipf's law.
std::string random_prose(std::size_t words);

std::vector<int> edit_distances_twin(const Strands& strands);
std::vector<double> csv_twin(const std::string& csv);
/// In order of first appearance.
std::vector<std::int64_t> word_counts_twin(const std::string& prose);
std::vector<std::int64_t> suffix_array_twin(const std::string& text);

} // namespace irregular
