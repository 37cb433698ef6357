#include "codegen/optimize_module.hpp"

#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>

#include <stdexcept>

namespace espalier::detail::codegen {

void optimize_module(llvm::Module& module, llvm::TargetMachine& machine) {
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (llvm::verifyModule(module, &stream))
    throw std::logic_error("espalier: internal error: a kernel is not valid LLVM IR: " + problems);

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes,
                                           "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
                                           "loop-mssa(licm,loop-rotate),early-cse,simplifycfg)"));
  passes.run(module, modules);
}

} // namespace espalier::detail::codegen
