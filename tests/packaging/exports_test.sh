#!/usr/bin/env bash
# The library neither offers nor wants any symbol of LLVM, so one of any version may be loaded beside it.
set -euo pipefail
symbols=$(nm --dynamic --demangle "$1")
grep -q 'espalier::default_engine' <<<"$symbols"
# A single @ marks a version that the loader binds nothing to.
if grep -E 'llvm::| LLVM|__jit_debug_[a-z_]*(@@|$)' <<<"$symbols"; then
  echo "These symbols could be confused with those of another LLVM." >&2
  exit 1
fi
