#!/bin/bash
# Apolune's own options, on the command line and in APOLUNE_OPTIONS.
source ../support/shell.sh

hot='local function f(x) return x + 1 end for i = 1, 100 do f(i) end'

# count COUNTER ARGUMENT...
count() {
  "$APOLUNE" --stats "${@:2}" 2>stats || fail "$(cat stats)"
  counter "$1" stats
}

prints 0 count jit.compiled --jit=off -e "$hot"
prints 0 count jit.compiled -e 'os.exit(true)'
prints 0 count jit.compiled -e 'os.exit(true, true)'
if grep -vE '^[a-z0-9_.]+ [0-9]+$' stats; then fail "not a 'name value' line"; fi
APOLUNE_OPTIONS=$' --jit=off\t--stats ' mentions "jit.compiled 0" "$APOLUNE" -e ''
APOLUNE_OPTIONS=--jit=eager prints 0 count jit.compiled --jit=off -e "$hot"
APOLUNE_OPTIONS=--nonsense prints 0 count jit.compiled -E -e ''

refuses "bad value in option '--jit=fast'" "$APOLUNE" --jit=fast
refuses "unrecognized option '--fast'" "$APOLUNE" --fast
APOLUNE_OPTIONS='--stats --fast' refuses "option '--fast' in APOLUNE_OPTIONS" "$APOLUNE" -e ''

collections() {
  local minor
  minor=$(count gc.minor "$@" -e 'for i = 1, 200 do local t = {} end')
  echo $((minor + $(counter gc.major stats)))
}
(($(collections --stress=gc) > $(collections))) || fail "--stress=gc forced no collection"
mentions RETURN "$APOLUNE" --dump=bytecode -e "$hot"

if ((APOLUNE_HAS_JIT)); then
  mentions " JIT)" "$APOLUNE" -v
  (($(APOLUNE_OPTIONS=--jit=eager count jit.compiled -e "$hot") > 0)) || fail "nothing compiled"
  (($(count jit.deopts --jit=eager --stress=deopt -e "$hot") > 0)) || fail "no exit was forced"
  for dump in ir code exits; do
    "$APOLUNE" --jit=eager --dump=$dump -e "$hot f(0.5)" 2>dumped
    [[ -s dumped ]] || fail "--dump=$dump printed nothing"
  done
else
  mentions "no JIT on this processor" "$APOLUNE" -v
  mentions "no JIT on this processor" "$APOLUNE" --jit=eager -e ''
  prints 0 count jit.compiled --jit=eager -e "$hot"
fi
