#!/usr/bin/env bash
# usage: soak.sh BUILD [FIRST-SEED [COUNT [PERCENT-LONG]]]
# Runs random programs in batches, one on each core. A long program runs in three configurations, and a short one in one.
# A batch that this build has passed is not run again, so a soak can be interrupted. What a failed one printed stays in
# BUILD/soak.
set -euo pipefail
build=$1
first=${2:-1000}
count=${3:-100000}
percent_long=${4:-1}
for number in "$first" "$count" "$percent_long"; do
  [[ $number =~ ^(0|[1-9][0-9]{0,8})$ ]] || { echo "soak: \"$number\" is not a number below a billion" >&2 && exit 2; }
done
((percent_long <= 100)) || { echo "soak: at most 100 percent of the programs can be long" >&2 && exit 2; }
batch=500
program=$build/tests/random_program_test
folder=$build/soak/$(cat "$program" "$build/libespalier.so" | sha1sum | cut -c1-12)
mkdir -p "$folder"

run_batch() {
  local name=$folder/$1-$2
  [[ ! -f $name.passed ]] || return 0
  if ESPALIER_TEST_SEEDS=$2 "$program" --test-case="$1 programs*" >"$name.log" 2>&1; then
    mv "$name.log" "$name.passed"
    echo "passed: $1 programs $2"
  else
    echo "FAILED: $1 programs, ESPALIER_TEST_SEEDS=$2; see $name.log"
    return 1
  fi
}
export -f run_batch
export folder program ESPALIER_VERIFY=1 OMP_WAIT_POLICY=passive

for ((seed = first; seed < first + count; seed += batch)); do
  size=$((first + count - seed < batch ? first + count - seed : batch))
  long=$((size * percent_long / 100))
  ((long == 0)) || echo "long $seed,$long"
  ((long == size)) || echo "short $((seed + long)),$((size - long))"
done | xargs -r -P "$(nproc)" -L 1 bash -c 'run_batch "$0" "$1"'
echo "All $count programs agree."
