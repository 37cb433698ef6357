// What the copies and the calls of a compiled function share.
#pragma once

#include "calls/runner.hpp"
#include "calls/undeclared_members.hpp"
#include "derived/arrangement.hpp"

#include <espalier/detail/call.hpp>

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
  std::shared_ptr<RunnableProgram> program;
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

/// A function that an engine traces as it is needed, or one that was exported with all its traces.
class FunctionState {
public:
  FunctionState() = default;
  FunctionState(const FunctionState&) = delete;
  FunctionState& operator=(const FunctionState&) = delete;
  virtual ~FunctionState();

  const Trace& trace_for(const ParameterRanks& ranks) {
    const Trace* found = find(ranks, {});
    return found != nullptr ? *found : trace_anew(ranks);
  }
  /// The trace for memory that is arranged as `fields` are. If there is none, the fields must be copied.
  virtual const Trace* adapted(const Trace& plain, const Adaptation& adaptation, std::span<const Column> fields) = 0;
  /// The others follow through `Trace::older`.
  [[nodiscard]] const Trace* newest_trace() const { return newest_; }

  std::shared_ptr<Runner> runner;
  std::vector<Parameter> parameters;
  bool transposes_results = true;
  std::array<std::atomic<CallLists*>, 64> spare_lists{}; ///< Idle lists that earlier calls have left. They are owned.

protected:
  virtual const Trace& trace_anew(const ParameterRanks& ranks) = 0;
  [[nodiscard]] const Trace* find(const ParameterRanks& ranks, const Adaptation& adaptation) const;
  /// Only one thread at a time may call this. `given` are the fields that a call binds.
  const Trace& add(std::unique_ptr<Trace> trace, const Fields& given);

private:
  std::vector<std::unique_ptr<Trace>> traces_;
  std::atomic<const Trace*> newest_ = nullptr;
};

/// Finds the trace for the arguments in `lists`, and puts them in its slots.
const Trace& find_trace_and_bind(FunctionState& function, CallLists& lists);

} // namespace espalier::detail
