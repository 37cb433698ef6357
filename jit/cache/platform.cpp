#include "cache/platform.hpp"

#include "codegen/nvptx/libdevice.hpp"
#include "ranks/group.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>
#include <link.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>

namespace espalier::detail {
namespace {

using Segment = ElfW(Phdr);

std::string build_id_among(std::string_view notes, std::size_t alignment) {
  const auto padded = [&](std::size_t bytes) { return (bytes + alignment - 1) / alignment * alignment; };
  while (notes.size() >= sizeof(ElfW(Nhdr))) {
    const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(notes.data());
    const std::size_t content = padded(sizeof note + note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID) return std::string(notes.substr(content, note.n_descsz));
    notes.remove_prefix(std::min(notes.size(), padded(content + note.n_descsz)));
  }
  return "";
}

int read_own_build_id(dl_phdr_info* object, std::size_t /*size*/, void* found) {
  const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
  const auto holds_this_function = [&](const Segment& segment) {
    return std::bit_cast<std::uintptr_t>(&read_own_build_id) - object->dlpi_addr - segment.p_vaddr < segment.p_memsz;
  };
  if (std::ranges::none_of(segments, holds_this_function)) return 0;
  for (const Segment& segment : segments) {
    if (segment.p_type != PT_NOTE) continue;
    *static_cast<std::string*>(found) +=
        build_id_among({std::bit_cast<const char*>(object->dlpi_addr + segment.p_vaddr), segment.p_memsz},
                       std::max<std::size_t>(segment.p_align, 4));
  }
  return 1;
}

std::string describe_libdevice() {
  try {
    const std::string path = codegen::nvptx::find_libdevice();
    struct stat status{};
    stat(path.c_str(), &status);
    return fmt::format("{} {} {}", path, status.st_size, status.st_mtime);
  } catch (const DeviceError&) {
    return "";
  }
}

std::string find_build_id() {
  std::string found;
  dl_iterate_phdr(read_own_build_id, &found);
  return found;
}

} // namespace

const std::string& build_id() {
  static const std::string id = find_build_id();
  return id;
}

std::string options_for_plans(const Options& options) {
  const Sharing sharing = options.ranks ? options.ranks->sharing() : Sharing{.ranks = 0};
  return fmt::format("{} {} [{}] {} {} {} {} {}", static_cast<int>(options.target), options.fuse,
                     fmt::join(options.tile, " "), options.time_depth, sharing.ranks, sharing.small_size,
                     sharing.largest_table, sharing.smallest_split);
}

Digest platform_of(const Options& options, CodeCache& code) {
  return digest_of(fmt::format("{}\n{}\n{}\n{}\n{} {}", build_id(), codegen::llvm_version(),
                               options.target != Target::cuda ? code.compiler().processor() : "",
                               options.target != Target::cpu ? describe_libdevice() : "", options.specialize,
                               options_for_plans(options)));
}

} // namespace espalier::detail
