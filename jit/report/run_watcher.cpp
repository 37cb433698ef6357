#include "report/run_watcher.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace espalier::detail {
namespace {

constexpr std::size_t most_operations_listed = 6;

std::string operations_of(const UserGraph& graph, const ir::Origins& origins) {
  std::vector<std::string> texts;
  for (const std::size_t call : graph.calls_of(origins)) {
    std::string text = graph.calls()[call].text();
    if (std::ranges::count(texts, text) == 0) texts.push_back(std::move(text));
  }
  if (texts.size() > most_operations_listed) {
    texts.erase(texts.begin() + 1, texts.end() - (most_operations_listed - 2));
    texts.insert(texts.begin() + 1, "...");
  }
  return fmt::format("{}", fmt::join(texts, ", "));
}

} // namespace

void RunWatcher::note_launch(const KernelCall& call, std::span<const Buffer> buffers, double seconds) {
  const std::size_t kernel = call.launch.kernel;
  if (!graph_) graph_.emplace(listing_);
  rows_.resize(program_.origins.size());
  if (rows_[kernel] == nullptr)
    rows_[kernel] =
        &profiler_->row_for(program_.kernel(kernel).source(), operations_of(*graph_, program_.origins[kernel]),
                            graph_->pass_of(program_.origins[kernel]));
  profiler_->add(*rows_[kernel], call, buffers, seconds);
}

} // namespace espalier::detail
