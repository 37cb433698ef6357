#include "report/describe_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace espalier::detail {
namespace {

bool holds(const ir::Kernel& kernel, ir::Code code) {
  return std::ranges::any_of(std::views::iota(ir::Id{0}, kernel.program.size()),
                             [&](ir::Id id) { return kernel.program[id].code == code; });
}

/// Whether some row is found by binary search, and not by walking the offsets.
bool searches(const ir::Kernel& kernel) {
  return std::ranges::any_of(std::views::iota(ir::Id{0}, kernel.program.size()), [&](ir::Id id) {
    return kernel.program[id].code == ir::Code::row_of && std::ranges::count(kernel.segments, id) == 0;
  });
}

/// What it does, such as "map" and "fold".
std::vector<std::string> kinds_of_work(const ir::Kernel& kernel) {
  const KernelTraits& traits = kernel.traits;
  constexpr std::array forms{"",      "sequential loops", "", "sweep", "sort", "nearest smaller", "classify", "fetch",
                             "route", "transpose"};

  std::vector<std::string> parts;
  for (const ir::Member& member : kernel.members | std::views::reverse)
    parts.emplace_back(member.operation.is<ir::Generate>() ? "map" : properties_of(member.operation.code()).name);
  if (traits.form == Form::stages)
    parts = {fmt::format("{}", fmt::join(std::vector<std::string>(traits.tiles.stages.size(), "map"), " then "))};
  if (traits.form == Form::stages && traits.folds) parts.emplace_back("fold");
  if (traits.form == Form::sweep) parts.clear();
  if (parts.empty()) parts.emplace_back(forms.at(static_cast<std::size_t>(traits.form)));
  return parts;
}

} // namespace

std::string kernel_name(const ir::Kernel& kernel, const Digest& digest) {
  std::vector<std::string> words;
  for (std::string word : kinds_of_work(kernel)) {
    if (word.starts_with("map then")) word = "stages";
    if (kernel.sequence) word = "loop";
    std::ranges::replace(word, ' ', '_');
    if (std::ranges::count(words, word) == 0) words.push_back(std::move(word));
  }
  return fmt::format("espalier_{}_{:08x}", fmt::join(words, "_"), digest[0] >> 32U);
}

std::string describe_space(const ir::Kernel& kernel, const std::vector<std::string>& extents) {
  const KernelTraits& traits = kernel.traits;
  if (kernel.sequence && extents.empty()) return "sequential loop";
  const std::string space = traits.segmented ? fmt::format("{} rows of {} in all", extents[0], extents[1])
                                             : fmt::format("{}", fmt::join(extents, ", "));
  return fmt::format("{} over [{}{}]", fmt::join(kinds_of_work(kernel), " + "), space,
                     traits.keys.per_row || !kernel.segments.empty() ? " in rows" : "");
}

std::string describe_halo(const ir::Halo& halo) {
  std::vector<std::string> axes;
  for (const Margin& margin : halo.margins) axes.push_back(fmt::format("{}..{}", -margin.before, margin.after));
  return halo.widest() == 0 ? "" : fmt::format(", halo [{}]", fmt::join(axes, ", "));
}

std::string describe_cost(const ir::Kernel& kernel) {
  const KernelTraits& traits = kernel.traits;
  if (traits.form == Form::sweep) return "work O(n), depth O(waves)";
  if (!traits.tiles.state.empty()) return "work O(n * steps), depth O(steps)";
  if (kernel.sequence && kernel.indices.empty()) return "work O(steps), depth O(steps)";
  const auto combines = [](const ir::Member& member) { return !member.operation.combiner().combined.empty(); };
  const bool has_rows = traits.segmented || traits.keys.per_row || !kernel.segments.empty();
  const bool is_deep = is_routine(traits) || traits.scans || std::ranges::any_of(kernel.members, combines) ||
                       holds(kernel, ir::Code::row_of);
  const bool loops = holds(kernel, ir::Code::kernel_loop);
  return fmt::format("work O(n{}{}{}), depth O({})", searches(kernel) ? " log n" : "", loops ? " * steps" : "",
                     has_rows ? " + rows" : "",
                     loops     ? (is_deep ? "steps + log n" : "steps")
                     : is_deep ? "log n"
                               : "1");
}

} // namespace espalier::detail
