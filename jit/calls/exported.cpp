// Loads an exported function, and runs it.
#include "calls/exported_code.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

namespace espalier::detail {
namespace {

struct LoadedProgram final : RunnableProgram {
  LoadedProgram(ExportedProgram& stored, ExportedCode& code)
      : RunnableProgram(std::move(stored.plan), std::move(stored.sites)) {
    for (std::size_t k = 0; k < plan.kernels.size(); ++k) plan.kernels[k].code = code.kernel(stored.versions.at(k));
  }

  std::map<Speculation, std::shared_ptr<RunnableProgram>> other_forms;
};

class ExportedRunner final : public Runner {
public:
  explicit ExportedRunner(bool on_gpu)
      : Runner({.threads = options_from_environment().threads, .device = options_from_environment().device}),
        on_gpu_(on_gpu) {
    static const auto* const shared_pool = new auto(resources.pool);
    resources.pool = *shared_pool;
  }

  // There is no compiler for an argument that is an expression.
  std::shared_ptr<RunnableProgram> prepare(const Listing& /*listing*/, std::span<Bits> /*scalars*/) override {
    return nullptr;
  }

private:
  std::shared_ptr<RunnableProgram> other_form(const Listing& /*listing*/, RunnableProgram& usual, Speculation form,
                                              std::span<const Bits> /*scalars*/) override {
    return static_cast<LoadedProgram&>(usual).other_forms.at(form);
  }

  void run_form(const Listing& listing, RunnableProgram& program, Speculation /*form*/, Workspace& workspace,
                std::vector<Column>& results) override {
    place_inputs(workspace.arguments, on_gpu_);
    PrintWatcher watcher(listing, program);
    try {
      execute_here(program.plan, workspace, on_gpu_, watcher, results);
    } catch (const Failure& failure) {
      program.raise(listing, failure);
    }
  }

  bool on_gpu_;
};

ExportedFunction description_of(const ExportedObject& object, const std::string& signature) {
  if (std::string_view(object.version) != runtime_version()) {
    throw Error(fmt::format("a function was exported by Espalier {}, but this runtime is that of {}; export it again",
                            object.version, runtime_version()));
  }
  ExportedFunction function = exported_function_from({object.description, object.description_bytes});
  if (function.signature != signature) {
    throw Error(fmt::format(
        "{} was exported with other types than its header and your structs have now; export it again", function.name));
  }
  return function;
}

class LoadedFunction final : public FunctionState {
public:
  LoadedFunction(const ExportedObject& object, const std::string& signature)
      : stored_(description_of(object, signature)), code_(object, stored_) {
    runner = std::make_shared<ExportedRunner>(stored_.gpu != 0);
    transposes_results = false;
    for (ExportedTrace& trace : stored_.traces) load(trace, object.arrays);
  }

  const Trace* adapted(const Trace& plain, const Adaptation& adaptation, std::span<const Column> /*fields*/) override {
    return find(plain.ranks, adaptation);
  }

private:
  void load(ExportedTrace& stored, const std::byte* arrays) {
    const std::vector<Fields> nodes = restored_nodes(stored.graph, arrays);
    Fields outputs;
    for (const auto& [entry, output] : stored.graph.results) outputs.add(nodes.at(entry)[output]);
    Fields given;
    for (const std::optional<std::size_t>& entry : stored.bindings)
      given.add(entry ? nodes.at(*entry)[0] : graph::variable({}));
    const auto usual = std::make_shared<LoadedProgram>(stored.forms.at(0), code_);
    for (std::size_t form = 1; form < stored.forms.size(); ++form)
      usual->other_forms[static_cast<Speculation>(form)] = std::make_shared<LoadedProgram>(stored.forms[form], code_);
    auto trace = std::make_unique<Trace>(outputs);
    std::tie(trace->ranks, trace->adaptation, trace->program) = std::tie(stored.ranks, stored.adaptation, usual);
    add(std::move(trace), given);
  }

  const Trace& trace_anew(const ParameterRanks& ranks) override {
    std::vector<int> of_arrays;
    for (const auto& [rank, nesting] : ranks) {
      if (rank != no_rank) of_arrays.push_back(rank);
    }
    throw ShapeError(fmt::format("{} was not exported for arrays of the ranks [{}]; call the compiled function with "
                                 "such arrays before you export it",
                                 stored_.name, fmt::join(of_arrays, ", ")));
  }

  ExportedFunction stored_;
  ExportedCode code_;
};

} // namespace

Function::Function(const ExportedObject& object, std::initializer_list<Parameter> parameters,
                   const std::string& signature)
    : state_(std::make_shared<LoadedFunction>(object, signature)) {
  state_->parameters = parameters;
}

} // namespace espalier::detail
