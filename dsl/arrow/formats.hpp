// The letters by which Arrow's format strings name our number types.
#pragma once

#include <espalier/detail/scalar.hpp>

#include <array>
#include <utility>

namespace espalier::detail {

inline constexpr std::array<std::pair<Type, const char*>, 11> arrow_numbers{{{Type::boolean, "b"},
                                                                             {Type::i8, "c"},
                                                                             {Type::u8, "C"},
                                                                             {Type::i16, "s"},
                                                                             {Type::u16, "S"},
                                                                             {Type::i32, "i"},
                                                                             {Type::u32, "I"},
                                                                             {Type::i64, "l"},
                                                                             {Type::u64, "L"},
                                                                             {Type::f32, "f"},
                                                                             {Type::f64, "g"}}};

constexpr const char* arrow_format(Type type) {
  for (const auto& [known, format] : arrow_numbers) {
    if (known == type) return format;
  }
  return "";
}

} // namespace espalier::detail
