// A rank first runs the interior of its range, which reads only data that it has, while the messages with the rest are
// under way. It then runs the edges, so only the few rows that those read are ever copied.
#include "ranks/launch.hpp"

#include "cpu/backend.hpp"
#include "cpu/private_copies.hpp"
#include "ranks/totals.hpp"

#include <map>

namespace espalier::detail::ranks {
namespace {

// Edges are a multiple of this many positions, so that the interior's stores stay aligned.
constexpr std::int64_t edge_granule = 64;

class DistributedLaunch {
  using Size = step::Output::Size;

public:
  DistributedLaunch(const Context& context, const KernelCall& call, const Division& division)
      : context_(context), call_(call), split_(call.launch.split.value()), traits_(call.kernel.traits),
        division_(division), me_(context.group.rank()), delivery_(context),
        combiner_(context, call, division.space().rows),
        combines_(traits_.folds() && division.cuts_rows() && division.space().rows > 0),
        windows_(call.launch.inputs.size()) {}

  void run() {
    for (std::size_t k = 0; k < call_.launch.outputs.size(); ++k) place_output(k);
    if (split_.roles.gives_prefix && division_.is_whole()) return;
    call_.output_counts = counts_;
    const LaunchRange own = division_.range_of(me_);
    const std::optional<Range> interior = interior_of(own.first_axis);
    order_inputs(/*in_one_window=*/!interior);
    Totals totals;
    if (interior) {
      totals = run_around(own.first_axis, *interior);
    } else {
      delivery_.run([] {});
      totals = run_range(own);
    }
    if (combines_ && split_.roles.gives_prefix) {
      combiner_.publish(combiner_.of_earlier_ranks(std::move(totals), run_range({})));
    } else if (combines_) {
      combiner_.publish(combiner_.of_all_ranks(std::move(totals)));
    }
    if (!division_.is_whole()) count_filters();
  }

private:
  Buffer memory_for(const step::Output& output, const std::optional<Cuts>& cuts, std::int64_t count) {
    const std::int64_t size = output.element_bytes();
    const bool is_table = cuts && split_.roles.scatters == Roles::Scatters::to_tables;
    if (output.size != Size::source || is_table) {
      Buffer memory = context_.pool.allocate(count, to_bits(size));
      if (output.size == Size::source) fill_elements(output.type, memory.data(), count, output.identity);
      return memory;
    }
    Buffer& source = call_.buffers[output.source];
    Buffer memory = cuts ? part_of(context_, source, cuts->times(size)) : whole_of(context_, source, count * size);
    if (output.last_use) source = {};
    return memory.unique() ? memory : copy_of(context_, memory, count * size);
  }

  void place_output(std::size_t k) {
    const step::Output& output = call_.launch.outputs[k];
    const std::int64_t size = output.element_bytes();
    checked_bytes(division_.count_of(k), to_bits(size));
    const std::optional<Cuts> cuts = division_.cuts_of(k);
    const Range own = cuts ? (*cuts)[me_] : Range{0, division_.count_of(k)};
    const Buffer memory = memory_for(output, cuts, own.size());
    const bool are_received = output.size == Size::source && split_.roles.scatters == Roles::Scatters::received;
    const bool has_own_positions = output.size == Size::at_most || (output.size == Size::source && !are_received);
    call_.frame[call_.output_word(k)] = memory.address() - to_bits(has_own_positions ? 0 : own.begin * size);
    // A huge count keeps threads from making private copies, which do not work for a part of an array.
    counts_.push_back(are_received ? std::int64_t{1} << 40 : own.size());
    Buffer& buffer = call_.buffers[output.buffer];
    buffer = cuts && output.size != Size::at_most ? split_buffer(context_.group, cuts->times(size), memory) : memory;
    if (output.size == Size::found) call_.found = &buffer;
  }

  [[nodiscard]] bool has_all_for(Range rows) const {
    const std::vector<Ranges> needs = division_.needs({.first_axis = rows});
    for (std::size_t k = 0; k < windows_.size(); ++k) {
      if (const Layout& held = division_.layout(k); held && !without(needs[k], (*held)[me_]).empty()) return false;
    }
    return true;
  }

  [[nodiscard]] std::optional<Range> interior_of(Range rows) const {
    const bool is_one_piece =
        division_.is_whole() || traits_.is<form::SegmentedFold>() || (traits_.scans() && division_.cuts_rows());
    if (is_one_piece || rows.empty() || has_all_for(rows)) return std::nullopt;
    const std::int64_t row_length = division_.space().rows * division_.space().length / division_.extent();
    const std::int64_t thinnest = divide_up(edge_granule, std::max<std::int64_t>(row_length, 1));
    const std::int64_t middle = rows.begin + (rows.size() / 2);
    const auto edge = [&](const auto& half_without) {
      std::int64_t width = 0;
      while (!half_without(width).empty() && !has_all_for(half_without(width))) width = std::max(2 * width, thinnest);
      return width;
    };
    const Range interior{
        std::min(middle, rows.begin + edge([&](std::int64_t width) { return Range{rows.begin + width, middle}; })),
        std::max(middle, rows.end - edge([&](std::int64_t width) { return Range{middle, rows.end - width}; }))};
    return !interior.empty() && has_all_for(interior) ? std::optional(interior) : std::nullopt;
  }

