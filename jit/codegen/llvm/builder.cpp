// Functions, control flow and lanes.
#include "codegen/llvm/builder_state.hpp"

#include <llvm/IR/MDBuilder.h>

#include <numeric>

namespace espalier::detail::codegen {

Builder::Builder(llvm::Module& module, Processor target)
    : target_(std::move(target)), state_(std::make_unique<State>(module)) {}
Builder::~Builder() = default;

void Builder::kernel_function(const std::string& name, const std::function<void(Pointer, const TaskBox&)>& body) {
  auto& ir = state_->ir;
  llvm::Type* word = ir.getInt64Ty();
  auto* type = llvm::FunctionType::get(ir.getVoidTy(), {ir.getPtrTy(), word, word, word, word}, false);
  auto* function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, name, state_->module);
  function->setDoesNotThrow();
  // Without these, LLVM splits 512-bit vectors on some processors, which also changes how they reach the math library.
  function->addFnAttr("min-legal-vector-width", std::to_string(target_.vector_bits));
  function->addFnAttr("prefer-vector-width", std::to_string(target_.vector_bits));
  function->addFnAttr("no-builtins");
  ir.SetInsertPoint(llvm::BasicBlock::Create(ir.getContext(), "entry", function));
  const auto argument = [&](unsigned k, const char* label) {
    function->getArg(k)->setName(label);
    return Lanes{.value = function->getArg(k), .type = Type::i64};
  };
  body({.value = argument(0, "frame").value, .type = Type::i64},
       {.rows = {argument(1, "row_begin"), argument(2, "row_end")},
        .inner = {argument(3, "begin"), argument(4, "end")}});
  ir.CreateRetVoid();
}

void Builder::leave() {
  state_->release_lock();
  state_->ir.CreateRetVoid();
  state_->ir.SetInsertPoint(state_->new_block("unreached"));
}

namespace {

llvm::FunctionType* function_of_words(Builder::State& state, std::size_t count) {
  llvm::Type* word = state.ir.getInt64Ty();
  return llvm::FunctionType::get(word, std::vector(count, word), false);
}

Lanes call_with_words(Builder::State& state, llvm::FunctionCallee function, const std::vector<Lanes>& words) {
  std::vector<llvm::Value*> arguments(words.size());
  std::ranges::transform(words, arguments.begin(), &Lanes::value);
  return {.value = state.ir.CreateCall(function, arguments), .type = Type::i64};
}

} // namespace

Lanes Builder::call(const char* name, const std::vector<Lanes>& words) {
  return call_with_words(*state_, state_->module.getOrInsertFunction(name, function_of_words(*state_, words.size())),
                         words);
}

Lanes Builder::call(Lanes address, const std::vector<Lanes>& words) {
  return call_with_words(*state_, {function_of_words(*state_, words.size()), pointer(address, Type::u8).value}, words);
}

void Builder::branch(Lanes condition, const Block& then, const Block& otherwise, bool is_rare) {
  if (const std::optional<std::int64_t> value = known(condition)) {
    if (const Block& taken = *value != 0 ? then : otherwise) taken();
    return;
  }
  auto& ir = state_->ir;
  llvm::BasicBlock* yes = state_->new_block(is_rare ? "rare" : "then");
  llvm::BasicBlock* no = state_->new_block("else");
  llvm::BasicBlock* after = state_->new_block("after");
  ir.CreateCondBr(condition.value, yes, no,
                  is_rare ? llvm::MDBuilder(ir.getContext()).createBranchWeights(1, 1U << 20U) : nullptr);
  for (const auto& [block, fill] : {std::pair(yes, &then), std::pair(no, &otherwise)}) {
    ir.SetInsertPoint(block);
    if (*fill) (*fill)();
    ir.CreateBr(after);
  }
  ir.SetInsertPoint(after);
}

void Builder::when(Lanes condition, const Block& then, const Block& otherwise) {
  branch(condition, then, otherwise, false);
}
void Builder::rarely(Lanes condition, const Block& then, const Block& otherwise) {
  branch(condition, then, otherwise, true);
}

void Builder::loop(const std::function<Lanes()>& test, const Block& body) {
  auto& ir = state_->ir;
  llvm::BasicBlock* head = state_->new_block("loop");
  ir.CreateBr(head);
  ir.SetInsertPoint(head);
  llvm::Value* holds = test().value;
  llvm::BasicBlock* inside = state_->new_block("step");
  llvm::BasicBlock* done = state_->new_block("done");
  ir.CreateCondBr(holds, inside, done);
  ir.SetInsertPoint(inside);
  if (state_->each_step) state_->each_step();
  body();
  ir.CreateBr(head);
  ir.SetInsertPoint(done);
}

void Builder::begin_steps_with(Block work) { state_->each_step = std::move(work); }

void Builder::for_range(Lanes begin, Lanes end, std::int64_t step, const std::function<void(Lanes)>& body) {
  const Variable counter = variable(begin);
  loop([&] { return less(get(counter), end); },
       [&] {
         const Lanes k = get(counter);
         body(k);
         set(counter, {.value = state_->ir.CreateNSWAdd(k.value, integer(step).value), .type = Type::i64});
       });
}

void Builder::block(const std::function<void(const Block&)>& body) {
  auto& ir = state_->ir;
  llvm::BasicBlock* after = state_->new_block("escaped");
  body([&] {
    ir.CreateBr(after);
    ir.SetInsertPoint(state_->new_block("unreached"));
  });
  ir.CreateBr(after);
  after->moveAfter(ir.GetInsertBlock());
  ir.SetInsertPoint(after);
}

