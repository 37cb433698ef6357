#include "translate.hpp"

#include <llvm/AsmParser/Parser.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

namespace simulator {
namespace {

namespace orc = llvm::orc;

constexpr unsigned shared_space = 3;
#if LLVM_VERSION_MAJOR >= 21
constexpr auto barrier_intrinsic = llvm::Intrinsic::nvvm_barrier_cta_sync_aligned_all;
#else
constexpr auto barrier_intrinsic = llvm::Intrinsic::nvvm_barrier0;
#endif

void require(llvm::Error error) {
  if (error) throw std::runtime_error(llvm::toString(std::move(error)));
}

template <class T> T require(llvm::Expected<T> value) {
  require(value.takeError());
  return std::move(*value);
}

// Kernels run too briefly here to repay optimization.
orc::LLJIT& host() {
  static orc::LLJIT* const jit = [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    orc::JITTargetMachineBuilder machine = require(orc::JITTargetMachineBuilder::detectHost());
    machine.setCodeGenOptLevel(llvm::CodeGenOptLevel::None).getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
    return require(orc::LLJITBuilder()
                       .setJITTargetMachineBuilder(machine)
                       .setPlatformSetUp(orc::setUpInactivePlatform)
                       .create())
        .release();
  }();
  return *jit;
}

class Translator {
public:
  explicit Translator(llvm::Module& module) : module_(module), ir_(module.getContext()) {}

  std::vector<SharedArray> place_shared_arrays() {
    std::vector<SharedArray> arrays;
    for (llvm::GlobalVariable& array : llvm::make_early_inc_range(module_.globals())) {
      if (array.getAddressSpace() != shared_space) continue;
      array.replaceAllUsesWith(
          llvm::ConstantExpr::getIntToPtr(ir_.getInt64(SharedMemory::address_of(arrays.size())), array.getType()));
      arrays.push_back({.elements = array.getValueType()->getArrayNumElements(),
                        .element_bytes = bytes_of(array.getValueType()->getArrayElementType())});
      array.eraseFromParent();
    }
    return arrays;
  }

  void translate(llvm::Function& kernel) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(kernel))) {
      ir_.SetInsertPoint(&instruction);
      if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) {
        call->isInlineAsm() ? replace_assembly(*call) : replace_intrinsic(*call);
      } else if (instruction.mayReadOrWriteMemory()) {
        redirect_access(instruction);
      }
    }
  }

  /// Defines a function that takes the kernel's parameters from an array.
  void add_entry(llvm::Function& kernel, const std::string& name) {
    kernel.setCallingConv(llvm::CallingConv::C);
    kernel.setLinkage(llvm::Function::InternalLinkage);
    auto* entry = llvm::Function::Create(llvm::FunctionType::get(ir_.getVoidTy(), {ir_.getPtrTy()}, false),
                                         llvm::Function::ExternalLinkage, name, module_);
    ir_.SetInsertPoint(llvm::BasicBlock::Create(ir_.getContext(), "", entry));
    std::vector<llvm::Value*> arguments;
    for (unsigned k = 0; k < kernel.arg_size(); ++k)
      arguments.push_back(
          ir_.CreateLoad(ir_.getInt64Ty(), ir_.CreateConstGEP1_32(ir_.getInt64Ty(), entry->getArg(0), k)));
    ir_.CreateCall(&kernel, arguments);
    ir_.CreateRetVoid();
  }

