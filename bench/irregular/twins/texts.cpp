#include "../texts.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <random>
#include <unordered_map>

namespace irregular {
namespace {

std::string random_word(std::mt19937& random, std::size_t shortest, std::size_t longest, std::string_view letters) {
  std::string word(shortest + (random() % (longest - shortest + 1)), ' ');
  for (char& letter : word) letter = letters[random() % letters.size()];
  return word;
}

int edit_distance(std::string_view a, std::string_view b) {
  std::vector<int> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    int diagonal = row[0]++;
    for (std::size_t k = 1; k <= b.size(); ++k) {
      const int above = row[k];
      row[k] = std::min(std::min(above, row[k - 1]) + 1, diagonal + (letter != b[k - 1] ? 1 : 0));
      diagonal = above;
    }
  }
  return row.back();
}

} // namespace

Strands random_strands(std::size_t pairs, std::size_t shortest, std::size_t longest) {
  std::mt19937 random(static_cast<unsigned>(pairs));
  Strands strands;
  for (std::vector<std::string>* column : {&strands.first, &strands.second})
    std::generate_n(std::back_inserter(*column), pairs, [&] { return random_word(random, shortest, longest, "ACGT"); });
  return strands;
}

std::string random_csv(std::size_t numbers) {
  std::mt19937 random(static_cast<unsigned>(numbers));
  std::string csv;
  std::array<char, 40> digits{};
  for (std::size_t k = 1; k <= numbers; ++k) {
    const double number = (static_cast<double>(random() % 20'000'000) - 1e7) / 1000;
    csv.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number,
                                            std::chars_format::fixed, static_cast<int>(random() % 5))
                                  .ptr);
    csv += k % 6 == 0 || k == numbers ? '\n' : ',';
  }
  return csv;
}

std::string random_prose(std::size_t words) {
  std::mt19937 random(static_cast<unsigned>(words));
  std::vector<std::string> vocabulary(100'000);
  for (std::string& word : vocabulary) word = random_word(random, 2, 12, "abcdefghijklmnopqrstuvwxyz");
  std::uniform_real_distribution<double> exponent(0, std::log(static_cast<double>(vocabulary.size())));
  std::string prose;
  for (std::size_t k = 0; k < words; ++k)
    prose.append(vocabulary[static_cast<std::size_t>(std::exp(exponent(random))) - 1]).push_back(' ');
  prose.pop_back();
  return prose;
}

std::vector<int> edit_distances_twin(const Strands& strands) {
  std::vector<int> distances(strands.first.size());
#pragma omp parallel for schedule(dynamic, 16)
  for (std::size_t k = 0; k < distances.size(); ++k) distances[k] = edit_distance(strands.first[k], strands.second[k]);
  return distances;
}

std::vector<double> csv_twin(const std::string& csv) {
  std::vector<double> numbers;
  const char* const end = csv.data() + csv.size();
  for (const char* next = csv.data(); next < end;) next = std::from_chars(next, end, numbers.emplace_back()).ptr + 1;
  return numbers;
}

std::vector<std::int64_t> word_counts_twin(const std::string& prose) {
  std::unordered_map<std::string_view, std::size_t> places;
  std::vector<std::int64_t> counts;
  for (std::size_t start = 0, end = 0; start <= prose.size(); start = end + 1) {
    end = std::min(prose.find(' ', start), prose.size());
    const auto [entry, is_new] = places.try_emplace(std::string_view(prose).substr(start, end - start), counts.size());
    if (is_new) counts.push_back(0);
    ++counts[entry->second];
  }
  return counts;
}

std::vector<std::int64_t> suffix_array_twin(const std::string& text) {
  std::vector<std::int64_t> starts(text.size());
  std::iota(starts.begin(), starts.end(), 0);
  std::ranges::sort(starts, {},
                    [&](std::int64_t start) { return std::string_view(text).substr(static_cast<std::size_t>(start)); });
  return starts;
}

} // namespace irregular
