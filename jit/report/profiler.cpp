#include "report/profiler.hpp"

#include "cache/archive.hpp"
#include "floating_mode.hpp"
#include "report/describe_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace espalier {
namespace detail {
namespace {

std::vector<std::int64_t> bytes_read_per_position(const ir::Kernel& kernel) {
  std::vector<std::int64_t> bytes(to_bits(kernel.inputs));
  if (!kernel.traits.is<form::Fused, form::SegmentedFold>() || kernel.traits.loops) return {};
  for (ir::Id id = 0; id < kernel.program.size(); ++id) {
    const ir::Instruction& instruction = kernel.program[id];
    if (instruction.code != ir::Code::load) continue;
    const ir::Instruction& array = kernel.program[instruction.as<ir::Load>().array];
    if (array.code == ir::Code::input) bytes[array.as<ir::Input>().slot] += size_of(instruction.type);
  }
  return bytes;
}

double bytes_moved(const Profiler::Row& row, const KernelCall& call, std::span<const Buffer> buffers) {
  double positions = 1;
  for (const std::int64_t extent : call.extents) positions *= static_cast<double>(extent);
  if (call.kernel.traits.is<form::SegmentedFold>()) positions = static_cast<double>(call.extents[0] + call.extents[1]);
  double bytes = 0;
  for (std::size_t k = 0; k < call.launch.inputs.size(); ++k) {
    const auto whole = static_cast<double>(buffers[call.launch.inputs[k]].bytes());
    bytes += row.reads.empty() ? whole : std::min(whole, positions * static_cast<double>(row.reads[k]));
  }
  for (std::size_t k = 0; const step::Output& output : call.launch.outputs) {
    const auto count = static_cast<double>(call.output_counts[k++]);
    bytes +=
        (call.kernel.traits.is<form::Fused>() && output.size == step::Output::Size::source ? std::min(count, positions)
                                                                                           : count) *
        size_of(output.type) * output.parts;
  }
  return bytes;
}

void include_extents(Profiler::Row& row, std::span<const std::int64_t> extents) {
  if (row.totals.launches == 0) {
    row.smallest_extents.assign(extents.begin(), extents.end());
    row.largest_extents = row.smallest_extents;
  }
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    row.smallest_extents[axis] = std::min(row.smallest_extents[axis], extents[axis]);
    row.largest_extents[axis] = std::max(row.largest_extents[axis], extents[axis]);
  }
}

std::string describe_launches(const Profiler::Row& row) {
  std::vector<std::string> extents;
  for (std::size_t axis = 0; axis < row.smallest_extents.size(); ++axis) {
    const std::int64_t smallest = row.smallest_extents[axis];
    const std::int64_t largest = row.largest_extents[axis];
    extents.push_back(smallest == largest ? std::to_string(smallest) : fmt::format("{}..{}", smallest, largest));
  }
  return describe_space(*row.kernel, extents);
}

} // namespace

Profiler::Row& Profiler::row_for(const KernelSource& source, const std::string& operations, std::string_view pass) {
  const std::scoped_lock lock(mutex_);
  const auto [found, is_new] = rows_.try_emplace({source.digest, operations, pass});
  Row& row = found->second;
  if (!is_new) return row;
  row.kernel = std::make_shared<const ir::Kernel>(kernel_from(source.bytes));
  row.totals.name = kernel_name(*row.kernel, source.digest);
  row.totals.operations = operations;
  row.totals.pass = pass;
  row.reads = bytes_read_per_position(*row.kernel);
  return row;
}

void Profiler::add(Row& row, const KernelCall& call, std::span<const Buffer> buffers, double seconds) {
  const std::scoped_lock lock(mutex_);
  include_extents(row, call.extents);
  ++row.totals.launches;
  row.totals.seconds += seconds;
  row.totals.bytes += static_cast<std::size_t>(bytes_moved(row, call, buffers));
}

RunProfile Profiler::totals() const {
  const std::scoped_lock lock(mutex_);
  RunProfile profile;
  for (const auto& [key, row] : rows_) {
    if (row.totals.launches > 0) profile.kernels.emplace_back(row.totals).work = describe_launches(row);
  }
  std::ranges::sort(profile.kernels, std::greater{}, &KernelProfile::seconds);
  return profile;
}

// The rows stay, since a run may be adding to them.
void Profiler::reset() {
  const std::scoped_lock lock(mutex_);
  for (auto& [key, row] : rows_) {
    row.totals.launches = row.totals.bytes = 0;
    row.totals.seconds = 0;
  }
}

} // namespace detail

std::string RunProfile::text() const {
  const detail::DefaultFloatingMode mode;
  std::string table = fmt::format("{:>10} {:>9} {:>11} {:>8}  kernel\n", "ms", "launches", "MB", "GB/s");
  std::map<std::string, double> seconds_by_pass;
  for (const KernelProfile& kernel : kernels) seconds_by_pass[kernel.pass] += kernel.seconds;
  std::vector<std::pair<std::string, double>> passes(seconds_by_pass.begin(), seconds_by_pass.end());
  std::ranges::sort(passes, std::greater{}, [](const auto& pass) { return pass.second; });
  for (const auto& [pass, seconds] : passes) {
    if (passes.size() > 1 || !pass.empty())
      table += fmt::format("{:10.3f} {}\n", 1e3 * seconds, detail::heading_of(pass));
    for (const KernelProfile& kernel : kernels) {
      if (kernel.pass != pass) continue;
      table += fmt::format("{:10.3f} {:9} {:11.3f} {:8.2f}  {}: {}\n{:43}{}\n", 1e3 * kernel.seconds, kernel.launches,
                           static_cast<double>(kernel.bytes) / 1e6, kernel.bandwidth() / 1e9, kernel.name, kernel.work,
                           "", kernel.operations);
    }
  }
  if (!compilation.empty()) table += fmt::format("{:>10} {:>9}  compilation\n", "ms", "times");
  for (const CompileProfile& step : compilation)
    table += fmt::format("{:10.3f} {:9}  {}: {}\n", 1e3 * step.seconds, step.count, step.stage, step.name);
  return table;
}

} // namespace espalier
