// The most frequent words of a text.
#include <espalier/espalier.hpp>

#include <iostream>

namespace es = espalier;

namespace {

using Text = es::Vector<std::uint8_t>;

/// The runs of ASCII letters, in lower case.
es::Vector<Text> words_in(const Text& text) {
  const Text lower = text | 32;
  const Text letters = es::cond(lower >= 'a' && lower <= 'z', lower, ' ');
  return es::filter(es::split(letters, ' '), [](const Text& word) { return word.size() > 0; });
}

} // namespace

int main() {
  const std::string story = "The cat sat on the mat. The dog, which the cat had woken, sat on the cat.";
  const auto words = words_in(es::borrow(story));
  const auto [distinct, counts] =
      es::key(words, words, [](const Text& word, auto same) { return std::tuple{word, same.size()}; });
  const auto best = es::take(es::grade(counts, es::descending), 3);

  const auto [top_words, top_counts] = es::run(es::gather(distinct, best), es::gather(counts, best));
  for (std::int64_t k = 0; k < top_words.size(); ++k) {
    const auto word = top_words[k];
    std::cout << std::string(word.begin(), word.end()) << ' ' << top_counts[k] << '\n';
  }
}
