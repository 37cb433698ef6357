// The command behind `./dev cliffs`. It times simple programs on element types, sizes, shapes and layouts that the
// benchmarks do not cover, to find cases that are much slower than similar ones.
#include "data.hpp"
#include "timing.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <iostream>

namespace {

using Shape = std::vector<std::int64_t>;

constexpr std::int64_t matrix_size = std::int64_t{1} << 23;
constexpr std::size_t most_bytes = std::size_t{1} << 30;
constexpr double shortest_sample = 2e-4;
constexpr double largest_loss = 1.1;

struct Survey {
  std::vector<std::string> words;
  int rounds = 7;
  int cases = 0, losses = 0;
};

struct Layout {
  Shape shape;
  bool is_column_major = false;

  [[nodiscard]] std::int64_t size() const { return shape.size() == 1 ? shape[0] : shape[0] * shape[1]; }
  [[nodiscard]] std::string name() const {
    return fmt::format("{}{}", fmt::join(shape, "x"), is_column_major ? "T" : "");
  }
  [[nodiscard]] Shape strides() const {
    return shape.size() == 1 ? Shape{1} : is_column_major ? Shape{1, shape[0]} : Shape{shape[1], 1};
  }
};

std::vector<Layout> vector_layouts() {
  std::vector<Layout> layouts;
  for (const std::int64_t size : {1, 37, 1001, 1 << 14, 100003, 1 << 20, (1 << 24) + 1, 1 << 28})
    layouts.push_back({.shape = {size}});
  return layouts;
}

std::vector<Layout> matrix_layouts() {
  std::vector<Layout> layouts;
  for (const std::int64_t width : {1, 3, 9, 37, 2048, 2895}) layouts.push_back({.shape = {matrix_size / width, width}});
  for (const std::int64_t height : {37, 9, 3}) layouts.push_back({.shape = {height, matrix_size / height}});
  for (const std::int64_t width : {3, 2048, 2895})
    layouts.push_back({.shape = {matrix_size / width, width}, .is_column_major = true});
  return layouts;
}

template <class T> struct Pattern {
  const char* name;
  es::Array<T> (*program)(es::Array<T>);
};

template <class T> std::vector<Pattern<T>> vector_patterns() {
  using A = es::Array<T>;
  static constexpr auto is_large = [](es::Exp<T> x) { return x > 3; };
  return {
      {"map", [](A a) -> A { return a * a + a; }},
      {"sum of squares", [](A a) -> A { return es::vector_of(es::fold(a * a, T{0}, std::plus{})); }},
      {"extremes", [](A a) -> A { return es::vector_of(es::maximum(a) - es::minimum(a)); }},
      {"argmin", [](A a) -> A { return es::vector_of(es::cast<T>(es::argmin(a))); }},
      {"scan", [](A a) -> A { return es::scan(a - es::reverse(a), es::max); }},
      {"filter", [](A a) -> A { return es::filter(es::flatten(a), is_large) + 1; }},
      {"rotate", [](A a) -> A { return es::rotate(a, 1) + es::reverse(a); }},
      {"gather", [](A a) -> A { return es::gather_or(es::flatten(a), es::cast<int>(a), 0); }},
      {"histogram", [](A a) -> A { return es::cast<T>(es::histogram(es::cast<int>(a), 8) % 100); }},
      {"tuples",
       [](A a) -> A {
         const auto widen = [](auto x, auto y) {
           return std::tuple{es::min(es::get<0>(x), es::get<0>(y)), es::max(es::get<1>(x), es::get<1>(y))};
         };
         const auto [low, high] = es::unzip(es::scan(es::zip(a, a), widen));
         return high - low;
       }},
  };
}

template <class T> std::vector<Pattern<T>> matrix_patterns() {
  using A = es::Array<T>;
  static constexpr es::Axis down{0};
  static constexpr es::Axis along{1};
  return {
      {"matrix map", [](A a) -> A { return a * a + a; }},
      {"matrix maximum", [](A a) -> A { return es::vector_of(es::maximum(a * a)); }},
      {"row maxima", [](A a) -> A { return es::maximum(a * a, along); }},
      {"column maxima", [](A a) -> A { return es::maximum(a * a, down); }},
      {"row scans", [](A a) -> A { return es::scan(a * a, es::max, along); }},
      {"column scans", [](A a) -> A { return es::scan(a * a, es::max, down); }},
      {"transpose", [](A a) -> A { return es::transpose(a + 1); }},
      {"rows less their least", [](A a) -> A { return a - es::replicate(es::minimum(a, along), a.extent(1), along); }},
      {"columns less their least", [](A a) -> A { return a - es::replicate(es::minimum(a, down), a.extent(0), down); }},
      {"stencil",
       [](A a) -> A {
         return es::stencil(a, es::boundary::clamp, [](auto at) { return at.along(down, -1) + at.along(along, 1); }) +
                a;
       }},
  };
}

/// Returns the nanoseconds per element, fused and unfused. The values are small integers, so both results must agree
/// exactly.
template <class T>
std::pair<double, double> time_case(const Pattern<T>& pattern, const Layout& layout, const Data<T>& data, int rounds) {
  const es::Array<T> input = es::borrow(data.data(), layout.shape, layout.strides());
  std::vector<es::Tensor<T>> results;
  std::vector<Work> sides;
  int calls = 1;
  for (const bool fuse : {true, false}) {
    const es::Engine engine({.fuse = fuse, .disk_cache = false, .specialize_after = 0});
    const auto call = [&input, function = engine.compile(pattern.program)] { return function(input); };
    call();
    engine.wait_idle();
    results.push_back(call());
    if (fuse) calls = static_cast<int>(shortest_sample / seconds_for(call)) + 1;
    sides.emplace_back([=] {
      for (int k = 0; k < calls; ++k) call();
    });
  }
  if (!std::ranges::equal(results[0], results[1])) throw std::runtime_error("fused and unfused differ");
  results.clear();
  const std::vector<Timing> timings = interleave(sides, rounds);
  const double scale = 1e9 / calls / static_cast<double>(layout.size());
  return {timings[0].median * scale, timings[1].median * scale};
}

template <class T>
void survey_type(Survey& survey, const char* type, const std::vector<Pattern<T>>& patterns,
                 const std::vector<Layout>& layouts) {
  std::optional<Data<T>> data;
  for (const Pattern<T>& pattern : patterns) {
    const std::string name = fmt::format("{}, {}", pattern.name, type);
    const auto is_in_name = [&](const std::string& word) { return name.find(word) != std::string::npos; };
    if (!std::ranges::all_of(survey.words, is_in_name)) continue;
    const auto largest = static_cast<std::size_t>(std::ranges::max(layouts, {}, &Layout::size).size());
    if (!data) {
      data = random_values<T>(std::min(largest, most_bytes / sizeof(T)), 0, 7.99, 1);
      for (T& value : *data) value = static_cast<T>(static_cast<int>(value));
    }
    std::cout << "| " << name << " |";
    for (const Layout& layout : layouts) {
      if (layout.size() > std::ssize(*data)) continue;
      const auto [fused, unfused] = time_case(pattern, layout, *data, survey.rounds);
      const bool loses = fused > largest_loss * unfused;
      std::cout << fmt::format(" {:.3g}{} |", fused, loses ? fmt::format(" (unfused {:.3g})", unfused) : "")
                << std::flush;
      ++survey.cases;
      survey.losses += loses ? 1 : 0;
    }
    std::cout << '\n';
  }
}

template <class Patterns> void survey_types(Survey& survey, Patterns patterns, const std::vector<Layout>& layouts) {
  std::string heading = "\n| Nanoseconds for each element |";
  std::string rule = "\n|---|";
  for (const Layout& layout : layouts) {
    heading += " " + layout.name() + " |";
    rule += "--:|";
  }
  std::cout << heading << rule << '\n';
  survey_type(survey, "uint8", patterns(std::uint8_t{}), layouts);
  survey_type(survey, "int16", patterns(std::int16_t{}), layouts);
  survey_type(survey, "float", patterns(float{}), layouts);
  survey_type(survey, "int64", patterns(std::int64_t{}), layouts);
}

} // namespace

int main(int count, char** arguments) {
  Survey survey;
  CLI::App command("Times simple programs on many types, sizes and layouts. A shape that ends in T is column-major.");
  command.add_option("words", survey.words, "Only the rows whose names contain all of these");
  command.add_option("--rounds", survey.rounds, "How many times each program is timed")->check(CLI::PositiveNumber);
  CLI11_PARSE(command, count, arguments);
  try {
    survey_types(survey, []<class T>(T) { return vector_patterns<T>(); }, vector_layouts());
    survey_types(survey, []<class T>(T) { return matrix_patterns<T>(); }, matrix_layouts());
    if (survey.cases == 0) throw std::runtime_error("no row has such a name");
    std::cout << fmt::format("\nFused is over 10% slower than unfused in {} of {} cases.\n", survey.losses,
                             survey.cases);
  } catch (const std::exception& error) {
    std::cerr << "\ncliffs: " << error.what() << '\n';
    return 1;
  }
}
