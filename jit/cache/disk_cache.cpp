#include "cache/disk_cache.hpp"

#include "cache/platform.hpp"
#include "cache/private_folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

namespace espalier::detail {
namespace {

constexpr std::string_view program_suffix = ".plan", kernel_suffix = ".code";
constexpr std::size_t key_digits = 32;

std::string entry_file(EntryKind kind, const Digest& key) {
  return fmt::format("{:016x}{:016x}{}", key[0], key[1], kind == EntryKind::program ? program_suffix : kernel_suffix);
}

/// The folder may hold other files, which are left alone.
bool is_entry_file(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == key_digits &&
         is_one_of(name.substr(key_digits), program_suffix, kernel_suffix);
}

std::string entry_header(const Digest& key, std::string_view bytes) {
  const std::array words{key, digest_of(bytes)};
  return {reinterpret_cast<const char*>(words.data()), sizeof words};
}

/// Empty if there is none. XDG's rule is that a relative path in a variable is ignored.
std::string folder_for(const Options& options) {
  std::error_code ignored;
  if (!options.cache_dir.empty()) return std::filesystem::absolute(options.cache_dir, ignored);
  for (const auto& [variable, rest] : {std::pair("XDG_CACHE_HOME", "/espalier"), {"HOME", "/.cache/espalier"}}) {
    if (const char* value = secure_getenv(variable); value != nullptr && *value == '/')
      return std::string(value) + rest;
  }
  return "";
}

std::size_t total_bytes(const std::vector<PrivateFolder::File>& files) {
  std::size_t bytes = 0;
  for (const PrivateFolder::File& file : files) bytes += file.bytes;
  return bytes;
}

} // namespace

DiskCache::DiskCache(const Options& options)
    : path_(folder_for(options)), limit_(options.cache_bytes),
      is_on_(options.disk_cache && !path_.empty() && !build_id().empty()) {}

std::optional<std::string> DiskCache::read(EntryKind kind, const Digest& key) const {
  constexpr std::size_t header = 2 * sizeof(Digest);
  std::optional<std::string> file = PrivateFolder(path_, /*makes=*/false).read(entry_file(kind, key), limit_);
  if (!file || file->size() < header || !file->starts_with(entry_header(key, std::string_view(*file).substr(header))))
    return std::nullopt;
  file->erase(0, header);
  return file;
}

void DiskCache::write(EntryKind kind, const Digest& key, std::string_view bytes) {
  const std::string file = entry_header(key, bytes).append(bytes);
  if (file.size() > limit_) return;
  const PrivateFolder folder(path_, /*makes=*/true);
  if (folder.publish(entry_file(kind, key), file)) make_room(folder, file.size());
}

void DiskCache::update(EntryKind kind, const Digest& key,
                       const std::function<std::string(const std::optional<std::string>&)>& change) {
  const PrivateFolder folder(path_, /*makes=*/true);
  folder.take_turn();
  write(kind, key, change(read(kind, key)));
}

// Measuring the folder takes a system call for each entry, so this frees an eighth more than it must. It measures again
// after writing at most a sixteenth of the limit, because other processes write here too.
void DiskCache::make_room(const PrivateFolder& folder, std::size_t written) {
  const std::scoped_lock lock(mutex_);
  if (written <= allowance_) {
    allowance_ -= written;
    return;
  }
  std::vector<PrivateFolder::File> files = folder.list(is_entry_file);
  std::size_t bytes = total_bytes(files);
  if (bytes > limit_) {
    std::ranges::sort(files, std::greater{}, &PrivateFolder::File::last_use);
    for (; bytes > limit_ || (bytes > limit_ / 8 * 7 && files.size() > 1); files.pop_back()) {
      folder.remove(files.back().name);
      bytes -= files.back().bytes;
    }
  }
  allowance_ = std::min(limit_ - bytes, limit_ / 16);
}

CacheUsage DiskCache::usage() const {
  const PrivateFolder folder(path_, /*makes=*/false);
  const std::vector<PrivateFolder::File> files = folder.list(is_entry_file);
  return {.folder = path_,
          .entries = files.size(),
          .bytes = total_bytes(files),
          .problem = path_.empty()        ? "neither cache_dir, XDG_CACHE_HOME nor HOME names a folder"
                     : build_id().empty() ? "the library was linked without a build ID"
                                          : folder.problem()};
}

void DiskCache::clear() const {
  const PrivateFolder folder(path_, /*makes=*/false);
  for (const PrivateFolder::File& file : folder.list(is_entry_file)) folder.remove(file.name);
}

} // namespace espalier::detail
