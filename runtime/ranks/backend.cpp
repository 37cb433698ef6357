#include "ranks/backend.hpp"

#include "cpu/backend.hpp"
#include "ranks/elements.hpp"
#include "ranks/launch.hpp"
#include "ranks/preview.hpp"

#include <map>
#include <numeric>

namespace espalier::detail::ranks {
namespace {

constexpr std::int64_t most_stages_begun = 1 << 14; // No tiled pipeline has more stages, over all its steps.
constexpr std::int64_t offset_bytes = sizeof(std::int64_t);

class RankBackend final : public CpuBackend {
public:
  RankBackend(const Context& context, Resources& resources, bool may_be_canceled)
      : CpuBackend(resources), context_(context), may_be_canceled_(may_be_canceled) {}

  [[nodiscard]] bool places_arrays() const override { return true; }

  [[nodiscard]] bool allows_direct_calls() const override { return false; }

  Bits element(const Buffer& buffer, Type type, std::int64_t position) override {
    const Layout layout = layout_of(buffer);
    if (!layout) return CpuBackend::element(buffer, type, position);
    const std::int64_t place = position * detail::size_of(type);
    const int owner = layout->owner_of(place);
    Bits bits = 0;
    if (owner == context_.group.rank())
      bits = load_bits(type, own_part(buffer).data() + (place - (*layout)[owner].begin), 0);
    context_.group.broadcast(std::as_writable_bytes(std::span(&bits, 1)), owner);
    return bits;
  }

  void launch(const KernelCall& call) override {
    const KernelTraits& traits = call.kernel.traits;
    context_.group.pass_milestones(1);
    Circumstances given = circumstances_of(
        call.launch, traits, [&](Slot slot) { return from_bits<std::int64_t>(call.scalars[slot]); },
        [&](Slot slot) { return layout_of(call.buffers[slot]); });
    if (traits.is<form::SegmentedFold>()) {
      given.find_elements = [&](const Cuts& rows) { return element_cuts(call, rows); };
      given.balance_rows = [&] { return balanced_rows(call); };
    }
    const Division division(call.launch, traits, std::move(given), context_.group.sharing());
    try {
      (is_library_kernel(traits) && !division.is_whole() ? run_all_to_all : launch_own_part)(context_, call, division);
    } catch (const Failure& failure) {
      context_.group.pass_milestones(failure.stages_begun);
      throw;
    }
    may_have_failed_ |= traits.failure_words > 0 && !division.is_whole();
    context_.group.pass_milestones(most_stages_begun);
  }

  // Without this check, the other ranks could go on forever in a loop that only one rank's failure ends.
  void end_step() override {
    if (std::exchange(may_have_failed_, false) || may_be_canceled_) context_.group.check_for_failure();
  }

private:
  /// Finds where the elements are cut from the offsets, which are a segmented fold's first input. Offsets that are out
  /// of order are clamped here, and fail in the kernel.
  [[nodiscard]] Cuts element_cuts(const KernelCall& call, const Cuts& rows) const {
    const Buffer offset = deliver(context_, call.buffers[call.launch.inputs[0]], [&](int rank) {
      return Range{rows[rank].end * offset_bytes, (rows[rank].end + 1) * offset_bytes};
    });
    const std::int64_t own =
        std::cmp_less(offset.bytes(), offset_bytes) ? 0 : span_of<const std::int64_t>(offset, 1)[0];
    std::vector<std::int64_t> places{0};
    for (const std::int64_t end : context_.group.gather<std::int64_t>({&own, 1}))
      places.push_back(std::clamp(end, places.back(), call.extents[1]));
    return Cuts(std::move(places));
  }

  /// Cuts the sum of rows and elements evenly, and gives each row to the rank whose part holds the row's middle.
  [[nodiscard]] Cuts balanced_rows(const KernelCall& call) const {
    Group& group = context_.group;
    const Cuts rows = Cuts::even(call.extents[0], group.size());
    const Cuts shares = Cuts::even(call.extents[0] + call.extents[1], group.size());
    const Range own = rows[group.rank()];
    const Buffer part = deliver(context_, call.buffers[call.launch.inputs[0]], [&](int rank) {
      return Range{rows[rank].begin * offset_bytes, (rows[rank].end + 1) * offset_bytes};
    });
    const std::span offsets = span_of<const std::int64_t>(part, own.size() + 1);
    std::vector<std::int64_t> counts(to_bits(group.size()));
    for (std::size_t k = 0; k + 1 < offsets.size(); ++k) {
      const std::int64_t middle =
          std::clamp<std::int64_t>(std::midpoint(offsets[k], offsets[k + 1]), 0, call.extents[1]);
      ++counts[to_bits(shares.owner_of(own.begin + static_cast<std::int64_t>(k) + middle))];
    }
    counts = group.trade(counts);
    return group.cuts_for(std::reduce(counts.begin(), counts.end()));
  }

  Context context_;
  bool may_be_canceled_, may_have_failed_ = false;
};

/// The fields of one tensor get the same cuts.
void settle_results(const Context& context, std::span<Column> results, bool may_borrow) {
  std::map<std::vector<std::int64_t>, Cuts> cuts_by_shape;
  const auto own = [&](const Buffer& memory, std::int64_t bytes) {
    return !may_borrow && needs_copy_as_result(memory, to_bits(bytes)) ? copy_of(context, memory, bytes) : memory;
  };
  replace_buffers(results, [&](const Column& column) {
    const Layout layout = layout_of(column.buffer);
    const std::int64_t bytes = bytes_of(column);
    if (!layout || column.size() <= context.group.sharing().small_size)
      return own(whole_of(context, column.buffer, bytes), bytes);
    const std::int64_t row_bytes = row_bytes_of(column);
    const Cuts cuts = cuts_by_shape.try_emplace(column.shape, layout->in_rows(column.shape[0], row_bytes))
                          .first->second.times(row_bytes);
    return split_buffer(context.group, cuts,
                        own(part_of(context, column.buffer, cuts), cuts[context.group.rank()].size()));
  });
}

} // namespace

void execute_on_ranks(const Plan& plan, Workspace& workspace, Group& group, Resources& resources, Watcher& watcher,
                      std::vector<Column>& results, bool any_rank_may_cancel) {
  Arguments& arguments = workspace.arguments;
  const bool may_borrow = arguments.results_may_borrow();
  arguments.may_borrow = true; // Only `settle_results` knows which part of a result this rank keeps.
  preview(plan, arguments, group.sharing());
  const Context context{.group = group, .pool = *resources.pool, .threads = resources.threads};
  RankBackend backend(context, resources, any_rank_may_cancel);
  execute(plan, workspace, backend, resources, watcher, results);
  settle_results(context, results, may_borrow);
}

} // namespace espalier::detail::ranks
