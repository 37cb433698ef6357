#include "internal.hpp"

#include <sys/mman.h>

#include <bit>
#include <charconv>

namespace espalier::tree {

std::optional<std::int64_t> integer_of(const Datum& datum) {
  if (datum.kind != Kind::number) return std::nullopt;
  const std::string_view digits = datum.text.substr(datum.text.starts_with('+') ? 1 : 0);
  std::int64_t value = 0;
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), value);
  return stop == digits.end() && error == std::errc{} ? std::optional(value) : std::nullopt;
}

void prefer_huge_pages(const void* memory, std::size_t bytes) {
  constexpr std::uintptr_t huge_page = std::uintptr_t{2} << 20;
  const std::uintptr_t begin = (std::bit_cast<std::uintptr_t>(memory) + huge_page - 1) & -huge_page;
  const std::uintptr_t end = (std::bit_cast<std::uintptr_t>(memory) + bytes) & -huge_page;
  if (begin < end) madvise(std::bit_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
}

std::vector<std::int32_t> subtree_ends(std::span<const std::int32_t> depth) {
  const auto size = static_cast<std::int32_t>(depth.size());
  std::vector<std::int32_t> end;
  reserve_large(end, depth.size());
  end.resize(depth.size());
  for (std::int32_t node = size; node-- > 0;) {
    for (end[node] = node + 1; end[node] < size && depth[end[node]] > depth[node];) end[node] = end[end[node]];
  }
  return end;
}

void append_subtree(Document& to, std::int32_t depth, const Document& from, std::int64_t node) {
  const std::int32_t top = from.depth[node];
  do {
    to.add(depth + from.depth[node] - top, from.data[node]);
    ++node;
  } while (node < from.size() && from.depth[node] > top);
}

} // namespace espalier::tree
