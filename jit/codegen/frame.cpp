#include "codegen/frame.hpp"

namespace espalier::detail::codegen {

Frame::Frame(Builder& builder, const ir::Kernel& kernel, std::vector<Lanes> words, Failures& failures,
             LaunchAssumptions assumptions)
    : builder_(builder), kernel_(kernel), words_(std::move(words)), failures_(failures), assumptions_(assumptions) {
  if (kernel.traits.allocates)
    free_scratch_ = {builder.variable(builder.integer(0)), builder.variable(builder.integer(0))};
}

int Frame::word_count(const ir::Kernel& kernel) {
  return frame::first_argument + kernel.scalars + kernel.inputs + (2 * kernel.outputs);
}

int Frame::output_word(int number) const {
  return frame::first_argument + kernel_.scalars + kernel_.inputs + (2 * number);
}

Lanes Frame::scalar(const ir::Instruction& parameter) const {
  return builder_.from_word(header(frame::first_argument + static_cast<int>(parameter.as<ir::Parameter>().slot)),
                            parameter.type);
}

Pointer Frame::readable(Lanes address, Type type) const {
  Pointer start = builder_.pointer(address, type);
  start.may_lack_start = is_partial();
  return start;
}

Pointer Frame::input(const ir::Instruction& array) const {
  Pointer start = readable(
      header(frame::first_argument + kernel_.scalars + static_cast<int>(array.as<ir::Input>().slot)), array.type);
  const auto* fused = kernel_.traits.find<form::Fused>();
  start.is_read_only = builder_.target().is_gpu() && (fused == nullptr || !fused->reads_destination);
  start.is_aligned = assumptions_.arrays_are_aligned;
  return start;
}

Pointer Frame::output(int number, Type type) const {
  Pointer start = builder_.pointer(header(output_word(number)), type);
  start.is_aligned = assumptions_.arrays_are_aligned;
  return start;
}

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
