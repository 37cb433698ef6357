// Reads what cereal's binary archive wrote. Unlike that library's reader, it rejects a length that exceeds the
// remaining bytes, and a `bool` other than 0 and 1.
#pragma once

#include <cereal/archives/binary.hpp>

#include <cstring>
#include <string_view>

namespace espalier::detail {

class ByteReader : public cereal::InputArchive<ByteReader, cereal::AllowEmptyClassElision> {
public:
  explicit ByteReader(std::string_view bytes) : InputArchive(this), rest_(bytes) {}

  static void require(bool holds) {
    if (!holds) throw cereal::Exception("the bytes are damaged");
  }
  void require_bytes(std::size_t count) const { require(count <= rest_.size()); }
  void read(void* to, std::size_t count) {
    require_bytes(count);
    if (count > 0) std::memcpy(to, rest_.data(), count);
    rest_.remove_prefix(count);
  }

private:
  std::string_view rest_;
};

template <class T>
  requires std::is_arithmetic_v<T>
void load(ByteReader& reader, T& number) {
  if constexpr (std::is_same_v<T, bool>) {
    std::uint8_t byte = 0;
    reader.read(&byte, 1);
    ByteReader::require(byte <= 1);
    number = byte != 0;
  } else {
    reader.read(&number, sizeof number);
  }
}

template <class T> void load(ByteReader& reader, cereal::BinaryData<T>& data) { reader.read(data.data, data.size); }
template <class T> void load(ByteReader& reader, cereal::NameValuePair<T>& pair) { reader(pair.value); }

template <class T> void load(ByteReader& reader, cereal::SizeTag<T>& length) {
  reader(length.size);
  reader.require_bytes(length.size);
}

} // namespace espalier::detail

template <> struct cereal::traits::detail::get_output_from_input<espalier::detail::ByteReader> {
  using type = cereal::BinaryOutputArchive;
};
