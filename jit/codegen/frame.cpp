#include "codegen/frame.hpp"

namespace espalier::detail::codegen {

Frame::Frame(Builder& builder, const ir::Kernel& kernel, Variant variant, Pointer words)
    : builder_(builder), kernel_(kernel) {
  for (int k = 0; k < output_word(kernel.outputs); ++k) words_.push_back(builder.load(words, builder.integer(k)));
  if (variant.last_extent == 0) return;
  const ir::Instruction& extent = program()[program()[kernel.indices.back()].operands[0]];
  if (extent.code == ir::Code::parameter)
    words_[frame::first_argument + extent.number] = builder.integer(variant.last_extent);
}

int Frame::output_word(int number) const {
  return frame::first_argument + kernel_.scalars + kernel_.inputs + (2 * number);
}

Lanes Frame::scalar(const ir::Instruction& parameter) const {
  return builder_.from_word(header(frame::first_argument + static_cast<int>(parameter.number)), parameter.type);
}

Pointer Frame::input(const ir::Instruction& array) const {
  return builder_.pointer(header(frame::first_argument + kernel_.scalars + static_cast<int>(array.number)), array.type);
}

Pointer Frame::output(int number, Type type) const { return builder_.pointer(header(output_word(number)), type); }
Lanes Frame::output_flag(int number) const { return builder_.convert(header(output_word(number) + 1), Type::boolean); }

Pointer Frame::scratch_column(int column, Type type) const {
  return builder_.pointer(
      builder_.plus(header(frame::scratch), builder_.times(header(frame::scratch_stride), builder_.integer(column))),
      type);
}

Pointer Frame::partial_column(int column, Type type) const {
  return builder_.pointer(
      builder_.plus(header(frame::partials), builder_.times(header(frame::partials_stride), builder_.integer(column))),
      type);
}

} // namespace espalier::detail::codegen
