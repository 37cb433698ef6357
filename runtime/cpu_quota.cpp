#include "cpu_quota.hpp"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <fstream>
#include <iterator>
#include <sstream>
#include <vector>

namespace espalier::detail {
namespace {

enum class CgroupVersion : std::uint8_t { one, two };

bool lists_cpu_controller(const std::string& names) { return (',' + names + ',').find(",cpu,") != std::string::npos; }

/// The lines of /proc/self/cgroup are `number:controllers:path`, and that of version 2 has no controllers.
std::optional<std::string> own_cgroup(const std::string& root, CgroupVersion version) {
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string number, controllers, path;
       std::getline(file, number, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
    if (version == CgroupVersion::two ? controllers.empty() : lists_cpu_controller(controllers)) return path;
  }
  return std::nullopt;
}

/// The table of mounts writes a space as \040. The root becomes empty, so that no path ends in a slash.
std::string mounted_path(std::string path) {
  const auto is_octal = [](char digit) { return digit >= '0' && digit <= '7'; };
  for (std::size_t at = 0; at + 3 < path.size(); ++at) {
    if (path[at] == '\\' && std::ranges::all_of(path.substr(at + 1, 3), is_octal))
      path.replace(at, 4, 1, static_cast<char>(std::stoi(path.substr(at + 1, 3), nullptr, 8)));
  }
  return path == "/" ? "" : path;
}

/// A group without a limit has "max" or -1 as its quota, or no such file.
std::optional<int> quota_of_cgroup(const std::string& folder, CgroupVersion version) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (version == CgroupVersion::two) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<std::int64_t>(((quota - 1) / period) + 1, INT_MAX));
}

} // namespace

std::optional<int> processors_in_quota(const std::string& root) {
  std::optional<int> least;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    if (line.find(" - cgroup") == std::string::npos) continue;
    // The fourth word is the group that is mounted, and the fifth is where. The last three are the type of the file
    // system, its source and its options.
    std::istringstream text(line);
    const std::vector<std::string> words(std::istream_iterator<std::string>(text), {});
    if (words.size() < 10) continue;
    const CgroupVersion version = words[words.size() - 3] == "cgroup2" ? CgroupVersion::two : CgroupVersion::one;
    if (version == CgroupVersion::one && !lists_cpu_controller(words.back())) continue;
    const std::string top = mounted_path(words[3]);
    const std::optional<std::string> own = own_cgroup(root, version);
    if (!own || !(*own + '/').starts_with(top + '/') || own->starts_with("/..")) continue;
    const std::string mount = root + mounted_path(words[4]);
    for (std::string below = own->substr(top.size());; below.erase(below.rfind('/'))) {
      if (const std::optional<int> quota = quota_of_cgroup(mount + below, version))
        least = std::min(least.value_or(INT_MAX), *quota);
      if (below.empty()) break;
    }
  }
  return least;
}

} // namespace espalier::detail
