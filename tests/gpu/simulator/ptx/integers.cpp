#include "arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <map>

namespace simulator::ptx {
namespace {

__extension__ using Wide = __int128;
__extension__ using WideBits = unsigned __int128;

Wide number_of(Type type, Bits bits) {
  return type.kind == 's' ? Wide{static_cast<std::int64_t>(type.fit(bits))} : Wide{type.fit(bits)};
}

Bits low(Wide number) { return static_cast<Bits>(number); }
Bits shift_of(Type type, Bits amount) { return std::min<Bits>(static_cast<std::uint32_t>(amount), type.bits); }

Formula comparison(Opcode& opcode) {
  const Type type = opcode.type();
  const std::optional<std::size_t> kind = opcode.take_one_of({"lt", "eq", "le", "gt", "ne", "ge"});
  if (!kind) opcode.refuse();
  // In that order, the place plus one has a bit for each of less, equal and greater.
  return [type, outcomes = *kind + 1](const Operands& x) -> Bits {
    const Wide a = number_of(type, x.a);
    const Wide b = number_of(type, x.b);
    return (outcomes >> (a < b ? 0U : a == b ? 1U : 2U)) & 1U;
  };
}

/// Any of `add`, `sub`, `mul` and `mad`, with or without carries.
Formula sum_or_product(Opcode& opcode) {
  const std::string stem = opcode.name().substr(0, 3);
  const Type type = opcode.type();
  const bool multiplies = stem[0] == 'm';
  const std::optional<std::size_t> part = opcode.take_one_of({"lo", "hi", "wide"});
  opcode.require(part.has_value() == multiplies);
  const Type result{.kind = 'u', .bits = part == 2 ? 2 * type.bits : type.bits};
  return [=, takes_carry = opcode.name().size() == 4, sets_carry = opcode.take("cc"), subtracts = stem == "sub",
          has_addend = stem == "mad"](const Operands& x) {
    const WideBits product = static_cast<WideBits>(number_of(type, x.a)) * static_cast<WideBits>(number_of(type, x.b));
    const Wide first = result.fit(multiplies ? static_cast<Bits>(product >> (part == 1 ? type.bits : 0)) : x.a);
    const Wide second = Wide{result.fit(!multiplies ? x.b : has_addend ? x.c : 0)} + (takes_carry && *x.carry ? 1 : 0);
    const Wide total = subtracts ? first - second : first + second;
    if (sets_carry) *x.carry = total != Wide{result.fit(low(total))};
    return low(total);
  };
}

Bits bit_field(Type type, const Operands& x) {
  const Bits start = x.b & UINT8_MAX;
  const auto length = static_cast<unsigned>(std::min<Bits>(x.c & UINT8_MAX, type.bits));
  return length == 0 ? 0
                     : Type{.kind = type.kind, .bits = length}.fit(low(number_of(type, x.a) >> shift_of(type, start)));
}

/// The last operand is the table of a function of three bits.
Bits by_truth_table(Type /*type*/, const Operands& x) {
  Bits result = 0;
  for (unsigned row = 0; row < 8; ++row) {
    if (((x.d >> row) & 1U) != 0)
      result |= ((row & 4U) != 0 ? x.a : ~x.a) & ((row & 2U) != 0 ? x.b : ~x.b) & ((row & 1U) != 0 ? x.c : ~x.c);
  }
  return result;
}

Bits permuted_bytes(Type type, const Operands& x) {
  const Bits both = (x.b << 32U) | type.fit(x.a);
  Bits result = 0;
  for (unsigned k = 0; k < 4; ++k) {
    const Bits choice = x.c >> (4 * k);
    const Bits byte = (both >> (8 * (choice & 7U))) & UINT8_MAX;
    result |= ((choice & 8U) == 0 ? byte : (byte >> 7U) * UINT8_MAX) << (8 * k);
  }
  return result;
}

Formula funnel_shift(Opcode& opcode) {
  const bool is_left = opcode.take("l");
  opcode.require(opcode.take("wrap") && (is_left || opcode.take("r")));
  return [is_left](const Operands& x) {
    const Bits both = (x.b << 32U) | static_cast<std::uint32_t>(x.a);
    return is_left ? (both << (x.c % 32)) >> 32U : both >> (x.c % 32);
  };
}

using Plain = Bits (*)(Type, const Operands&);

// What a division by zero gives is not specified.
const std::map<std::string, Plain>& plain_instructions() {
  using X = const Operands&;
  static const std::map<std::string, Plain> table{
      {"mov", [](Type, X x) { return x.a; }},
      {"selp", [](Type, X x) { return (x.c & 1U) != 0 ? x.a : x.b; }},
      {"and", [](Type, X x) { return x.a & x.b; }},
      {"or", [](Type, X x) { return x.a | x.b; }},
      {"xor", [](Type, X x) { return x.a ^ x.b; }},
      {"not", [](Type, X x) { return ~x.a; }},
      {"neg", [](Type, X x) { return -x.a; }},
      {"abs", [](Type t, X x) { return number_of(t, x.a) < 0 ? -x.a : x.a; }},
      {"min", [](Type t, X x) { return number_of(t, x.a) < number_of(t, x.b) ? x.a : x.b; }},
      {"max", [](Type t, X x) { return number_of(t, x.a) < number_of(t, x.b) ? x.b : x.a; }},
      {"div", [](Type t, X x) { return t.fit(x.b) == 0 ? ~Bits{0} : low(number_of(t, x.a) / number_of(t, x.b)); }},
      {"rem", [](Type t, X x) { return t.fit(x.b) == 0 ? ~Bits{0} : low(number_of(t, x.a) % number_of(t, x.b)); }},
      {"shl", [](Type t, X x) { return static_cast<Bits>(WideBits{x.a} << shift_of(t, x.b)); }},
      {"shr", [](Type t, X x) { return low(number_of(t, x.a) >> shift_of(t, x.b)); }},
      {"popc", [](Type t, X x) { return static_cast<Bits>(std::popcount(t.fit(x.a))); }},
      {"clz", [](Type t, X x) { return t.bits - static_cast<Bits>(std::bit_width(t.fit(x.a))); }},
      {"bfe", bit_field},
      {"lop3", by_truth_table},
      {"prmt", permuted_bytes}};
  return table;
}

} // namespace

Formula integer_formula(Opcode& opcode) {
  const std::string& name = opcode.name();
  if (name == "setp") return comparison(opcode);
  if (name == "shf") return funnel_shift(opcode);
  constexpr std::array sums{"add", "addc", "sub", "subc", "mul", "mad", "madc"};
  if (std::ranges::find(sums, name) != sums.end()) return sum_or_product(opcode);
  opcode.require(plain_instructions().contains(name));
  return [plain = plain_instructions().at(name), type = opcode.type()](const Operands& x) { return plain(type, x); };
}

} // namespace simulator::ptx
