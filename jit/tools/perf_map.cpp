#include "tools/perf_map.hpp"

#include "descriptor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace espalier::detail {
namespace {

// The path is easy to guess, so anyone may have put a link, a pipe or a file of their own there. Other JITs in this
// process write to the same file, so it is never truncated, and each line is one write.
bool append_to_own_file(const std::string& path, const std::string& line) {
  const FileDescriptor file(
      open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600));
  struct stat status{};
  const bool is_ours = file && fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) &&
                       status.st_uid == geteuid() && status.st_nlink == 1;
  return is_ours && write(file.get(), line.data(), line.size()) == std::ssize(line);
}

} // namespace

bool wants_perf_map() {
  const char* text = secure_getenv("ESPALIER_PERF");
  const std::string_view value = text != nullptr ? text : "";
  return value == "1" || value == "true" || value == "on";
}

void add_to_perf_map(std::string_view name, const void* code, std::size_t bytes) {
  const std::string path = fmt::format("/tmp/perf-{}.map", getpid());
  if (append_to_own_file(path, fmt::format("{:x} {:x} {}\n", reinterpret_cast<std::uintptr_t>(code), bytes, name)))
    return;
  static std::atomic_flag has_warned;
  if (!has_warned.test_and_set())
    std::fprintf(stderr, "espalier: ESPALIER_PERF: %s is not a plain file of this user that can be written\n",
                 path.c_str());
}

} // namespace espalier::detail
