// A kernel's arguments, read once at its start.
#pragma once

#include "codegen/builder.hpp"
#include "ir/kernel.hpp"

namespace espalier::detail::codegen {

/// The target's way to record a failure in a kernel.
class Failures {
public:
  Failures() = default;
  Failures(const Failures&) = delete;
  Failures& operator=(const Failures&) = delete;
  virtual ~Failures() = default;

  /// `words` are the site's number and its details, of the lowest `lane` that failed.
  virtual void record(const std::vector<Lanes>& words, Lanes lane) = 0;
  /// False after a failure. A failed operation gives a placeholder value, on which a loop might never end.
  virtual Lanes may_go_on() = 0;
};

/// What the schedule lets the code assume about a launch.
struct LaunchAssumptions {
  bool is_partial = false;         ///< As in `cpu::Schedule`.
  bool arrays_are_aligned = false; ///< As in `gpu::Along`.
};

class Frame {
public:
  Frame(Builder& builder, const ir::Kernel& kernel, std::vector<Lanes> words, Failures& failures,
        LaunchAssumptions assumptions);
  static int word_count(const ir::Kernel& kernel);

  [[nodiscard]] Builder& builder() const { return builder_; }
  [[nodiscard]] const ir::Kernel& kernel() const { return kernel_; }
  [[nodiscard]] const ir::Program& program() const { return kernel_.program; }

  [[nodiscard]] Failures& failures() const { return failures_; }

  /// The free part of the thread's current chunk of scratch memory. Both are 0 until it has one. See `Arena`.
  struct FreeScratch {
    Variable top, end;
  };
  [[nodiscard]] const FreeScratch& free_scratch() const { return free_scratch_; }

  /// Whether the launch may cover only a part of the first axis. launch_range.hpp tells which part.
  [[nodiscard]] bool is_partial() const { return assumptions_.is_partial; }

  /// One of the words that `frame::` names.
  [[nodiscard]] Lanes header(int word) const { return words_[static_cast<std::size_t>(word)]; }
  [[nodiscard]] Lanes scalar(const ir::Instruction& parameter) const;
  /// An array that the kernel reads, given the address that its element 0 has or would have.
  [[nodiscard]] Pointer readable(Lanes address, Type type) const;
  [[nodiscard]] Pointer input(const ir::Instruction& array) const;
  [[nodiscard]] Pointer output(int number, Type type) const;
  [[nodiscard]] Lanes output_flag(int number) const;
  /// On a GPU, the frame has the output's size in place of its flag.
  [[nodiscard]] Lanes output_size(int number) const { return header(output_word(number) + 1); }
  [[nodiscard]] Pointer scratch_column(int column, Type type) const;
  [[nodiscard]] Pointer partial_column(int column, Type type) const;

private:
  [[nodiscard]] int output_word(int number) const;

  Builder& builder_;
  const ir::Kernel& kernel_;
  std::vector<Lanes> words_;
  Failures& failures_;
  LaunchAssumptions assumptions_;
  FreeScratch free_scratch_;
};

} // namespace espalier::detail::codegen
