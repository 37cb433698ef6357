// Arrays from and to NumPy's `.npy` files and PNG pictures.
//
// A malformed file raises `FormatError`, and a file that cannot be read or written raises `FileError`. A save replaces
// the old file only when the new one is complete.
#pragma once

#include <espalier/input.hpp>

namespace espalier {
namespace detail {

/// A string or a `std::filesystem::path`, accepted without including `<filesystem>`, which is slow to compile. It
/// remembers the source line on which it was written.
struct Path {
  template <class Text>
    requires std::is_convertible_v<const Text&, std::string_view> || requires(const Text& path) { path.native(); }
  Path(const Text& path, Location at = Location::current()) : text(path), location(at) {}

  std::string text;
  Location location;
};

/// Part `number` of `count` even parts of the first axis. A count of 0 stands for the whole array.
struct Slab {
  int number = 0, count = 0;
};

Fields load_npy(const Path& path, Domain element, Slab slab = {});
Fields map_npy(const Path& path, Domain element);
void save_npy(const Path& path, const Table& table, Domain element);
Fields load_png(const Path& path, Type sample);
void save_png(const Path& path, const Table& table);

template <class T> constexpr void require_npy_element() {
  static_assert(Number<T>,
                "espalier: a .npy file holds numbers; for tuples and structs, save each t.field<k>(), and for "
                "rows, t.values() and t.offsets()");
}

template <class T> constexpr void require_png_sample() {
  static_assert(std::is_same_v<T, std::uint8_t> || std::is_same_v<T, std::uint16_t>,
                "espalier: a PNG picture holds std::uint8_t or std::uint16_t; write es::cast<std::uint8_t>(255 * x)");
}

} // namespace detail

/// The file must hold `T`. It is read at once, so nothing that happens to it later affects the array.
template <class T> Array<detail::element_t<T>> load_npy(const detail::Path& path) {
  detail::require_npy_element<T>();
  return {detail::Trusted{}, detail::load_npy(path, detail::domain_of<detail::element_t<T>>())};
}

/// As `load_npy`, but the file is mapped into memory, and read only as programs use it. While the array lives, a write
/// to the file changes the array, and reading a part that has been cut off the file kills the process with `SIGBUS`.
template <class T> Array<detail::element_t<T>> map_npy(const detail::Path& path) {
  detail::require_npy_element<T>();
  return {detail::Trusted{}, detail::map_npy(path, detail::domain_of<detail::element_t<T>>())};
}

/// Takes any data that `use` takes. Anything but a `Tensor` is copied first.
template <detail::Data Range> void save_npy(const detail::Path& path, const Range& data) {
  using T = detail::element_t<detail::input_t<Range>>;
  detail::require_npy_element<T>();
  detail::save_npy(path, detail::owned(data, {"save_npy", path.location}), detail::domain_of<T>());
}

/// Loads the samples as they are stored, in the shape {height, width, channels}. The channels are gray, gray and alpha,
/// RGB or RGBA. Palette indices are replaced by their colors, and samples of fewer than 8 bits are scaled to 8.
template <class T = std::uint8_t> Array<T, 3> load_png(const detail::Path& path) {
  detail::require_png_sample<T>();
  return {detail::Trusted{}, detail::load_png(path, detail::type_of<T>())};
}

/// Saves a matrix as a gray picture. An array of rank 3 has 1 to 4 channels on its last axis.
template <detail::Data Range> void save_png(const detail::Path& path, const Range& data) {
  detail::require_png_sample<detail::element_t<detail::input_t<Range>>>();
  detail::save_png(path, detail::owned(data, {"save_png", path.location}));
}

template <class T, int R> void save_npy(const detail::Path& /*path*/, const Array<T, R>& /*array*/) {
  static_assert(detail::never<T>, "espalier: an Array is not yet computed; write es::save_npy(path, es::run(a))");
}
template <class T, int R> void save_png(const detail::Path& /*path*/, const Array<T, R>& /*array*/) {
  static_assert(detail::never<T>, "espalier: an Array is not yet computed; write es::save_png(path, es::run(a))");
}

} // namespace espalier