Variable Builder::variable(Lanes first, int count) {
  count = std::max(count, first.count);
  const Variable made{
      .address = state_->allocate(state_->type_of(first.type, count)), .type = first.type, .count = count};
  set(made, first);
  return made;
}

Variable Builder::lasting_variable() {
  llvm::AllocaInst* address = state_->allocate(state_->ir.getInt64Ty());
  llvm::IRBuilder<>(address->getParent(), std::next(address->getIterator())).CreateStore(integer(0).value, address);
  return {.address = address, .type = Type::i64};
}

Lanes Builder::get(const Variable& variable) {
  return {.value = state_->ir.CreateLoad(state_->type_of(variable.type, variable.count), variable.address),
          .type = variable.type,
          .count = variable.count};
}

void Builder::set(const Variable& variable, Lanes value) {
  state_->ir.CreateStore(broadcast(value, variable.count).value, variable.address);
}

Lanes Builder::constant(Type type, Bits bits) {
  llvm::Type* machine_type = state_->type_of(type);
  const auto width = static_cast<unsigned>(machine_type->getPrimitiveSizeInBits());
  llvm::Value* pattern = state_->ir.getInt(llvm::APInt(64, bits).trunc(width));
  return {.value = state_->ir.CreateBitCast(pattern, machine_type), .type = type};
}

std::optional<std::int64_t> Builder::known(Lanes value) {
  auto* constant = llvm::dyn_cast<llvm::Constant>(value.value);
  if (constant != nullptr && value.is_vector()) constant = constant->getSplatValue();
  const auto* number = llvm::dyn_cast_or_null<llvm::ConstantInt>(constant);
  return number != nullptr ? std::optional(number->getSExtValue()) : std::nullopt;
}

std::vector<std::int64_t> Builder::known_lanes(Lanes vector) {
  std::vector<std::int64_t> values;
  const auto* constant = llvm::dyn_cast<llvm::Constant>(vector.value);
  for (int k = 0; constant != nullptr && vector.is_vector() && k < vector.count; ++k) {
    const auto* number =
        llvm::dyn_cast_or_null<llvm::ConstantInt>(constant->getAggregateElement(static_cast<unsigned>(k)));
    if (number == nullptr) return {};
    values.push_back(number->getSExtValue());
  }
  return values;
}

Lanes Builder::lane_numbers(int count) {
  std::vector<std::uint64_t> numbers(static_cast<std::size_t>(count));
  std::iota(numbers.begin(), numbers.end(), 0);
  return count == 1 ? integer(0)
                    : Lanes{.value = llvm::ConstantDataVector::get(state_->ir.getContext(), numbers),
                            .type = Type::i64,
                            .count = count};
}

Lanes Builder::broadcast(Lanes value, int count) {
  if (value.count >= count) return value;
  return {.value = state_->ir.CreateVectorSplat(static_cast<unsigned>(count), value.value),
          .type = value.type,
          .count = count};
}

Lanes Builder::vector_of(const std::vector<Lanes>& scalars) {
  if (scalars.size() == 1) return scalars[0];
  Lanes vector{.type = scalars[0].type, .count = static_cast<int>(scalars.size())};
  vector.value = llvm::PoisonValue::get(state_->type_of(vector.type, vector.count));
  for (std::size_t k = 0; k < scalars.size(); ++k)
    vector.value = state_->ir.CreateInsertElement(vector.value, scalars[k].value, k);
  return vector;
}

Lanes Builder::lane(Lanes vector, Lanes number) {
  return vector.is_vector()
             ? Lanes{.value = state_->ir.CreateExtractElement(vector.value, number.value), .type = vector.type}
             : vector;
}

Lanes Builder::shuffle(Lanes a, Lanes b, int count, const std::function<int(int)>& source) {
  const int each = a.is_vector() || b.is_vector() ? std::max(a.count, b.count) : count;
  std::vector<int> sources(static_cast<std::size_t>(count));
  for (int k = 0; int& from : sources) from = source(k++);
  return {.value = state_->ir.CreateShuffleVector(broadcast(a, each).value, broadcast(b, each).value, sources),
          .type = a.type,
          .count = count};
}

Lanes Builder::reverse(Lanes vector) {
  return vector.is_vector() ? shuffle(vector, vector, vector.count, [&](int k) { return vector.count - 1 - k; })
                            : vector;
}

Lanes Builder::mask_bits(Lanes mask) {
  auto& ir = state_->ir;
  if (const std::optional<std::int64_t> value = known(mask))
    return constant(Type::i64, *value != 0 ? ~Bits{0} >> (64 - mask.count) : 0);
  if (target_.is_gpu()) {
    Lanes bits = integer(0);
    for (int k = 0; k < mask.count; ++k)
      bits = apply(Op::bit_or, bits, select(lane(mask, integer(k)), integer(std::int64_t{1} << k), integer(0)));
    return bits;
  }
  return {.value = ir.CreateZExt(ir.CreateBitCast(mask.value, ir.getIntNTy(static_cast<unsigned>(mask.count))),
                                 ir.getInt64Ty()),
          .type = Type::i64};
}

Lanes Builder::any(Lanes mask) { return mask.is_vector() ? apply(Op::not_equal, mask_bits(mask), integer(0)) : mask; }

} // namespace espalier::detail::codegen
