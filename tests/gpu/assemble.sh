#!/usr/bin/env bash
# Hands the PTX that the simulator has kept in a folder to NVIDIA's assembler.
#
#   assemble.sh prepare FOLDER
#   assemble.sh check FOLDER PTXAS
#   assemble.sh no-spills FOLDER PTXAS COMMAND...   for the kernels that the command runs
set -euo pipefail
action=$1 folder=$2

prepare() { rm -rf "$folder" && mkdir -p "$folder"; }

# The assembler takes longer to start than to do a small kernel, so modules that hold only kernels are joined.
join_modules() {
  local modules
  mapfile -t modules < <(grep -rLE '^\.(global|func|extern|shared|const|weak|visible \.[^e])' "$folder")
  ((${#modules[@]} > 0)) || return 0
  awk -v folder="$folder" '
    FNR == 1 { ++module }
    /^\.version/ { version = $2 }
    /^\.target/ { target = $2; joined = folder "/" int(module / 40) "-" version "-" target ".ptx" }
    inside == module { gsub(/espalier/, "espalier" module); print > joined }
    /^\.address_size/ { inside = module; if (!begun[joined]++) print ".version " version "\n.target " target "\n" $0 > joined }
  ' "${modules[@]}"
  rm "${modules[@]}"
}

# Each module is assembled for sm_80 and sm_90, except for one that is older than its target.
assemble() {
  local ptxas=$1 architecture newer
  shift
  [[ -n $(ls "$folder") ]] || { echo "No kernel ran on the simulator."; exit "$if_empty"; }
  for architecture in 80 90; do
    newer="^\.target sm_$([[ $architecture == 80 ]] && echo '(8[1-9]|9.|1..)' || echo '1..')"
    { grep -rLE "$newer" "$folder" || true; } | xargs -r -P "$(nproc)" -n 1 "$ptxas" -arch="sm_$architecture" -o /dev/null "$@"
  done
  echo "Assembled $(cat "$folder"/* | grep -c '^\.visible \.entry') kernels."
}

case $action in
  prepare) prepare ;;
  check)
    join_modules
    if_empty=77 assemble "$3" --opt-level=0 # Higher levels accept the same, more slowly.
    ;;
  no-spills)
    prepare
    ESPALIER_SIMULATOR_PTX=$folder "${@:4}"
    if_empty=1 assemble "$3" --warn-on-spills --warning-as-error
    ;;
  *) exit 2 ;;
esac
