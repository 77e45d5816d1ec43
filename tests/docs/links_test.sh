#!/bin/bash
# Every link in the manual leads somewhere, and every file of the source that it names exists.
source ../support/shell.sh
check() { python3 -B "$APOLUNE_SOURCE_DIR/tests/docs/links.py" "$1"; }

mkdir -p sample/src/vm
touch sample/src/vm/calls.c
# shellcheck disable=SC2016
printf '%s\n' '# A title' '[a](#a-title) [b](#other) [c](lost.md) `vm/calls` `vm/lost`' >sample/README.md
[[ $(check sample | wc -l) == 3 ]] || fail "the check misses a fault, or finds one too many"

faults=$(check "$APOLUNE_SOURCE_DIR")
[[ -z $faults ]] || fail "$faults"
