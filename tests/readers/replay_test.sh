#!/bin/bash
# Every libFuzzer target passes on its seeds, and on all that it has ever found.
source ../support/shell.sh
shopt -s nullglob

quietly "$here/seeds.sh" "$APOLUNE_BUILD_DIR" seeds "$APOLUNE_SUFFIX"
for program in "$APOLUNE_BUILD_DIR/tests$APOLUNE_SUFFIX"/*_fuzzer"$APOLUNE_SUFFIX"; do
  target=$(basename "$program" "_fuzzer$APOLUNE_SUFFIX")
  "$program" seeds/"$target"/* "$here/findings/$target"/* >log 2>&1 || fail "$(tail -n 60 log)"
done
[[ ${target-} ]] || fail "there are no targets"
