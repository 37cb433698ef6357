#include "cpu/direct_call.hpp"

#include "cpu/launch.hpp"
#include "floating_sum.hpp"

#include <algorithm>

namespace espalier::detail::cpu {
namespace {

// After this many calls, the kernel reports its time, and looks for code that has been specialized meanwhile.
constexpr int calls_per_report = 251;

/// Scans pass on prefixes, prints need a buffer, and scattered sums track their rounding errors.
bool needs_nothing_but_partials(const step::Launch& launch, const KernelTraits& traits) {
  return traits.is<form::Fused>() && !traits.scans() && traits.line_words == 0 &&
         std::ranges::none_of(launch.outputs, is_floating_sum);
}

} // namespace

DirectCall::DirectCall(const step::Launch& launch, const PlanKernel& kernel, Pool& pool)
    : launch_(launch), kernel_(kernel), pool_(pool), has_plain_form_(needs_nothing_but_partials(launch, kernel.traits)),
      extents_(launch.extents.size(), -1, &pool),
      frame_(frame::first_argument + launch.scalars.size() + launch.inputs.size() + (2 * launch.outputs.size()),
             &pool) {
  frame_[frame::heap] = address_of(&pool);
  frame_[frame::worker] = address_of(&task_);
  if (has_plain_form_ && extents_.empty()) cut_anew();
}

bool DirectCall::prepare(std::span<const Bits> scalars) {
  if (!has_plain_form_) return false;
  bool has_new_extents = false;
  for (std::size_t axis = 0; axis < extents_.size(); ++axis) {
    const auto extent = from_bits<std::int64_t>(scalars[launch_.extents[axis]]);
    has_new_extents |= std::exchange(extents_[axis], extent) != extent;
  }
  if (has_new_extents) cut_anew();
  if (!is_small_) return false;
  for (std::size_t k = 0; k < launch_.scalars.size(); ++k) {
    const Bits value = scalars[launch_.scalars[k]];
    if (std::exchange(frame_[frame::first_argument + k], value) != value && code_.may_have_pinned(k))
      code_.entries = {};
  }
  return true;
}

void DirectCall::cut_anew() {
  const KernelTraits& traits = kernel_.traits;
  const Schedule before = geometry_.schedule;
  geometry_ = geometry_of(traits, extents_, whole_range(traits, extents_), /*is_partial=*/false);
  if (geometry_.schedule != before) code_.entries = {};
  const Skeleton& skeleton = geometry_.schedule.skeleton;
  const bool has_positions = geometry_.rows() > 0 && geometry_.length() > 0;
  does_nothing_ = !has_positions && !traits.folds();
  is_small_ = does_nothing_ || ((std::holds_alternative<Along>(skeleton) || std::holds_alternative<Across>(skeleton)) &&
                                has_positions && !repays_threads(traits, geometry_));
  if (!is_small_ || !traits.folds()) return;
  frame_[frame::blocks] = to_bits(geometry_.blocks);
  frame_[frame::block_stride] = to_bits(geometry_.rows());
  const Bits column_bytes = sizeof(Bits) * to_bits((geometry_.rows() * geometry_.blocks) + scratch_padding);
  if (column_bytes <= frame_[frame::partials_stride]) return;
  frame_[frame::partials_stride] = std::bit_ceil(column_bytes);
  partials_ = pool_.allocate(traits.partial_columns(), frame_[frame::partials_stride]);
  frame_[frame::partials] = address_of(partials_.data());
}

void DirectCall::run() {
  if (does_nothing_) return;
  if (++unreported_ < calls_per_report && code_.entries.body != nullptr) {
    run_blocks();
    return;
  }
  const CodeInUse code(*kernel_.code,
                       {.schedule = geometry_.schedule,
                        .scalars = std::span(frame_).subspan(frame::first_argument, launch_.scalars.size()),
                        .extents = extents_,
                        .launches = std::exchange(unreported_, 0),
                        .may_be_quick = !kernel_.traits.loops && suits_quick_code(kernel_.traits, extents_)});
  code_ = code.chosen();
  run_blocks();
}

// Only a fold's result depends on its blocks, so any other kernel takes its whole space at once.
void DirectCall::run_blocks() {
  const KernelFunction body(code_.entries.body);
  const KernelFunction finish(code_.entries.finish);
  if (!finish) body(frame_.data(), geometry_.box);
  for (std::int64_t block = 0; finish && block < geometry_.blocks && !task_.must_stop(); ++block) {
    frame_[frame::partials_origin] = to_bits(block * geometry_.rows());
    body(frame_.data(), {.rows = geometry_.box.rows, .inner = geometry_.box.inner.piece(block, geometry_.block)});
  }
  frame_[frame::partials_origin] = 0;
  if (finish && !task_.must_stop()) finish(frame_.data(), geometry_.box);
  failures_.throw_if_failed();
}

} // namespace espalier::detail::cpu
