// Loads and stores. Where the processor has no mask for an access, LLVM would branch on each lane; instead, inactive
// lanes get a safe address.
#include "codegen/llvm/builder_state.hpp"
#include "codegen/nvptx/primitives.hpp"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsX86.h>

#include <set>

namespace espalier::detail::codegen {
namespace {

Lanes loaded(Builder& builder, Pointer array, llvm::Value* value, int count) {
  return builder.convert({.value = value, .type = stored_type(array.type), .count = count}, array.type);
}

/// The address of each lane's element. Inactive lanes get the address of a place on the stack.
llvm::Value* safe_addresses(Builder& builder, Pointer array, Lanes positions, Lanes mask) {
  llvm::Value* addresses = element_address(builder, array, positions);
  if (Builder::is_true(mask)) return addresses;
  auto& ir = builder.state().ir;
  const Pointer place = builder.scratch(array.type, 1);
  builder.store(place, builder.integer(0), builder.constant(array.type, 0));
  llvm::Value* spare = place.value;
  return ir.CreateSelect(mask.value, addresses,
                         positions.is_vector() ? ir.CreateVectorSplat(static_cast<unsigned>(positions.count), spare)
                                               : spare);
}

/// For each mask, the 32-bit lanes that hold its active elements, in order.
llvm::Constant* compression_table(Builder::State& state, int elements) {
  const std::string name = "compression" + std::to_string(elements);
  if (llvm::GlobalVariable* table = state.module.getNamedGlobal(name)) return table;
  std::vector<std::uint8_t> sources;
  for (unsigned mask = 0; mask < 1U << static_cast<unsigned>(elements); ++mask) {
    for (int lane = 0; lane < 8; ++lane) {
      if (((mask >> static_cast<unsigned>(lane * elements / 8)) & 1U) != 0)
        sources.push_back(static_cast<std::uint8_t>(lane));
    }
    sources.resize(std::size_t{8} * (mask + 1));
  }
  llvm::Constant* data = llvm::ConstantDataArray::get(state.ir.getContext(), sources);
  auto* table = llvm::cast<llvm::GlobalVariable>(state.module.getOrInsertGlobal(name, data->getType()));
  table->setInitializer(data);
  table->setConstant(true);
  table->setLinkage(llvm::GlobalValue::PrivateLinkage);
  return table;
}

/// Moves the active lanes of one register of 32- or 64-bit elements to its front.
Lanes compress_register(Builder& builder, Lanes value, Lanes mask) {
  Builder::State& state = builder.state();
  auto& ir = state.ir;
  llvm::Type* type = value.value->getType();
  if (builder.target().avx512) {
    value.value =
        ir.CreateIntrinsic(llvm::Intrinsic::x86_avx512_mask_compress, {type}, {value.value, value.value, mask.value});
    return value;
  }
  const Pointer table{.value = compression_table(state, value.count), .type = Type::u8};
  const Lanes sources =
      builder.convert(builder.load(table, builder.times(builder.mask_bits(mask), builder.integer(8)), 8), Type::i32);
  llvm::Value* moved = ir.CreateIntrinsic(llvm::Intrinsic::x86_avx2_permd, {},
                                          {ir.CreateBitCast(value.value, sources.value->getType()), sources.value});
  value.value = ir.CreateBitCast(moved, type);
  return value;
}

/// No gather instruction takes elements this small, so this gathers the aligned word around each, which is always on
/// the same page.
Lanes gather_from_words(Builder& builder, Pointer array, Lanes positions, Lanes mask) {
  const Lanes start = builder.address(array, builder.integer(0));
  const Lanes skew = builder.apply(Op::bit_and, start, builder.integer(3));
  const Lanes bytes = builder.plus(builder.times(positions, builder.integer(size_of(array.type))), skew);
  const Lanes words = builder.gather(builder.pointer(builder.minus(start, skew), Type::u32),
                                     builder.apply(Op::shift_right, bytes, builder.integer(2)), mask);
  const Lanes bits =
      builder.apply(Op::bit_and, builder.times(builder.convert(bytes, Type::u32), builder.constant(Type::u32, 8)),
                    builder.constant(Type::u32, 24));
  return builder.convert(builder.convert(builder.apply(Op::shift_right, words, bits), stored_type(array.type)),
                         array.type);
}

/// A gather by scalar loads. With AVX-512, LLVM would always choose the instruction.
Lanes load_each(Builder& builder, Pointer array, llvm::Value* addresses, int count) {
  Builder::State& state = builder.state();
  llvm::Value* all = llvm::PoisonValue::get(state.type_of(stored_type(array.type), count));
  for (unsigned lane = 0; std::cmp_less(lane, count); ++lane) {
    llvm::Value* one = state.ir.CreateAlignedLoad(
        all->getType()->getScalarType(), state.ir.CreateExtractElement(addresses, lane), alignment_of(array.type));
    all = state.ir.CreateInsertElement(all, one, lane);
  }
  return loaded(builder, array, all, count);
}

} // namespace

Pointer Builder::pointer(Lanes address, Type type) {
  const unsigned global_space = target_.is_gpu() ? 1 : 0;
  return {.value = state_->ir.CreateIntToPtr(address.value, state_->ir.getPtrTy(global_space)), .type = type};
}

Lanes Builder::address(Pointer array, Lanes position) {
  return {.value = state_->ir.CreatePtrToInt(element_address(*this, array, position), state_->ir.getInt64Ty()),
          .type = Type::i64};
}

Pointer Builder::advanced(Pointer array, Lanes elements) {
  return {.value = element_address(*this, array, elements), .type = array.type};
}

Pointer Builder::scratch(Type type, int elements) {
  llvm::AllocaInst* memory =
      state_->allocate(llvm::ArrayType::get(state_->type_of(stored_type(type)), static_cast<std::uint64_t>(elements)));
  memory->setAlignment(llvm::Align(static_cast<std::uint64_t>(target_.vector_bits / 8)));
  return {.value = memory, .type = type};
}

Lanes Builder::load(Pointer array, Lanes position, int count) {
  if (target_.is_gpu() && count > 1) return nvptx::load_vector(*this, array, position, count);
  llvm::Type* type = state_->type_of(stored_type(array.type), count);
  return loaded(*this, array,
                state_->load(array, type, element_address(*this, array, position), alignment_of(array.type)), count);
}

Lanes Builder::load(Pointer array, Lanes position, int count, Lanes mask) {
  if (is_true(mask)) return load(array, position, count);
  if (count == 1 && array.may_lack_start)
    return load({.value = safe_addresses(*this, array, position, any(mask)), .type = array.type}, integer(0));
  if (count == 1) return load(array, select(any(mask), position, integer(0)));
  mask = broadcast(mask, count);
  if (target_.is_gpu()) return gather(array, plus(position, lane_numbers(count)), mask);
  if (target_.has_masks_for(array.type)) {
    llvm::Type* type = state_->type_of(stored_type(array.type), count);
    return loaded(*this, array,
                  state_->ir.CreateMaskedLoad(type, element_address(*this, array, position), alignment_of(array.type),
                                              mask.value, llvm::Constant::getNullValue(type)),
                  count);
  }
  const Variable result = variable(constant(array.type, 0), count);
  when(
      all(mask), [&] { set(result, load(array, position, count)); },
      [&] { when(any(mask), [&] { set(result, gather(array, plus(position, lane_numbers(count)), mask)); }); });
  return get(result);
}

// The last load ends at the last wanted element, so that none reaches beyond the array.
Lanes Builder::load_strided(Pointer array, Lanes position, int count, int stride) {
  Lanes result = load(array, position, count);
  // Loads that overlap by one element have the wanted elements in different lanes. So blends can collect them, and a
  // single shuffle puts them in order.
  if (target_.avx2 && target_.tuning.blends_strided_loads && size_of(array.type) >= 4 && stride > 2 &&
      count % stride == 0) {
    for (int part = 1; part < stride; ++part)
      result = shuffle(result, load(array, plus(position, std::int64_t{part} * (count - 1)), count), count,
                       [&](int k) { return k % stride == part ? count + k : k; });
    return shuffle(result, result, count, [&](int k) { return (k * stride % count) + (k * stride / count); });
  }
  for (int part = 1, span = ((count - 1) * stride) + 1; part * count < span; ++part) {
    const int first = std::min(part * count, span - count);
    result = shuffle(result, load(array, plus(position, first), count), count, [&](int k) {
      const int wanted = k * stride;
      if (wanted >= first + count) return -1;
      return wanted >= part * count ? count + wanted - first : part == 1 ? wanted : k;
    });
  }
  return result;
}

Lanes Builder::load_pattern(Pointer array, Lanes position, const std::vector<std::int64_t>& offsets) {
  const auto count = static_cast<int>(offsets.size());
  std::set<std::int64_t> wanted(offsets.begin(), offsets.end());
  const std::int64_t end = *wanted.rbegin() + 1;
  const auto widest = static_cast<std::int64_t>(std::bit_floor(
      std::min(to_bits(target_.vector_bits / 8 / size_of(array.type)), to_bits(end) - to_bits(*wanted.begin()))));
  Lanes result;
  while (!wanted.empty()) {
    const std::int64_t lowest = *wanted.begin();
    const auto beyond = wanted.lower_bound(lowest + widest);
    const auto width = static_cast<int>(std::bit_ceil(to_bits(*std::prev(beyond) + 1 - lowest)));
    const std::int64_t first = std::min(lowest, end - width);
    const auto is_here = [&](int k) { return offsets[to_bits(k)] >= lowest && offsets[to_bits(k)] < first + width; };
    Lanes part = load(array, plus(position, first), width);
    part = shuffle(part, part, count,
                   [&](int k) { return is_here(k) ? static_cast<int>(offsets[to_bits(k)] - first) : -1; });
    result = result.value == nullptr ? part
                                     : shuffle(result, part, count, [&](int k) { return is_here(k) ? count + k : k; });
    wanted.erase(wanted.begin(), beyond);
  }
  return result;
}

Lanes Builder::gather(Pointer array, Lanes positions, Lanes mask) {
  if (target_.is_gpu()) return nvptx::gather(*this, array, positions, mask);
  const bool is_native = target_.avx512 && !target_.tuning.has_slow_gathers;
  if (is_native && size_of(array.type) < 4) return gather_from_words(*this, array, positions, mask);
  const int count = positions.count;
  if (!is_native && !array.may_lack_start)
    positions = select(std::exchange(mask, boolean(true)), positions, integer(0));
  llvm::Value* addresses =
      safe_addresses(*this, array, positions, is_native ? boolean(true) : std::exchange(mask, boolean(true)));
  llvm::Type* type = state_->type_of(stored_type(array.type), count);
  if (target_.tuning.has_slow_gathers && count > 1) return load_each(*this, array, addresses, count);
  return loaded(*this, array,
                state_->ir.CreateMaskedGather(type, addresses, alignment_of(array.type), broadcast(mask, count).value,
                                              llvm::Constant::getNullValue(type)),
                count);
}

// A shuffle picks from 16 bytes, and gives 0 for an index whose top bit is set.
Lanes Builder::look_up(Pointer table, Lanes bytes) {
  auto& ir = state_->ir;
  const int count = bytes.count;
  if (count > target_.vector_bits / 8) {
    const Lanes low = look_up(table, part_of(*this, bytes, 0, count / 2));
    return shuffle(low, look_up(table, part_of(*this, bytes, count / 2, count / 2)), count, std::identity{});
  }
  const auto pick = count == 16   ? llvm::Intrinsic::x86_ssse3_pshuf_b_128
                    : count == 32 ? llvm::Intrinsic::x86_avx2_pshuf_b
                                  : llvm::Intrinsic::x86_avx512_pshuf_b_512;
  Lanes found = constant(Type::u8, 0);
  for (int first = 0; first < 256; first += 16) {
    const Lanes part = load({.value = table.value, .type = Type::u8}, integer(first), 16);
    llvm::Value* within = ir.CreateBinaryIntrinsic(llvm::Intrinsic::uadd_sat,
                                                   apply(Op::bit_xor, bytes, constant(Type::u8, to_bits(first))).value,
                                                   broadcast(constant(Type::u8, 0x70), count).value);
    llvm::Value* picked =
        ir.CreateIntrinsic(pick, {}, {shuffle(part, part, count, [](int k) { return k % 16; }).value, within});
    found = apply(Op::bit_or, found, {.value = picked, .type = Type::u8, .count = count});
  }
  return convert(found, table.type);
}

void Builder::store(Pointer array, Lanes position, Lanes value) {
  if (target_.is_gpu() && value.is_vector()) {
    nvptx::store_vector(*this, array, position, value);
    return;
  }
  state_->ir.CreateAlignedStore(convert(value, stored_type(array.type)).value, element_address(*this, array, position),
                                alignment_of(array.type));
}

void Builder::store(Pointer array, Lanes position, Lanes value, Lanes mask) {
  if (is_true(mask) || !mask.is_vector()) {
    when(any(mask), [&] { store(array, position, value); });
  } else if (target_.has_masks_for(array.type)) {
    state_->ir.CreateMaskedStore(convert(broadcast(value, mask.count), stored_type(array.type)).value,
                                 element_address(*this, array, position), alignment_of(array.type), mask.value);
  } else {
    when(
        all(mask), [&] { store(array, position, broadcast(value, mask.count)); },
        [&] { scatter(array, plus(position, lane_numbers(mask.count)), value, mask); });
  }
}

void Builder::store_streaming(Pointer array, Lanes position, Lanes value, Lanes streaming) {
  const int bytes = std::min(value.count * size_of(array.type), target_.vector_bits / 8);
  if (bytes < 16 || target_.is_gpu()) streaming = boolean(false);
  auto& ir = state_->ir;
  const auto is_aligned = [&] {
    return equal(apply(Op::bit_and, opaque(address(array, position)), integer(bytes - 1)), integer(0));
  };
  const auto around_cache = [&] {
    llvm::StoreInst* store =
        ir.CreateAlignedStore(convert(value, stored_type(array.type)).value, element_address(*this, array, position),
                              llvm::Align(static_cast<std::uint64_t>(bytes)));
    store->setMetadata(llvm::LLVMContext::MD_nontemporal,
                       llvm::MDNode::get(ir.getContext(), llvm::ConstantAsMetadata::get(ir.getInt32(1))));
    // Otherwise LLVM merges the two stores into an ordinary one.
    ir.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(ir.getVoidTy(), false), "", "", true));
  };
  const auto ordinary = [&] { store(array, position, value); };
  // Most launches do not stream, and they should not pay for the test of the address.
  when(streaming, [&] { when(known(streaming) ? streaming : is_aligned(), around_cache, ordinary); }, ordinary);
}

