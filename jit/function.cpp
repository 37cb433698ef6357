// Compiled functions: their traces, and how a call's data reaches the slots of one.
#include "derived/levels.hpp"
#include "engine_state.hpp"
#include "gpu/memory.hpp"
#include "scopes.hpp"
#include "threads.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace espalier::detail {
namespace {

/// Where one field of the parameters is in a listing.
struct Binding {
  const Entry* entry = nullptr; ///< Null if the function does not use it.
  int step = 1;
};

struct Trace {
  explicit Trace(const Fields& outputs) : listing(outputs), arguments(listing.arguments()) {}

  Listing listing;
  Arguments arguments;
  std::vector<Binding> bindings;
  std::shared_ptr<const CompiledProgram> program;
};

/// The rank and the nesting of each parameter: what one trace is good for.
using Ranks = std::vector<std::pair<int, Nesting>>;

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

void copy_elements(const Column& to, const Column& from, int threads) {
  const bool is_dense = to.step == 1 && from.step == 1;
  // A destination on the GPU holds numbers, so it is laid out as the result is.
  if (to.buffer.on_device() || (from.buffer.on_device() && is_dense)) {
    const std::int64_t scalars = std::max<std::int64_t>(((from.size() - 1) * from.step) + 1, 0);
    gpu::transfer(gpu::Device::open(), to.buffer, from.buffer, static_cast<std::size_t>(scalars * size_of(from.type)));
    gpu::Device::open().synchronize();
    return;
  }
  if (is_dense) {
    copy_bytes(to.buffer.data(), from.buffer.data(), static_cast<std::size_t>(from.size() * size_of(from.type)),
               threads);
    return;
  }
  const std::byte* source = from.buffer.data();
  for (std::int64_t k = 0, size = from.size(); k < size; ++k) {
    store_bits(to.type, to.buffer.data(), k * to.step, load_bits(from.type, source, k * from.step));
  }
}

bool overlap(const Buffer& a, const Buffer& b) {
  return a.address() < b.address() + b.bytes() && b.address() < a.address() + a.bytes();
}

} // namespace

struct Function::State {
  /// Traces for parameters of these ranks, if that has not been done.
  const Trace& trace_for(const Ranks& ranks) {
    const std::scoped_lock lock(mutex);
    if (const auto found = traces.find(ranks); found != traces.end()) return *found->second;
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
    if (engine->options.target == Target::cpu) engine->compile_ahead(*made->program);
    return *traces.emplace(ranks, std::move(made)).first->second;
  }

  const Trace& trace_for(std::initializer_list<Table> arguments) {
    Ranks ranks;
    for (std::size_t k = 0; const Table& argument : arguments) {
      const int wanted = parameters[k++].rank;
      const auto given = static_cast<int>(argument.shape().size());
      if (wanted >= 0) graph::require_rank(given, wanted, {.operation = "call", .location = {}});
      if (only_trace == nullptr) ranks.emplace_back(wanted == no_rank ? no_rank : given, argument.nesting());
    }
    return only_trace != nullptr ? *only_trace : trace_for(ranks);
  }

  [[nodiscard]] Arguments bind(const Trace& trace, std::initializer_list<Table> given) const {
    Arguments arguments = trace.arguments;
    auto binding = trace.bindings.begin();
    for (const Table& argument : given) {
      const std::vector<Column> parts = argument.levels().empty() ? std::vector<Column>{} : argument.parts();
      for (const Column& column : parts.empty() ? argument.columns() : parts) {
        const auto [entry, step] = *binding++;
        if (entry == nullptr) continue;
        if (entry->node->kind == Kind::argument) {
          arguments.scalars[entry->scalar_slot] = column.bits;
          continue;
        }
        std::ranges::copy(column.shape, arguments.scalars.begin() + entry->scalar_slot);
        arguments.buffers[entry->buffer_slot] = column.step == step ? column.buffer : repacked(column, step);
      }
    }
    return arguments;
  }

