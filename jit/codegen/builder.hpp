// A small structured builder for kernels: scalars and vectors, memory, lane operations, conditions and loops.
// Skeletons are written against this and never see LLVM.
#pragma once

#include "box.hpp"
#include "codegen/processor.hpp"

#include <espalier/detail/scalar.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace llvm {
class Module;
class Value;
} // namespace llvm

namespace espalier::detail::codegen {

/// A value in generated code: a vector, or a scalar if it has one lane. Where a scalar meets a vector, it stands for
/// every lane.
struct Lanes {
  llvm::Value* value = nullptr;
  Type type = Type::boolean;
  int count = 1;
  [[nodiscard]] bool is_vector() const { return count > 1; }
};

/// The values from `begin` up to, but not including, `end`. Both are scalars.
struct LaneRange {
  Lanes begin, end;
};
/// The parameters that tell a kernel on the CPU which box its task covers.
using TaskBox = BoxOf<LaneRange>;

/// The address of an array. A `bool` takes a byte there.
struct Pointer {
  llvm::Value* value = nullptr;
  Type type = Type::u8;
  bool may_lack_start = false; ///< Element 0 may not be in memory, so a masked-off lane must not load it.
  // Only code for a GPU uses these.
  bool is_read_only = false;
  bool is_aligned = false; ///< To 16 bytes.
};

/// A mutable local.
struct Variable {
  llvm::Value* address = nullptr;
  Type type = Type::boolean;
  int count = 1;
};

class Builder {
public:
  using Value = Lanes; ///< For `inline_math`.
  using Block = std::function<void()>;

  Builder(llvm::Module& module, Processor target);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder();

  [[nodiscard]] const Processor& target() const { return target_; }

  // Functions and control: builder.cpp.
  /// Defines a function with the signature of `KernelFunction`.
  void kernel_function(const std::string& name, const std::function<void(Pointer frame, const TaskBox& task)>& body);
  /// Returns from the function, and releases any lock.
  void leave();
  /// Calls a function of the runtime whose parameters and result are all 64-bit words.
  Lanes call(const char* name, const std::vector<Lanes>& words);
  /// The same, for the function at `address`.
  Lanes call(Lanes address, const std::vector<Lanes>& words);
  void when(Lanes condition, const Block& then, const Block& otherwise = nullptr);
  /// As `when`, and places `then` out of line, because it is unlikely.
  void rarely(Lanes condition, const Block& then, const Block& otherwise = nullptr);
  /// `test` runs before each `body`, which may use the values that it made.
  void loop(const std::function<Lanes()>& test, const Block& body);
  void for_range(Lanes begin, Lanes end, std::int64_t step, const std::function<void(Lanes)>& body);
  /// Runs `body`, which gets a function that jumps to its end.
  void block(const std::function<void(const Block& escape)>& body);
  Variable variable(Lanes first, int count = 1);
  /// An `int64_t` that is 0 when the function starts, and so keeps its value between the steps of all loops around it.
  Variable lasting_variable();
  Lanes get(const Variable& variable);
  void set(const Variable& variable, Lanes value);

  // Values and lanes: builder.cpp.
  Lanes constant(Type type, Bits bits);
  Lanes integer(std::int64_t value) { return constant(Type::i64, to_bits(value)); }
  Lanes boolean(bool value) { return constant(Type::boolean, to_bits(value)); }
  /// The value of an integer or `bool` that is one constant in every lane.
  static std::optional<std::int64_t> known(Lanes value);
  /// The same for each lane of a vector. Empty unless all are constants.
  static std::vector<std::int64_t> known_lanes(Lanes vector);
  static bool same(Lanes a, Lanes b) { return a.value == b.value; }
  static bool is_true(Lanes mask) { return known(mask).value_or(0) != 0; }
  Lanes lane_numbers(int count);
  Lanes broadcast(Lanes value, int count);
  Lanes vector_of(const std::vector<Lanes>& scalars);
  Lanes lane(Lanes vector, Lanes number);
  /// Lane `k` of the result is lane `source(k)` of `a` followed by `b`.
  Lanes shuffle(Lanes a, Lanes b, int count, const std::function<int(int)>& source);
  Lanes reverse(Lanes vector);
  /// One bit per lane of a mask, as an `int64_t`.
  Lanes mask_bits(Lanes mask);
  Lanes any(Lanes mask);
  Lanes all(Lanes mask) { return apply(Op::bit_not, any(apply(Op::bit_not, mask))); }

