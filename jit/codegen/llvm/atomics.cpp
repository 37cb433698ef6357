// Updates of memory that other threads share. A GPU has its own loops and locks, in nvptx/primitives.cpp.
#include "codegen/llvm/builder_state.hpp"

namespace espalier::detail::codegen {
namespace {

llvm::AtomicRMWInst::BinOp atomic_for(Op op, Type type) {
  using Atomic = llvm::AtomicRMWInst;
  switch (op) {
  case Op::add: return is_floating(type) ? Atomic::FAdd : Atomic::Add;
  case Op::bit_and: return Atomic::And;
  case Op::bit_or: return Atomic::Or;
  case Op::bit_xor: return Atomic::Xor;
  case Op::min: return is_signed(type) ? Atomic::Min : Atomic::UMin;
  default: return is_signed(type) ? Atomic::Max : Atomic::UMax;
  }
}

bool cpu_has_atomic(std::optional<Op> op, Type type) {
  return !is_floating(type) && (op == Op::add || op == Op::bit_and || op == Op::bit_or || op == Op::bit_xor);
}

} // namespace

Lanes Builder::fetch_and(Op op, Pointer array, Lanes position, Lanes operand) {
  return {.value = state_->ir.CreateAtomicRMW(atomic_for(op, array.type), element_address(*this, array, position),
                                              operand.value, alignment_of(array.type), relaxed_order),
          .type = array.type};
}

void Builder::update_atomically(Pointer array, Lanes position, std::optional<Op> op, Lanes operand,
                                const std::function<Lanes(Lanes)>& update) {
  auto& ir = state_->ir;
  const Type bits = integer_type(size_of(array.type), false);
  const auto as_bits = [&](Lanes value) { return reinterpret(convert(value, stored_type(array.type)), bits); };
  if (cpu_has_atomic(op, array.type)) {
    fetch_and(*op, {.value = array.value, .type = bits}, position, as_bits(operand));
    return;
  }
  llvm::Value* place = element_address(*this, array, position);
  llvm::LoadInst* first = ir.CreateAlignedLoad(state_->type_of(bits), place, alignment_of(bits));
  first->setAtomic(relaxed_order);
  const Variable seen = variable({.value = first, .type = bits});
  const auto attempt = [&] {
    const Lanes old = get(seen);
    const Lanes wanted = as_bits(update(convert(reinterpret(old, stored_type(array.type)), array.type)));
    const Variable failed = variable(boolean(false));
    when(apply(Op::not_equal, wanted, old), [&] {
      llvm::Value* outcome =
          ir.CreateAtomicCmpXchg(place, old.value, wanted.value, alignment_of(bits), relaxed_order, relaxed_order);
      set(seen, {.value = ir.CreateExtractValue(outcome, 0), .type = bits});
      set(failed, {.value = ir.CreateNot(ir.CreateExtractValue(outcome, 1)), .type = Type::boolean});
    });
    return get(failed);
  };
  loop(attempt, [] {});
}

void Builder::with_lock(Pointer locks, Lanes position, const Block& body) {
  auto& ir = state_->ir;
  llvm::Value* lock = element_address(*this, locks, position);
  const auto is_taken = [&] {
    llvm::Value* old = ir.CreateAtomicRMW(llvm::AtomicRMWInst::Xchg, lock, ir.getInt8(1), llvm::Align(1),
                                          llvm::AtomicOrdering::Acquire);
    return convert({.value = old, .type = Type::u8}, Type::boolean);
  };
  loop(is_taken, [&] { call("sched_yield", {}); });
  state_->held_lock = lock;
  body();
  state_->release_lock();
  state_->held_lock = nullptr;
}

} // namespace espalier::detail::codegen
