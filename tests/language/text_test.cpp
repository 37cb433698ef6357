// `split`, and `parse` beside `std::from_chars`.
#include "support/rows.hpp"

#include <bit>
#include <charconv>
#include <random>

namespace {
namespace texts {

using Texts = std::vector<std::string>;

template <class T> std::optional<T> from_chars(const std::string& text) {
  T value{};
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
  return problem == std::errc{} && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

template <class T> void check_parse(const Texts& all, bool interprets = true) {
  Texts valid;
  for (const std::string& text : all) {
    if (from_chars<T>(text)) {
      valid.push_back(text);
    } else {
      INFO(text);
      expect_error<es::FormatError>(es::map(es::use(Texts{"1", text}), es::parse<T>), "(in row 1)");
    }
  }
  const auto check = [&](const es::Engine& engine) {
    const auto found = engine.run(es::map(es::use(valid), es::parse<T>));
    for (std::int64_t k = 0; const std::string& text : valid) {
      using Bytes = std::array<char, sizeof(T)>;
      if (std::bit_cast<Bytes>(found[k++]) != std::bit_cast<Bytes>(from_chars<T>(text).value_or(0))) FAIL_CHECK(text);
    }
  };
  interprets ? on_each(check) : on_each(compiled_configurations(), check);
}

/// Numbers of any size in their shortest form, and with all the digits of the point halfway to the next.
template <class T, class Word> Texts hard_numbers(std::size_t count) {
  std::mt19937_64 random(sizeof(T));
  Texts texts;
  std::array<char, 1200> buffer{};
  const auto add = [&](auto... how) {
    texts.emplace_back(buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), how...).ptr);
  };
  while (texts.size() < count) {
    const T value = std::bit_cast<T>(static_cast<Word>(random()));
    if (!std::isfinite(2 * value)) continue;
    add(value);
    add(static_cast<double>(random() % 10'000'000) / 1000);
    const long double halfway = (static_cast<long double>(value) + std::nextafter(value, 2 * value)) / 2;
    add(halfway, std::chars_format::scientific, 800);
    add(halfway, std::chars_format::scientific, 25);
    texts.push_back(texts[texts.size() - 2]);
    texts.back().insert(texts.back().find('e'), "01");
  }
  return texts;
}

TEST_CASE("split keeps empty rows") {
  const auto pieces = [](const Ints& v) { return es::split(es::use(v), 0); };
  expect(pieces({}), Rows{{}});
  expect(pieces({0, 1, 2, 0, 0, 3, 0}), Rows{{}, {1, 2}, {}, {3}, {}});
  expect(es::map(es::split(es::use(std::string("1,22\n\n333")), '\n'),
                 [](auto line) { return es::lengths(es::split(line, ',')); }),
         {{1, 2}, {0}, {3}});
}

TEST_CASE("parse reads the integers that from_chars does") {
  const Texts texts{"0",
                    "-0",
                    "007",
                    "127",
                    "128",
                    "-128",
                    "-129",
                    "",
                    "-",
                    "+1",
                    " 1",
                    "1 ",
                    "1\r",
                    "1.0",
                    "0x1",
                    "1-",
                    "9223372036854775807",
                    "9223372036854775808",
                    "-9223372036854775808",
                    "-9223372036854775809",
                    "18446744073709551615",
                    "18446744073709551616",
                    "36893488147419103233",
                    "0000000000000000000000000000042"};
  check_parse<std::int8_t>(texts);
  check_parse<std::int64_t>(texts);
  check_parse<std::uint64_t>(texts);
}

TEST_CASE("parse reads the floating-point numbers that from_chars does, and rounds them as it does") {
  const Texts forms{"0",
                    "-0",
                    "1.",
                    ".5",
                    "-.5e+2",
                    "1E3",
                    "inf",
                    "-Infinity",
                    "nan",
                    "NAN(x_1)",
                    "0e999999999999",
                    "9007199254740993",
                    "5e-324",
                    "1e-45",
                    "1.7976931348623157e308",
                    "3.4028235e38",
                    "1e309",
                    "1e-400",
                    "",
                    ".",
                    "e5",
                    "1e",
                    "1e+",
                    "+1",
                    "1,5",
                    "1..2",
                    "infin",
                    "nan(",
                    "0x1p3",
                    "1.5\r"};
  check_parse<double>(forms);
  check_parse<float>(forms);
  check_parse<double>(hard_numbers<double, std::uint64_t>(5));
  check_parse<float>(hard_numbers<float, std::uint32_t>(5));
  // The interpreter would take a minute for this much long arithmetic.
  check_parse<double>(hard_numbers<double, std::uint64_t>(600), /*interprets=*/false);
  check_parse<float>(hard_numbers<float, std::uint32_t>(600), /*interprets=*/false);
}

} // namespace texts
} // namespace
