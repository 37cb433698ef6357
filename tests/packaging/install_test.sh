#!/usr/bin/env bash
# Installs a build, moves it, and builds a user's program against it with CMake and with pkg-config.
set -euo pipefail
build=$1
export CXX=$2
tests=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cmake --install "$build" --prefix "$work/first"
mv "$work/first" "$work/moved"
if grep -rlE '#include <(llvm|omp|cuda|fmt|sleef|png)' "$work/moved/include"; then
  echo "These public headers include a private dependency." >&2
  exit 1
fi

cp -r "$tests/packaging/consumer" "$work/source"
cmake -S "$work/source" -B "$work/cmake" -G Ninja -DCMAKE_PREFIX_PATH="$work/moved"
cmake --build "$work/cmake"
"$work/cmake/consumer" | grep -x 'x . y = 32'

PKG_CONFIG_PATH=$(dirname "$(find "$work/moved" -name espalier.pc)")
export PKG_CONFIG_PATH
read -ra flags <<<"$(pkg-config --cflags --libs espalier)"
"$CXX" -std=c++20 "$work/source/main.cpp" "${flags[@]}" -o "$work/program"
"$work/program" | grep -x 'x . y = 32'

cp -r "$tests/../examples/shipping" "$work/shipped"
cmake -S "$work/shipped" -B "$work/shipping" -G Ninja -DCMAKE_PREFIX_PATH="$work/moved"
cmake --build "$work/shipping"
"$work/shipping/app" | grep -x 'the total is 75'
read -ra flags <<<"$(pkg-config --cflags --libs espalier-runtime)"
exported=$work/shipping/kernels_exported
"$CXX" -std=c++20 -I"$exported" "$tests/../examples/shipping/app.cpp" "$exported"/*.o "${flags[@]}" -o "$work/program"
"$work/program" | grep -x 'the total is 75'
if ldd "$work/program" "$work/shipping/app" | grep 'libespalier\.'; then
  echo "A program with exported functions loads the JIT." >&2
  exit 1
fi

sed -i 's/"total"/"misspelled"/' "$work/shipped/export_kernels.cpp"
(cmake --build "$work/shipping" 2>&1 || true) | grep 'FUNCTIONS lists total, but'

if readelf --dynamic "$(find "$work/moved" -name libespalier.so)" | grep -i mpi; then
  echo "The core library links MPI." >&2
  exit 1
fi
[[ -d $build/mpi ]] || exit 0
cmake -S "$tests/ranks/consumer" -B "$work/ranks" -G Ninja -DCMAKE_PREFIX_PATH="$work/moved"
cmake --build "$work/ranks"
"$tests/ranks/launch.sh" 2 "$work/ranks/consumer" | grep -x 'the ranks add up to 1'
read -ra flags <<<"$(pkg-config --cflags --libs espalier-mpi)"
mpicxx -std=c++20 "$tests/ranks/consumer/main.cpp" "${flags[@]}" -o "$work/program"
"$tests/ranks/launch.sh" 3 "$work/program" | grep -x 'the ranks add up to 3'
