// Edit distances, a CSV file of numbers, and word counts and a suffix array from PBBS.
#include "texts.hpp"

#include "against_twin.hpp"

namespace irregular {
namespace {

using Text = Vector<std::uint8_t>;

/// Holds each strand twice, so that neither side's time includes a copy.
struct LoadedStrands : Strands {
  Vector<Text> firsts = es::use(first), seconds = es::use(second);
};

/// It computes a row at a time. The dependence on the left neighbor is a scan of minima.
Exp<int> edit_by_scans(const Text& a, const Text& b) {
  const auto places = es::iota<int>(b.size() + 1);
  return es::last(std::get<0>(es::iterate(a.size(), std::tuple{places, Index{0}}, [&](auto state) {
    const auto row = std::get<0>(state);
    const auto i = std::get<1>(state);
    const auto direct = es::imap(row, [&](const Index& k, auto above) {
      return es::cond(k == 0, above + 1, es::min(above + 1, row[k - 1] + es::cast<int>(a[i] != b[k - 1])));
    });
    return std::tuple{es::scan(direct - places, es::min) + places, i + 1};
  })));
}

Exp<int> edit_by_loops(const Text& a, const Text& b) {
  return es::last(es::for_loop(0, a.size(), es::iota<int>(b.size() + 1), [&](auto above, auto i) {
    const auto start = std::tuple{es::update(above, 0, above[0] + 1), above[0]};
    return std::get<0>(es::for_loop(1, b.size() + 1, start, [&](auto state, auto k) {
      auto [row, diagonal] = state;
      const auto least = es::min(es::min(row[k], row[k - 1]) + 1, diagonal + es::cast<int>(a[i] != b[k - 1]));
      return std::tuple{es::update(row, k, least), row[k]};
    }));
  }));
}

Vector<Text> cut_at(const Text& text, const Vector<bool>& is_end) {
  const auto ends = es::where(is_end);
  return es::imap(ends,
                  [&](const Index& k, auto end) { return es::slice(text, es::gather_or(ends, k - 1, -1) + 1, end); });
}

Exp<double> number_in(const Text& field) {
  const auto digits = es::map(es::filter(field, [](auto c) { return c >= '0'; }),
                              [](auto c) { return std::tuple{es::cast<std::int64_t>(c - '0'), std::int64_t{10}}; });
  auto [whole, scale] = es::fold(digits, std::tuple{std::int64_t{0}, std::int64_t{1}}, [](auto left, auto right) {
    auto [a, p] = left;
    auto [b, q] = right;
    return std::tuple{a * q + b, p * q};
  });
  const auto points = es::imap(field, [](const Index& i, auto c) { return es::cond(c == '.', i, Index{99}); });
  const auto point = es::fold(points, field.size() - 1, es::min);
  return es::cast<double>(es::cond(field[0] == '-', -whole, whole)) /
         es::use({1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6})[field.size() - 1 - point];
}

Vector<double> csv_by_fields(const std::string& csv) {
  const Text text = es::borrow(csv);
  return es::map(cut_at(text, text == ',' || text == '\n'), number_in);
}

Vector<double> csv_by_lines(const std::string& csv) {
  const Text text = es::borrow(csv);
  return es::concat(es::map(cut_at(text, text == '\n'), [](const Text& line) {
    return es::map(cut_at(line, es::concat(line == ',', es::fill(1, true))), number_in);
  }));
}

Vector<double> csv_by_parse(const std::string& csv) {
  const Text text = es::borrow(csv);
  return es::concat(es::map(es::split(es::take(text, text.size() - 1), '\n'),
                            [](const Text& line) { return es::map(es::split(line, ','), es::parse<double>); }));
}

template <class Keys> Vector<std::int64_t> counts_of(const Keys& keys) {
  return es::key(keys, keys, [](auto, auto same) { return same.size(); });
}

Vector<std::int64_t> word_counts(const std::string& prose) { return counts_of(es::split(es::borrow(prose), ' ')); }

/// The key is FNV-1a, so words that collide would be counted together.
Vector<std::int64_t> hashed_word_counts(const std::string& prose) {
  return counts_of(es::map(es::split(es::borrow(prose), ' '), [](const Text& word) {
    return es::for_loop(0, word.size(), Exp<std::uint64_t>(0xcbf29ce484222325U), [&](auto hash, auto k) {
      return (hash ^ es::cast<std::uint64_t>(word[k])) * std::uint64_t{0x100000001b3};
    });
  }));
}

Vector<std::int64_t> suffix_array(const std::string& prose) {
  const Text text = es::borrow(prose);
  return es::grade(es::generate(text.size(), [&](const Index& k) { return es::drop(text, k); }));
}

} // namespace

Problems text_problems(std::size_t shrink) {
  const auto one_pair = [=] { return LoadedStrands{random_strands(1, 8000 / shrink, 8000 / shrink)}; };
  const auto many_pairs = [=] { return LoadedStrands{random_strands(20'000 / shrink, 20, 99)}; };
  const auto csv = [=] { return random_csv(3'000'000 / shrink); };
  const auto prose = [=](std::size_t words) { return [=] { return random_prose(words / shrink); }; };
  const auto each_pair = [](auto edit) {
    return [=](const LoadedStrands& strands) { return es::zip_with(strands.firsts, strands.seconds, edit); };
  };
  const auto first_pair = [](const Strands& s) {
    return edit_by_scans(es::borrow(s.first[0]), es::borrow(s.second[0]));
  };
  const auto first_twin = [](const Strands& strands) { return edit_distances_twin(strands)[0]; };
  const auto by_hashes = [engine = es::Engine()](const std::string& text) {
    return engine.run(hashed_word_counts(text));
  };
  Workload exact = against_twin("word counts, again", prose(4'000'000), word_counts, by_hashes);
  exact.heading = {exact.heading.name, "Espalier, with a 64-bit hash as the key", 1.5, 1};
  return {{against_twin("one long edit distance", one_pair, first_pair, first_twin),
           against_twin("20,000 edit distances", many_pairs, each_pair(edit_by_scans), edit_distances_twin),
           against_twin("CSV by fields", csv, csv_by_fields, csv_twin),
           against_twin("CSV by lines", csv, csv_by_lines, csv_twin)},
          {against_twin("edit distances by two loops", many_pairs, each_pair(edit_by_loops), edit_distances_twin),
           against_twin("CSV by `split` and `parse`", csv, csv_by_parse, csv_twin),
           against_twin("word counts", prose(4'000'000), word_counts, word_counts_twin), exact,
           against_twin("suffix array", prose(200'000), suffix_array, suffix_array_twin)}};
}

} // namespace irregular
