#include "calls/function_state.hpp"

#include "scopes.hpp"

namespace espalier::detail {
namespace {

std::vector<const Entry*> bindings_in(const Listing& listing, const Fields& parameters) {
  std::vector<const Entry*> bindings(parameters.size());
  for (const Entry& entry : listing.entries()) {
    if (!entry.node->is_parameter) continue;
    const auto* field = std::ranges::find(parameters, entry.node, [](const Value& value) { return &value.node(); });
    if (field == parameters.end()) refuse_escaped_parameter();
    bindings[static_cast<std::size_t>(field - parameters.begin())] = &entry;
  }
  return bindings;
}

} // namespace

FunctionState::~FunctionState() {
  for (CallLists* lists : spare_lists) delete lists;
}

const Trace* FunctionState::find(const ParameterRanks& ranks, const Adaptation& adaptation) const {
  const Trace* trace = newest_;
  while (trace != nullptr && (trace->ranks != ranks || trace->adaptation != adaptation)) trace = trace->older;
  return trace;
}

const Trace& FunctionState::add(std::unique_ptr<Trace> trace, const Fields& given) {
  trace->bindings = bindings_in(trace->listing, given);
  trace->parameters = given;
  trace->older = newest_;
  return *(newest_ = traces_.emplace_back(std::move(trace)).get());
}

Function::Function(const Function& other) = default;
Function& Function::operator=(const Function& other) = default;
Function::~Function() = default;

} // namespace espalier::detail
