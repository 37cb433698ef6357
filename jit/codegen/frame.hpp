// A kernel's arguments, read once at its start.
#pragma once

#include "codegen/builder.hpp"
#include "ir/kernel.hpp"

namespace espalier::detail::codegen {

class Frame {
public:
  Frame(Builder& builder, const ir::Kernel& kernel, Variant variant, Pointer words);

  [[nodiscard]] Builder& builder() const { return builder_; }
  [[nodiscard]] const ir::Kernel& kernel() const { return kernel_; }
  [[nodiscard]] const ir::Program& program() const { return kernel_.program; }

  /// One of the words that `frame::` names.
  [[nodiscard]] Lanes header(int word) const { return words_[static_cast<std::size_t>(word)]; }
  [[nodiscard]] Lanes scalar(const ir::Instruction& parameter) const;
  [[nodiscard]] Pointer input(const ir::Instruction& array) const;
  [[nodiscard]] Pointer output(int number, Type type) const;
  [[nodiscard]] Lanes output_flag(int number) const;
  [[nodiscard]] Pointer scratch_column(int column, Type type) const;
  [[nodiscard]] Pointer partial_column(int column, Type type) const;

private:
  [[nodiscard]] int output_word(int number) const;

  Builder& builder_;
  const ir::Kernel& kernel_;
  std::vector<Lanes> words_;
};

} // namespace espalier::detail::codegen
