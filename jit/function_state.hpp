// What the copies and the calls of a compiled function share.
#pragma once

#include "engine_state.hpp"

namespace espalier::detail {

/// The rank and the nesting of each parameter: what one trace is good for.
using Ranks = std::vector<std::pair<int, Nesting>>;

struct Trace {
  /// Where one field of the parameters is in the listing.
  struct Binding {
    const Entry* entry = nullptr; ///< Null if the function does not use it.
    int step = 1;
  };

  explicit Trace(const Fields& outputs) : listing(outputs), arguments(listing.arguments()) {}

  Listing listing;
  Arguments arguments;
  Ranks ranks;
  std::vector<Binding> bindings;
  std::shared_ptr<CompiledProgram> program;
  const Trace* older = nullptr;
};

/// Columns that keep the memory of their shapes when they are cleared.
class ReusedColumns {
public:
  Column& add() { return count_++ < columns_.size() ? columns_[count_ - 1] : columns_.emplace_back(); }
  [[nodiscard]] std::span<Column> all() { return std::span(columns_).first(std::min(count_, columns_.size())); }
  void clear() {
    for (Column& column : all()) column.buffer = {};
    count_ = 0;
  }

private:
  std::vector<Column> columns_;
  std::size_t count_ = 0;
};

struct CallLists {
  Ranks ranks;
  ReusedColumns fields, destination;
  std::vector<Buffer> direct; ///< The destination's memory, if kernels may write to it.
  Workspace workspace;
  Table results;
};

struct FunctionState {
  FunctionState() = default;
  FunctionState(const FunctionState&) = delete;
  FunctionState& operator=(const FunctionState&) = delete;
  ~FunctionState();

  /// Traces for parameters of these ranks, if that has not been done.
  const Trace& trace_for(const Ranks& ranks);

  std::shared_ptr<EngineState> engine;
  std::vector<Parameter> parameters;
  std::function<Fields(const Fields&)> function;
  std::array<std::atomic<CallLists*>, 64> spare_lists{}; ///< Owned.

private:
  [[nodiscard]] const Trace* find(const Ranks& ranks) const;
  [[nodiscard]] std::unique_ptr<Trace> make_trace(const Ranks& ranks) const;

  std::recursive_mutex tracing_; ///< The function may call itself, at another rank, while it is traced.
  std::vector<std::unique_ptr<Trace>> traces_;
  std::atomic<const Trace*> newest_ = nullptr;
};

} // namespace espalier::detail
