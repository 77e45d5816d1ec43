#!/bin/bash
# fuzz.sh BUILD SECONDS JOBS [TARGET...]: runs libFuzzer on each target, or on all. The corpus, the
# logs and any finding stay in BUILD.
set -euo pipefail
build=$1 seconds=$2 jobs=$3
targets=("${@:4}")
here=$(dirname "$0")

"$here/seeds.sh" "$build" "$build/seeds"
((${#targets[@]})) || mapfile -t targets < <(ls "$build/seeds")

fuzz() {
  local log=$build/$1.log seeks_leaks=1
  # A target that keeps its state would be searched for leaks after most inputs, not just at its end.
  [[ ! -f $here/$1.lua ]] || seeks_leaks=0
  mkdir -p "$build"/{corpus,findings}/"$1"
  if CMOCKA_TEST_ABORT=1 UBSAN_OPTIONS=print_stacktrace=1 "$build/tests/$1_fuzzer" -timeout=20 \
    -max_len=8192 -max_total_time="$seconds" -detect_leaks=$seeks_leaks \
    -artifact_prefix="$build/findings/$1/" "$build"/{corpus,seeds}/"$1" >"$log" 2>&1; then
    echo "$1: $(grep DONE "$log")"
  else
    echo "$1: FAILED; see $log"
    return 1
  fi
}
export -f fuzz
export build seconds here
printf '%s\n' "${targets[@]}" | xargs -P "$jobs" -I{} bash -c 'fuzz {}'
