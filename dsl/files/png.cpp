// Reads and writes PNG pictures. It uses libpng's row interface, because the simplified interface applies gamma
// conversion to the samples.
#include "files/file.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>
#include <png.h>

#include <array>

namespace espalier::detail {
namespace {

// Deflate cannot compress by more than this factor.
constexpr std::size_t highest_compression = 1032;
constexpr std::int64_t longest_png_side = PNG_UINT_31_MAX;

void ignore_png_warning(png_structp /*png*/, png_const_charp /*message*/) {}

void use_native_order(png_structp png) {
  if constexpr (std::endian::native == std::endian::little) png_set_swap(png);
}

/// The error callback throws, and the exception unwinds through libpng's frames.
class PngReader {
public:
  explicit PngReader(const InputFile& file)
      : file_(file), png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, ignore_png_warning)),
        info_(png_create_info_struct(png_)) {}
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Column read(Type sample) {
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, this, take);
    png_set_user_limits(png_, longest_png_side, longest_png_side);
    png_read_info(png_, info_);
    const std::size_t height = png_get_image_height(png_, info_);
    const std::size_t width = png_get_image_width(png_, info_);
    if (png_get_rowbytes(png_, info_) > file_.size() * highest_compression / height)
      file_.refuse(fmt::format("claims {} x {} pixels, which its {} bytes cannot hold", width, height, file_.size()));
    if (const Type stored = png_get_bit_depth(png_, info_) == 16 ? Type::u16 : Type::u8; stored != sample) {
      file_.refuse(fmt::format("has samples of {} bits; write es::load_png<std::{}>(path)",
                               png_get_bit_depth(png_, info_), name_of(stored)));
    }
    png_set_expand(png_);
    use_native_order(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    const std::size_t row_bytes = png_get_rowbytes(png_, info_);
    const auto rows = static_cast<std::int64_t>(height);
    Column picture{.type = sample,
                   .bits = 0,
                   .buffer = Buffer::allocate(rows, row_bytes),
                   .shape = {rows, static_cast<std::int64_t>(width), png_get_channels(png_, info_)}};
    auto* const data = reinterpret_cast<png_bytep>(picture.buffer.data());
    for (int pass = 0; pass < passes; ++pass) {
      for (std::size_t row = 0; row < height; ++row) png_read_row(png_, data + (row * row_bytes), nullptr);
    }
    png_read_end(png_, nullptr);
    return picture;
  }

private:
  [[noreturn]] static void fail(png_structp png, png_const_charp message) {
    static_cast<PngReader*>(png_get_error_ptr(png))
        ->file_.refuse(fmt::format("is not a valid PNG picture: {}", message));
  }

  static void take(png_structp png, png_bytep to, std::size_t bytes) {
    PngReader& self = *static_cast<PngReader*>(png_get_io_ptr(png));
    if (bytes > self.file_.size() - self.offset_)
      self.file_.refuse(self.file_.size() == 0 ? "is empty" : "is cut short");
    self.file_.read(std::exchange(self.offset_, self.offset_ + bytes), to, bytes);
  }

  const InputFile& file_;
  png_structp png_;
  png_infop info_;
  std::size_t offset_ = 0;
};

class PngWriter {
public:
  explicit PngWriter(OutputFile& file)
      : png_(png_create_write_struct(PNG_LIBPNG_VER_STRING, &file, fail, ignore_png_warning)),
        info_(png_create_info_struct(png_)) {
    png_set_write_fn(png_, &file, put, [](png_structp /*png*/) {});
  }
  PngWriter(const PngWriter&) = delete;
  PngWriter& operator=(const PngWriter&) = delete;
  ~PngWriter() { png_destroy_write_struct(&png_, &info_); }

  void write(const Column& picture, std::size_t channels) {
    constexpr std::array colors{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGBA};
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_user_limits(png_, longest_png_side, longest_png_side);
    const auto height = static_cast<png_uint_32>(picture.shape[0]);
    png_set_IHDR(png_, info_, static_cast<png_uint_32>(picture.shape[1]), height, width_of(picture.type),
                 colors.at(channels - 1), PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png_, info_);
    use_native_order(png_);
    const auto* const data = reinterpret_cast<png_const_bytep>(picture.buffer.data());
    for (std::size_t row = 0; row < height; ++row) png_write_row(png_, data + (row * png_get_rowbytes(png_, info_)));
    png_write_end(png_, nullptr);
  }

private:
  [[noreturn]] static void fail(png_structp png, png_const_charp message) {
    static_cast<OutputFile*>(png_get_error_ptr(png))->fail(message);
  }

  static void put(png_structp png, png_bytep from, std::size_t bytes) {
    static_cast<OutputFile*>(png_get_io_ptr(png))->write(from, bytes);
  }

  png_structp png_;
  png_infop info_;
};

} // namespace

Fields load_png(const Path& path, Type sample) {
  const InputFile file(path, "load_png");
  return {graph::input(PngReader(file).read(sample), file.site())};
}

void save_png(const Path& path, const Table& table) {
  const std::vector<std::int64_t>& shape = table.shape();
  const std::int64_t channels = shape.size() == 2 ? 1 : shape.size() == 3 ? shape[2] : 0;
  const auto is_side = [](std::int64_t extent) { return extent >= 1 && extent <= longest_png_side; };
  if (channels < 1 || channels > 4 || !is_side(shape[0]) || !is_side(shape[1])) {
    throw ShapeError(
        describe({.operation = "save_png", .location = path.location},
                 fmt::format("the shape [{}] is no picture's: that has a height and a width from 1 to {}, and may "
                             "have 1 to 4 channels",
                             fmt::join(shape, ", "), longest_png_side)));
  }
  OutputFile file(path, "save_png");
  PngWriter(file).write(table.columns()[0], to_bits(channels));
  file.commit();
}

} // namespace espalier::detail
