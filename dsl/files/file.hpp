// A user's file, to read or to replace. Errors name the file and the user's line.
#pragma once

#include "descriptor.hpp"

#include <espalier/files.hpp>

namespace espalier::detail {

class InputFile {
public:
  InputFile(const Path& path, const char* operation);

  [[nodiscard]] Site site() const { return site_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  void read(std::size_t offset, void* to, std::size_t bytes) const;
  /// Reads `bytes` bytes, or fewer if the file ends sooner.
  [[nodiscard]] std::string text(std::size_t offset, std::size_t bytes) const;
  /// Maps a part of the file into memory. The buffer counts as borrowed, since another process may write to the file.
  [[nodiscard]] Buffer map(std::size_t offset, std::size_t bytes) const;

  /// Raises `FormatError`, whose message is the file's name followed by `problem`.
  [[noreturn]] void refuse(std::string_view problem) const;

private:
  [[noreturn]] void fail(std::string_view cause) const;

  std::string path_;
  Site site_;
  FileDescriptor file_;
  std::size_t size_ = 0;
};

/// Writes to a temporary file in the same folder, which `commit` renames over the old file. It follows symbolic links,
/// and keeps the old file's permissions. A pipe or a device is written directly.
class OutputFile {
public:
  OutputFile(const Path& path, const char* operation);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(const void* from, std::size_t bytes) const;
  void commit();
  [[noreturn]] void fail(std::string_view cause) const;

private:
  int open_target();
  void require(bool succeeded) const;

  std::string path_, target_, unfinished_;
  Site site_;
  FileDescriptor file_;
};

} // namespace espalier::detail
