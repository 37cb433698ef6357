// Reads the limit that control groups put on this process's processor time, as a container's `--cpus` does.
#pragma once

#include <optional>
#include <string>

namespace espalier::detail {

/// How many processors the quota would keep busy, rounded up. It is the tightest among this process's groups and their
/// ancestors, in versions 1 and 2 of cgroups. `root` is put before every path that is read.
std::optional<int> processors_in_quota(const std::string& root = "");

} // namespace espalier::detail
