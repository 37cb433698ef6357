// The LLVM side of the builder, for the files that implement it.
#pragma once

#include "codegen/builder.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace espalier::detail::codegen {

struct Builder::State {
  explicit State(llvm::Module& target_module) : module(target_module), ir(target_module.getContext()) {}

  llvm::Type* type_of(Type type, int count = 1) {
    llvm::Type* scalar = type == Type::boolean ? ir.getInt1Ty()
                         : is_integer(type)    ? ir.getIntNTy(static_cast<unsigned>(width_of(type)))
                         : type == Type::f32   ? ir.getFloatTy()
                                               : ir.getDoubleTy();
    return count == 1 ? scalar : llvm::FixedVectorType::get(scalar, static_cast<unsigned>(count));
  }

  llvm::BasicBlock* new_block(const char* name) {
    return llvm::BasicBlock::Create(ir.getContext(), name, ir.GetInsertBlock()->getParent());
  }

  llvm::AllocaInst* allocate(llvm::Type* type) {
    llvm::BasicBlock& entry = ir.GetInsertBlock()->getParent()->getEntryBlock();
    return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
  }

  llvm::LoadInst* load(Pointer array, llvm::Type* type, llvm::Value* address, llvm::Align alignment) {
    llvm::LoadInst* loaded = ir.CreateAlignedLoad(type, address, alignment);
    if (array.is_read_only)
      loaded->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(ir.getContext(), {}));
    return loaded;
  }

  void release_lock() {
    if (held_lock != nullptr)
      ir.CreateAlignedStore(ir.getInt8(0), held_lock, llvm::Align(1))->setAtomic(llvm::AtomicOrdering::Release);
  }

  llvm::Module& module;
  llvm::IRBuilder<> ir;
  llvm::Value* held_lock = nullptr;
  int inlined_math = 0;
  Block each_step;
};

inline constexpr auto relaxed_order = llvm::AtomicOrdering::Monotonic;

inline Type stored_type(Type type) { return type == Type::boolean ? Type::u8 : type; }
inline llvm::Align alignment_of(Type type) { return llvm::Align(static_cast<std::uint64_t>(size_of(type))); }

inline llvm::Value* element_address(Builder& builder, Pointer array, Lanes position) {
  return builder.state().ir.CreateGEP(builder.state().type_of(stored_type(array.type)), array.value, position.value);
}

/// `count` lanes of a vector, from `first` on.
inline Lanes part_of(Builder& builder, Lanes vector, int first, int count) {
  return count == vector.count ? vector : builder.shuffle(vector, vector, count, [first](int k) { return first + k; });
}

} // namespace espalier::detail::codegen
