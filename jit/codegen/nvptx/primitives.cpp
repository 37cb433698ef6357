#include "codegen/nvptx/primitives.hpp"

#include "codegen/llvm/builder_state.hpp"
#include "gpu/interface.hpp"

#include <fmt/format.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/MDBuilder.h>

namespace espalier::detail::codegen::nvptx {
namespace {

namespace intrinsic = llvm::Intrinsic;

constexpr unsigned shared_space = 3;

llvm::CallInst* call_bare(Builder& builder, intrinsic::ID name) {
  return builder.state().ir.CreateIntrinsic(name, llvm::ArrayRef<llvm::Type*>(), llvm::ArrayRef<llvm::Value*>());
}

Lanes special_register(Builder& builder, intrinsic::ID name, std::uint32_t limit) {
  auto& ir = builder.state().ir;
  llvm::CallInst* value = call_bare(builder, name);
  value->setMetadata(llvm::LLVMContext::MD_range,
                     llvm::MDBuilder(ir.getContext()).createRange(llvm::APInt(32, 0), llvm::APInt(32, limit)));
  return builder.convert({.value = value, .type = Type::u32}, Type::i64);
}

/// LLVM has the bounds of a launch as attributes from version 21 on, and as metadata before.
void annotate(llvm::Function& function, [[maybe_unused]] const std::string& attribute, [[maybe_unused]] const char* key,
              int value) {
#if LLVM_VERSION_MAJOR >= 21
  function.addFnAttr("nvvm." + attribute, std::to_string(value));
#else
  llvm::LLVMContext& context = function.getContext();
  llvm::Constant* number = llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), to_bits(value));
  function.getParent()
      ->getOrInsertNamedMetadata("nvvm.annotations")
      ->addOperand(llvm::MDNode::get(context, {llvm::ValueAsMetadata::get(&function), llvm::MDString::get(context, key),
                                               llvm::ConstantAsMetadata::get(number)}));
#endif
}

void fence(Builder& builder) { call_bare(builder, intrinsic::nvvm_membar_gl); }

/// Repeats `has_failed` until it gives false, with exponential backoff. Without that, many threads that update one
/// element would take quadratic work.
void retry(Builder& builder, const std::function<Lanes()>& has_failed) {
  constexpr Bits shortest = 32;
  constexpr Bits longest = 1 << 16;
  const Variable wait = builder.variable(builder.constant(Type::u32, shortest));
  builder.loop(has_failed, [&] {
    const Lanes nanoseconds = builder.get(wait);
    pause(builder, nanoseconds);
    builder.set(wait,
                builder.apply(Op::min, builder.plus(nanoseconds, nanoseconds), builder.constant(Type::u32, longest)));
  });
}

/// An element of one or two bytes is swapped as part of its 32-bit word.
void update_by_swapping(Builder& builder, Pointer array, Lanes position, const std::function<Lanes(Lanes)>& update) {
  const int size = size_of(array.type);
  const Type bits = integer_type(std::max(size, 1), false);
  const Pointer words{.value = array.value, .type = size < 4 ? Type::u32 : bits};
  const int per_word = size_of(words.type) / size;
  const Lanes word = builder.apply(Op::shift_right, position, builder.integer(std::countr_zero(to_bits(per_word))));
  const Lanes shift = builder.convert(builder.times(builder.apply(Op::bit_and, position, builder.integer(per_word - 1)),
                                                    builder.integer(width_of(bits))),
                                      words.type);
  const auto attempt = [&] {
    const Lanes before = load_relaxed(builder, words, word);
    const Variable seen = builder.variable(before);
    const Lanes old = builder.convert(builder.apply(Op::shift_right, before, shift), bits);
    const Lanes updated = update(builder.convert(builder.reinterpret(old, stored_type(array.type)), array.type));
    const Lanes change =
        builder.apply(Op::bit_xor, old, builder.reinterpret(builder.convert(updated, stored_type(array.type)), bits));
    builder.when(builder.convert(change, Type::boolean), [&] {
      const Lanes placed = builder.apply(Op::shift_left, builder.convert(change, words.type), shift);
      builder.set(seen, compare_and_swap(builder, words, word, before, builder.apply(Op::bit_xor, before, placed)));
    });
    return builder.apply(Op::not_equal, builder.get(seen), before);
  };
  retry(builder, attempt);
}

} // namespace

