#include "report/describe_kernel.hpp"

#include "overloaded.hpp"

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
    return kernel.program[id].code == ir::Code::row_of && std::ranges::count(kernel.walked_rows, id) == 0;
  });
}

const char* name_of(const ir::Kernel& kernel, const ir::Operation& member) {
  if (member.is<ir::Generate>()) return "map";
  if (member.is_recurrence()) return "recurrence";
  return kernel.traits.contraction() ? "contraction" : properties_of(member.code()).name;
}

/// What a kernel does, such as "map" and "fold".
std::vector<std::string> kinds_of_work(const ir::Kernel& kernel) {
  using Kinds = std::vector<std::string>;
  Kinds members;
  for (const ir::Member& member : kernel.members | std::views::reverse)
    members.emplace_back(name_of(kernel, member.operation));
  const auto pipeline_kinds = [](const form::TiledPipeline& pipeline) {
    Kinds kinds{fmt::format("{}", fmt::join(Kinds(pipeline.tiles.stages.size(), "map"), " then "))};
    if (pipeline.folds) kinds.emplace_back("fold");
    return kinds;
  };
  return std::visit(Overloaded{[&](const form::Fused&) { return members; },
                               [&](const form::SegmentedFold&) { return members; }, pipeline_kinds,
                               [&](form::KernelLoop) {
                                 return Kinds{kernel.traits.allocates ? "one element at a time" : "sequential loops"};
                               },
                               [](form::Wavefront) { return Kinds{"sweep"}; }, [](form::Sort) { return Kinds{"sort"}; },
                               [](form::Nearest) { return Kinds{"nearest smaller"}; },
                               [](form::DictionaryEncode) { return Kinds{"dictionary encode"}; },
                               [](form::RemoteGather) { return Kinds{"remote gather"}; },
                               [](form::RemoteScatter) { return Kinds{"remote scatter"}; },
                               [](form::RemoteTranspose) { return Kinds{"remote transpose"}; }},
                    kernel.traits.form);
}

} // namespace

std::string kernel_name(const ir::Kernel& kernel, const Digest& digest) {
  std::vector<std::string> words;
  for (std::string word : kinds_of_work(kernel)) {
    if (word.starts_with("map then")) word = "tiled_pipeline";
    if (kernel.loop) word = kernel.traits.allocates ? "per_element" : "loop";
    std::ranges::replace(word, ' ', '_');
    if (std::ranges::count(words, word) == 0) words.push_back(std::move(word));
  }
  return fmt::format("espalier_{}_{:08x}", fmt::join(words, "_"), digest[0] >> 32U);
}

std::string describe_space(const ir::Kernel& kernel, const std::vector<std::string>& extents) {
  const KernelTraits& traits = kernel.traits;
  if (kernel.loop && extents.empty()) return "sequential loop";
  const std::string space = traits.is<form::SegmentedFold>()
                                ? fmt::format("{} rows of {} in all", extents[0], extents[1])
                                : fmt::format("{}", fmt::join(extents, ", "));
  return fmt::format("{} over [{}{}]", fmt::join(kinds_of_work(kernel), " + "), space,
                     sorts_each_row(traits) || !kernel.walked_rows.empty() ? " in rows" : "");
}

std::string heading_of(std::string_view pass) {
  return pass.empty() ? "outside the passes:" : fmt::format("in {}:", pass);
}

std::string describe_halo(const ir::Halo& halo) {
  std::vector<std::string> axes;
  for (const Margin& margin : halo.margins) axes.push_back(fmt::format("{}..{}", -margin.before, margin.after));
  return halo.widest() == 0 ? "" : fmt::format(", halo [{}]", fmt::join(axes, ", "));
}

std::string describe_cost(const ir::Kernel& kernel) {
  const KernelTraits& traits = kernel.traits;
  if (traits.is<form::Wavefront>()) return "work O(n), depth O(waves)";
  if (is_tiled_loop(traits)) return "work O(n * steps), depth O(steps)";
  if (kernel.loop && kernel.indices.empty()) return "work O(steps), depth O(steps)";
  if (traits.is<form::Fused>() && traits.as<form::Fused>().recurs) return "work O(n), depth O(steps)";
  const auto combines = [](const ir::Member& member) { return !member.operation.combiner().combined.empty(); };
  const bool has_rows = traits.is<form::SegmentedFold>() || sorts_each_row(traits) || !kernel.walked_rows.empty();
  const bool is_deep = is_library_kernel(traits) || traits.scans() || std::ranges::any_of(kernel.members, combines) ||
                       holds(kernel, ir::Code::row_of);
  const bool loops = holds(kernel, ir::Code::kernel_loop) || traits.allocates;
  return fmt::format("work O(n{}{}{}), depth O({})", searches(kernel) ? " log n" : "", loops ? " * steps" : "",
                     has_rows ? " + rows" : "",
                     loops     ? (is_deep ? "steps + log n" : "steps")
                     : is_deep ? "log n"
                               : "1");
}

} // namespace espalier::detail
