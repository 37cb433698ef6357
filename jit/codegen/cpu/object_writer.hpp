// Collects kernels for several instruction sets in one object file, whose only symbol is an `ExportedObject`.
#pragma once

#include "cpu/schedule.hpp"
#include "ir/kernel.hpp"

#include <memory>
#include <string>

namespace espalier::detail::codegen {

class ObjectWriter {
public:
  ObjectWriter();

  /// Gives the position of the kernel's body in the table of functions. Its finish, or null, comes next.
  std::size_t add(const ir::Kernel& kernel, const cpu::Schedule& schedule, const std::string& name,
                  const std::string& instruction_set);
  /// Makes the kernels call other libraries through a table, so that a program need not link those. Gives the names in
  /// that table. No kernel may be added afterward.
  std::vector<std::string> link_imports();

  struct Contents {
    std::string symbol, version, description, arrays;
  };
  std::string object_file(const Contents& contents);

private:
  struct State;
  std::shared_ptr<State> state_;
};

} // namespace espalier::detail::codegen
