#include "codegen/nvptx/compiler.hpp"

#include "codegen/llvm/optimize_module.hpp"
#include "codegen/llvm/versions.hpp"
#include "codegen/nvptx/libdevice.hpp"
#include "codegen/nvptx/skeletons.hpp"
#include "tools/compile_steps.hpp"

#include <espalier/error.hpp>

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

namespace espalier::detail::codegen::nvptx {
namespace {

auto nvptx_triple() { return triple_argument(llvm::Triple("nvptx64-nvidia-cuda")); }

// A thread's lanes become scalars first, since only its accesses are vectors in the hardware.
constexpr const char* own_passes = "function(sroa,scalarizer,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
                                   "loop-mssa(licm,loop-rotate),early-cse,simplifycfg),globaldce";
constexpr const char* libdevice_passes =
    "function(nvvm-reflect),always-inline,globaldce,"
    "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,simplifycfg)";

const llvm::Target& nvptx_target() {
  static const llvm::Target* const target = [] {
    const std::scoped_lock lock(registry_mutex());
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    std::string problem;
    return llvm::TargetRegistry::lookupTarget(nvptx_triple(), problem);
  }();
  return *target;
}

int newest_known(int capability) {
  const std::unique_ptr<llvm::MCSubtargetInfo> known(nvptx_target().createMCSubtargetInfo(nvptx_triple(), "", ""));
  while (capability > gpu::oldest_capability && !known->isCPUStringValid("sm_" + std::to_string(capability)))
    --capability;
  return capability;
}

void link_libdevice(llvm::Module& module) {
  const std::string path = find_libdevice();
  llvm::SMDiagnostic unreadable;
  std::unique_ptr<llvm::Module> library = llvm::getLazyIRFileModule(path, unreadable, module.getContext());
  if (!library) throw DeviceError("cannot read " + path + " as libdevice: " + unreadable.getMessage().str());
  library->setTargetTriple(nvptx_triple());
  library->setDataLayout(module.getDataLayout());
  // Without a handler, LLVM ends the process on an error.
  static thread_local std::string problem;
  module.getContext().setDiagnosticHandlerCallBack([](const llvm::DiagnosticInfo* diagnostic, void*) {
    problem.clear();
    llvm::raw_string_ostream stream(problem);
    llvm::DiagnosticPrinterRawOStream printer(stream);
    diagnostic->print(printer);
  });
  if (llvm::Linker::linkModules(module, std::move(library), llvm::Linker::LinkOnlyNeeded))
    throw DeviceError("cannot link " + path + ": " + problem);
  for (llvm::GlobalValue& value : module.global_values()) {
    const auto* function = llvm::dyn_cast<llvm::Function>(&value);
    const bool is_ours = function != nullptr && function->getCallingConv() == llvm::CallingConv::PTX_Kernel;
    if (!is_ours && !value.isDeclaration() && !value.hasAppendingLinkage())
      value.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
}

/// libdevice asks whether to take exact square roots. `nvcc` says yes, but LLVM does not know the question, and says
/// no.
void ask_for_exact_roots(llvm::Module& module) {
  llvm::Function* reflect = module.getFunction("__nvvm_reflect");
  if (reflect == nullptr) return;
  for (llvm::User* user : llvm::make_early_inc_range(reflect->users())) {
    auto* call = llvm::cast<llvm::CallInst>(user);
    llvm::StringRef question;
    if (!llvm::getConstantStringInfo(call->getArgOperand(0)->stripPointerCasts(), question) ||
        question != "__CUDA_PREC_SQRT")
      continue;
    call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), 1));
    call->eraseFromParent();
  }
}

} // namespace

gpu::Image compile(std::span<const NamedKernel> kernels, int capability) {
  capability = newest_known(capability);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  const std::unique_ptr<llvm::TargetMachine> machine(nvptx_target().createTargetMachine(
      nvptx_triple(), "sm_" + std::to_string(capability), "", options, std::nullopt));
  llvm::LLVMContext context;
  llvm::Module module("espalier", context);
  module.setDataLayout(machine->createDataLayout());
  module.setTargetTriple(nvptx_triple());
  Builder builder(module, {.name = machine->getTargetCPU().str(), .capability = capability});
  bool needs_math = false;
  for (const NamedKernel& each : kernels) {
    timed_step("GPU code", "emit IR", [&] { emit_kernel(builder, *each.kernel, each.schedule, each.name); });
    needs_math |= each.kernel->traits.math;
  }
  timed_step("GPU code", "simplify IR", [&] { optimize_module(module, *machine, own_passes); });
  gpu::Image image;
  llvm::raw_string_ostream(image.llvm_ir) << module;
  if (needs_math) {
    const CompileSteps::Timed timed("GPU code", "link libdevice");
    link_libdevice(module);
    ask_for_exact_roots(module);
    optimize_module(module, *machine, libdevice_passes);
  }
  image.ptx = timed_step("GPU code", "PTX", [&] { return assembly_of(module, *machine); });
  return image;
}

} // namespace espalier::detail::codegen::nvptx
