#!/usr/bin/env bash
# usage: soak.sh BUILD [FIRST-SEED [COUNT]]
# Runs random programs in batches, one on each core, and adds up what they report. A batch that this build has finished
# is not run again, so a soak can be interrupted. Each failure is shrunk, and gets a file in BUILD/soak.
set -euo pipefail
build=$1
first=${2:-1000}
count=${3:-20000}
for number in "$first" "$count"; do
  [[ $number =~ ^(0|[1-9][0-9]{0,8})$ ]] || { echo "soak: \"$number\" is not a number below a billion" >&2 && exit 2; }
done
((count > 0)) || { echo "soak: it takes at least one program" >&2 && exit 2; }
batch=250
program=$build/tests/random_program_test
# LD_LIBRARY_PATH may choose another library than that of the build.
library=$(ldd "$program" | awk '$1 ~ /^libespalier\.so/ { print $3 }')
folder=$build/soak/$(cat "$program" "$library" | sha1sum | cut -c1-12)
mkdir -p "$folder"

run_batch() {
  local name=$folder/$1
  [[ ! -f $name.done ]] || return 0
  ESPALIER_TEST_SEEDS=$1 "$program" --no-skip --test-case=soak >"$name.log" 2>&1 || true
  (($(grep -c '^seed ' "$name.log") == ${1#*,})) || { echo "soak: the seeds $1 did not finish; see $name.log" && return 1; }
  awk -v folder="$folder" '/^seed / { file = $3 == "passed" ? "" : folder "/" $3 "-" $2 ".txt" } /^=====/ { file = "" }
                           file { print > file }' "$name.log"
  mv "$name.log" "$name.done"
  awk -v seeds="$1" '/^seed / && $3 != "passed" { failed = failed " " $2 " (" $3 ")" }
                     END { print "seeds " seeds (failed ? " FAILED:" failed : " passed") }' "$name.done"
}
export -f run_batch
export folder program ESPALIER_VERIFY=1 OMP_WAIT_POLICY=passive

batches=()
for ((seed = first; seed < first + count; seed += batch)); do
  batches+=("$seed,$((first + count - seed < batch ? first + count - seed : batch))")
done
printf '%s\n' "${batches[@]}" | xargs -P "$(nproc)" -L 1 bash -c 'run_batch "$0"'

for seeds in "${batches[@]}"; do grep '^seed ' "$folder/$seeds.done"; done | awk -v folder="$folder" '
  function show(title, counts,   k) {
    printf "%s:", title
    for (k = 0; k <= 30; ++k) if (k in counts) printf " %d (%d)", k, counts[k]
    print ""
  }
  { ++operations[$5]; ++depths[$7]; comparisons += $9; large += $11 > 8192; seconds += $13 / 1000 }
  $3 != "passed" { ++kinds[$3]; ++failures }
  END {
    printf "%d programs, %d comparisons, %d seconds of processor time for those that passed\n", NR, comparisons, seconds
    printf "%d programs ran on more than 8,192 elements\n", large
    show("operations (programs)", operations)
    show("depth (programs)", depths)
    for (kind in kinds) print "failures of the kind " kind ": " kinds[kind]
    print failures ? "The shrunk programs are in " folder "." : "All programs agree."
    exit failures > 0
  }'