  // Arithmetic: arithmetic.cpp.
  Lanes apply(Op op, Lanes a, Lanes b = {}, Lanes c = {});
  Lanes convert(Lanes value, Type type);
  Lanes reinterpret(Lanes value, Type type);
  Lanes plus(Lanes a, Lanes b) { return apply(Op::add, a, b); }
  Lanes plus(Lanes a, std::int64_t b) { return plus(a, integer(b)); }
  Lanes minus(Lanes a, Lanes b) { return apply(Op::subtract, a, b); }
  Lanes times(Lanes a, Lanes b) { return apply(Op::multiply, a, b); }
  Lanes equal(Lanes a, Lanes b) { return apply(Op::equal, a, b); }
  Lanes less(Lanes a, Lanes b) { return apply(Op::less, a, b); }
  Lanes both(Lanes a, Lanes b);
  Lanes select(Lanes condition, Lanes a, Lanes b);
  /// These convert a scalar to and from its form as `Bits`.
  Lanes to_word(Lanes scalar);
  Lanes from_word(Lanes word, Type type);

  /// A math function of operands that have the same number of lanes: math.cpp.
  Lanes math(Op op, Lanes a, Lanes b);

  // Memory: memory.cpp. A mask may be a scalar. Inactive lanes touch at most the array's first element.
  Pointer pointer(Lanes address, Type type);
  Lanes address(Pointer array, Lanes position);
  Pointer advanced(Pointer array, Lanes elements);
  Pointer scratch(Type type, int elements);
  Lanes load(Pointer array, Lanes position, int count = 1);
  Lanes load(Pointer array, Lanes position, int count, Lanes mask);
  /// Loads every `stride`th element by shuffling whole vectors, which suits a small stride.
  Lanes load_strided(Pointer array, Lanes position, int count, int stride);
  /// The element at `position` plus each lane's offset. Reads nothing beyond the lowest and the highest.
  Lanes load_pattern(Pointer array, Lanes position, const std::vector<std::int64_t>& offsets);
  Lanes gather(Pointer array, Lanes positions, Lanes mask);
  /// A gather from 256 bytes by shuffles, which needs AVX2 and at least 16 lanes.
  Lanes look_up(Pointer table, Lanes bytes);
  void store(Pointer array, Lanes position, Lanes value);
  void store(Pointer array, Lanes position, Lanes value, Lanes mask);
  /// Uses a streaming store if `streaming` is set and the address is aligned, and otherwise an ordinary one.
  void store_streaming(Pointer array, Lanes position, Lanes value, Lanes streaming);
  void scatter(Pointer array, Lanes positions, Lanes value, Lanes mask);
  /// Stores the active lanes side by side, and may overwrite up to a whole vector.
  void store_compressed(Pointer array, Lanes position, Lanes value, Lanes mask);
  /// A software prefetch of the memory that a loop will soon reach, if it moves `count` elements a step in `direction`
  /// (1 or -1). With a `direction` of 0, it prefetches the memory at `position` itself.
  void prefetch(Pointer array, Lanes position, int count, int direction);
  /// Gives the same integer, but hides from LLVM's optimizer how it was computed.
  Lanes opaque(Lanes scalar);

  // Atomic updates: atomics.cpp.
  /// Gives the old value. The hardware must have `op` for the array's type.
  Lanes fetch_and(Op op, Pointer array, Lanes position, Lanes operand);
  /// Replaces an element by `update` of it. `op` is what `update` does, where that is known.
  void update_atomically(Pointer array, Lanes position, std::optional<Op> op, Lanes operand,
                         const std::function<Lanes(Lanes)>& update);
  void with_lock(Pointer locks, Lanes position, const Block& body);

  /// From now on, each step of each loop begins with `work`, which may be empty.
  void begin_steps_with(Block work);

  struct State;
  [[nodiscard]] State& state() const { return *state_; }

private:
  void branch(Lanes condition, const Block& then, const Block& otherwise, bool is_rare);

  Processor target_;
  std::unique_ptr<State> state_;
};

} // namespace espalier::detail::codegen
