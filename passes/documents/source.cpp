#include "internal.hpp"

#include <espalier/error.hpp>
#include <fmt/format.h>
#include <iconv.h>
#include <simdjson.h>
#include <sys/stat.h>

#include <cstring>
#include <memory>

namespace espalier::tree {
namespace {

constexpr std::size_t most_bytes = (std::size_t{1} << 31) - 3;

std::size_t first_invalid_character(std::string_view text) {
  for (std::size_t start = 0, end = 1;; start = end++) {
    while (end < text.size() && continues_character(text[end]) &&
           !simdjson::validate_utf8(text.substr(start, end - start)))
      ++end;
    if (!simdjson::validate_utf8(text.substr(start, end - start))) return start;
  }
}

} // namespace

Source::Source(std::string name, std::string bytes) : name_(std::move(name)), text_(std::move(bytes)) {
  if (text_.starts_with("\xff\xfe") || text_.starts_with("\xfe\xff")) convert_from_utf16();
  if (text_.starts_with("\xef\xbb\xbf")) text_.erase(0, 3);
  if (text_.size() > most_bytes) fail(most_bytes, "a file can have at most 2 GiB");
  if (!simdjson::validate_utf8(text_))
    fail(first_invalid_character(text_), "this is not UTF-8; save the file in that encoding");
  if (const std::size_t zero = text_.find('\0'); zero != std::string::npos)
    fail(zero, "this is a zero byte; save the file as UTF-8 text");
}

void Source::convert_from_utf16() {
  const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8", "UTF-16"), iconv_close);
  std::string bytes = std::exchange(text_, std::string(2 * text_.size(), '\0'));
  char* in = bytes.data();
  char* out = text_.data();
  std::size_t left = bytes.size();
  std::size_t room = text_.size();
  iconv(converter.get(), &in, &left, &out, &room);
  text_.resize(text_.size() - room);
  if (left > 0) fail(text_.size(), "this is not UTF-16, although the file starts as if it were");
}

Source Source::load(const std::string& path) {
  const bool is_input = path == "-";
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> opened(is_input ? nullptr : std::fopen(path.c_str(), "rb"),
                                                               std::fclose);
  std::FILE* file = is_input ? stdin : opened.get();
  const auto require_small = [&](std::uintmax_t size) {
    if (size > most_bytes) throw FormatError(fmt::format("{}: a file can have at most 2 GiB", path));
  };
  std::string bytes;
  if (struct stat status{}; file != nullptr && fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode)) {
    require_small(static_cast<std::uintmax_t>(status.st_size));
    reserve_large(bytes, static_cast<std::size_t>(status.st_size));
  }
  for (std::array<char, 1 << 16> chunk{}; file != nullptr && std::feof(file) == 0 && std::ferror(file) == 0;) {
    bytes.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file));
    require_small(bytes.size());
  }
  if (file == nullptr || std::ferror(file) != 0)
    throw FileError(fmt::format("{}: cannot be read: {}", path, std::strerror(errno)));
  return {is_input ? "<stdin>" : path, std::move(bytes)};
}

std::string Source::place(std::size_t offset) const {
  std::size_t line = 1;
  std::size_t column = 1;
  for (std::size_t k = 0; k < std::min(offset, text_.size()); ++k) {
    const bool ends_line = text_[k] == '\n' || (text_[k] == '\r' && text_[k + 1] != '\n');
    line += ends_line ? 1 : 0;
    column = ends_line ? 1 : column + (continues_character(text_[k]) ? 0 : 1);
  }
  return fmt::format("{}:{}:{}", name_, line, column);
}

void Source::fail(std::size_t offset, std::string_view problem) const {
  throw FormatError(fmt::format("{}: {}", place(offset), problem));
}

} // namespace espalier::tree
