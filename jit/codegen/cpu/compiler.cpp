#include "codegen/cpu/compiler.hpp"

#include "codegen/cpu/kernel_module.hpp"
#include "codegen/llvm/object_file.hpp"
#include "codegen/llvm/optimize_module.hpp"
#include "cpu/imports.hpp"
#include "math_library.hpp"
#include "tools/compile_steps.hpp"
#include "tools/debugger_entry.hpp"
#include "tools/perf_map.hpp"

#include <espalier/error.hpp>

#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/MC/MCSubtargetInfo.h>

#include <llvm/Target/TargetMachine.h>

#include <mutex>

namespace espalier::detail::codegen {
namespace {

namespace orc = llvm::orc;

class Imports final : public orc::DefinitionGenerator {
public:
  llvm::Error tryToGenerate(orc::LookupState& /*state*/, orc::LookupKind /*kind*/, orc::JITDylib& library,
                            orc::JITDylibLookupFlags /*flags*/, const orc::SymbolLookupSet& wanted) override {
    orc::SymbolMap found;
    for (const auto& [name, flags] : wanted) {
      if (void* address = cpu::find_import((*name).str()))
        found[name] = {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
    }
    return found.empty() ? llvm::Error::success() : library.define(orc::absoluteSymbols(std::move(found)));
  }
};

orc::JITTargetMachineBuilder describe_processor(const std::string& cpu) {
  orc::JITTargetMachineBuilder description = for_kernels(require(orc::JITTargetMachineBuilder::detectHost()));
  if (cpu.empty()) return description;
  const std::unique_ptr<llvm::TargetMachine> host = require(description.createTargetMachine());
  const auto refuse = [&](const char* reason) {
    throw DeviceError("ESPALIER_CPU is \"" + cpu + "\", which " + reason);
  };
  if (!cpu.starts_with("x86-64") || !host->getMCSubtargetInfo()->isCPUStringValid(cpu))
    refuse("is not x86-64, x86-64-v2, x86-64-v3 or x86-64-v4");
  const char* needed = cpu.ends_with('4') && cpu != "x86-64" ? "+avx512vl" : cpu.ends_with('3') ? "+avx2" : "+sse2";
  if (!host->getMCSubtargetInfo()->checkFeatures(needed)) refuse("has instructions that this processor lacks");
  description.setCPU(cpu).setFeatures("");
  return description;
}

} // namespace

struct CpuCompiler::State {
  explicit State(orc::JITTargetMachineBuilder processor) : description(std::move(processor)) {
    target = target_of(*idle_machines[Tier::optimized].emplace_back(require(description.createTargetMachine())));
    target.has_fused_math = host_has_fma();
    jit = require(orc::LLJITBuilder()
                      .setJITTargetMachineBuilder(description)
                      .setLinkProcessSymbolsByDefault(false)
                      .setPlatformSetUp(orc::setUpInactivePlatform)
                      .create());
    jit->getExecutionSession().setErrorReporter(llvm::consumeError); // The lookup fails too.
  }

  std::unique_ptr<llvm::TargetMachine> take_machine(Tier tier) {
    const std::scoped_lock lock(mutex);
    std::vector<std::unique_ptr<llvm::TargetMachine>>& idle = idle_machines[tier];
    if (idle.empty()) {
      orc::JITTargetMachineBuilder wanted = description;
      if (tier == Tier::quick) wanted.setCodeGenOptLevel(llvm::CodeGenOptLevel::None);
      return require(wanted.createTargetMachine());
    }
    std::unique_ptr<llvm::TargetMachine> machine = std::move(idle.back());
    idle.pop_back();
    return machine;
  }

  /// Calls `use` with the kernel's module, and a machine that no other thread has.
  template <class Use> auto with_module(const ModuleRequest& request, bool keeps_names, const Use& use) {
    std::unique_ptr<llvm::TargetMachine> machine = take_machine(request.tier);
    llvm::LLVMContext context;
    context.setDiscardValueNames(!keeps_names);
    auto result = use(*module_of(request, context, *machine, target), *machine);
    const std::scoped_lock lock(mutex);
    idle_machines[request.tier].push_back(std::move(machine));
    return result;
  }

