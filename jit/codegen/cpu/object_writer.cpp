#include "codegen/cpu/object_writer.hpp"

#include "codegen/cpu/kernel_module.hpp"
#include "codegen/llvm/versions.hpp"

#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

#include <map>

namespace espalier::detail::codegen {

struct ObjectWriter::State {
  llvm::TargetMachine& machine_for(const std::string& instruction_set) {
    std::unique_ptr<llvm::TargetMachine>& machine = machines[instruction_set];
    if (!machine) {
      llvm::orc::JITTargetMachineBuilder description{llvm::Triple(llvm::sys::getProcessTriple())};
      machine = require(for_kernels(description.setCPU(instruction_set)).createTargetMachine());
    }
    return *machine;
  }

  llvm::GlobalVariable* global(llvm::Constant* value, bool is_constant = true) {
    auto* made = new llvm::GlobalVariable(value->getType(), is_constant, llvm::GlobalValue::PrivateLinkage, value);
    module.insertGlobalVariable(made);
    made->setAlignment(llvm::Align(cache_line_bytes));
    return made;
  }

  llvm::LLVMContext context;
  llvm::Module module{"espalier", context};
  llvm::Linker linker{module};
  llvm::PointerType* pointer = llvm::PointerType::get(context, 0);
  std::map<std::string, std::unique_ptr<llvm::TargetMachine>> machines;
  std::vector<std::string> functions;
  llvm::GlobalVariable* imports = nullptr;
};

ObjectWriter::ObjectWriter() : state_(std::make_shared<State>()) {
  state_->module.setDataLayout(state_->machine_for("").createDataLayout());
  state_->module.setTargetTriple(triple_argument(state_->machine_for("").getTargetTriple()));
}

std::size_t ObjectWriter::add(const ir::Kernel& kernel, const cpu::Schedule& schedule, const std::string& name,
                              const std::string& instruction_set) {
  llvm::TargetMachine& machine = state_->machine_for(instruction_set);
  Processor target = target_of(machine);
  target.has_fused_math = target.has_fma();
  const std::size_t position = state_->functions.size();
  const std::string unique = name + "_" + std::to_string(position / 2);
  std::unique_ptr<llvm::Module> module =
      module_of({.kernel = kernel, .schedule = schedule, .name = unique}, state_->context, machine, target);
  for (llvm::Function& function : *module) {
    if (!function.isDeclaration()) function.addFnAttr("target-cpu", instruction_set);
  }
  if (state_->linker.linkInModule(std::move(module))) throw DeviceError("LLVM cannot link the kernel " + name);
  state_->functions.insert(state_->functions.end(), {unique, unique + finish_suffix});
  return position;
}

std::vector<std::string> ObjectWriter::link_imports() {
  std::vector<llvm::Function*> imported;
  for (llvm::Function& function : state_->module) {
    if (function.isDeclaration() && !function.isIntrinsic() && !function.use_empty()) imported.push_back(&function);
  }
  state_->imports = state_->global(
      llvm::Constant::getNullValue(llvm::ArrayType::get(state_->pointer, imported.size() + 1)), /*is_constant=*/false);
  std::vector<std::string> names;
  for (llvm::Function* function : imported) {
    for (llvm::Use& use : llvm::make_early_inc_range(function->uses())) {
      llvm::IRBuilder<> before(llvm::cast<llvm::Instruction>(use.getUser()));
      use.set(before.CreateLoad(state_->pointer,
                                before.CreateConstGEP1_64(state_->pointer, state_->imports, names.size())));
    }
    names.push_back(function->getName().str());
    function->eraseFromParent();
  }
  return names;
}

std::string ObjectWriter::object_file(const Contents& contents) {
  State& state = *state_;
  std::vector<llvm::Constant*> table;
  for (const std::string& name : state.functions) {
    llvm::Function* function = state.module.getFunction(name);
    if (function != nullptr) function->setLinkage(llvm::GlobalValue::InternalLinkage);
    table.push_back(function != nullptr ? function : llvm::Constant::getNullValue(state.pointer));
  }
  const auto text = [&](const std::string& bytes) {
    return state.global(llvm::ConstantDataArray::getString(state.context, bytes));
  };
  llvm::GlobalVariable* object = state.global(llvm::ConstantStruct::getAnon(
      {text(contents.version), text(contents.description),
       llvm::ConstantInt::get(llvm::Type::getInt64Ty(state.context), contents.description.size()),
       text(contents.arrays),
       state.global(llvm::ConstantArray::get(llvm::ArrayType::get(state.pointer, table.size()), table)),
       state.imports}));
  object->setName(contents.symbol);
  object->setLinkage(llvm::GlobalValue::ExternalLinkage);
  object->setDSOLocal(false);
  return require(llvm::orc::SimpleCompiler(state.machine_for(""))(state.module))->getBuffer().str();
}

} // namespace espalier::detail::codegen
