#include "cpu/private_copies.hpp"

#include "evaluate.hpp"

#include <algorithm>

namespace espalier::detail {

void fill_elements(Type type, std::byte* array, std::int64_t count, Bits value) {
  with_type(type, [&]<class T>(T) { std::fill_n(reinterpret_cast<T*>(array), count, from_bits<T>(value)); });
}

void merge_elements(Op op, Type type, std::byte* into, const std::byte* from, std::int64_t count) {
  with_type(type, [&]<class T>(T) {
    auto* const cells = reinterpret_cast<T*>(into);
    const auto* const more = reinterpret_cast<const T*>(from);
    const auto merge = [&](const auto& combine) { std::transform(cells, cells + count, more, cells, combine); };
    if (op == Op::add && std::is_integral_v<T>) {
      merge([](T a, T b) { return from_bits<T>(to_bits(a) + to_bits(b)); });
    } else if (op == Op::add) {
      merge([](T a, T b) { return static_cast<T>(a + b); });
    } else {
      merge([&](T a, T b) { return from_bits<T>(evaluate(op, type, type, to_bits(a), to_bits(b))); });
    }
  });
}

} // namespace espalier::detail
