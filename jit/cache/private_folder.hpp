// A folder that only this user can write, and whole files in it. Nothing here follows a link within it.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace espalier::detail {

class FileDescriptor {
public:
  explicit FileDescriptor(int number = -1) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~FileDescriptor();

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

private:
  int number_;
};

class PrivateFolder {
public:
  struct File {
    std::string name;
    std::size_t bytes;
    std::pair<time_t, long> last_use;
  };

  /// With `makes`, a missing folder and its parents are made, for this user alone.
  PrivateFolder(const std::string& path, bool makes);

  /// Why it cannot be used, or nothing. A missing folder is no problem, but holds nothing and takes nothing.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  [[nodiscard]] bool is_open() const { return folder_ && problem_.empty(); }

  /// Counts as a use. Gives nothing for a file that is larger, or that another user could have written.
  [[nodiscard]] std::optional<std::string> read(const std::string& name, std::size_t most_bytes) const;
  /// Readers see all of the old file or all of the new. Gives false, and leaves nothing, if it fails.
  [[nodiscard]] bool publish(const std::string& name, std::string_view bytes) const;
  void remove(const std::string& name) const;
  /// Those whose names `is_wanted` accepts. It also removes what a killed process had half written of such a file.
  [[nodiscard]] std::vector<File> list(bool (*is_wanted)(std::string_view)) const;

private:
  [[nodiscard]] FileDescriptor open_file(const std::string& name, int flags) const;

  FileDescriptor folder_;
  std::string problem_;
};

} // namespace espalier::detail
