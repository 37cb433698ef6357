#!/usr/bin/env bash
# Packs the tests and the GPU benchmarks of a build, with every library but the system's own, for a machine that has
# only a GPU and the CUDA toolkit: pack.sh BUILD-FOLDER ARCHIVE
set -euo pipefail
build=$1 archive=$2 here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
bundle=$work/espalier-gpu
mkdir -p "$bundle"/{tests,lib,bench}

# The other test programs are left out: they need the simulator, libclang, or this machine's path to the CUDA toolkit.
cp "$build"/tests/{suite,random_program_test} "$bundle/tests"
# List the suite's test files, except those that run only on the CPU.
sed -n 's|.*/\([a-z_]*\)_test\.cpp"$|\1|p' "$build"/tests/CMakeFiles/suite.dir/Unity/*.cxx |
  grep -vxE 'assembly|fusion' >"$bundle/names"
cp "$build/bench/gpu_bench" "$here"/{baselines.cu,baselines.hpp,peers.py} "$bundle/bench"
cp "$here/run_bundle.sh" "$bundle/run"
ldd "$bundle"/tests/* "$bundle/bench/gpu_bench" | awk '$2 == "=>" { print $3 }' | sort -u |
  grep -vE '/lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s)\.so' | xargs cp -L -t "$bundle/lib"
strip "$bundle"/tests/* "$bundle"/lib/libespalier* "$bundle/bench/gpu_bench"

glibc=$(objdump -T "$bundle"/{tests,lib}/* | grep -oE 'GLIBC_[0-9.]+' | sort -uV | tail -n 1)

XZ_OPT='-2 -T0' tar -C "$work" -cJf "$archive" espalier-gpu
megabytes=$(($(stat -c %s "$archive") / 1000000))
((megabytes < 50)) || { echo "$archive has $megabytes MB, which is over the limit of 50." >&2; exit 1; }
echo "Wrote $archive, $megabytes MB, which needs $glibc."
echo "On the GPU's machine: tar -xf $(basename "$archive") && espalier-gpu/run"
