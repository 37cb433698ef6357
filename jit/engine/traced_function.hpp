// A function that an engine traces and compiles for each rank and layout that its arguments have.
#pragma once

#include "calls/function_state.hpp"
#include "engine/engine_state.hpp"

namespace espalier::detail {

class TracedFunction final : public FunctionState {
public:
  /// Adapts the graph of `plain`. The user's function is not called again.
  const Trace* adapted(const Trace& plain, const Adaptation& adaptation, std::span<const Column> fields) override;
  [[nodiscard]] std::shared_ptr<EngineState> engine() const { return std::static_pointer_cast<EngineState>(runner); }

  std::function<Fields(const Fields&)> function;

private:
  const Trace& trace_anew(const ParameterRanks& ranks) override;
  /// `trace_outputs(given)` returns the outputs, and adds the fields that a call binds to `given`.
  template <class F>
  const Trace& find_or_add(const ParameterRanks& ranks, const Adaptation& adaptation, const F& trace_outputs);

  std::recursive_mutex tracing_; ///< The function may call itself, at another rank, while it is traced.
};

} // namespace espalier::detail
