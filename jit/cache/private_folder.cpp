#include "cache/private_folder.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <ctime>
#include <memory>
#include <random>
#include <system_error>
#include <thread>

namespace espalier::detail {
namespace {

constexpr std::string_view unfinished_mark = ".part-";

int open_folder(const std::string& path, bool makes) {
  const auto attempt = [&] { return open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); };
  if (const int folder = attempt(); folder >= 0 || errno != ENOENT || !makes) return folder;
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), S_IRWXU);
  }
  return attempt();
}

const char* why_not_private(const struct stat& status) {
  if (status.st_uid != geteuid()) return "belongs to another user";
  return (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 ? "can be written by other users; run chmod go-w on it" : nullptr;
}

/// Sets a file's time from a precise clock, because that of the file system is too coarse to order uses.
void mark_as_used(const FileDescriptor& file) {
  std::array<timespec, 2> times{};
  clock_gettime(CLOCK_REALTIME, times.data());
  times[1] = times[0];
  futimens(file.get(), times.data());
}

/// A writer locks its file just after creating it, so an empty file counts as abandoned only after a minute.
bool is_abandoned(const FileDescriptor& file, const struct stat& status) {
  return (status.st_size > 0 || time(nullptr) > status.st_mtime + 60) && flock(file.get(), LOCK_SH | LOCK_NB) == 0;
}

} // namespace

PrivateFolder::PrivateFolder(const std::string& path, bool makes) : folder_(open_folder(path, makes)) {
  struct stat status{};
  if (!folder_ || fstat(folder_.get(), &status) != 0) {
    if (const int error = errno; error != ENOENT)
      problem_ = fmt::format("{} cannot be opened: {}", path, std::generic_category().message(error));
  } else if (const char* reason = why_not_private(status)) {
    problem_ = fmt::format("{} {}", path, reason);
  }
}

FileDescriptor PrivateFolder::open_file(const std::string& name, int flags) const {
  if (!is_open()) return FileDescriptor();
  return FileDescriptor(
      openat(folder_.get(), name.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR));
}

std::optional<std::string> PrivateFolder::read(const std::string& name, std::size_t most_bytes) const {
  const FileDescriptor file = open_file(name, O_RDONLY);
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || why_not_private(status) != nullptr ||
      std::cmp_greater(status.st_size, most_bytes))
    return std::nullopt;
  std::string bytes(static_cast<std::size_t>(status.st_size), '\0');
  if (!file.read_at(0, bytes.data(), bytes.size())) return std::nullopt;
  mark_as_used(file);
  return bytes;
}

// The lock tells `list` that the writer is alive.
bool PrivateFolder::publish(const std::string& name, std::string_view bytes) const {
  const std::string unfinished = fmt::format("{}{}{:08x}", name, unfinished_mark, std::random_device()());
  const FileDescriptor file = open_file(unfinished, O_WRONLY | O_CREAT | O_EXCL);
  if (!file) return false;
  flock(file.get(), LOCK_EX | LOCK_NB);
  if (file.append(bytes.data(), bytes.size())) {
    mark_as_used(file);
    if (renameat(folder_.get(), unfinished.c_str(), folder_.get(), name.c_str()) == 0) return true;
  }
  remove(unfinished);
  return false;
}

void PrivateFolder::take_turn() const {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(250);
  while (is_open() && flock(folder_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
         std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::microseconds(50));
}

void PrivateFolder::remove(const std::string& name) const { unlinkat(folder_.get(), name.c_str(), 0); }

std::vector<PrivateFolder::File> PrivateFolder::list(bool (*is_wanted)(std::string_view)) const {
  std::vector<File> files;
  if (!is_open()) return files;
  const auto close_listing = [](DIR* opened) { closedir(opened); };
  const std::unique_ptr<DIR, decltype(close_listing)> listing(
      fdopendir(openat(folder_.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)));
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    const std::string name = entry->d_name;
    const std::size_t mark = name.find(unfinished_mark);
    struct stat status{};
    if (!is_wanted(std::string_view(name).substr(0, mark)) ||
        fstatat(folder_.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode))
      continue;
    if (mark == std::string::npos) {
      files.push_back({.name = name,
                       .bytes = static_cast<std::size_t>(status.st_size),
                       .last_use = {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}});
    } else if (const FileDescriptor file = open_file(name, O_RDONLY); file && is_abandoned(file, status)) {
      remove(name);
    }
  }
  return files;
}

} // namespace espalier::detail
