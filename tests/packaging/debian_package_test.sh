#!/usr/bin/env bash
# Packs a build with CPack.
#
#   debian_package_test.sh inspect BUILD   checks the package's files and dependencies
#   debian_package_test.sh install BUILD   also installs it on this system, builds a user's program, and removes it
set -euo pipefail
action=$1 build=$2
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() { echo "$*" >&2 && exit 1; }

# Compression is most of the time.
compression=$([[ $action == inspect ]] && echo none || echo gzip)
cpack --config "$build/CPackConfig.cmake" -B "$work" -D CPACK_DEBIAN_COMPRESSION_TYPE="$compression"
package=$(echo "$work"/espalier_*.deb)
dpkg-deb --extract "$package" "$work/files"

files=(include/espalier/espalier.hpp 'lib*/libespalier.so' 'lib*/cmake/espalier/espalier-config.cmake'
  'lib*/pkgconfig/espalier.pc' bin/espalier-tree share/doc/espalier/copyright)
for file in "${files[@]}"; do
  [[ -n $(find "$work/files" -path "$work/files/usr/$file") ]] || fail "The package lacks /usr/$file."
done

depends=$(dpkg-deb --field "$package" Depends)
echo "Depends: $depends"
for name in libc6 libstdc++6 libgomp1 libsleef libfmt libxxhash libpng libsimdjson; do
  [[ $depends == *"$name"* ]] || fail "The package does not depend on $name."
done
[[ ! $depends =~ llvm|z3|xml|mpi|-dev ]] || fail "The package needs no ${BASH_REMATCH[0]}."
runtime=$(echo "$work"/espalier-runtime_*.deb)
[[ $depends == *espalier-runtime* ]] || fail "The package does not depend on the runtime."
[[ $(dpkg-deb --contents "$runtime") == *libespalier-runtime.so.* ]] || fail "espalier-runtime lacks its library."
[[ ! $(dpkg-deb --field "$runtime" Depends) =~ espalier|llvm|png|simdjson|-dev ]] || fail "The runtime needs no ${BASH_REMATCH[0]}."
if [[ -d $build/mpi ]]; then
  [[ $(dpkg-deb --contents "$work"/espalier-mpi_*.deb) == *libespalier_mpi.so* ]] || fail "espalier-mpi lacks its library."
  [[ $(dpkg-deb --field "$work"/espalier-mpi_*.deb Depends) == *libopenmpi-dev* ]] || fail "espalier-mpi needs MPI."
fi
[[ $action == install ]] || exit 0

as_root=()
((EUID == 0)) || as_root=(sudo)
! dpkg --status espalier &>/dev/null || fail "Espalier is installed already, and this test would remove it."
trap '"${as_root[@]}" dpkg --purge espalier espalier-runtime; rm -rf "$work"' EXIT
"${as_root[@]}" dpkg --install "$runtime" "$package"

cmake -S "$root/tests/packaging/consumer" -B "$work/cmake" -G Ninja
cmake --build "$work/cmake"
"$work/cmake/consumer" | grep -x 'x . y = 32'
read -ra flags <<<"$(pkg-config --cflags --libs espalier)"
g++ -std=c++20 "$root/tests/packaging/consumer/main.cpp" "${flags[@]}" -o "$work/program"
"$work/program" | grep -x 'x . y = 32'
/usr/bin/espalier-tree --help >/dev/null
# The packaged library is stripped.
gdb -batch -nx -ex 'set breakpoint pending on' -ex 'break exit' -ex run \
  -ex 'info functions ^espalier_fold' "$work/program" | grep -E 'espalier_fold_[0-9a-f]{8}$'