private:
  [[nodiscard]] std::uint32_t bytes_of(llvm::Type* type) const {
    return static_cast<std::uint32_t>(module_.getDataLayout().getTypeStoreSize(type));
  }

  template <class Hook> llvm::Value* call(Hook* hook, llvm::Type* result, const std::vector<llvm::Value*>& arguments) {
    std::vector<llvm::Type*> types;
    for (const llvm::Value* argument : arguments) types.push_back(argument->getType());
    return ir_.CreateCall(llvm::FunctionType::get(result, types, false),
                          ir_.CreateIntToPtr(ir_.getInt64(reinterpret_cast<std::uintptr_t>(hook)), ir_.getPtrTy()),
                          arguments);
  }

  /// The only inline assembly finds the lanes whose operands have the same lowest byte.
  void replace_assembly(llvm::CallInst& assembly) {
    llvm::Value* bits = ir_.CreateAnd(assembly.getArgOperand(0), UINT8_MAX);
    assembly.replaceAllUsesWith(call(hook::match, assembly.getType(), {bits, ir_.getInt32(++sites_)}));
    assembly.eraseFromParent();
  }

  void replace_intrinsic(llvm::CallInst& intrinsic) {
    const llvm::StringRef name = intrinsic.getCalledFunction()->getName();
    if (!name.starts_with("llvm.nvvm.")) return;
    const auto replace = [&](auto* hook, const std::vector<llvm::Value*>& arguments) {
      intrinsic.replaceAllUsesWith(call(hook, intrinsic.getType(), arguments));
    };
    std::vector<llvm::Value*> with_site(intrinsic.arg_begin(), intrinsic.arg_end());
    with_site.push_back(ir_.getInt32(++sites_));
    switch (intrinsic.getIntrinsicID()) {
    case llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x: replace(hook::thread_number, {}); break;
    case llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x: replace(hook::block_number, {}); break;
    case barrier_intrinsic: replace(hook::barrier, {with_site.back()}); break;
    case llvm::Intrinsic::nvvm_shfl_sync_idx_i32: replace(hook::shuffle, with_site); break;
    case llvm::Intrinsic::nvvm_read_ptx_sreg_lanemask_lt: replace(hook::earlier_lanes, {}); break;
    case llvm::Intrinsic::nvvm_vote_ballot_sync:
      with_site[1] = ir_.CreateZExt(with_site[1], ir_.getInt32Ty());
      replace(hook::ballot, with_site);
      break;
    case llvm::Intrinsic::nvvm_nanosleep: replace(hook::pause, {}); break;
    case llvm::Intrinsic::nvvm_membar_gl: break; // Every access here is seen at once by all.
    default: throw std::runtime_error(name.str() + " is not simulated");
    }
    intrinsic.eraseFromParent();
  }

  static Access kind_of(const llvm::Instruction& access) {
    if (llvm::isa<llvm::StoreInst>(access)) return access.isVolatile() ? Access::relaxed_write : Access::write;
    if (!llvm::isa<llvm::LoadInst>(access)) return Access::atomic;
    if (access.hasMetadata(llvm::LLVMContext::MD_invariant_load)) return Access::read_only;
    return access.isVolatile() ? Access::relaxed_read : Access::read;
  }

  void redirect_access(llvm::Instruction& access) {
    const bool is_store = llvm::isa<llvm::StoreInst>(access);
    llvm::Use& pointer = access.getOperandUse(is_store ? 1 : 0);
    const unsigned space = pointer->getType()->getPointerAddressSpace();
    if (space == 0) return;
    const Access kind = kind_of(access);
    const std::uint32_t size =
        bytes_of(kind == Access::atomic ? access.getOperand(1)->getType() : llvm::getLoadStoreType(&access));
    const std::uint64_t alignment = kind == Access::atomic ? size : llvm::getLoadStoreAlignment(&access).value();
    pointer.set(
        call(space == shared_space ? hook::shared_access : hook::global_access, ir_.getPtrTy(),
             {ir_.CreatePtrToInt(pointer, ir_.getInt64Ty()), ir_.getInt32(size),
              ir_.getInt32(static_cast<std::uint32_t>(alignment)), ir_.getInt32(static_cast<std::uint32_t>(kind))}));
  }

  llvm::Module& module_;
  llvm::IRBuilder<> ir_;
  std::uint32_t sites_ = 0;
};

} // namespace

std::map<std::string, Kernel> translate(const std::string& llvm_ir) {
  static std::size_t modules = 0;
  const std::string prefix = "module" + std::to_string(++modules) + ".";
  auto context = std::make_unique<llvm::LLVMContext>();
  llvm::SMDiagnostic problem;
  std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(llvm_ir, problem, *context);
  if (!module) throw std::runtime_error(problem.getMessage().str());
#if LLVM_VERSION_MAJOR >= 21
  module->setTargetTriple(host().getTargetTriple());
#else
  module->setTargetTriple(host().getTargetTriple().str());
#endif
  module->setDataLayout(host().getDataLayout());
  Translator translator(*module);
  const std::vector<SharedArray> shared = translator.place_shared_arrays();
  std::map<std::string, Kernel> kernels;
  for (llvm::Function& function : *module) {
    const std::string name = function.getName().str();
    if (name.starts_with("__nv_")) function.setName(name.substr(5));
    if (function.getCallingConv() != llvm::CallingConv::PTX_Kernel) continue;
    translator.translate(function);
    translator.add_entry(function, prefix + name);
    kernels[name] = {.entry = nullptr, .parameters = function.arg_size(), .shared = shared};
  }
  require(host().addIRModule({std::move(module), std::move(context)}));
  for (auto& [name, kernel] : kernels)
    kernel.entry = require(host().lookup(prefix + name)).toPtr<void (*)(const std::uint64_t*)>();
  return kernels;
}

} // namespace simulator
