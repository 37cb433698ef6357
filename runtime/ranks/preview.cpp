#include "ranks/preview.hpp"

#include <map>

namespace espalier::detail::ranks {
namespace {

class Previewer {
  using Kind = Exchange::Kind;

public:
  Previewer(const Plan& plan, const Arguments& arguments, const Sharing& sharing)
      : plan_(plan), sharing_(sharing), scalars_(known_scalars(plan, arguments.scalars)) {
    for (Slot slot = 0; const Buffer& input : arguments.buffers) note(slot++, layout_of(input));
  }

  // A loop's state may start whole and come back split, so the second walk is the one that counts.
  std::vector<Exchange> run() {
    const auto loops = [](const Step& any) { return std::holds_alternative<step::Jump>(any); };
    for (int walks = std::ranges::any_of(plan_.steps, loops) ? 2 : 1; walks > 0; --walks) {
      exchanges_.clear();
      for (step_ = 0; step_ < plan_.steps.size(); ++step_) std::visit(*this, plan_.steps[step_]);
    }
    return std::move(exchanges_);
  }

  void operator()(const auto& /*step*/) {}
  void operator()(const step::Load& load) {
    if (split_.contains(load.buffer)) add(Kind::element, load.buffer, detail::size_of(load.type));
  }
  void operator()(const step::SelectArray& choice) {
    if (scalars_[choice.condition] != Bits{0}) alias(choice.result, choice.if_true);
    if (scalars_[choice.condition] != Bits{1}) alias(choice.result, choice.if_false);
  }
  void operator()(const step::Slice& slice) {
    if (split_.contains(slice.source)) split_[slice.result].reset();
  }
  void operator()(const step::Assign& assign) {
    for (const auto& [to, from] : assign.buffers) alias(to, from);
  }

  void operator()(const step::Launch& launch) {
    if (scalars_[launch.guard] == Bits{0}) return;
    const KernelTraits& traits = plan_.kernels[launch.kernel].traits;
    const auto is_known = [&](Slot slot) { return scalars_[slot].has_value(); };
    if (std::ranges::all_of(launch.extents, is_known) && std::ranges::all_of(launch.split.value().measures, is_known)) {
      measure(launch, traits);
    } else {
      guess(launch, traits);
    }
  }

private:
  void note(Slot slot, const Layout& layout) {
    if (layout) split_[slot] = layout;
  }
  void alias(Slot to, Slot from) {
    if (const auto found = split_.find(from); found != split_.end()) split_[to] = found->second;
  }
  void add(Kind kind, std::optional<Slot> buffer, std::optional<std::int64_t> bytes) {
    if (sharing_.ranks > 1) exchanges_.push_back({.step = step_, .kind = kind, .buffer = buffer, .bytes = bytes});
  }

  /// Where the sizes of the parts depend on data, they are assumed to be even.
  [[nodiscard]] Circumstances circumstances(const step::Launch& launch, const KernelTraits& traits) const {
    // Only the steps of a tiled loop can be unknown here. They are taken to be the most.
    const int steps = traits.is<form::TiledPipeline>() ? traits.as<form::TiledPipeline>().tiles.depth : 1;
    const auto scalar = [&](Slot slot) { return from_bits<std::int64_t>(scalars_[slot].value_or(to_bits(steps))); };
    const auto layout = [&](Slot slot) {
      return split_.contains(slot) ? Layout(split_.at(slot).value_or(Cuts())) : std::nullopt;
    };
    Circumstances given = circumstances_of(launch, traits, scalar, layout);
    for (std::size_t k = 0; const SplitArray& array : launch.split.value().arrays) {
      if (Layout& held = given.layouts[k++]; held == Cuts())
        held = Cuts::even(given.measures[array.rows], sharing_.ranks)
                   .times(given.measures[array.row_length] * array.element_bytes);
    }
    return given;
  }