void device_function(Builder& builder, const std::string& name, int words,
                     const std::function<void(std::vector<Lanes>)>& body) {
  Builder::State& state = builder.state();
  llvm::LLVMContext& context = state.ir.getContext();
  const bool is_indirect = words > gpu::most_parameters;
  const std::vector<llvm::Type*> parameters(to_bits(is_indirect ? 1 : words), state.ir.getInt64Ty());
  auto* function = llvm::Function::Create(llvm::FunctionType::get(state.ir.getVoidTy(), parameters, false),
                                          llvm::Function::ExternalLinkage, name, state.module);
  function->setCallingConv(llvm::CallingConv::PTX_Kernel);
  function->setDoesNotThrow();
  function->setConvergent();
  annotate(*function, "maxntid", "maxntidx", gpu::block_threads);
  state.ir.SetInsertPoint(llvm::BasicBlock::Create(context, "entry", function));
  const auto parameter = [&](int k) {
    return Lanes{.value = function->getArg(static_cast<unsigned>(k)), .type = Type::i64};
  };
  std::vector<Lanes> values;
  for (int k = 0; k < words; ++k) {
    if (!is_indirect) {
      values.push_back(parameter(k));
      continue;
    }
    Pointer frame = builder.pointer(parameter(0), Type::i64);
    frame.is_read_only = true;
    values.push_back(builder.load(frame, builder.integer(k)));
  }
  body(std::move(values));
  state.ir.CreateRetVoid();
}

void require_resident_blocks(Builder& builder, int blocks) {
  annotate(*builder.state().ir.GetInsertBlock()->getParent(), "minctasm", "minctasm", blocks);
}

Lanes thread_number(Builder& builder) {
  return special_register(builder, intrinsic::nvvm_read_ptx_sreg_tid_x, gpu::block_threads);
}

Lanes thread_block_number(Builder& builder) {
  return special_register(builder, intrinsic::nvvm_read_ptx_sreg_ctaid_x, INT32_MAX);
}

void barrier(Builder& builder) {
#if LLVM_VERSION_MAJOR >= 21
  auto& ir = builder.state().ir;
  ir.CreateIntrinsic(intrinsic::nvvm_barrier_cta_sync_aligned_all, {}, {ir.getInt32(0)});
#else
  call_bare(builder, intrinsic::nvvm_barrier0);
#endif
}

Lanes from_lane(Builder& builder, Lanes scalar, Lanes lane) {
  auto& ir = builder.state().ir;
  const auto move = [&](Lanes bits) {
    llvm::Value* moved = ir.CreateIntrinsic(intrinsic::nvvm_shfl_sync_idx_i32, {},
                                            {ir.getInt32(UINT32_MAX), builder.convert(bits, Type::u32).value,
                                             builder.convert(lane, Type::u32).value, ir.getInt32(gpu::warp_size - 1)});
    return builder.convert({.value = moved, .type = Type::u32}, Type::i64);
  };
  const Lanes word = builder.to_word(scalar);
  const Lanes low = move(word);
  if (size_of(scalar.type) < 8) return builder.from_word(low, scalar.type);
  const Lanes high = move(builder.apply(Op::shift_right, word, builder.integer(32)));
  return builder.from_word(builder.apply(Op::bit_or, low, builder.apply(Op::shift_left, high, builder.integer(32))),
                           scalar.type);
}

Lanes ballot(Builder& builder, Lanes holds) {
  auto& ir = builder.state().ir;
  return {.value = ir.CreateIntrinsic(intrinsic::nvvm_vote_ballot_sync, {}, {ir.getInt32(UINT32_MAX), holds.value}),
          .type = Type::u32};
}

// A vote on each bit is faster than `match.any`. Written in this form it takes under three instructions a bit, and in
// the form that LLVM gives it, seven.
Lanes lanes_alike(Builder& builder, Lanes value) {
  auto& ir = builder.state().ir;
  std::string text = "{ .reg .pred set; .reg .b32 votes<2>, alike; mov.b32 alike, -1;";
  for (int bit = 0; bit < 8; ++bit) {
    text += fmt::format(
        "\n\tand.b32 {0}, $1, {1}; setp.ne.u32 set, {0}, 0; vote.sync.ballot.b32 {0}, set, -1; @!set not.b32 {0}, {0};",
        bit % 2 == 0 ? "votes0" : "votes1", 1 << bit);
    if (bit % 2 == 1) text += "\n\tlop3.b32 alike, alike, votes0, votes1, 0x80;";
  }
  auto* type = llvm::FunctionType::get(ir.getInt32Ty(), {ir.getInt32Ty()}, false);
  llvm::CallInst* call =
      ir.CreateCall(llvm::InlineAsm::get(type, text + "\n\tmov.b32 $0, alike; }", "=r,r", /*hasSideEffects=*/true),
                    {builder.convert(value, Type::u32).value});
  call->setConvergent();
  return {.value = call, .type = Type::u32};
}

