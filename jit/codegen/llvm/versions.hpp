// What differs between the versions of LLVM.
#pragma once

#include <llvm/Config/llvm-config.h>
#include <llvm/TargetParser/Triple.h>

namespace espalier::detail::codegen {

/// A triple in the form that modules and targets take.
inline auto triple_argument(const llvm::Triple& triple) {
#if LLVM_VERSION_MAJOR >= 21
  return triple;
#else
  return triple.str();
#endif
}

} // namespace espalier::detail::codegen
