#include "files/file.hpp"

#include <espalier/error.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>
#include <system_error>

namespace espalier::detail {
namespace {

constexpr int most_links = 40;

std::string last_error() { return errno == 0 ? "it ends early" : std::generic_category().message(errno); }

class FileMapping final : public Buffer::Owner {
public:
  FileMapping(void* start, std::size_t bytes) : Owner(/*lends=*/true), start_(start), bytes_(bytes) {}
  FileMapping(const FileMapping&) = delete;
  FileMapping& operator=(const FileMapping&) = delete;
  ~FileMapping() override { munmap(start_, bytes_); }

private:
  void* start_;
  std::size_t bytes_;
};

/// Follows symbolic links. Unlike `canonical`, this allows the last link to lead to a file that does not exist yet.
std::filesystem::path past_links(std::filesystem::path path) {
  for (int links = 0; links < most_links; ++links) {
    std::error_code is_no_link;
    const std::filesystem::path next = std::filesystem::read_symlink(path, is_no_link);
    if (is_no_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

} // namespace

InputFile::InputFile(const Path& path, const char* operation)
    : path_(path.text), site_{.operation = operation, .location = path.location},
      file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  if (!file_ || fstat(file_.get(), &status) != 0) fail(last_error());
  if (!S_ISREG(status.st_mode)) fail(S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file");
  size_ = static_cast<std::size_t>(status.st_size);
}

void InputFile::read(std::size_t offset, void* to, std::size_t bytes) const {
  if (!file_.read_at(offset, to, bytes)) fail(last_error());
}

std::string InputFile::text(std::size_t offset, std::size_t bytes) const {
  std::string part(std::min(bytes, size_ - std::min(offset, size_)), '\0');
  read(offset, part.data(), part.size());
  return part;
}

Buffer InputFile::map(std::size_t offset, std::size_t bytes) const {
  void* start = mmap(nullptr, offset + bytes, PROT_READ, MAP_PRIVATE, file_.get(), 0);
  if (start == MAP_FAILED) fail(last_error());
  return {static_cast<std::byte*>(start) + offset, bytes, new FileMapping(start, offset + bytes)};
}

void InputFile::refuse(std::string_view problem) const {
  throw FormatError(describe(site_, fmt::format("\"{}\" {}", path_, problem)));
}

void InputFile::fail(std::string_view cause) const {
  throw FileError(describe(site_, fmt::format("cannot read \"{}\": {}", path_, cause)));
}

OutputFile::OutputFile(const Path& path, const char* operation)
    : path_(path.text), site_{.operation = operation, .location = path.location}, file_(open_target()) {}

int OutputFile::open_target() {
  struct stat old{};
  const bool exists = stat(path_.c_str(), &old) == 0;
  require(exists ? faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) == 0 : errno == ENOENT && !path_.empty());
  if (exists && !S_ISREG(old.st_mode)) {
    const int direct = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    require(direct >= 0);
    return direct;
  }
  const std::filesystem::path target = past_links(path_);
  std::random_device random;
  target_ = target;
  unfinished_ = target.parent_path() / fmt::format(".espalier-{:08x}{:08x}", random(), random());
  const mode_t permissions = exists ? old.st_mode & ACCESSPERMS : DEFFILEMODE;
  const int beside = open(unfinished_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
  require(beside >= 0);
  if (exists) fchmod(beside, permissions);
  return beside;
}

OutputFile::~OutputFile() {
  if (!unfinished_.empty()) unlink(unfinished_.c_str());
}

void OutputFile::write(const void* from, std::size_t bytes) const { require(file_.append(from, bytes)); }

void OutputFile::commit() {
  if (unfinished_.empty()) return;
  require(fsync(file_.get()) == 0 && rename(unfinished_.c_str(), target_.c_str()) == 0);
  unfinished_.clear();
}

void OutputFile::require(bool succeeded) const {
  if (!succeeded) fail(last_error());
}

void OutputFile::fail(std::string_view cause) const {
  throw FileError(describe(site_, fmt::format("cannot write \"{}\": {}", path_, cause)));
}

} // namespace espalier::detail
