#!/usr/bin/env bash
# usage: run.sh BUILD SECONDS [READER...]
# Fuzzes each reader for that long. The inputs that it finds stay in BUILD/corpus for the next run, and one that fails
# goes to BUILD/failures.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
build=$(realpath "$1")
seconds=$2
shift 2
(($# > 0)) || set -- sexp json jsonl scheme rules npy cache

# Of a version with the header's length, a type, an order and a shape.
npy() { printf "\223NUMPY$1%-63s\n%016d" "{'descr': $2, 'fortran_order': $3, 'shape': ($4)}" 1; }

seed() {
  case $1 in
    sexp | scheme) split -l 4 "$here/../trees/scheme/programs.scm" program && split -l 4 "$here/../trees/scheme/traps.scm" trap &&
      split -l 4 "$here/../trees/scheme/derived.scm" derived && split -l 8 "$here/../trees/scheme/r7rs.scm" r7rs ;;
    json | jsonl) printf '%s\n' '// Settings' '{"a": [1, -2.5e3, true, null], /* and */ "b\u00e9": {"": "\n"}}' >settings ;;
    rules)
      echo '(=> (- ?a ?a) 0) (=> (f ?a... (g ?b) . ?c) #(?a... (?= (* ?b (size ?c)))))' >copies
      echo '(=> (+ ?a ?b) (?= (modulo ?a 2)) :if (or (< 0 ?a ?b) (not (is? ?b x)) (leaf? ?a)))' >guards
      ;;
    npy)
      npy '\1\0\100\0' "'|b1'" False '3, 3' >flags
      npy '\2\0\100\0\0\0' "'>i2'" True '2, 3' >swapped
      npy '\3\0\100\0\0\0' '"<c16"' False '' >complex
      ;;
    cache)
      ESPALIER_CACHE_DIR=$PWD "$build/tests/cache_user" programs >/dev/null
      for entry in *.plan *.code; do tail -c +33 "$entry" >"${entry%.*}" && rm "$entry"; done
      ;;
    *) echo "There is no reader named $1." >&2 && exit 2 ;;
  esac
}

mkdir -p "$build/failures"
for reader in "$@"; do
  mkdir -p "$build/corpus/$reader"
  (cd "$build/corpus/$reader" && seed "$reader")
  words=()
  [[ ! -f $here/$reader.words ]] || words=("-dict=$here/$reader.words")
  echo "$reader:"
  ESPALIER_FUZZ=$reader "$build/tests/fuzzer" -max_total_time="$seconds" -timeout=10 -verbosity=0 -print_funcs=0 \
    -print_final_stats=1 -artifact_prefix="$build/failures/$reader-" "${words[@]}" "$build/corpus/$reader"
done
