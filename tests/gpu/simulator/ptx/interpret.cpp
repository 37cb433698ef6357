// Each statement becomes a closure, once.
#include "interpret.hpp"

#include "arithmetic.hpp"
#include "module.hpp"

#include <algorithm>
#include <cstring>
#include <span>

namespace simulator::ptx {
namespace {

/// One call of a function by one thread.
struct Call {
  Call(const Function& function, std::vector<std::byte>& thread_stack)
      : registers(function.registers), stack(thread_stack) {
    registers[thread_slot] = hook::thread_number();
    registers[block_slot] = hook::block_number();
    registers[earlier_lanes_slot] = hook::earlier_lanes();
    for (const auto& [slot, bytes] : function.in_frame) registers[slot] += local_memory + stack.size();
    stack.resize(stack.size() + function.frame_bytes, std::byte{poison});
  }

  /// The memory of a parameter.
  std::byte* frame_at(Slot slot) { return &stack[registers[slot] - local_memory]; }

  std::vector<Bits> registers;
  std::vector<std::byte>& stack; ///< The frames of this call and of its callers.
  std::size_t next = 0;
  bool carry = false;
};

using Step = std::function<void(Call&)>;

enum class Space : std::uint8_t { global, shared, local };

std::byte* within(std::vector<std::byte>& bytes, Address offset, std::uint32_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset || offset % size != 0)
    hook::fail("an access is misaligned in, or outside, local memory or a table");
  return &bytes[offset];
}

Bits load(const std::byte* place, Type type) {
  Bits bits = 0;
  std::memcpy(&bits, place, type.bits / 8);
  return type.fit(bits);
}

class Interpreter {
public:
  explicit Interpreter(std::string_view text) : module_(read_module(text)) {
    for (auto& [name, function] : module_.functions) {
      for (Statement& statement : function.statements) {
        steps_[&function].push_back(step_for(function, statement));
        statement.opcode.require_all_taken();
      }
    }
  }

  [[nodiscard]] const Module& module() const { return module_; }

  void run(const Function& function, Call& call) const {
    const std::vector<Step>& steps = steps_.at(&function);
    while (call.next < steps.size()) {
      const Statement& statement = function.statements[call.next];
      const Step& step = steps[call.next++];
      if (!statement.predicate || ((call.registers[*statement.predicate] & 1U) != 0) == statement.runs_if) step(call);
    }
  }

private:
  using Locator = std::function<std::byte*(Call&)>;

  Step step_for(const Function& function, Statement& statement) {
    Opcode& opcode = statement.opcode;
    const std::string& name = opcode.name();
    if (name == "bra" || name == "ret" || name == "call") {
      opcode.take("uni");
      if (name == "call") return call_of(function, statement.operands);
      const std::size_t target =
          name == "ret" ? function.statements.size() : function.labels.at(statement.operands.at(0).label);
      return [target](Call& call) { call.next = target; };
    }
    if (name == "ld" || name == "st") return load_or_store(opcode, statement.operands);
    if (name == "atom") return atomic(opcode, statement.operands);
    if (const Step step = cooperation(opcode, statement.operands)) return step;
    if (name == "mov" && statement.operands.at(0).slots.size() + statement.operands.at(1).slots.size() > 2)
      return repacking(opcode.type(), statement.operands[0].slots, statement.operands[1].slots);
    return computation(formula_for(opcode), statement.operands);
  }

  static Formula formula_for(Opcode& opcode) {
    if (opcode.name() == "cvt") return conversion(opcode);
    // A local address is the same as a generic one here.
    if (opcode.name() == "cvta" && opcode.take("local")) {
      opcode.take("to");
      return [](const Operands& x) { return x.a; };
    }
    const bool moves = opcode.name() == "mov" || opcode.name() == "selp";
    return opcode.is_floating() && !moves ? floating_formula(opcode) : integer_formula(opcode);
  }

  static Step computation(Formula formula, const std::vector<Operand>& operands) {
    std::array<Slot, 5> slots{};
    for (std::size_t k = 0; k < operands.size(); ++k) slots.at(k) = operands[k].slots.at(0);
    return [formula = std::move(formula), slots](Call& call) {
      std::vector<Bits>& r = call.registers;
      r[slots[0]] =
          formula({.a = r[slots[1]], .b = r[slots[2]], .c = r[slots[3]], .d = r[slots[4]], .carry = &call.carry});
    };
  }

  /// Joins the parts of a register, or takes it apart. The lowest comes first.
  static Step repacking(Type type, const std::vector<Slot>& to, const std::vector<Slot>& from) {
    return [=](Call& call) {
      const Type part{.kind = 'u', .bits = type.bits / static_cast<unsigned>(from.size())};
      Bits whole = 0;
      for (std::size_t k = 0; k < from.size(); ++k) whole |= part.fit(call.registers[from[k]]) << (k * part.bits);
      for (std::size_t k = 0; k < to.size(); ++k) call.registers[to[k]] = whole >> (k * type.bits / to.size());
    };
  }

  /// An empty step unless the instruction concerns other threads.
  Step cooperation(Opcode& opcode, const std::vector<Operand>& operands) {
    const std::string& name = opcode.name();
    const std::uint32_t site = ++sites_;
    const auto word = [](Bits bits) { return static_cast<std::uint32_t>(bits); };
    if (name == "bar" && opcode.take("sync")) return [=](Call&) { hook::barrier(site); };
    if (name == "nanosleep") return [](Call&) { hook::pause(); };
    if (name == "membar" && opcode.take("gl")) return [](Call&) {}; // Every access here is seen at once by all.
    if (name == "shfl" && opcode.take("sync") && opcode.take("idx"))
      return computation(
          [=](const Operands& x) { return hook::shuffle(word(x.d), word(x.a), word(x.b), word(x.c), site); }, operands);
    if (name == "vote" && opcode.take("sync") && opcode.take("ballot"))
      return computation([=](const Operands& x) { return hook::ballot(word(x.b), word(x.a & 1U), site); }, operands);
    return {};
  }

