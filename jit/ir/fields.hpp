// What the fields of an instruction are made of, and how generic code finds them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

/// Lists the fields of a struct for the encoder, the hash and the printer. A structured binding must name every
/// member, so a new field does not compile until it is listed.
#define ESPALIER_IR_FIELDS(...)                                                                                        \
  static constexpr const char* field_names = #__VA_ARGS__;                                                             \
  static auto fields_of(auto& self) {                                                                                  \
    auto& [__VA_ARGS__] = self;                                                                                        \
    return std::tie(__VA_ARGS__);                                                                                      \
  }

namespace espalier::detail::ir {

/// The number of an instruction in its Program. A field of this type, or a list of them, is an operand. A field of any
/// other scalar type is an attribute.
using Id = std::uint32_t;
using Ids = std::vector<Id>;

/// The number that the constant `true` has in every Program.
inline constexpr Id always = 1;

template <class T>
concept HasFields = requires { T::field_names; };

inline Ids join(Ids first, std::span<const Id> second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The place of `id` in `list`, or the length of the list if it is not there.
inline std::size_t position_in(const Ids& list, Id id) {
  return static_cast<std::size_t>(std::ranges::find(list, id) - list.begin());
}

} // namespace espalier::detail::ir
