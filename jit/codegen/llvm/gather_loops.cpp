#include "codegen/llvm/gather_loops.hpp"

#include "streaming.hpp"

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace espalier::detail::codegen {
namespace {

void stop_streaming_in(llvm::Function& function) {
  llvm::SmallVector<llvm::BasicBlock*> gathering;
  llvm::SmallVector<llvm::Instruction*> stores;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::masked_gather)
      gathering.push_back(instruction.getParent());
    if (instruction.hasMetadata(llvm::LLVMContext::MD_nontemporal)) stores.push_back(&instruction);
  }
  if (gathering.empty() || stores.empty()) return;

  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  llvm::SmallPtrSet<const llvm::Loop*, 4> slowed;
  for (const llvm::BasicBlock* block : gathering) {
    const llvm::Loop* loop = loops.getLoopFor(block);
    if (loop == nullptr) continue;
    llvm::SmallVector<llvm::BasicBlock*> latches;
    loop->getLoopLatches(latches);
    if (llvm::all_of(latches, [&](const llvm::BasicBlock* latch) { return dominators.dominates(block, latch); }))
      slowed.insert(loop);
  }
  for (llvm::Instruction* store : stores) {
    if (slowed.contains(loops.getLoopFor(store->getParent())))
      store->setMetadata(llvm::LLVMContext::MD_nontemporal, nullptr);
  }
}

} // namespace

void stop_streaming_beside_gathers(llvm::Module& module, const Tuning& tuning) {
  if (streaming::suits_loop({.gathers_stall = tuning.gathers_stall_streaming})) return;
  for (llvm::Function& function : module) stop_streaming_in(function);
}

} // namespace espalier::detail::codegen
