#!/bin/bash
# Each command in life-of-a-function.md prints the lines that the page shows, in their order.
source ../support/shell.sh
page=$APOLUNE_SOURCE_DIR/docs/internals/life-of-a-function.md
((APOLUNE_HAS_JIT)) || exit 0

awk '/^```/ { inside = $0 == "```lua"; next } inside' "$page" >life.lua
awk '/^```/ { file = "" } /^\$ apolune / { file = "example" ++count } file { print >file }' "$page"

# The numbers of nodes and the place of the code change with the compiler, and mean nothing.
normalise() { sed -E 's/\b([wf])[0-9]+/\1/g; s/, [0-9]+ bytes at .*//'; }

for example in example*; do
  read -r _ _ options <"$example"
  # shellcheck disable=SC2086
  "$APOLUNE" $options 2>&1 | normalise >printed
  # Instructions depend on the processor, and on whether Capstone is installed.
  tail -n +2 "$example" | grep -vE '^\.\.\.$|^ +[0-9a-f]+  [a-z]' | normalise >shown
  missing=$(awk 'NR == FNR { shown[count++] = $0; next }
                 found < count && $0 == shown[found + 0] { found++ }
                 END { if (found < count) print shown[found + 0] }' shown printed)
  [[ -s shown && -s printed && -z $missing ]] || fail "apolune $options does not print: $missing"
done
