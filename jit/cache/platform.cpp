#include "cache/platform.hpp"

#include "codegen/nvptx/libdevice.hpp"
#include "math_library.hpp"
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

/// A search for the loaded library that holds an address.
struct LibrarySearch {
  std::uintptr_t address = 0;
  std::string path = {}, build_id = {};
};

int describe_if_wanted(dl_phdr_info* object, std::size_t /*size*/, void* data) {
  LibrarySearch& search = *static_cast<LibrarySearch*>(data);
  const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
  const auto holds_address = [&](const Segment& segment) {
    return search.address - object->dlpi_addr - segment.p_vaddr < segment.p_memsz;
  };
  if (std::ranges::none_of(segments, holds_address)) return 0;
  search.path = object->dlpi_name;
  for (const Segment& segment : segments) {
    if (segment.p_type != PT_NOTE) continue;
    search.build_id +=
        build_id_among({std::bit_cast<const char*>(object->dlpi_addr + segment.p_vaddr), segment.p_memsz},
                       std::max<std::size_t>(segment.p_align, 4));
  }
  return 1;
}

LibrarySearch library_at(const void* address) {
  LibrarySearch search{.address = std::bit_cast<std::uintptr_t>(address)};
  dl_iterate_phdr(describe_if_wanted, &search);
  return search;
}

std::string describe_file(const std::string& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  return fmt::format("{} {} {}", path, status.st_size, status.st_mtime);
}

std::string describe_library_at(const void* address) {
  const LibrarySearch library = library_at(address);
  return library.build_id.empty() ? describe_file(library.path) : library.build_id;
}

std::string describe_libdevice() {
  try {
    return describe_file(codegen::nvptx::find_libdevice());
  } catch (const DeviceError&) {
    return "";
  }
}

/// Kernels call the same math functions as the host, so that both get the same bits. The host's processor selects
/// those, and `ESPALIER_CPU` does not. Even a program for a GPU depends on them, through constant folding.
std::string describe_host_math() {
  return fmt::format("{} {} {}", host_has_fma(), describe_library_at(find_math_symbol("Sleef_sin_u10")),
                     describe_library_at(find_c_math_symbol("sinhl")));
}

} // namespace

const std::string& build_id() {
  static const std::string id = library_at(reinterpret_cast<const void*>(&describe_if_wanted)).build_id;
  return id;
}

// A structured binding must name every member, so a new option does not compile until it is considered here.
std::string options_for_plans(const Options& options) {
  const auto& [target, threads, fuse, specialize, disk_cache, cache_dir, tile, time_depth, progress, cache_bytes,
               specialize_after, profile, nested_work, device, ranks] = options;
  const auto [rank_count, small_size, largest_table, smallest_split] = ranks ? ranks->sharing() : Sharing{.ranks = 0};
  return fmt::format("{} {} {} {} [{}] {} {} {} {} {}", static_cast<int>(target), static_cast<int>(nested_work), fuse,
                     progress && !ranks, fmt::join(tile, " "), time_depth, rank_count, small_size, largest_table,
                     smallest_split);
}

Digest platform_of(const Options& options, CodeCache& code) {
  return digest_of(fmt::format("{}\n{}\n{}\n{}\n{}\n{} {}", build_id(), codegen::llvm_version(), describe_host_math(),
                               options.target != Target::cuda ? code.compiler().processor() : "",
                               options.target != Target::cpu ? describe_libdevice() : "", options.specialize,
                               options_for_plans(options)));
}

} // namespace espalier::detail
