// Reads and writes whole files in a folder that only this user can write. Nothing here follows a symbolic link in it.
#pragma once

#include "descriptor.hpp"

#include <sys/stat.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace espalier::detail {

class PrivateFolder {
public:
  struct File {
    std::string name;
    std::size_t bytes;
    std::pair<time_t, long> last_use;
  };

  /// With `makes`, a missing folder and its parents are made, for this user alone.
  PrivateFolder(const std::string& path, bool makes);

  /// Why the folder cannot be used, or "". A missing folder is not a problem: it has no files, and writing to it fails.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  [[nodiscard]] bool is_open() const { return folder_ && problem_.empty(); }

  /// Reads a file, and updates its time of last use. Gives nothing if the file is larger than `most_bytes`, or if
  /// another user could have written it.
  [[nodiscard]] std::optional<std::string> read(const std::string& name, std::size_t most_bytes) const;
  /// Replaces a file atomically. If that fails, it gives false and leaves nothing behind.
  [[nodiscard]] bool publish(const std::string& name, std::string_view bytes) const;
  void remove(const std::string& name) const;
  /// Waits for the others that have called this, until their objects are destroyed. It gives up after a quarter of a
  /// second, since one of them may belong to a process that has been stopped.
  void take_turn() const;
  /// Lists the files whose names `is_wanted` accepts. It also removes such files that a killed process left half
  /// written.
  [[nodiscard]] std::vector<File> list(bool (*is_wanted)(std::string_view)) const;

private:
  [[nodiscard]] FileDescriptor open_file(const std::string& name, int flags) const;

  FileDescriptor folder_;
  std::string problem_;
};

} // namespace espalier::detail