  void measure(const step::Launch& launch, const KernelTraits& traits) {
    const Division division(launch, traits, circumstances(launch, traits), sharing_);
    if (is_library_kernel(traits) && !division.is_whole()) {
      std::int64_t bytes = 0;
      for (const step::Output& output : launch.outputs) {
        if (output.size != step::Output::Size::rows) bytes += detail::size_of(output.type);
      }
      if (traits.is<form::RemoteGather>()) bytes += sizeof(std::int64_t);
      const std::int64_t share = divide_up(division.extent(), sharing_.ranks);
      add_all_to_all(launch, traits,
                     traits.is<form::DictionaryEncode>() ? std::nullopt
                                                         : std::optional(bytes * (share - (share / sharing_.ranks))));
      return;
    }
    measure_reads(launch, division);
    if (division.cuts_rows()) add_combines(launch, traits, division.space().rows);
    for (std::size_t k = 0; const step::Output& output : launch.outputs) {
      const std::int64_t size = output.element_bytes();
      if (division.count_of(k) > too_many_positions / size / sharing_.ranks)
        return; // The run says that this is too large.
      const std::optional<Cuts> cuts = division.cuts_of(k++);
      if (cuts)
        split_[output.buffer] = output.size == step::Output::Size::at_most ? std::nullopt : Layout(cuts->times(size));
    }
  }

  void measure_reads(const step::Launch& launch, const Division& division) {
    std::vector<std::vector<Ranges>> needs;
    for (int rank = 0; rank < sharing_.ranks; ++rank) needs.push_back(division.needs(division.range_of(rank)));
    for (std::size_t k = 0; k < launch.inputs.size(); ++k) {
      const Layout& held = division.layout(k);
      std::int64_t most = 0;
      Kind kind = Kind::halo;
      for (int rank = 0; held && rank < sharing_.ranks; ++rank) {
        const Ranges& needed = needs[to_bits(rank)][k];
        const std::int64_t foreign = size_of(without(needed, (*held)[rank]));
        most = std::max(most, foreign);
        if (foreign > 0 && size_of(needed) - foreign < (*held)[rank].size()) kind = Kind::rows;
        if (foreign > 0 && size_of(needed) == division.bytes_of(k)) kind = Kind::whole;
      }
      if (most > 0) add(kind, launch.inputs[k], most);
    }
  }

  void guess(const step::Launch& launch, const KernelTraits& traits) {
    const Split& split = launch.split.value();
    const bool is_whole = split.roles.work == Roles::Work::whole;
    if (is_library_kernel(traits) && !is_whole) {
      add_all_to_all(launch, traits, std::nullopt);
      return;
    }
    for (std::size_t k = 0; k < launch.inputs.size(); ++k) {
      const auto moves = [&](const RowNeed& need) { return need.array == k && (is_whole || !need.is_own); };
      if (split_.contains(launch.inputs[k]) && std::ranges::any_of(split.needs, moves))
        add(Kind::rows, launch.inputs[k], std::nullopt);
    }
    if (is_whole) return;
    const bool cuts_rows = !begins_outer(traits);
    if (cuts_rows) add_combines(launch, traits, traits.outer_axes == 0 ? std::optional(1) : std::nullopt);
    for (const step::Output& output : launch.outputs) {
      if (!cuts_rows || output.size != step::Output::Size::rows) split_[output.buffer].reset();
    }
  }

  void add_all_to_all(const step::Launch& launch, const KernelTraits& traits, std::optional<std::int64_t> bytes) {
    const Slot moved = launch.inputs[traits.is<form::RemoteGather, form::RemoteScatter>() ? 1 : 0];
    if (split_.contains(moved) || !traits.is<form::RemoteGather, form::RemoteTranspose>())
      add(Kind::all_to_all, moved, bytes);
    for (const step::Output& output : launch.outputs) {
      if (output.size != step::Output::Size::rows) split_[output.buffer].reset();
    }
  }

  void add_combines(const step::Launch& launch, const KernelTraits& traits, std::optional<std::int64_t> rows) {
    const Split& split = launch.split.value();
    std::int64_t bytes = 0;
    for (const Type type : split.columns) bytes += detail::size_of(type);
    if (traits.folds())
      add(split.roles.gives_prefix ? Kind::prefix : Kind::totals, std::nullopt,
          rows ? std::optional(*rows * bytes) : std::nullopt);
    for (const std::size_t output : split.filters)
      add(Kind::counts, launch.outputs[output].buffer, 8 * (sharing_.ranks - 1));
  }

  const Plan& plan_;
  Sharing sharing_;
  std::vector<std::optional<Bits>> scalars_;
  std::map<Slot, std::optional<Cuts>> split_; ///< The buffers that are split, and where, unless data decides.
  std::vector<Exchange> exchanges_;
  std::size_t step_ = 0;
};

} // namespace

std::vector<Exchange> preview(const Plan& plan, const Arguments& arguments, const Sharing& sharing) {
  return Previewer(plan, arguments, sharing).run();
}

} // namespace espalier::detail::ranks