  std::mutex mutex;
  orc::JITTargetMachineBuilder description;
  std::map<Tier, std::vector<std::unique_ptr<llvm::TargetMachine>>> idle_machines;
  Processor target;
  std::recursive_mutex link_mutex; ///< Guards the next two members.
  std::unique_ptr<orc::LLJIT> jit;
  std::size_t libraries = 0;
};

const char* llvm_version() { return "LLVM " LLVM_VERSION_STRING " for Espalier"; }

CpuCompiler::CpuCompiler(const std::string& cpu) : state_(std::make_shared<State>(describe_processor(cpu))) {}

CpuCompiler::CpuCompiler(const std::string& triple, const std::string& cpu)
    : state_(std::make_shared<State>(for_kernels(orc::JITTargetMachineBuilder(llvm::Triple(triple)).setCPU(cpu)))) {}

int CpuCompiler::lanes() const { return state_->target.lanes(); }

std::string CpuCompiler::processor() const {
  const orc::JITTargetMachineBuilder& description = state_->description;
  return description.getTargetTriple().str() + ' ' + description.getCPU() + ' ' + description.getFeatures().getString();
}

std::string CpuCompiler::compile(const ir::Kernel& kernel, const cpu::Schedule& schedule, const std::string& name,
                                 Tier tier) const {
  const auto to_object = [tier](llvm::Module& module, llvm::TargetMachine& machine) {
    const CompileSteps::Timed timed(stage_of(tier), "machine code");
    return require(orc::SimpleCompiler(machine)(module))->getBuffer().str();
  };
  return state_->with_module({.kernel = kernel, .schedule = schedule, .name = name, .tier = tier},
                             /*keeps_names=*/false, to_object);
}

// Each object has a library of its own, since the versions of a kernel share its name.
LoadedKernel CpuCompiler::load(const std::string& object) const {
  struct Owner {
    std::shared_ptr<orc::JITDylib> library;
    std::optional<DebuggerEntry> debugger_entry;
    std::shared_ptr<void> itself;
  };
  const CompileSteps::Timed timed("LLVM", "link");
  std::vector<ObjectFunction> functions = functions_of(object);
  const std::scoped_lock lock(state_->link_mutex);
  orc::JITDylib& library = state_->jit->getExecutionSession().createBareJITDylib(std::to_string(state_->libraries++));
  library.addGenerator(std::make_unique<Imports>());
  const auto unload = [state = state_](orc::JITDylib* loaded) {
    const std::scoped_lock again(state->link_mutex);
    llvm::consumeError(state->jit->getExecutionSession().removeJITDylib(*loaded));
    state->jit->getExecutionSession().getSymbolStringPool()->clearDeadEntries();
  };
  const auto owner = std::make_shared<Owner>();
  owner->library.reset(&library, unload);
  require(state_->jit->addObjectFile(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
  LoadedKernel loaded{.entries = {}, .owner = owner};
  for (ObjectFunction& function : functions) {
    function.address = require(state_->jit->lookup(library, function.name)).toPtr<void*>();
    (function.name.ends_with(finish_suffix) ? loaded.entries.finish : loaded.entries.body) = function.address;
  }
  owner->debugger_entry.emplace(with_addresses(object, functions));
  if (wants_perf_map()) {
    for (const ObjectFunction& function : functions) add_to_perf_map(function.name, function.address, function.bytes);
    owner->itself = owner; // perf's map has no notion of time, so no other kernel may ever get these addresses.
  }
  return loaded;
}

std::string CpuCompiler::llvm_ir(const ir::Kernel& kernel, const cpu::Schedule& schedule,
                                 const std::string& name) const {
  return state_->with_module({.kernel = kernel, .schedule = schedule, .name = name}, /*keeps_names=*/true,
                             [](const llvm::Module& module, const llvm::TargetMachine&) {
                               std::string text;
                               llvm::raw_string_ostream(text) << module;
                               return text;
                             });
}

std::string CpuCompiler::assembly(const ir::Kernel& kernel, const cpu::Schedule& schedule,
                                  const std::string& name) const {
  return state_->with_module({.kernel = kernel, .schedule = schedule, .name = name}, /*keeps_names=*/true, assembly_of);
}

} // namespace espalier::detail::codegen
