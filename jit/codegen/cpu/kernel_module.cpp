#include "codegen/cpu/kernel_module.hpp"

#include "codegen/cpu/skeletons.hpp"
#include "codegen/llvm/gather_loops.hpp"
#include "codegen/llvm/long_functions.hpp"
#include "codegen/llvm/optimize_module.hpp"
#include "codegen/llvm/versions.hpp"
#include "tools/compile_steps.hpp"

#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

namespace espalier::detail::codegen {
namespace {

// Kernels arrive as vector code, so no vectorizer runs.
constexpr const char* cpu_passes = "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
                                   "loop-mssa(licm,loop-rotate),early-cse,simplifycfg)";
// These save more time in making machine code than they take.
constexpr const char* quick_passes = "function(sroa,early-cse,simplifycfg)";
// Sequential code often tests one condition several times in a row.
constexpr const char* sequential_passes = "function(jump-threading,simplifycfg)";
// For short loops whose lengths have become constants.
constexpr const char* unrolling_passes = "function(loop(indvars,loop-unroll-full),sroa,early-cse,"
                                         "instcombine<no-verify-fixpoint>,simplifycfg)";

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

} // namespace

llvm::orc::JITTargetMachineBuilder for_kernels(llvm::orc::JITTargetMachineBuilder description) {
  static const bool has_target = start_llvm();
  if (!has_target) throw DeviceError("this LLVM was built without support for this processor");
  description.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  description.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  // A debugger unwinds by this section. Unlike `.eh_frame` it is not loaded, so it does not slow exceptions.
  description.getOptions().ForceDwarfFrameSection = true;
  return description;
}

Processor target_of(const llvm::TargetMachine& machine) {
  std::string name = machine.getTargetCPU().str();
  if (!machine.getTargetTriple().isX86()) return {.name = std::move(name)};
  const llvm::MCSubtargetInfo& features = *machine.getMCSubtargetInfo();
  return x86_processor(std::move(name), features.checkFeatures("+avx2,+fma"),
                       features.checkFeatures("+avx512vl,+avx512bw,+avx512dq"));
}

std::unique_ptr<llvm::Module> module_of(const ModuleRequest& request, llvm::LLVMContext& context,
                                        llvm::TargetMachine& machine, const Processor& target) {
  const auto& [kernel, schedule, name, tier] = request;
  auto module = std::make_unique<llvm::Module>(name, context);
  module->setDataLayout(machine.createDataLayout());
  module->setTargetTriple(triple_argument(machine.getTargetTriple()));
  {
    const CompileSteps::Timed timed(stage_of(tier), "emit IR");
    Builder builder(*module, target);
    emit_kernel(builder, kernel, schedule, name, tier);
  }
  const CompileSteps::Timed timed(stage_of(tier), "simplify IR");
  if (tier == Tier::quick) {
    optimize_module(*module, machine, quick_passes);
  } else {
    optimize_module(*module, machine, cpu_passes);
    if (kernel.loop) optimize_module(*module, machine, sequential_passes);
    if (kernel.is_specialized) optimize_module(*module, machine, unrolling_passes);
    stop_streaming_beside_gathers(*module, target.tuning);
  }
  cut_long_functions(*module);
  require_valid(*module);
  return module;
}

} // namespace espalier::detail::codegen
