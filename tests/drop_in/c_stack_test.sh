#!/bin/bash
# Every kind of recursion through C ends in an error, and takes about as much C stack as on PUC Lua
# or less. Frames vary with the compiler, so only the largest needs are held to PUC's exactly.
source ../support/shell.sh

lua5.4 "$here/c_stack.lua" >theirs
is_release_build=$("$APOLUNE" -e 'print(require("c_stack").is_release_build)')

for tier in off eager; do
  "$APOLUNE" --jit=$tier --stats "$here/c_stack.lua" >ours 2>stats || fail "$(head -n 3 stats)"
  [[ $APOLUNE_HAS_JIT == 0 ]] || APOLUNE_OPTIONS=--jit=$tier ran_on_apolune stats
  [[ $(cut -f 1 ours) == "$(cut -f 1 theirs)" ]] || fail "the kinds differ"
  [[ $is_release_build == true ]] || continue

  paste ours theirs | awk '
    { family = $1 ~ /^text,/ ? "the parser" : "calls" }
    $2 > 1.25 * $5 + 16 { print $1 " takes " $2 " bytes for each level, against " $5 }
    $3 > ours[family] { ours[family] = $3 }
    $6 > theirs[family] { theirs[family] = $6 }
    END {
      for (family in ours) {
        if (ours[family] > theirs[family]) print family ": " ours[family] " against " theirs[family]
      }
    }' >excess
  [[ ! -s excess ]] || fail "with --jit=$tier: $(cat excess)"
done
