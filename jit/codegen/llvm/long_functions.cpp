#include "codegen/llvm/long_functions.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>

#include <algorithm>
#include <map>

namespace espalier::detail::codegen {
namespace {

// In instructions. A call for each part costs next to nothing.
constexpr std::size_t longest_uncut_function = 4000, part_length = 300;

/// Blocks that are entered only through the first.
using Part = std::vector<llvm::BasicBlock*>;

void split_long_blocks(llvm::Function& function) {
  std::vector<llvm::Instruction*> starts;
  for (llvm::BasicBlock& block : function) {
    for (std::size_t length = 0; llvm::Instruction & instruction : block) {
      if (!llvm::isa<llvm::PHINode, llvm::AllocaInst>(instruction) && ++length % part_length == 0)
        starts.push_back(&instruction);
    }
  }
  for (llvm::Instruction* start : llvm::reverse(starts)) start->getParent()->splitBasicBlock(start);
}

/// A part lies within one step of a loop. It holds an inner loop either whole or not at all.
class PartFinder {
public:
  explicit PartFinder(llvm::Function& function) : loops_(llvm::DominatorTree(function)) {
    for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal<llvm::Function*>(&function)) {
      positions_[block] = order_.size();
      order_.push_back(block);
      for (const llvm::Loop* loop = loops_.getLoopFor(block); loop != nullptr; loop = loop->getParentLoop())
        loop_lengths_[loop] += block->size();
    }
  }

  std::vector<Part> parts() {
    std::vector<Part> all;
    for (llvm::BasicBlock* block : order_) {
      if (owners_.contains(block) || block->isEntryBlock()) continue;
      std::size_t length = 0;
      Part part = grown_from(block, length);
      if (length >= part_length / 4) all.push_back(std::move(part));
    }
    return all;
  }

private:
  Part grown_from(llvm::BasicBlock* first, std::size_t& length) {
    const llvm::Loop* level = loops_.getLoopFor(first);
    if (is_short_loop(first)) level = level->getParentLoop();
    Part part;
    for (std::map<std::size_t, llvm::BasicBlock*> waiting{{0, first}}; !waiting.empty() && length < part_length;) {
      llvm::BasicBlock* next = waiting.extract(waiting.begin()).mapped();
      const llvm::Loop* loop = loops_.getLoopFor(next);
      const bool is_inner = is_short_loop(next) && loop->getParentLoop() == level;
      const auto is_inside = [&](llvm::BasicBlock* before) {
        return owners_.lookup(before) == first || (is_inner && loop->contains(before));
      };
      if (owners_.contains(next) || (loop != level && !is_inner) ||
          llvm::isa<llvm::ReturnInst>(next->getTerminator()) ||
          (next != first && !llvm::all_of(llvm::predecessors(next), is_inside)))
        continue;
      for (llvm::BasicBlock* block : is_inner ? loop->getBlocks().vec() : Part{next}) {
        owners_[block] = first;
        part.push_back(block);
        length += block->size();
        for (llvm::BasicBlock* after : llvm::successors(block)) waiting[positions_.lookup(after)] = after;
      }
    }
    return part;
  }

  [[nodiscard]] bool is_short_loop(const llvm::BasicBlock* header) const {
    return loops_.isLoopHeader(header) && loop_lengths_.lookup(loops_.getLoopFor(header)) <= longest_uncut_function / 2;
  }

  llvm::LoopInfo loops_;
  std::vector<llvm::BasicBlock*> order_;
  llvm::DenseMap<const llvm::BasicBlock*, std::size_t> positions_;
  llvm::DenseMap<const llvm::Loop*, std::size_t> loop_lengths_;
  llvm::DenseMap<const llvm::BasicBlock*, llvm::BasicBlock*> owners_; ///< The first block of each one's part.
};

/// Stores each value that leaves a part, and loads it where it is used. Otherwise the caller of the parts would hold
/// them all in registers, which would be as slow to allocate as before.
void pass_results_in_memory(const Part& part, llvm::BasicBlock& entry) {
  const llvm::SmallPtrSet<llvm::BasicBlock*, 16> inside(part.begin(), part.end());
  const auto place_of = [](const llvm::Use& use) {
    auto* phi = llvm::dyn_cast<llvm::PHINode>(use.getUser());
    return phi != nullptr ? phi->getIncomingBlock(use)->getTerminator() : llvm::cast<llvm::Instruction>(use.getUser());
  };
  for (llvm::BasicBlock* block : part) {
    for (llvm::Instruction& value : llvm::make_early_inc_range(*block)) {
      // LLVM packs a mask into bits one lane at a time, so each lane gets a word instead.
      llvm::Type* stored =
          value.getType()->isIntOrIntVectorTy(1) ? value.getType()->getWithNewBitWidth(32) : value.getType();
      llvm::AllocaInst* slot = nullptr;
      llvm::SmallDenseMap<llvm::Instruction*, llvm::Value*> loads;
      for (llvm::Use& use : llvm::make_early_inc_range(value.uses())) {
        llvm::Instruction* place = place_of(use);
        if (inside.contains(place->getParent())) continue;
        if (slot == nullptr) slot = llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(stored);
        llvm::Value*& loaded = loads[place];
        if (loaded == nullptr) {
          llvm::IRBuilder<> before(place);
          loaded = before.CreateLoad(stored, slot, /*isVolatile=*/true);
          if (stored != value.getType()) loaded = before.CreateIsNeg(loaded);
        }
        use.set(loaded);
      }
      if (slot == nullptr) continue;
      llvm::IRBuilder<> after(block, llvm::isa<llvm::PHINode>(value) ? block->getFirstInsertionPt()
                                                                     : std::next(value.getIterator()));
      after.CreateStore(after.CreateSExt(&value, stored), slot, /*isVolatile=*/true);
    }
  }
}

} // namespace

void cut_long_functions(llvm::Module& module) {
  std::vector<llvm::Function*> long_ones;
  for (llvm::Function& function : module) {
    if (function.getInstructionCount() > longest_uncut_function) long_ones.push_back(&function);
  }
  for (llvm::Function* function : long_ones) {
    split_long_blocks(*function);
    const std::vector<Part> parts = PartFinder(*function).parts();
    for (const Part& part : parts) pass_results_in_memory(part, function->getEntryBlock());
    const llvm::CodeExtractorAnalysisCache facts(*function);
    for (const Part& part : parts) llvm::CodeExtractor(part).extractCodeRegion(facts);
  }
}

} // namespace espalier::detail::codegen
