#!/usr/bin/env bash
# Runs Espalier's tests, compute-sanitizer and the benchmarks on this machine's GPU. Each stage has a time limit, and
# together they stay under eight minutes.
#
#   run [LOG-FOLDER [STAGE...]]     the stages are tests, sanitizer and benchmarks
set -uo pipefail
logs=$(realpath -m "${1:-espalier-gpu-logs}")
shift || true
mkdir -p "$logs"
cd "$(dirname "$0")" || exit
export LD_LIBRARY_PATH=$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} ESPALIER_TEST_GPU=real PATH=$PATH:/usr/local/cuda/bin
failed=0

# Runs a command with its output in the stage's log, and shows the end of that if it fails.
attempt() {
  local stage=$1 label=$2 output status
  shift 2
  output=$("$@" 2>&1)
  status=$?
  printf '== %s\n%s\n' "$label" "$output" >>"$logs/$stage.log"
  case $status in
    0) echo "passed: $label" ;;
    124 | 137) printf 'OUT OF TIME: %s\n%s\n' "$label" "$(tail -n 25 <<<"$output" | cut -c 1-250)" ;;
    *) printf 'FAILED: %s\n%s\n' "$label" "$(tail -n 25 <<<"$output" | cut -c 1-250)" ;;
  esac
  return $((status != 0))
}

wait_for_all() {
  local job
  for job in "$@"; do wait "$job" || failed=1; done
}

# The tests run concurrently, so idle OpenMP threads must sleep. Spinning would take cores from the other tests.
stage_tests() {
  local test first jobs=()
  export OMP_WAIT_POLICY=passive
  for test in $(<names); do
    ESPALIER_TEST_LARGE=${ESPALIER_TEST_LARGE-1} attempt tests "$test" \
      timeout -k 5 190 stdbuf -oL tests/suite --source-file="*/${test}_test.cpp" --duration &
    jobs+=($!)
  done
  for first in 0 80 160; do
    ESPALIER_TEST_SEEDS=$first,80 attempt tests "random programs from $first" timeout -k 5 190 stdbuf -oL tests/random_program_test &
    jobs+=($!)
  done
  wait_for_all "${jobs[@]}"
  unset OMP_WAIT_POLICY
}

# Some tests provoke driver errors on purpose, so the sanitizer is told not to report those.
stage_sanitizer() {
  command -v compute-sanitizer >/dev/null || { echo "skipped: compute-sanitizer is not installed"; return; }
  local run jobs=()
  for run in memcheck:gpu_kernel memcheck:scatter memcheck:error racecheck:scan_select synccheck:scan_select; do
    ESPALIER_TEST_LARGE= attempt sanitizer "$run" timeout -k 5 100 \
      compute-sanitizer --tool "${run%:*}" --error-exitcode 1 --report-api-errors no \
      tests/suite --source-file="*/${run#*:}_test.cpp" &
    jobs+=($!)
  done
  wait_for_all "${jobs[@]}"
}

stage_benchmarks() {
  local peers=()
  wait "$building" || { failed=1; return; }
  if JAX_PLATFORMS=cuda timeout 20 python3 -c 'import jax; jax.devices()' >/dev/null 2>&1; then
    peers=(--peers bench/peers.py)
  else
    echo "skipped: there is no JAX that finds the GPU"
  fi
  timeout -k 5 120 bench/gpu_bench --baselines "$scratch/baselines.so" "${peers[@]}" | tee "$logs/benchmarks.md" || failed=1
}

stages=("$@")
((${#stages[@]} > 0)) || stages=(tests sanitizer benchmarks)
for stage in "${stages[@]}"; do
  declare -F "stage_$stage" >/dev/null || { echo "There is no stage \"$stage\": choose tests, sanitizer or benchmarks." >&2; exit 2; }
  rm -f "$logs/$stage.log"
done
nvidia-smi --query-gpu=name,driver_version,compute_cap,compute_mode --format=csv,noheader 2>/dev/null || echo "nvidia-smi finds no GPU."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
if [[ " ${stages[*]} " == *' benchmarks '* ]]; then
  attempt benchmarks "building the baselines" timeout -k 5 190 \
    nvcc -std=c++17 -O3 -arch=native -shared -Xcompiler -fPIC bench/baselines.cu -lcublas -o "$scratch/baselines.so" &
  building=$!
fi
for stage in "${stages[@]}"; do "stage_$stage"; done
((failed == 0)) && echo "All passed, in $SECONDS seconds." || echo "Something failed; see $logs."
exit $failed
