#include "descriptor.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>

namespace espalier::detail {
namespace {

template <class Move> bool move_all(std::size_t bytes, const Move& move) {
  for (std::size_t done = 0; done < bytes;) {
    errno = 0;
    const ssize_t moved = move(done);
    if (moved <= 0 && errno != EINTR) return false;
    if (moved > 0) done += static_cast<std::size_t>(moved);
  }
  return true;
}

} // namespace

FileDescriptor::~FileDescriptor() {
  if (number_ >= 0) close(number_);
}

bool FileDescriptor::read_at(std::size_t offset, void* to, std::size_t bytes) const {
  return move_all(bytes, [&](std::size_t done) {
    return pread(number_, static_cast<char*>(to) + done, bytes - done, static_cast<off_t>(offset + done));
  });
}

bool FileDescriptor::append(const void* from, std::size_t bytes) const {
  rlimit limit{};
  const off_t end = lseek(number_, 0, SEEK_CUR);
  if (end >= 0 && getrlimit(RLIMIT_FSIZE, &limit) == 0 && static_cast<rlim_t>(end) + bytes > limit.rlim_cur) {
    errno = EFBIG;
    return false;
  }
  return move_all(
      bytes, [&](std::size_t done) { return write(number_, static_cast<const char*>(from) + done, bytes - done); });
}

} // namespace espalier::detail
