// Owns an open file descriptor.
#pragma once

#include <cstddef>

namespace espalier::detail {

class FileDescriptor {
public:
  explicit FileDescriptor(int number = -1) : number_(number) {}
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;
  ~FileDescriptor();

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  // These say whether all bytes were moved. If not, `errno` has the cause, or 0 for the end of the file.
  [[nodiscard]] bool read_at(std::size_t offset, void* to, std::size_t bytes) const;
  /// A write beyond the process's limit on the size of files fails here, where the system would send a signal.
  [[nodiscard]] bool append(const void* from, std::size_t bytes) const;

private:
  int number_;
};

} // namespace espalier::detail
