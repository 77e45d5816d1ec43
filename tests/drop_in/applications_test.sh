#!/bin/bash
# Real programs print what they print on lua5.4, and their hot code is compiled.
source ../support/shell.sh

cd "$APOLUNE_SOURCE_DIR/bench/apps"
for driver in *.lua; do
  [[ $driver != common.lua ]] || continue
  "$APOLUNE" --stats "$driver" >"$work/output" 2>"$work/stats" || fail "$(cat "$work/stats")"
  prints "$(lua5.4 "$driver")" cat "$work/output"
  prints 0 counter jit.refused "$work/stats"
  (($(counter jit.compiled "$work/stats") >= APOLUNE_HAS_JIT)) || fail "$driver: nothing compiled"
done