void Builder::scatter(Pointer array, Lanes positions, Lanes value, Lanes mask) {
  if (target_.is_gpu()) {
    nvptx::scatter(*this, array, positions, value, mask);
    return;
  }
  const int count = positions.count;
  const bool has_masks = target_.avx512 && size_of(array.type) >= 4;
  llvm::Value* addresses =
      safe_addresses(*this, array, positions, has_masks ? boolean(true) : std::exchange(mask, boolean(true)));
  state_->ir.CreateMaskedScatter(convert(broadcast(value, count), stored_type(array.type)).value, addresses,
                                 alignment_of(array.type), broadcast(mask, count).value);
}

void Builder::store_compressed(Pointer array, Lanes position, Lanes value, Lanes mask) {
  const Type type = value.type;
  const bool is_narrow = size_of(type) < 4;
  const int width = target_.avx2 ? target_.vector_bits / (is_narrow ? 32 : width_of(type)) : 1;
  for (int first = 0; first < mask.count; first += width) {
    const Lanes active = width == 1 ? lane(mask, integer(first)) : part_of(*this, mask, first, width);
    const Lanes part = width == 1 ? lane(value, integer(first)) : part_of(*this, value, first, width);
    store(array, position,
          width == 1 ? part
                     : convert(compress_register(*this, is_narrow ? convert(part, Type::u32) : part, active), type));
    position = plus(position, apply(Op::popcount, mask_bits(active)));
  }
}

void Builder::prefetch(Pointer array, Lanes position, int count, int direction) {
  const unsigned locality = target_.tuning.prefetches_to_first_level ? 3 : 2;
  auto& ir = state_->ir;
  for (int line = 0; line < count * size_of(array.type); line += cache_line_bytes) {
    llvm::Value* ahead = ir.CreateGEP(ir.getInt8Ty(), element_address(*this, array, position),
                                      integer(line + (direction * target_.tuning.prefetch_bytes)).value);
    ir.CreateIntrinsic(llvm::Intrinsic::prefetch, {ir.getPtrTy()},
                       {ahead, ir.getInt32(0), ir.getInt32(locality), ir.getInt32(1)});
  }
}

Lanes Builder::opaque(Lanes scalar) {
  llvm::Type* type = scalar.value->getType();
  llvm::CallInst* copy = state_->ir.CreateCall(
      llvm::InlineAsm::get(llvm::FunctionType::get(type, {type}, false), "", "=r,0", false), {scalar.value});
  copy->setDoesNotAccessMemory();
  copy->setDoesNotThrow();
  scalar.value = copy;
  return scalar;
}

} // namespace espalier::detail::codegen
