#!/usr/bin/env bash
# usage: soak.sh BUILD [FIRST-SEED [COUNT]]
# Runs random programs in batches, one on each core. A batch that this build has passed is not run again, so a soak can be
# interrupted. What a failed one printed stays in BUILD/soak.
set -euo pipefail
build=$1
first=${2:-1000}
count=${3:-100000}
batch=100
program=$build/tests/random_program_test
folder=$build/soak/$(cat "$program" "$build/libespalier.so" | sha1sum | cut -c1-12)
mkdir -p "$folder"

run_batch() {
  [[ ! -f $folder/$1.passed ]] || return 0
  if ESPALIER_TEST_SEEDS=$1 "$program" --test-case='every configuration*' >"$folder/$1.log" 2>&1; then
    mv "$folder/$1.log" "$folder/$1.passed"
    echo "passed: $1"
  else
    echo "FAILED: ESPALIER_TEST_SEEDS=$1; see $folder/$1.log"
    return 1
  fi
}
export -f run_batch
export folder program ESPALIER_VERIFY=1 OMP_WAIT_POLICY=passive

for ((seed = first; seed < first + count; seed += batch)); do
  echo "$seed,$((first + count - seed < batch ? first + count - seed : batch))"
done | xargs -P "$(nproc)" -n 1 bash -c 'run_batch "$0"'
echo "All $count programs agree."
