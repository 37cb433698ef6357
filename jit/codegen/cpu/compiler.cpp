#include "codegen/cpu/compiler.hpp"

#include "codegen/cpu/skeletons.hpp"
#include "codegen/llvm/gather_loops.hpp"
#include "codegen/llvm/object_file.hpp"
#include "codegen/llvm/optimize_module.hpp"
#include "codegen/llvm/versions.hpp"
#include "math_library.hpp"
#include "tools/debugger_entry.hpp"
#include "tools/perf_map.hpp"

#include <espalier/error.hpp>

#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <mutex>

namespace espalier::detail::codegen {
namespace {

namespace orc = llvm::orc;

// Kernels arrive as vector code, so no vectorizer runs.
constexpr const char* cpu_passes = "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
                                   "loop-mssa(licm,loop-rotate),early-cse,simplifycfg)";
// Sequential code often tests one condition several times in a row.
constexpr const char* sequential_passes = "function(jump-threading,simplifycfg)";
// For short loops whose lengths have become constants.
constexpr const char* unrolling_passes = "function(loop(indvars,loop-unroll-full),sroa,early-cse,"
                                         "instcombine<no-verify-fixpoint>,simplifycfg)";

void require(llvm::Error error) {
  if (error) throw DeviceError("LLVM cannot make code for this processor: " + llvm::toString(std::move(error)));
}

template <class T> T require(llvm::Expected<T> value) {
  require(value.takeError());
  return std::move(*value);
}

/// What kernels may call: the runtime, the math library, and the C library beneath it.
class Imports final : public orc::DefinitionGenerator {
public:
  llvm::Error tryToGenerate(orc::LookupState& /*state*/, orc::LookupKind /*kind*/, orc::JITDylib& library,
                            orc::JITDylibLookupFlags /*flags*/, const orc::SymbolLookupSet& wanted) override {
    orc::SymbolMap found;
    for (const auto& [name, flags] : wanted) {
      if (void* address = find((*name).str()))
        found[name] = {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
    }
    return found.empty() ? llvm::Error::success() : library.define(orc::absoluteSymbols(std::move(found)));
  }

private:
  static void* find(const std::string& name) {
    if (name == "espalier_raise") return reinterpret_cast<void*>(&espalier_raise);
    if (name == "espalier_wait_for_prefix") return reinterpret_cast<void*>(&espalier_wait_for_prefix);
    if (name == "espalier_publish_prefix") return reinterpret_cast<void*>(&espalier_publish_prefix);
    if (name == "espalier_copy") return reinterpret_cast<void*>(&espalier_copy);
    if (name == "espalier_next_chunk") return reinterpret_cast<void*>(&espalier_next_chunk);
    if (name == "espalier_math") return reinterpret_cast<void*>(&espalier_math);
    // Without SSE4.1 or FMA, LLVM calls libm for `floor`, `fma` and the like.
    if (void* address = find_math_symbol(name)) return address;
    return find_c_math_symbol(name);
  }
};

bool start_llvm() {
  const std::scoped_lock lock(registry_mutex());
  // LLVM splits a wide vector into several registers and interleaves their instructions, which hides latency. The
  // scheduler before register allocation would undo that to save registers, and the scheduler after it takes cubic time
  // on a block with many spills, so both are off. This LLVM is private to the library, and so are its options.
  // LLVM also turns scalar selects into branches, but ours mostly depend on data, and would be mispredicted.
  for (const char* name : {"enable-misched", "post-RA-scheduler", "x86-cmov-converter"}) {
    if (llvm::cl::Option* option = llvm::cl::getRegisteredOptions().lookup(name))
      option->addOccurrence(/*pos=*/1, option->ArgStr, "false");
  }
  return !llvm::InitializeNativeTarget() && !llvm::InitializeNativeTargetAsmPrinter() &&
         !llvm::InitializeNativeTargetAsmParser();
}

orc::JITTargetMachineBuilder for_kernels(orc::JITTargetMachineBuilder description) {
  static const bool has_target = start_llvm();
  if (!has_target) throw DeviceError("this LLVM was built without support for this processor");
  description.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  description.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  // A debugger unwinds by this section. Unlike `.eh_frame` it is not loaded, so it does not slow exceptions.
  description.getOptions().ForceDwarfFrameSection = true;
  return description;
}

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

Processor target_of(const llvm::TargetMachine& machine) {
  std::string name = machine.getTargetCPU().str();
  if (!machine.getTargetTriple().isX86()) return {.name = std::move(name)};
  const llvm::MCSubtargetInfo& features = *machine.getMCSubtargetInfo();
  return x86_processor(std::move(name), features.checkFeatures("+avx2,+fma"),
                       features.checkFeatures("+avx512vl,+avx512bw,+avx512dq"));
}

} // namespace

struct CpuCompiler::State {
  explicit State(orc::JITTargetMachineBuilder processor) : description(std::move(processor)) {
    target = target_of(*idle_machines.emplace_back(require(description.createTargetMachine())));
    jit = require(orc::LLJITBuilder()
                      .setJITTargetMachineBuilder(description)
                      .setLinkProcessSymbolsByDefault(false)
                      .setPlatformSetUp(orc::setUpInactivePlatform)
                      .create());
    jit->getExecutionSession().setErrorReporter(llvm::consumeError); // The lookup fails too.
  }