Lanes earlier_lanes(Builder& builder) {
  return {.value = call_bare(builder, intrinsic::nvvm_read_ptx_sreg_lanemask_lt), .type = Type::u32};
}

void pause(Builder& builder, Lanes nanoseconds) {
  builder.state().ir.CreateIntrinsic(intrinsic::nvvm_nanosleep, {}, {builder.convert(nanoseconds, Type::u32).value});
}

Pointer shared_array(Builder& builder, Type type, int elements) {
  Builder::State& state = builder.state();
  llvm::Type* whole = llvm::ArrayType::get(state.type_of(stored_type(type)), to_bits(elements));
  auto* array = new llvm::GlobalVariable(
      state.module, whole, false, llvm::GlobalValue::InternalLinkage, llvm::UndefValue::get(whole),
      "shared" + std::to_string(state.module.global_size()), nullptr, llvm::GlobalValue::NotThreadLocal, shared_space);
  array->setAlignment(llvm::Align(16));
  return {.value = array, .type = type, .is_aligned = true};
}

Lanes load_relaxed(Builder& builder, Pointer array, Lanes position) {
  Builder::State& state = builder.state();
  return {.value = state.ir.CreateAlignedLoad(state.type_of(array.type), element_address(builder, array, position),
                                              alignment_of(array.type), /*isVolatile=*/true),
          .type = array.type};
}

void store_relaxed(Builder& builder, Pointer array, Lanes position, Lanes value) {
  builder.state().ir.CreateAlignedStore(value.value, element_address(builder, array, position),
                                        alignment_of(array.type),
                                        /*isVolatile=*/true);
}

Lanes compare_and_swap(Builder& builder, Pointer array, Lanes position, Lanes expected, Lanes wanted) {
  auto& ir = builder.state().ir;
  llvm::Value* outcome = ir.CreateAtomicCmpXchg(element_address(builder, array, position), expected.value, wanted.value,
                                                alignment_of(array.type), relaxed_order, relaxed_order);
  return {.value = ir.CreateExtractValue(outcome, 0), .type = array.type};
}

Lanes update_atomically(Builder& builder, Pointer array, Lanes position, std::optional<Op> op, Lanes operand,
                        const std::function<Lanes(Lanes)>& update) {
  Lanes is_native = builder.boolean(op && gpu::has_atomic(*op, array.type));
  // In global memory, adding a `float` flushes subnormals to zero. Beside an operand this large, none can matter.
  if (Builder::is_true(is_native) && array.type == Type::f32 &&
      array.value->getType()->getPointerAddressSpace() != shared_space)
    is_native = builder.less(builder.constant(Type::f32, to_bits(0x1p-100F)), builder.apply(Op::abs, operand));
  const Variable old = builder.variable(operand);
  const auto noting = [&](Lanes seen) {
    builder.set(old, seen);
    return update(seen);
  };
  builder.when(
      is_native, [&] { builder.set(old, builder.fetch_and(op.value(), array, position, operand)); },
      [&] { update_by_swapping(builder, array, position, noting); });
  return builder.get(old);
}

// The holder releases the lock inside the loop, so it never waits for the rest of its warp to leave the loop.
void with_lock(Builder& builder, Pointer locks, Lanes position, const Builder::Block& body) {
  const Lanes free = builder.constant(Type::u32, 0);
  const auto attempt = [&] {
    const Variable seen = builder.variable(load_relaxed(builder, locks, position));
    builder.when(builder.equal(builder.get(seen), free), [&] {
      builder.set(seen, compare_and_swap(builder, locks, position, free, builder.constant(Type::u32, 1)));
    });
    const Lanes is_ours = builder.equal(builder.get(seen), free);
    const auto hold = [&] {
      fence(builder);
      body();
      fence(builder);
      store_relaxed(builder, locks, position, free);
    };
    builder.when(is_ours, hold);
    return builder.apply(Op::bit_not, is_ours);
  };
  retry(builder, attempt);
}

} // namespace espalier::detail::codegen::nvptx
