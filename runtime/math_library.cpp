#include "math_library.hpp"

#include "kernel_interface.hpp"

#include <espalier/error.hpp>

#include <dlfcn.h>
#include <fmt/format.h>
#include <sleef.h>

#include <array>
#include <atomic>
#include <cmath>

namespace espalier::detail {
namespace {

const char* accuracy_suffix(Op op) {
  switch (op) {
  case Op::erfc: return "u15";
  case Op::hypot: return "u05";
  case Op::fmod:
  case Op::remainder:
  case Op::nextafter: return "";
  default: return "u10";
  }
}

const char* instruction_set(int lanes, int bits, bool fma) {
  if (lanes == 1) return fma ? "purecfma" : "purec";
#if defined(__aarch64__)
  return bits == 128 ? "advsimd" : "";
#else
  if (bits == 512) return "avx512f";
  if (bits == 256) return fma ? "avx2" : "avx";
  return fma ? "avx2128" : "sse2";
#endif
}

/// A handle on the library that the linker chose, found through one of its functions.
void* open_library() {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&Sleef_sin_u10), &info);
  return dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

long double precisely(Op op, long double a, long double b) {
  int sign = 0;
  switch (op) {
  case Op::sinh: return std::sinh(a);
  case Op::cosh: return std::cosh(a);
  case Op::asinh: return std::asinh(a);
  case Op::acosh: return std::acosh(a);
  case Op::log1p: return std::log1p(a);
  case Op::tgamma: return std::tgamma(a);
  case Op::lgamma: return lgammal_r(a, &sign);
  case Op::fmod: return std::fmod(a, b);
  default: return std::remainder(a, b);
  }
}

template <class T> Bits call(Op op, Bits a, Bits b) {
  if (const std::optional<TrustedRange> range = trusted_range(op, type_of<T>())) {
    const T tested = properties_of(op).operands == 2 ? from_bits<T>(a) / from_bits<T>(b) : from_bits<T>(a);
    if (tested < static_cast<T>(range->lowest) || tested > static_cast<T>(range->highest))
      return to_bits(static_cast<T>(precisely(op, from_bits<T>(a), from_bits<T>(b))));
  }
  static std::array<std::atomic<void*>, 256> addresses{};
  auto& address = addresses.at(static_cast<std::size_t>(op));
  if (address == nullptr) address = find_math_symbol(math_symbol(op, type_of<T>(), 1, host_has_fma()));
  if (address == nullptr) throw Error(fmt::format("the installed SLEEF lacks a deterministic {}", name_of(op)));
  if (properties_of(op).operands == 1) return to_bits(reinterpret_cast<T (*)(T)>(address.load())(from_bits<T>(a)));
  const T result = reinterpret_cast<T (*)(T, T)>(address.load())(from_bits<T>(a), from_bits<T>(b));
  // SLEEF's `pow` overflows a little early.
  const bool may_be_finite = op == Op::pow && std::is_same_v<T, double> && std::isinf(result);
  return to_bits(may_be_finite ? std::pow(from_bits<T>(a), from_bits<T>(b)) : result);
}

} // namespace

bool host_has_fma() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("fma") && __builtin_cpu_supports("avx2");
#else
  return true;
#endif
}

std::string math_symbol(Op op, Type type, int lanes, bool fma) {
  std::string name = fmt::format("Sleef_{}inz_{}{}{}_{}{}", fma ? 'f' : 'c', name_of(op), type == Type::f32 ? 'f' : 'd',
                                 lanes, accuracy_suffix(op), instruction_set(lanes, lanes * width_of(type), fma));
  return find_math_symbol(name) != nullptr ? name : "";
}

void* find_math_symbol(const std::string& name) {
  static void* const library = open_library();
  return dlsym(library, name.c_str());
}

void* find_c_math_symbol(const std::string& name) {
  static void* const library = dlopen("libm.so.6", RTLD_LAZY);
  return dlsym(library, name.c_str());
}

std::optional<TrustedRange> trusted_range(Op op, Type type) {
  const bool is_float = type == Type::f32;
  const auto magnitude = [](double most) { return TrustedRange{.lowest = -most, .highest = most}; };
  switch (op) {
  case Op::sinh:
  case Op::cosh: return magnitude(is_float ? 88 : 709);
  case Op::asinh:
  case Op::acosh: return magnitude(is_float ? 1e19 : 1e154);
  case Op::log1p:
  case Op::fmod:
  case Op::remainder: return magnitude(is_float ? 1e37 : 1e299);
  case Op::tgamma: return TrustedRange{.lowest = is_float ? -30.0 : -170.0, .highest = HUGE_VAL};
  case Op::lgamma: return TrustedRange{.lowest = 0, .highest = HUGE_VAL};
  default: return std::nullopt;
  }
}

Bits espalier_math(Bits op, Bits type, Bits a, Bits b) {
  return call_math(static_cast<Op>(op), static_cast<Type>(type), a, b);
}

Bits call_math(Op op, Type type, Bits a, Bits b) {
  return type == Type::f32 ? call<float>(op, a, b) : call<double>(op, a, b);
}

} // namespace espalier::detail
