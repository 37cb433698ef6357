#include "codegen/llvm/optimize_module.hpp"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>

#include <cstdlib>
#include <stdexcept>

namespace espalier::detail::codegen {

void require_valid(const llvm::Module& module) {
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (std::getenv("ESPALIER_VERIFY") != nullptr && llvm::verifyModule(module, &stream))
    throw std::logic_error("espalier: internal error: a kernel is not valid LLVM IR: " + problems);
}

void optimize_module(llvm::Module& module, llvm::TargetMachine& machine, const char* pipeline) {
  require_valid(module);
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
  llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

std::string assembly_of(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::SmallString<0> text;
  {
    llvm::raw_svector_ostream stream(text);
    llvm::legacy::PassManager passes;
    machine.Options.MCOptions.AsmVerbose = true; // The comments say which blocks make up each loop.
    machine.addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::AssemblyFile);
    passes.run(module);
  }
  return text.str().str();
}

std::mutex& registry_mutex() {
  static std::mutex mutex;
  return mutex;
}

} // namespace espalier::detail::codegen