  void order_inputs(bool in_one_window) {
    std::vector<std::vector<Ranges>> needs;
    for (std::size_t k = 0; k < windows_.size(); ++k) {
      if (!division_.layout(k)) continue;
      while (std::ssize(needs) < context_.group.size())
        needs.push_back(division_.needs(division_.range_of(static_cast<int>(needs.size()))));
      delivery_.add(
          call_.buffers[call_.launch.inputs[k]], [&](int rank) { return needs[to_bits(rank)][k]; }, in_one_window);
    }
  }

  // Of several failures, the one in the earliest stage counts, and among those the one in the earliest part.
  Totals run_around(Range rows, Range interior) {
    std::array parts{Range{rows.begin, interior.begin}, interior, Range{interior.end, rows.end}};
    if (split_.is_reversed) std::swap(parts[0], parts[2]);
    std::array<Totals, 3> totals;
    std::map<std::pair<std::int64_t, std::size_t>, Failure> failures;
    const auto run_part = [&](std::size_t k) {
      try {
        if (!parts.at(k).empty()) totals.at(k) = run_range({.first_axis = parts.at(k)});
      } catch (const Failure& failure) {
        failures.emplace(std::pair(failure.stages_begun, k), failure);
      }
    };
    delivery_.run([&] { run_part(1); });
    run_part(0);
    run_part(2);
    if (!failures.empty()) throw std::move(failures.begin()->second);
    if (!totals[0].empty()) totals[1] = combiner_.combine(totals[0], totals[1]);
    return totals[2].empty() ? totals[1] : combiner_.combine(totals[1], totals[2]);
  }

  void place_inputs(const LaunchRange& range) {
    const std::vector<Ranges> needs = division_.needs(range);
    for (std::size_t k = 0, delivered = 0; k < windows_.size(); ++k) {
      const Buffer& input = call_.buffers[call_.launch.inputs[k]];
      windows_[k] = division_.layout(k) ? delivery_.window(delivered++, needs[k])
                                        : Window{.memory = input.bytes() == 0 ? context_.pool.allocate(0, 1) : input};
      call_.frame[call_.input_word(k)] = windows_[k].origin();
    }
  }

  Totals run_range(const LaunchRange& range) {
    place_inputs(range);
    if (division_.is_whole()) {
      // Threads that scatter may finish in any order, and all ranks must get the same bits.
      const bool scatters =
          traits_.is<form::Fused>() && std::ranges::count(call_.launch.outputs, Size::source, &step::Output::size) > 0;
      launch_on_cpu(call_, context_.pool, scatters ? 1 : context_.threads);
      return {};
    }
    const std::int64_t extent = division_.extent();
    // The kernel's first axis may be several of the program's, merged.
    const std::int64_t merged = extent == 0 ? 0 : call_.extents[0] / extent;
    const Range own = range.first_axis;
    const Range walked = split_.is_reversed ? Range{extent - own.end, extent - own.begin} : own;
    call_.range = {.first_axis = walked.times(merged), .elements = range.elements};
    partial_results_ = {.keeps_totals = combines_};
    call_.partial_results = &partial_results_;
    launch_on_cpu(call_, context_.pool, context_.threads);
    return combines_ ? combiner_.take(partial_results_) : Totals{};
  }

  void count_filters() {
    partial_results_.carry.resize(to_bits(traits_.scans().scratch_columns));
    for (std::size_t column = partial_results_.carry.size() - split_.filters.size();
         const std::size_t k : split_.filters) {
      const step::Output& output = call_.launch.outputs[k];
      const std::int64_t bytes = from_bits<std::int64_t>(partial_results_.carry[column++]) * output.element_bytes();
      Buffer& buffer = call_.buffers[output.buffer];
      buffer = split_buffer(context_.group, context_.group.cuts_for(bytes), buffer);
    }
  }

  Context context_;
  KernelCall call_;
  const Split& split_;
  const KernelTraits& traits_;
  const Division& division_;
  int me_;
  Delivery delivery_;
  Combiner combiner_;
  bool combines_;
  std::vector<Window> windows_; ///< What each input has in memory, for the latest range.
  std::vector<std::int64_t> counts_;
  PartialResults partial_results_;
};

} // namespace

void launch_own_part(const Context& context, const KernelCall& call, const Division& division) {
  DistributedLaunch(context, call, division).run();
}

} // namespace espalier::detail::ranks