  /// For a range of tuples, whose fields the function expects one array each.
  [[nodiscard]] Buffer repacked(const Column& column, int step) const {
    Column copy = column;
    copy.step = step;
    copy.buffer = engine->resources.pool->allocate(column.size(), static_cast<std::size_t>(size_of(column.type)) *
                                                                      static_cast<std::size_t>(step));
    copy_elements(copy, column, engine->options.threads);
    return copy.buffer;
  }

  std::shared_ptr<EngineState> engine;
  std::vector<Parameter> parameters;
  std::function<Fields(const Fields&)> function;
  std::mutex mutex;
  std::map<Ranks, std::unique_ptr<Trace>> traces;
  const Trace* only_trace = nullptr; ///< If every rank is known at compile time.
};

Function::Function(const std::shared_ptr<EngineState>& engine, std::initializer_list<Parameter> parameters,
                   std::function<Fields(const Fields&)> trace)
    : state_(std::make_shared<State>()) {
  state_->engine = engine;
  state_->parameters = parameters;
  state_->function = std::move(trace);
  Ranks ranks;
  for (const Parameter& parameter : parameters) {
    if (parameter.rank == dynamic_rank || parameter.nesting == 0) return;
    ranks.emplace_back(parameter.rank, parameter.nesting);
  }
  state_->only_trace = &state_->trace_for(ranks);
  state_->function = nullptr;
}

Function::Function(const Function& other) = default;
Function& Function::operator=(const Function& other) = default;
Function::~Function() = default;

Table Function::data_of(const Fields& outputs) const {
  std::vector<Column> columns;
  for (const Value& field : outputs) {
    if (field.node().kind != Kind::input || field.node().is_parameter)
      return state_->engine->run(outputs, /*may_borrow=*/true);
    columns.push_back(*field.node().data);
  }
  return Table(std::move(columns));
}

Table Function::call(std::initializer_list<Table> arguments) const {
  const Trace& trace = state_->trace_for(arguments);
  return Table(state_->engine->run(trace.listing, trace.program.get(), state_->bind(trace, arguments)));
}

void Function::call_into(const Table& destination, std::initializer_list<Table> arguments) const {
  const Trace& trace = state_->trace_for(arguments);
  Arguments bound = state_->bind(trace, arguments);
  const std::vector<Column>& wanted = destination.columns();
  for (const Column& column : wanted) {
    if (column.buffer.on_device()) gpu::require_known(gpu::Device::open(), column.buffer);
  }
  const auto is_free = [&](const Column& column) {
    const auto overlaps = [&](const Buffer& other) { return overlap(column.buffer, other); };
    return column.step == 1 && std::ranges::none_of(bound.buffers, overlaps) &&
           std::ranges::count_if(wanted, overlaps, &Column::buffer) <= 1;
  };
  std::vector<Buffer> memory;
  if (std::ranges::all_of(wanted, is_free)) std::ranges::transform(wanted, std::back_inserter(memory), &Column::buffer);
  bound.destinations = memory;
  const std::vector<Column> results = state_->engine->run(trace.listing, trace.program.get(), std::move(bound));
  for (std::size_t k = 0; k < results.size(); ++k) {
    if (results[k].size() == wanted[k].size()) continue;
    throw ShapeError(fmt::format("into: the result has the shape [{}], but the destination has {} elements",
                                 fmt::join(results[k].shape, ", "), wanted[k].size()));
  }
  for (std::size_t k = 0; k < results.size(); ++k) {
    if (results[k].buffer.address() != wanted[k].buffer.address())
      copy_elements(wanted[k], results[k], state_->engine->options.threads);
  }
}

Bits argument_bits(Type to, Type from, Bits bits) {
  if (to == from) return bits;
  const Value literal = graph::literal(to, from, bits);
  if (literal.node().kind != Kind::literal) raise_failure(literal.node(), Reason::check, {&bits, 1});
  return literal.node().bits;
}

} // namespace espalier::detail