  static Space space_of(Opcode& opcode) {
    const std::size_t named = opcode.take_one_of({"global", "shared", "local", "param"}).value_or(2);
    return static_cast<Space>(std::min<std::size_t>(named, 2));
  }

  Locator locator(Space space, const Operand& place, std::uint32_t size, Access access) {
    return [=, this, base = place.slots.at(0), offset = place.offset](Call& call) {
      const Address address = call.registers[base] + offset;
      const auto kind = static_cast<std::uint32_t>(access);
      if (space == Space::local) return within(call.stack, address - local_memory, size);
      if (space == Space::shared) return hook::shared_access(address, size, size, kind);
      return address / table_memory == 1 ? within(module_.tables, address - table_memory, size)
                                         : hook::global_access(address, size, size, kind);
    };
  }

  Step load_or_store(Opcode& opcode, const std::vector<Operand>& operands) {
    const bool stores = opcode.name() == "st";
    const Type type = opcode.type();
    const std::vector<Slot> members = operands.at(stores ? 1 : 0).slots;
    opcode.require(members.size() == 1 || opcode.take("v" + std::to_string(members.size())));
    const Access access = opcode.take("volatile") ? (stores ? Access::relaxed_write : Access::relaxed_read)
                          : stores                ? Access::write
                          : opcode.take("nc")     ? Access::read_only
                                                  : Access::read;
    const auto size = static_cast<std::uint32_t>(members.size() * type.bits / 8);
    return [=, locate = locator(space_of(opcode), operands.at(stores ? 0 : 1), size, access)](Call& call) {
      for (std::byte* place = locate(call); const Slot member : members) {
        if (stores)
          std::memcpy(place, &call.registers[member], type.bits / 8);
        else
          call.registers[member] = load(place, type);
        place += type.bits / 8;
      }
    };
  }

  /// The new value of an element, from its old one and the operands.
  static Formula update_for(Opcode& opcode, Space space) {
    const Type type = opcode.type();
    if (opcode.take("cas")) return [type](const Operands& x) { return x.a == type.fit(x.b) ? x.c : x.a; };
    if (opcode.take("exch")) return [](const Operands& x) { return x.b; };
    // In global memory, a sum of `float`s flushes subnormal numbers to zero.
    const std::string modes = type.kind != 'f' ? "." : type.bits == 32 && space == Space::global ? ".rn.ftz." : ".rn.";
    for (const char* name : {"add", "min", "max", "and", "or", "xor"}) {
      Opcode plain(name + modes + type.kind + std::to_string(type.bits));
      if (opcode.take(name)) return formula_for(plain);
    }
    opcode.refuse();
  }

  Step atomic(Opcode& opcode, const std::vector<Operand>& operands) {
    const Type type = opcode.type();
    const Space space = space_of(opcode);
    return [=, update = update_for(opcode, space),
            locate = locator(space, operands.at(1), type.bits / 8, Access::atomic)](Call& call) {
      std::vector<Bits>& r = call.registers;
      std::byte* place = locate(call);
      const Bits old = load(place, type);
      const Bits updated = update(
          {.a = old, .b = r[operands[2].slots[0]], .c = r[operands.back().slots[0]], .d = 0, .carry = &call.carry});
      std::memcpy(place, &updated, type.bits / 8);
      r[operands[0].slots[0]] = old;
    };
  }

  Step call_of(const Function& caller, const std::vector<Operand>& operands) {
    const Function& callee = module_.functions.at(operands.at(1).label);
    return [this, &caller, &callee, results = operands[0].slots, arguments = operands.at(2).slots](Call& outer) {
      const std::size_t height = outer.stack.size();
      Call inner(callee, outer.stack);
      for (std::size_t k = 0; k < arguments.size(); ++k)
        std::memcpy(inner.frame_at(callee.parameters.at(k)), outer.frame_at(arguments[k]),
                    caller.in_frame.at(arguments[k]));
      run(callee, inner);
      for (std::size_t k = 0; k < results.size(); ++k)
        std::memcpy(outer.frame_at(results[k]), inner.frame_at(callee.results.at(k)), caller.in_frame.at(results[k]));
      outer.stack.resize(height);
    };
  }

  Module module_;
  std::map<const Function*, std::vector<Step>> steps_;
  std::uint32_t sites_ = 0;
};

} // namespace

std::map<std::string, Kernel> kernels_of(std::string_view text) {
  const auto interpreter = std::make_shared<Interpreter>(text);
  std::map<std::string, Kernel> kernels;
  for (const auto& [name, function] : interpreter->module().functions) {
    if (!function.is_kernel) continue;
    const auto entry = [interpreter, kernel = &function](const std::uint64_t* words) {
      std::vector<std::byte> stack;
      Call call(*kernel, stack);
      for (const Slot parameter : kernel->parameters) std::memcpy(call.frame_at(parameter), words++, sizeof *words);
      interpreter->run(*kernel, call);
    };
    kernels[name] = {.entry = entry, .parameters = function.parameters.size(), .shared = interpreter->module().shared};
  }
  return kernels;
}

} // namespace simulator::ptx
