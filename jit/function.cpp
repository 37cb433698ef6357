// Compiled functions, and their traces.
#include "compile_ahead.hpp"
#include "derived/levels.hpp"
#include "function_state.hpp"
#include "scopes.hpp"

#include <algorithm>

namespace espalier::detail {
namespace {

/// Adds the fields that a call gives values to, and gives those that the function sees.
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

} // namespace

FunctionState::~FunctionState() {
  for (CallLists* lists : spare_lists) delete lists;
}

const Trace* FunctionState::find(const Ranks& ranks) const {
  const Trace* trace = newest_;
  while (trace != nullptr && trace->ranks != ranks) trace = trace->older;
  return trace;
}

std::unique_ptr<Trace> FunctionState::make_trace(const Ranks& ranks) const {
  Fields fields;
  Fields seen;
  for (std::size_t k = 0; k < parameters.size(); ++k) seen.append(placeholders(parameters[k], ranks[k], fields));
  auto made = std::make_unique<Trace>(function(seen));
  for (const Value& field : fields)
    made->bindings.push_back({.entry = nullptr, .step = field.is_array() ? field.node().data->step : 1});
  for (const Entry& entry : made->listing.entries()) {
    if (!entry.node->is_parameter) continue;
    const auto* field = std::ranges::find(fields, entry.node, [](const Value& value) { return &value.node(); });
    if (field == fields.end()) refuse_escaped_parameter();
    made->bindings[static_cast<std::size_t>(field - fields.begin())].entry = &entry;
  }
  made->program = engine->prepare(made->listing, made->arguments.scalars);
  made->ranks = ranks;
  return made;
}

const Trace& FunctionState::trace_for(const Ranks& ranks) {
  if (const Trace* found = find(ranks)) return *found;
  const ForkGuard guard;
  const std::scoped_lock lock(tracing_);
  if (const Trace* found = find(ranks)) return *found;
  std::unique_ptr<Trace> made = make_trace(ranks);
  made->older = newest_;
  return *(newest_ = traces_.emplace_back(std::move(made)).get());
}

Function::Function(const std::shared_ptr<EngineState>& engine, std::initializer_list<Parameter> parameters,
                   std::function<Fields(const Fields&)> trace)
    : state_(std::make_shared<FunctionState>()) {
  state_->engine = engine;
  state_->parameters = parameters;
  state_->function = std::move(trace);
  Ranks ranks;
  for (const Parameter& parameter : parameters) {
    if (parameter.rank == dynamic_rank || parameter.nesting == 0) return;
    ranks.emplace_back(parameter.rank, parameter.nesting);
  }
  const std::shared_ptr<CompiledProgram>& program = state_->trace_for(ranks).program;
  state_->function = nullptr;
  if (engine->options.target != Target::cpu) return;
  compile_ahead(*program, Constants(program->plan.scalars.size()), nullptr, engine->options.threads);
  program->save_new_code();
}

Function::Function(const Function& other) = default;
Function& Function::operator=(const Function& other) = default;
Function::~Function() = default;

} // namespace espalier::detail
