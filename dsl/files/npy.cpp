// NumPy's `.npy` files, of the versions 1.0 to 3.0.
#include "derived/scalar.hpp"
#include "files/file.hpp"
#include "files/npy_header.hpp"
#include "ranks/ranges.hpp"
#include "strides.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace espalier::detail {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr std::size_t npy_alignment = 64;
constexpr std::size_t longest_npy_header = 1 << 20;
constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

int parts_in(Domain element) { return element.form == Domain::Form::complex ? 2 : 1; }

/// NumPy's name for an element type, as in `f4`, without the byte order.
std::string descr_of(Domain element) {
  const Type type = element.type;
  const char real_kind = is_floating(type) ? 'f' : is_signed(type) ? 'i' : is_integer(type) ? 'u' : 'b';
  return fmt::format("{}{}", parts_in(element) == 2 ? 'c' : real_kind, parts_in(element) * size_of(type));
}

std::string cpp_name(Domain element) {
  return parts_in(element) == 2 ? fmt::format("std::complex<{}>", name_of(element.type)) : name_of(element.type);
}

/// Refuses a file that holds another type than `element`. Returns whether its byte order differs from this processor's.
bool require_element(const InputFile& file, std::string_view descr, Domain element) {
  const bool has_order = descr.find_first_of("<>|=") == 0;
  const std::string_view kind = descr.substr(has_order ? 1 : 0);
  if (kind == descr_of(element)) return descr[0] == (native_order == '<' ? '>' : '<') && size_of(element.type) > 1;
  for (int type = 0; type <= static_cast<int>(Type::f64); ++type) {
    for (const Domain::Form form : {Domain::Form::real, Domain::Form::complex}) {
      const Domain other{.type = static_cast<Type>(type), .form = form};
      if (descr_of(other) != kind || (form == Domain::Form::complex && !is_floating(other.type))) continue;
      file.refuse(fmt::format("holds {0} ('{1}'), not {2}; write es::cast<{2}>(es::{3}<{0}>(path))", cpp_name(other),
                              descr, cpp_name(element), file.site().operation));
    }
  }
  file.refuse(fmt::format("holds '{}', which is no element type; convert it with NumPy's astype", descr));
}

/// Returns the header, and the offset at which the elements begin.
std::pair<NpyHeader, std::size_t> read_npy_header(const InputFile& file) {
  const std::string start = file.text(0, npy_magic.size() + 6);
  if (start.starts_with("PK\x03\x04")) file.refuse("is a ZIP archive, such as a .npz file; unpack it first");
  if (!start.starts_with(npy_magic))
    file.refuse(start.empty() ? "is empty" : "is not a .npy file: it does not begin with \\x93NUMPY");
  if (start.size() < npy_magic.size() + 6) file.refuse("ends within its header");
  const auto byte = [&](std::size_t k) { return to_bits(start[npy_magic.size() + k]); };
  if (byte(0) < 1 || byte(0) > 3 || byte(1) != 0)
    file.refuse(fmt::format("has the format version {}.{}, but only 1.0, 2.0 and 3.0 are known", byte(0), byte(1)));
  const std::size_t length_bytes = byte(0) == 1 ? 2 : 4;
  std::size_t length = 0;
  for (std::size_t k = 0; k < length_bytes; ++k) length |= byte(2 + k) << (8 * k);
  if (length > longest_npy_header)
    file.refuse(fmt::format("has a header of {} bytes, and the limit is {}", length, longest_npy_header));
  const std::size_t begin = npy_magic.size() + 2 + length_bytes;
  if (begin + length > file.size()) file.refuse("ends within its header");
  // A conversion of the header's newline to CRLF has shifted the elements, which would all be read from the wrong
  // offset.
  if (file.text(begin + length - 1, 2) == "\r\n")
    file.refuse("has had its line ends converted, as if it were text; copy it again as a binary file");
  try {
    return {parse_npy_header(file.text(begin, length)), begin + length};
  } catch (const BadNpyHeader& problem) {
    file.refuse(problem.what());
  }
}

std::size_t bytes_of_elements(const InputFile& file, const std::vector<std::int64_t>& shape,
                              std::int64_t element_bytes) {
  if (std::cmp_greater(shape.size(), largest_rank))
    file.refuse(fmt::format("has {} axes, and the limit is {}", shape.size(), largest_rank));
  std::int64_t bytes = element_bytes;
  for (const std::int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes))
      file.refuse(fmt::format("has the impossible shape [{}]", fmt::join(shape, ", ")));
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : to_bits(bytes);
}

void swap_bytes(const Buffer& memory, Type type) {
  std::byte* const data = memory.data();
  with_type(type, [&]<class T>(T) {
    for (std::size_t at = 0; at < memory.bytes(); at += sizeof(T)) std::reverse(data + at, data + at + sizeof(T));
  });
}

