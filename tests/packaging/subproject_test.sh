#!/usr/bin/env bash
# Puts Espalier in the project in parent/, with add_subdirectory and with FetchContent.
#
#   subproject_test.sh configure COMPILER   checks what the parent's build would do
#   subproject_test.sh build COMPILER       also builds the library each way, and runs a user's program
set -euo pipefail
action=$1
export CXX=$2
unset CMAKE_BUILD_TYPE CXXFLAGS
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() { echo "$*" >&2 && exit 1; }

# A repository of the files as they are now, committed or not.
snapshot() { git -C "$root" --git-dir="$work/espalier.git" --work-tree="$root" "$@"; }
git init --quiet --bare --initial-branch=main "$work/espalier.git"
snapshot add CMakeLists.txt cmake runtime dsl jit passes
snapshot -c user.name='The Espalier developers' -c user.email= -c commit.gpgsign=false commit --quiet -m Snapshot

configure() {
  cmake -S "$root/tests/packaging/parent" -B "$work/$1" -G Ninja --log-level=WARNING --no-warn-unused-cli -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
    -DFORM="$1" -DSOURCE="$root" -DREPOSITORY="file://$work/espalier.git" "${@:2}"
}

# The command that compiles the object file whose path holds $2.
command_for() { grep -m 1 "\"command\":.* -o [^ ]*$2" "$work/$1/compile_commands.json"; }

check() {
  local own
  own=$(command_for "$1" older.dir)
  [[ ! $own =~ \ -(O|W|I|DNDEBUG|fno-) ]] || fail "Our flags reach the parent's own code: $own"
  [[ $(command_for "$1" espalier_runtime.dir) == *-ffast-math*-fno-fast-math* ]] || fail "The library has fast math."
  ! grep -rq --include=cmake_install.cmake 'file(INSTALL' "$work/$1" || fail "The parent would install Espalier."
  [[ $action == build ]] || return 0
  cmake --build "$work/$1" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
  "$work/$1/consumer" | grep -x 'x . y = 32'
}

configure FetchContent
[[ $(command_for FetchContent espalier_runtime.dir) == *' -O2 '* ]] || fail "Without a build type, nothing is optimized."
check FetchContent

configure add_subdirectory -DCMAKE_BUILD_TYPE=Debug
[[ $(command_for add_subdirectory espalier_runtime.dir) != *' -O2 '* ]] || fail "The parent's build type is ignored."
check add_subdirectory

configure add_subdirectory -DESPALIER_INSTALL=ON
grep -rq --include=cmake_install.cmake 'espalier-config.cmake' "$work/add_subdirectory" || fail "ESPALIER_INSTALL does nothing."
