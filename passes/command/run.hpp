// One run of the command. It runs the array program together with the requested columns, times that, and formats the
// result.
#pragma once

#include "pipeline.hpp"
#include "views.hpp"

#include <chrono>

namespace espalier::tree::command {

class Run {
public:
  Run(const Request& request, const Engine& engine, bool explains);

  /// Runs a program. The time since the last one counts as reading.
  template <class Program> auto timed(const Program& program) {
    outcome_.times.read += lap();
    if (explains_) outcome_.plan += engine_.explain(program).text();
    lap();
    const double before = engine_.stats().compile_seconds;
    auto results = engine_.run(program);
    const double compiling = engine_.stats().compile_seconds - before;
    outcome_.times.compile += compiling;
    outcome_.times.run += lap() - compiling;
    return results;
  }

  /// Runs the passes and the columns that are asked for as one program. Gives the depths and `more`.
  template <class... X> auto compute(const Nodes& depth, const Vector<bool>& marked, const X&... more) {
    const auto results = timed(std::tuple{columns_of(depth, marked), depth, more...});
    columns_ = std::get<0>(results);
    return std::apply([](const auto& /*columns*/, const auto&... each) { return std::tuple{each...}; }, results);
  }

  /// The table or the picture of the forest that `compute` gave.
  [[nodiscard]] std::string view(std::span<const std::int32_t> depth, const Labels& labels) const;

  /// How many threads the work on the host may use.
  [[nodiscard]] int threads() const;
  [[nodiscard]] const Request& request() const { return request_; }
  void note_missing(std::string_view kind) { outcome_.missing_kinds.emplace(kind); }
  Outcome finish(std::string text);

private:
  [[nodiscard]] Nodes columns_of(const Nodes& depth, const Vector<bool>& marked) const;
  double lap();

  const Request& request_;
  const Engine& engine_;
  bool explains_;
  std::vector<std::string> column_names_;
  std::chrono::steady_clock::time_point lap_start_ = std::chrono::steady_clock::now();
  Tensor<std::int32_t, 1> columns_; ///< The requested columns, concatenated.
  Outcome outcome_;
};

Document rewrite_document(Run& run, const Document& document, const Source& source);

// These give the command's output.
std::string compile_scheme(Run& run, const Expanded& expanded);
std::string edit_document(Run& run, const Document& document);

/// Whether `edit_document` has an edit of this name.
bool is_edit(const std::string& name);

} // namespace espalier::tree::command