Buffer read_elements(const InputFile& file, std::size_t offset, std::size_t bytes, Type type, bool is_swapped) {
  Buffer memory = Buffer::allocate(static_cast<std::int64_t>(bytes), 1);
  file.read(offset, memory.data(), bytes);
  if (is_swapped) swap_bytes(memory, type);
  return memory;
}

/// Reads the range of rows that `rows` gives as a first row and a count. In Fortran order that takes one read for each
/// column.
Buffer read_slab(const InputFile& file, const NpyHeader& header, std::size_t offset, std::size_t bytes, Type type,
                 bool is_swapped, std::pair<std::size_t, std::size_t> rows) {
  const std::size_t all_rows = to_bits(header.shape[0]);
  const std::size_t row_bytes = bytes == 0 ? 0 : bytes / all_rows;
  const auto [first, count] = rows;
  if (!header.fortran_order)
    return read_elements(file, offset + (first * row_bytes), count * row_bytes, type, is_swapped);
  Buffer memory = Buffer::allocate(static_cast<std::int64_t>(count), row_bytes);
  const std::size_t columns = to_bits(Column{.shape = {header.shape.begin() + 1, header.shape.end()}}.size());
  for (std::size_t column = 0; column < columns && memory.bytes() > 0; ++column) {
    const std::size_t element = row_bytes / columns;
    file.read(offset + (((column * all_rows) + first) * element), memory.data() + (column * count * element),
              count * element);
  }
  if (is_swapped) swap_bytes(memory, type);
  return memory;
}

/// Reads the given slab, or maps the file if there is none. A file in the other byte order is always read, since its
/// bytes must be swapped.
Fields npy_array(const InputFile& file, Domain element, std::optional<Slab> slab) {
  const auto [header, offset] = read_npy_header(file);
  const bool is_swapped = require_element(file, header.descr, element);
  const std::int64_t element_bytes = std::int64_t{parts_in(element)} * size_of(element.type);
  const std::size_t bytes = bytes_of_elements(file, header.shape, element_bytes);
  if (bytes > file.size() - offset) {
    file.refuse(fmt::format("is cut short: its shape [{}] needs {} bytes, and it has {}", fmt::join(header.shape, ", "),
                            bytes, file.size() - offset));
  }
  const bool is_bool = element.type == Type::boolean;
  std::vector<Column> columns{
      {.type = is_bool ? Type::u8 : element.type, .shape = header.shape, .step = parts_in(element)}};
  if (!slab && !is_swapped) {
    columns[0].buffer = file.map(offset, bytes);
  } else if (!slab || slab->count == 0) {
    columns[0].buffer = read_elements(file, offset, bytes, element.type, is_swapped);
  } else {
    if (header.shape.empty()) file.refuse("holds one number, and has no axis to split");
    const ranks::Range rows = ranks::Cuts::even(header.shape[0], slab->count)[slab->number];
    columns[0].buffer = read_slab(file, header, offset, bytes, element.type, is_swapped, {rows.begin, rows.size()});
    columns[0].shape[0] = rows.size();
  }
  if (header.fortran_order) columns[0].strides = column_major_strides(columns[0].shape);
  for (std::int64_t& stride : columns[0].strides) stride *= element_bytes;
  drop_plain_strides(columns[0]);
  if (parts_in(element) == 2) {
    columns.push_back(columns[0]);
    columns[1].buffer = columns[0].buffer.from(to_bits(size_of(element.type)));
  }
  Fields array = inputs_of(Table(std::move(columns)), file.site());
  if (!is_bool) return array;
  // NumPy takes any byte but 0 as true.
  const auto is_true = [](const Fields& byte) { return Fields{~Scalar(byte[0]).equals(0)}; };
  return graph::zip_with(array, array[0].rank(), is_true, file.site());
}

} // namespace

Fields load_npy(const Path& path, Domain element, Slab slab) {
  return npy_array(InputFile(path, "load_npy"), element, slab);
}

Fields map_npy(const Path& path, Domain element) {
  return npy_array(InputFile(path, "map_npy"), element, std::nullopt);
}

void save_npy(const Path& path, const Table& table, Domain element) {
  const Column& column = table.columns().at(0);
  const int element_bytes = parts_in(element) * size_of(element.type);
  std::string text =
      text_of({.descr = (element_bytes == 1 ? '|' : native_order) + descr_of(element), .shape = table.shape()});
  const std::size_t begin = npy_magic.size() + 4;
  text.append(npy_alignment - ((begin + text.size() + 1) % npy_alignment), ' ');
  text += '\n';
  text.insert(0, std::string(npy_magic) + '\1' + '\0' + static_cast<char>(text.size()) +
                     static_cast<char>(text.size() >> 8U));
  OutputFile file(path, "save_npy");
  file.write(text.data(), text.size());
  file.write(column.buffer.data(), to_bits(column.size() * element_bytes));
  file.commit();
}

} // namespace espalier::detail
