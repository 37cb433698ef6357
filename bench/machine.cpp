#include "machine.hpp"

#include "baselines.hpp"

#include <fmt/format.h>

#include <fstream>
#include <map>
#include <vector>

namespace {

#ifdef __clang__
constexpr const char* compiler_version = __VERSION__; // Clang's version string already includes its name.
#else
constexpr const char* compiler_version = "GCC " __VERSION__;
#endif

/// The "key : value" lines that Linux lists for the first processor.
std::map<std::string, std::string> processor_fields() {
  std::map<std::string, std::string> fields;
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line) && !line.empty();) {
    const std::size_t colon = line.find(": ");
    if (colon != std::string::npos) fields[line.substr(0, line.find_first_of("\t:"))] = line.substr(colon + 2);
  }
  return fields;
}

/// A hypervisor may report a name as vague as "AMD EPYC", so the family and model are needed to tell the generation.
std::string describe_processor() {
  std::map<std::string, std::string> fields = processor_fields();
  const std::string flags = " " + fields["flags"] + " ";
  const auto has_flag = [&](const std::string& flag) { return flags.find(" " + flag + " ") != std::string::npos; };
  std::vector<std::string> details;
  if (fields.contains("cpu family"))
    details.push_back(fmt::format("family {}, model {}", fields["cpu family"], fields["model"]));
  if (has_flag("avx2")) details.emplace_back(has_flag("avx512vl") ? "AVX-512" : "AVX2");
  if (has_flag("hypervisor")) details.emplace_back("virtual machine");
  const std::string name = fields.contains("model name") ? fields["model name"] : "An unnamed processor";
  return details.empty() ? name : fmt::format("{} ({})", name, fmt::join(details, ", "));
}

} // namespace

std::string describe_machine() {
  return fmt::format("{}, {} threads, {}", describe_processor(), timed_baselines().threads(), compiler_version);
}
