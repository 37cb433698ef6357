#include "codegen/llvm/object_file.hpp"

#include <espalier/error.hpp>

#include <llvm/Object/ELF.h>

#include <algorithm>
#include <cstring>

namespace espalier::detail::codegen {
namespace {

using Elf = llvm::object::ELFFile<llvm::object::ELFType<llvm::endianness::native, true>>;

template <class T> T readable(llvm::Expected<T> value) {
  if (!value) throw DeviceError("a kernel's object file is damaged: " + llvm::toString(value.takeError()));
  return std::move(*value);
}

/// Calls `visit` with the name, the symbol and the section of each function.
template <class Visit> void each_function(const std::string& object, const Visit& visit) {
  const Elf file = readable(Elf::create(object));
  for (const Elf::Elf_Shdr& table : readable(file.sections())) {
    if (table.sh_type != llvm::ELF::SHT_SYMTAB) continue;
    const llvm::StringRef names = readable(file.getStringTableForSymtab(table));
    for (const Elf::Elf_Sym& symbol : readable(file.symbols(&table))) {
      if (symbol.getType() == llvm::ELF::STT_FUNC && symbol.isDefined() && symbol.isExternal())
        visit(readable(symbol.getName(names)).str(), symbol, *readable(file.getSection(symbol.st_shndx)));
    }
  }
}

} // namespace

std::vector<ObjectFunction> functions_of(const std::string& object) {
  std::vector<ObjectFunction> functions;
  each_function(object, [&](const std::string& name, const Elf::Elf_Sym& symbol, const Elf::Elf_Shdr&) {
    functions.push_back({.name = name, .bytes = symbol.st_size});
  });
  if (functions.empty()) throw DeviceError("a kernel's object file defines no function");
  return functions;
}

std::string with_addresses(std::string object, const std::vector<ObjectFunction>& functions) {
  each_function(object, [&](const std::string& name, const Elf::Elf_Sym& symbol, const Elf::Elf_Shdr& section) {
    const void* function = std::ranges::find(functions, name, &ObjectFunction::name)->address;
    const std::uint64_t start = reinterpret_cast<std::uintptr_t>(function) - symbol.st_value;
    const auto field = reinterpret_cast<const char*>(&section.sh_addr) - object.data();
    std::memcpy(object.data() + field, &start, sizeof start);
  });
  return object;
}

} // namespace espalier::detail::codegen