  std::unique_ptr<llvm::TargetMachine> take_machine() {
    const std::scoped_lock lock(mutex);
    if (idle_machines.empty()) return require(description.createTargetMachine());
    std::unique_ptr<llvm::TargetMachine> machine = std::move(idle_machines.back());
    idle_machines.pop_back();
    return machine;
  }

  /// Calls `use` with the kernel's optimized module, and a machine that no other thread has.
  template <class Use>
  auto with_module(const ir::Kernel& kernel, const cpu::Schedule& schedule, const std::string& name, const Use& use) {
    std::unique_ptr<llvm::TargetMachine> machine = take_machine();
    llvm::LLVMContext context;
    llvm::Module module(name, context);
    module.setDataLayout(machine->createDataLayout());
    module.setTargetTriple(triple_argument(machine->getTargetTriple()));
    Builder builder(module, target);
    emit_kernel(builder, kernel, schedule, name);
    optimize_module(module, *machine, cpu_passes);
    if (kernel.loop) optimize_module(module, *machine, sequential_passes);
    if (kernel.is_specialized) optimize_module(module, *machine, unrolling_passes);
    stop_streaming_beside_gathers(module, target.tuning);
    auto result = use(module, *machine);
    const std::scoped_lock lock(mutex);
    idle_machines.push_back(std::move(machine));
    return result;
  }

  std::mutex mutex;
  orc::JITTargetMachineBuilder description;
  std::vector<std::unique_ptr<llvm::TargetMachine>> idle_machines;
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

std::string CpuCompiler::compile(const ir::Kernel& kernel, const cpu::Schedule& schedule,
                                 const std::string& name) const {
  return state_->with_module(kernel, schedule, name, [](llvm::Module& module, llvm::TargetMachine& machine) {
    return require(orc::SimpleCompiler(machine)(module))->getBuffer().str();
  });
}

// Each object has a library of its own, since the versions of a kernel share its name.
LoadedKernel CpuCompiler::load(const std::string& object) const {
  struct Owner {
    std::shared_ptr<orc::JITDylib> library;
    std::optional<DebuggerEntry> debugger_entry;
    std::shared_ptr<void> itself;
  };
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
  return state_->with_module(kernel, schedule, name, [](const llvm::Module& module, const llvm::TargetMachine&) {
    std::string text;
    llvm::raw_string_ostream(text) << module;
    return text;
  });
}

std::string CpuCompiler::assembly(const ir::Kernel& kernel, const cpu::Schedule& schedule,
                                  const std::string& name) const {
  return state_->with_module(kernel, schedule, name, assembly_of);
}

} // namespace espalier::detail::codegen
