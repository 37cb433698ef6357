// A folder that only this user can write, and whole files in it. Nothing here follows a link within it.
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
