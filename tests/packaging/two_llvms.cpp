// Uses Espalier before, beside and after a JIT of its own, made with libLLVM.so. `kernel_names_test.py` debugs it too.
#include <espalier/espalier.hpp>

#include <llvm-c/Core.h>
#include <llvm-c/ExecutionEngine.h>
#include <llvm-c/Target.h>

#include <cstdlib>
#include <iostream>
#include <string_view>
#include <vector>

namespace es = espalier;

namespace {

void require(bool holds, const char* what) {
  if (holds) return;
  std::cerr << "wrong: " << what << '\n';
  std::exit(1);
}

/// MCJIT tells debuggers of its code, as Espalier does.
LLVMExecutionEngineRef compile_host_square() {
  require(!LLVMInitializeNativeTarget() && !LLVMInitializeNativeAsmPrinter(), "the start of LLVM");
  LLVMLinkInMCJIT();
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef module = LLVMModuleCreateWithNameInContext("host", context);
  LLVMTypeRef integer = LLVMInt32TypeInContext(context);
  LLVMValueRef function = LLVMAddFunction(module, "host_square", LLVMFunctionType(integer, &integer, 1, 0));
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, function, ""));
  LLVMBuildRet(builder, LLVMBuildMul(builder, LLVMGetParam(function, 0), LLVMGetParam(function, 0), ""));
  LLVMDisposeBuilder(builder);
  LLVMExecutionEngineRef jit = nullptr;
  char* problem = nullptr;
  require(LLVMCreateMCJITCompilerForModule(&jit, module, nullptr, 0, &problem) == 0, "the host's compilation");
  return jit;
}

void sum_squares(es::Engine& engine, std::int64_t n) {
  const auto numbers = es::iota(n);
  require(engine.run(es::sum(numbers * numbers)) == (n - 1) * n * (2 * n - 1) / 6, "a sum of squares");
}

/// Runs one kernel until it is specialized, and then long enough for a profiler to see it.
void keep_busy() {
  es::Options options = es::options_from_environment();
  options.specialize_after = 0;
  es::Engine engine(options);
  const std::vector<int> ones(1'000'000, 1);
  for (int run = 0; run < 1000; ++run) {
    require(engine.run(es::sum(es::borrow(ones))) == 1'000'000, "a sum of ones");
    engine.wait_idle();
  }
}

} // namespace

int main(int count, char** arguments) {
  if (count > 1 && std::string_view(arguments[1]) == "busy") return keep_busy(), 0;
  {
    es::Engine first(es::options_from_environment());
    sum_squares(first, 1000);
  }

  LLVMExecutionEngineRef jit = compile_host_square();
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  auto* square = reinterpret_cast<int (*)(int)>(LLVMGetFunctionAddress(jit, "host_square"));
  require(square(12) == 144, "the host's function");

  es::Engine second(es::options_from_environment());
  require(second.run(es::scan(es::iota(100), std::plus{}))[99] == 4950, "a scan");
  require(square(13) == 169, "the host's function, later");

  LLVMDisposeExecutionEngine(jit);
  LLVMShutdown();
  require(second.run(es::iota(10) * 3)[9] == 27, "a map");
  std::cout << "all agree\n";
}
