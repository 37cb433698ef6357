// What the copies and the calls of a compiled function share.
#pragma once

#include "derived/arrangement.hpp"
#include "engine/engine_state.hpp"
#include "engine/undeclared_members.hpp"

namespace espalier::detail {

/// The rank and the nesting of each parameter. A trace is valid for one such list.
using ParameterRanks = std::vector<std::pair<int, Nesting>>;

/// How the memory of a call differs from the layout that a function is first traced for, which is one row-major array
/// for each field.
struct Adaptation {
  /// The position and layout of each field that differs.
  std::vector<std::pair<std::size_t, derived::Arrangement>> fields;
  std::vector<std::size_t> transposed_results; ///< Columns that are wanted column-major.

  [[nodiscard]] bool empty() const { return fields.empty() && transposed_results.empty(); }
  bool operator==(const Adaptation&) const = default;
};

struct Trace {
  explicit Trace(const Fields& outputs) : listing(outputs), arguments(listing.arguments()) {}

  Listing listing;
  Arguments arguments;
  ParameterRanks ranks;
  Adaptation adaptation;
  Fields parameters;                  ///< One value for each field, or for each part of an adapted field.
  std::vector<const Entry*> bindings; ///< The listing's entry for each parameter, or null if it is unused.
  std::shared_ptr<CompiledProgram> program;
  const Trace* older = nullptr;
};

/// A list of columns that keeps its allocations when it is cleared, so that repeated calls allocate nothing.
class ReusedColumns {
public:
  Column& add() { return count_++ < columns_.size() ? columns_[count_ - 1] : columns_.emplace_back(); }
  [[nodiscard]] std::span<Column> all() { return std::span(columns_).first(std::min(count_, columns_.size())); }
  void clear() {
    for (Column& column : all()) {
      column.buffer = {};
      column.strides.clear();
      column.struct_order = StructOrder::none;
    }
    count_ = 0;
  }

private:
  std::vector<Column> columns_;
  std::size_t count_ = 0;
};

struct CallLists {
  ParameterRanks ranks;
  Adaptation adaptation;
  ReusedColumns fields, destination;
  std::vector<Buffer> direct; ///< The destination's memory, if kernels may write to it.
  UndeclaredMembers undeclared;
  Workspace workspace;
  Table results;
};

struct FunctionState {
  FunctionState() = default;
  FunctionState(const FunctionState&) = delete;
  FunctionState& operator=(const FunctionState&) = delete;
  ~FunctionState();

  /// Traces for parameters of these ranks, if that has not been done.
  const Trace& trace_for(const ParameterRanks& ranks);
  /// Adapts the graph of `plain` to memory that is arranged as `fields` are. The user's function is not called again.
  const Trace& adapted(const Trace& plain, const Adaptation& adaptation, std::span<const Column> fields);

  std::shared_ptr<EngineState> engine;
  std::vector<Parameter> parameters;
  std::function<Fields(const Fields&)> function;
  std::array<std::atomic<CallLists*>, 64> spare_lists{}; ///< Idle lists that earlier calls have left. They are owned.

private:
  [[nodiscard]] const Trace* find(const ParameterRanks& ranks, const Adaptation& adaptation) const;
  /// `trace_outputs(given)` returns the outputs, and adds the fields that a call binds to `given`.
  template <class F>
  const Trace& find_or_add(const ParameterRanks& ranks, const Adaptation& adaptation, const F& trace_outputs);

  std::recursive_mutex tracing_; ///< The function may call itself, at another rank, while it is traced.
  std::vector<std::unique_ptr<Trace>> traces_;
  std::atomic<const Trace*> newest_ = nullptr;
};

} // namespace espalier::detail
