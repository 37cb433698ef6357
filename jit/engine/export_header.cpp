#include "engine/export_header.hpp"

#include <espalier/error.hpp>

#include <cxxabi.h>
#include <fmt/format.h>

#include <cstdlib>

namespace espalier::detail {
namespace {

/// The keywords of C++, and other names that a variable in the global namespace cannot have.
constexpr std::string_view reserved_names =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class "
    "compl concept const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype "
    "default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline "
    "int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public "
    "register reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch "
    "template this thread_local throw true try typedef typeid typename union unsigned using virtual void volatile "
    "wchar_t while xor xor_eq espalier main std ";

bool can_name_a_function(const std::string& name) {
  constexpr std::string_view digits_then_letters = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  return !name.empty() && name.find_first_not_of(digits_then_letters) == std::string::npos && name[0] > '9' &&
         reserved_names.find(' ' + name + ' ') == std::string_view::npos;
}

std::string type_name(const char* mangled, Site site) {
  const std::unique_ptr<char, decltype(&std::free)> text(abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr),
                                                         &std::free);
  if (!text) throw std::bad_alloc();
  std::string name = text.get();
  // A local type follows the name of its function, and `main` has no parentheses there.
  for (const char* mark : {"(anonymous namespace)", ")::", "const::", "<main::", " main::"}) {
    if (name.find(mark) != std::string::npos)
      throw Error(describe(
          site,
          fmt::format("no other file can name the type {}; declare its struct in a header, and list that in includes",
                      name)));
  }
  return name;
}

} // namespace

std::string exported_header(const std::string& name, const ExportedTypes& types,
                            const std::vector<std::string>& includes, Site site) {
  if (!can_name_a_function(name))
    throw Error(describe(site, fmt::format("\"{}\" cannot be the name of a C++ function", name)));
  std::string text = "// Written by espalier::export_function.\n#pragma once\n\n#include "
                     "<espalier/exported.hpp>\n#include <espalier/language.hpp>\n";
  for (const std::string& header : includes) {
    if (header.empty() || header.find_first_of(std::string_view("\"\n\r\0", 4)) != std::string::npos)
      throw Error(describe(
          site, fmt::format("includes has '{}', but each must be the name of a file, without quotes", header)));
    text += fmt::format("#include \"{}\"\n", header);
  }
  text += fmt::format("\nextern \"C\" const espalier::detail::ExportedObject {0};\n\n/// After the object come the "
                      "types of the result and of the parameters.\ninline constexpr espalier::Exported<\n    {0}",
                      exported_symbol(name));
  for (const char* mangled : types.mangled_names) text += ",\n    " + type_name(mangled, site);
  return text + fmt::format(">\n    {}{{}};\n", name);
}

} // namespace espalier::detail
