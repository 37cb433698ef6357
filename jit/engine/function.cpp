// Compiled functions, and their traces.
#include "derived/levels.hpp"
#include "engine/compile_ahead.hpp"
#include "engine/traced_function.hpp"
#include "floating_mode.hpp"
#include "report/explanation.hpp"

#include <algorithm>

namespace espalier::detail {
namespace {

/// Makes the graph's placeholders for one parameter. It adds the fields that a call binds to `given`, and returns the
/// fields that the user's function sees. They differ for a nested array.
Fields placeholders(const Parameter& parameter, std::pair<int, Nesting> ranks, Fields& given) {
  const auto [rank, nesting] = ranks;
  const Table model = Table::empty(parameter.layout, std::max(rank, 0), nesting);
  const bool is_nested = nesting != 1;
  Fields fields;
  for (const Column& column : model.parts())
    fields.add(graph::argument(column, is_nested ? !column.shape.empty() : rank != no_rank));
  given.append(fields);
  return is_nested ? derived::from_parts(fields, derived::level_ranks(rank, nesting)) : fields;
}

/// Transposes the outputs that `columns` lists. A complex output counts as two columns.
Fields with_transposed(Fields outputs, const std::vector<std::size_t>& columns) {
  for (std::size_t k = 0, column = 0; k < outputs.size(); ++k) {
    const bool is_complex = outputs[k].node().kind == Kind::interleave;
    if (std::ranges::count(columns, std::exchange(column, column + (is_complex ? 2 : 1))) == 0) continue;
    const Fields transposed =
        derived::transpose(is_complex ? outputs[k].node().operands : Fields{outputs[k]}, {"into", {}});
    outputs[k] = is_complex ? graph::interleave(transposed[0], transposed[1]) : transposed[0];
  }
  return outputs;
}

} // namespace

template <class F>
const Trace& TracedFunction::find_or_add(const ParameterRanks& ranks, const Adaptation& adaptation,
                                         const F& trace_outputs) {
  if (const Trace* found = find(ranks, adaptation)) return *found;
  const ForkGuard guard;
  const std::scoped_lock lock(tracing_);
  if (const Trace* found = find(ranks, adaptation)) return *found;
  Fields given;
  const Fields outputs = trace_outputs(given);
  const DefaultFloatingMode mode;
  auto made = std::make_unique<Trace>(outputs);
  made->program = runner->prepare(made->listing, made->arguments.scalars);
  made->ranks = ranks;
  made->adaptation = adaptation;
  return add(std::move(made), given);
}

const Trace& TracedFunction::trace_anew(const ParameterRanks& ranks) {
  return find_or_add(ranks, {}, [&](Fields& given) {
    Fields seen;
    for (std::size_t k = 0; k < parameters.size(); ++k) seen.append(placeholders(parameters[k], ranks[k], given));
    return function(seen);
  });
}

const Trace* TracedFunction::adapted(const Trace& plain, const Adaptation& adaptation, std::span<const Column> fields) {
  return &find_or_add(plain.ranks, adaptation, [&](Fields& given) {
    std::map<const Node*, Value> replacements;
    auto next = adaptation.fields.begin();
    for (std::size_t k = 0; k < fields.size(); ++k) {
      if (next == adaptation.fields.end() || next->first != k) {
        given.add(plain.parameters[k]);
        continue;
      }
      ++next;
      Fields parts;
      for (Column& part : derived::arranged_parts(fields[k])) {
        part.buffer = {};
        parts.add(graph::argument(part, /*is_array=*/parts.empty()));
      }
      given.append(parts);
      replacements.emplace(&plain.parameters[k].node(), derived::arranged(fields[k], parts, {"call", {}}));
    }
    return with_transposed(plain.listing.with_replaced(replacements), adaptation.transposed_results);
  });
}

Function::Function(const std::shared_ptr<EngineState>& engine, std::initializer_list<Parameter> parameters,
                   std::function<Fields(const Fields&)> trace) {
  const auto state = std::make_shared<TracedFunction>();
  state_ = state;
  state->runner = engine;
  state->parameters = parameters;
  state->function = std::move(trace);
  ParameterRanks ranks;
  for (const Parameter& parameter : parameters) {
    if (parameter.rank == dynamic_rank || parameter.nesting == 0) return;
    ranks.emplace_back(parameter.rank, parameter.nesting);
  }
  const std::shared_ptr<RunnableProgram>& program = state->trace_for(ranks).program;
  state->function = nullptr;
  if (engine->options.target != Target::cpu) return;
  const DefaultFloatingMode mode;
  compile_ahead(static_cast<CompiledProgram&>(*program), Constants(program->plan.scalars.size()), nullptr,
                engine->options.threads, QuickCode::never);
}

Report Call::explain() {
  const Trace& trace = find_trace_and_bind(function_, *lists_);
  const std::shared_ptr<EngineState> engine = static_cast<TracedFunction&>(function_).engine();
  const Arguments& arguments = lists_->workspace.arguments;
  const DefaultFloatingMode mode;
  const Constants constants = trace.program ? static_cast<CompiledProgram&>(*trace.program).constants
                                            : engine->programs.constants_of_next_run(trace.listing, arguments.scalars);
  return Report(explanation_of(engine, trace.listing, arguments, constants));
}

} // namespace espalier::detail
